package e2e

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestRunFixesAFailingTestWithoutAsking(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	cache, err := exec.Command(testenv.Program(t, "go"), "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	r.Env = append(r.Env, "GOCACHE="+strings.TrimSpace(string(cache)))
	r.Write("go.mod", "module sums\n\ngo 1.22\n")
	r.Write("add.go", "package sums\n\nfunc Add(a, b int) int { return a - b }\n")
	r.Write("add_test.go", "package sums\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif got := Add(2, 3); got != 5 {\n\t\tt.Fatal(\"got\", got)\n\t}\n}\n")
	r.Git("init", "-q")
	r.Git("add", ".")
	r.Git("commit", "-qm", "Start")
	r.Script(`
		expect fix the failing test
		call bash {"command": "go test -vet=off ./..."}
		expect got -1
		call grep {"pattern": "func Add"}
		and call read {"filePath": "add.go"}
		expect return a - b
		call edit {"filePath": "add.go", "oldString": "a - b", "newString": "a + b"}
		call bash {"command": "go test -vet=off ./... && git commit -qam 'Add, not subtract' && echo all-$((1+1))"}
		expect all-2
		say Fixed.`)

	result := r.Run("run", "--format", "json", "fix the failing test").OK()

	var types []string
	for _, event := range result.Events() {
		types = append(types, event.Type)
		if len(event.SessionID) != 30 || event.Part.SessionID != event.SessionID || len(event.Part.MessageID) != 30 {
			t.Errorf("malformed ids in %+v", event)
		}
	}
	step := []string{"step_start", "tool_use", "step_finish"}
	want := slices.Concat(step, []string{"step_start", "tool_use", "tool_use", "step_finish"}, step, step, []string{"step_start", "text", "step_finish"})
	if !slices.Equal(types, want) {
		t.Errorf("events are %v, want %v", types, want)
	}
	if state := result.Events("tool_use")[0].Part.State; state.Status != "completed" || state.Metadata["exit"] != 1.0 {
		t.Errorf("the failing command is reported as %+v", state)
	}
	if log, status := r.Git("log", "-1", "--format=%an: %s"), r.Git("status", "--porcelain", "--ignored"); log != "Test: Add, not subtract\n" || status != "" {
		t.Errorf("git log is %q and git status %q", log, status)
	}
	if first := r.Model.Requests()[0]; len(first.Body) >= 11_000 {
		t.Errorf("the first request has %d bytes", len(first.Body))
	}
	if breaks := r.Model.Prefix().Breaks; breaks != 0 {
		t.Errorf("%d requests do not extend the one before", breaks)
	}
}

func TestRunCallsInOneReplyTakeEffectInOrder(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("n.txt", "first\n")
	r.Script(`
		call read {"filePath": "n.txt"}
		and call bash {"command": "sleep 0.1; echo second > n.txt"}
		and call read {"filePath": "n.txt"}
		and call edit {"filePath": "n.txt", "oldString": "second", "newString": "third"}
		and call grep {"pattern": "ir"}
		say Done.`)
	calls := r.Run("run", "--format", "json", "go").OK().Events("tool_use")
	for i, want := range map[int]string{0: "first", 2: "second", 4: "third"} {
		if got := calls[i].Part.State.Output; !strings.Contains(got, want) {
			t.Errorf("call %d returned %q, want %q", i, got, want)
		}
	}
}

func TestRunTellsTheModelOfBadCalls(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("keep.txt", "precious\n")
	r.Script(`
		call read {"filePath": "keep.txt", "limit": "5"}
		expect precious
		call write {"filePath": "keep.txt", "contents": "x"}
		expect there is no parameter "contents"
		call write {"filePath": "keep.txt"}
		expect "content" is missing
		call write {"filePath": "keep.txt", "content": "cut o
		expect JSON
		call teleport.now {}
		expect there is no tool
		say Giving up.`)
	r.Run("run", "go").OK()
	if got := r.Read("keep.txt"); got != "precious\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestRunDoesNotWaitForSilentInput(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("say Hello.")
	silent, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	cmd := r.Command("run", "hi")
	cmd.Stdin = silent
	r.Finish(cmd).OK("Hello.", "nothing came on standard input")
}

func TestRunRefusesEndlessInput(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	cmd := r.Command("run")
	cmd.Stdin = strings.NewReader(strings.Repeat("y\n", 9<<20))
	r.Finish(cmd).Fails("over 16 MiB")
}

func TestRunMasksCredentials(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("deploy.log", "key="+rig.APIKey+"\n")
	r.Script(`
		reject ` + rig.APIKey + `
		call bash {"command": "cat deploy.log"}
		and call read {"filePath": "deploy.log"}
		expect key=[masked secret]
		reject ` + rig.APIKey + `
		say Done.`)
	if result := r.Run("run", "--format", "json", "-f", "deploy.log", "look").OK(); strings.Contains(result.Stdout, rig.APIKey) {
		t.Errorf("the key was printed: %s", result)
	}
}

func TestRunImagesSurviveASwitchToAModelWithoutThem(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))); err != nil {
		t.Fatal(err)
	}
	r.Write("shot.png", picture.String())
	r.Config(`{"provider": {"fake": {"models": {"blind": {"tool_call": true, "attachment": false}}}}}`)
	model := r.Script(`
		call read {"filePath": "shot.png"}
		say A square.
		expect-anywhere An image is left out
		say I cannot see it.`)
	r.Run("run", "-f", "shot.png", "what is this?").OK()
	r.Run("run", "-c", "-m", "fake/blind", "-f", "shot.png", "and this?").Fails("not known to take images")
	r.Run("run", "-c", "-m", "fake/blind", "and now?").OK()
	for i, want := range []int{1, 2, 0} {
		images := 0
		for _, message := range model.Requests()[i].Messages {
			images += message.Images
		}
		if images != want {
			t.Errorf("request %d has %d images, want %d", i, images, want)
		}
	}
}

func TestRunCommandsAndAgentsFromTheConfiguration(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{
		"provider": {"fake": {"models": {"small": {"tool_call": true}}}},
		"agent": {"scribe": {"prompt": "You keep the manual.", "model": "fake/small", "permission": {"bash": "deny"}}},
		"command": {"doc": {"template": "Document $1 for $2.", "agent": "scribe"}}
	}`)
	model := r.Script(`
		expect You keep the manual.
		expect Document api.go for new users.
		reject-anywhere tool: bash
		say Done.
		expect You are now the code agent
		say Done.`)
	r.Run("run", "--command", "doc", "api.go new users").OK()
	r.Run("run", "-c", "--agent", "scrybe", "go on").Fails(`no agent "scrybe"`, "scribe")
	r.Run("run", "-c", "--agent", "explore", "go on").Fails(`no agent "explore"`)
	r.Config(`{}`)
	r.Run("run", "-c", "-m", "fake/model", "go on").OK(`no agent "scribe"`, "so code is used")
	if requests := model.Requests(); requests[0].Model != "small" || requests[1].Model != "model" {
		t.Errorf("the models were %s and %s", requests[0].Model, requests[1].Model)
	}
}
