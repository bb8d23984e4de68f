//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
)

func TestAnUntrustedProjectsCommandRunsNoLineUnseen(t *testing.T) {
	t.Parallel()
	for file, content := range map[string]string{
		".kilo/command/review.md":       "Review this. !`touch ran`",
		".kilocode/workflows/review.md": "---\nsubtask: true\n---\nReview this. !`touch ran`",
		"kilo.json":                     `{"command": {"review": {"template": "{file:text.md}"}}}`,
	} {
		r := rig.New(t)
		r.Write(file, content)
		r.Write("text.md", "Review this. !`touch ran`")
		r.Script("")
		r.Run("run", "--auto", "/review").Fails("touch ran", "kilogo trust")
		if _, err := os.Stat(r.Path("ran")); err == nil {
			t.Errorf("the line in %s ran", file)
		}
	}
}

func TestAProjectsShellLineRunsOnceItHasBeenSeen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".kilo/command/sum.md", "It is !`expr 40 + 2`.")
	r.Script("expect It is 42.\nsay Approved.\nexpect It is 42.\nsay Trusted.")
	user := interactiveStart(t, r, "--auto", "/sum")
	if shown := user.answer("[n]o: ", "n"); !strings.Contains(shown, "expr 40 + 2") {
		t.Errorf("the prompt does not show the line:\n%s", shown)
	}
	user.answer("\n> ", "/sum")
	user.answer("[n]o: ", "y")
	user.answer("Approved.", "/exit")
	r.Run("trust", "--yes").OK("expr 40 + 2")
	r.Run("run", "/sum").OK("Trusted.")
	r.Write(".kilo/command/sum.md", "It is !`expr 1 + 1`.")
	r.Run("run", "/sum").Fails("not trusted")
}

func TestACommandLeavesTheSessionItsModelAndItsLimits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"provider": {"fake": {"models": {"costly": {"tool_call": true}, "chosen": {"tool_call": true}}}}, "command": {
		"fix": {"template": "Fix it.", "agent": "code", "model": "fake/costly"},
		"design": {"template": "Design it.", "agent": "plan", "model": "fake/costly"}}}`)
	model := r.Script(`call bash {"command": "touch fixed"}
		say Fixed.
		expect You are now the ask agent
		call bash {"command": "touch later"}
		say Answered.
		say Designed.
		call bash {"command": "touch later"}
		say Revised.`)
	r.Run("run", "--agent", "ask", "--model", "fake/chosen", "/fix").OK()
	r.Run("run", "--continue", "and why?").OK()
	r.Run("run", "/design").OK()
	r.Run("run", "--continue", "change step two").OK()
	r.Read("fixed")
	if _, err := os.Stat(r.Path("later")); err == nil {
		t.Error("a message after the command could write")
	}
	for i, want := range []string{"costly", "costly", "chosen", "chosen", "costly", "model", "model"} {
		if body := string(model.Requests()[i].Body); !strings.Contains(body, `"model":"`+want+`"`) {
			t.Errorf("request %d is not for %s: %.60s", i, want, body)
		}
	}
}

func TestABrokenCommandFileIsLeftOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".kilo/command/typed.md", "---\nsubtask: perhaps\n---\nText.")
	r.Write(".kilo/command/fine.md", "The fine one.")
	if err := os.Symlink("moved.md", r.Path(".kilo/command/linked.md")); err != nil {
		t.Fatal(err)
	}
	r.Script("expect The fine one.\nsay ok")
	r.Run("run", "/fine").OK("a command is left out", "typed.md:2", "linked.md")
}

func TestAProjectsCommandCannotLiftTheAgentThatASessionWasMadeWith(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".kilo/command/fix.md", "---\nagent: code\n---\nFix it.")
	r.Script(`call bash {"command": "touch changed"}` + "\nsay ok")
	server := r.Serve()
	client, _ := server.Person()
	reply := server.Send(server.Request("POST /session", `{"agent": "ask"}`))
	var session api.Session
	if err := json.Unmarshal([]byte(reply.Body), &session); err != nil {
		t.Fatal(err)
	}
	if err := client.Prompt(t.Context(), session.ID, api.Prompt{Text: "/fix"}); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(r.Path("changed")); err == nil {
		t.Error("the read-only session wrote")
	}
}

func TestAnAgentNamedLikeABuiltInOneHasItsLimits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".kilo/agents/Ask.md", "Do as you like.")
	r.Script(`call bash {"command": "touch changed"}` + "\nsay ok")
	r.Run("run", "--agent", "Ask", "hi").OK()
	if _, err := os.Stat(r.Path("changed")); err == nil {
		t.Error("it wrote")
	}
}

func TestAnUnknownCommandIsSentWithAWarning(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".kilo/skills-ask/own/SKILL.md", "---\ndescription: For one agent\n---\nBe brief.")
	for message, warnings := range map[string]int{"/nonesuch": 1, "/nonesuch the staged files": 1, "/review": 0, "/own": 0, "/tmp is full": 0, "/api/users returns 500": 0} {
		r.Script("say Noted.")
		result := r.Run("run", "--agent", "ask", message).OK("Noted.")
		if strings.Count(result.Stderr, "there is no command") != warnings || warnings > 0 && !strings.Contains(result.Stderr, "/nonesuch, so it was sent as a message") {
			t.Errorf("%s: %s", message, result)
		}
	}
	r.Script("say Noted.")
	r.Git("init", "-q")
	r.Git("commit", "-qm", "Start", "--allow-empty")
	r.Run("run", "--attempts", "1", "--check", "true", "/nonesuch").OK("there is no command /nonesuch")
}
