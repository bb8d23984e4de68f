//go:build e2e

package clients_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

const askBeforeTouch = `{"permission": {"bash": {"touch *": "ask"}}}`

func TestKilosSDK(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(askBeforeTouch)
	r.Write("a.txt", "one\n")
	r.Write(".kilo/command/greet.md", "Greet $ARGUMENTS")
	r.Git("init")
	r.Git("add", ".")
	r.Git("commit", "-m", "start")
	r.Script(`
expect from a data URL
call todowrite {"todos": [{"content": "edit a.txt", "status": "in_progress"}]}
call question {"questions": [{"question": "Which word?", "options": [{"label": "two"}]}]}
expect two
call bash {"command": "touch made && echo two > a.txt"}
say It says two now.
expect Greet Ada
say Hello, Ada.
say A summary.
say This reply never ends, and is aborted
and stall
status 401 wrong key
say From the first SDK.
say <insert>a + b</insert>
say Say two
say Fix it.`)
	node(t, r, "sdk.js")
}

func TestKiloRunAttach(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(askBeforeTouch)
	r.Write("note.txt", "attached text")
	r.Script(`
expect attached text
call bash {"command": "touch made"}
say Made it.
expect-anywhere Made it.
call bash {"command": "touch refused"}
call request_access {"kind": "host", "target": "git.example.org"}
expect not granted
say Refused, then.
status 401 wrong key`)
	s := r.Serve()
	kilo := func(args ...string) rig.Result {
		cmd := exec.CommandContext(t.Context(), installed(t, "@kilocode/cli-linux-x64/bin/kilo"), append([]string{"run", "--attach", s.URL}, args...)...)
		cmd.Dir, cmd.Env = r.Dir, append(slices.Clone(r.Env),
			"HOME="+r.Base+"/kilo-home", "KILO_SERVER_PASSWORD="+s.Password, "KILO_TELEMETRY_LEVEL=off", "KILO_DISABLE_AUTOUPDATE=1", "npm_config_offline=true")
		return r.Finish(cmd)
	}

	var types []string
	for _, event := range kilo("--auto", "--format", "json", "make it", "--agent", "code", "-f", "note.txt").OK("Made it.").Events() {
		types = append(types, event.Type)
	}
	if got := strings.Join(types, " "); got != "step_start tool_use step_finish step_start text step_finish" || r.Read("made") != "" {
		t.Errorf("Kilo printed the events %s", got)
	}
	if tools := r.Model.Requests()[0].Tools; slices.Contains(tools, "question") {
		t.Errorf("in spite of the session's rules, the model was offered %q", tools)
	}
	kilo("--continue", "once more").Fails("auto-rejecting")
	if _, err := os.Stat(r.Path("refused")); err == nil {
		t.Error("the rejected command ran")
	}
	kilo("--auto", "widen").Fails("Refused, then.", "not granted")
	kilo("fail").Fails("wrong key")
}

func TestAgentClientProtocolSDK(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(askBeforeTouch)
	r.Write("a.txt", "one\n")
	r.Script(`
call todowrite {"todos": [{"content": "edit a.txt", "status": "in_progress"}]}
call edit {"filePath": "a.txt", "oldString": "one", "newString": "two"}
call bash {"command": "touch made"}
say Both are done.
say This reply is cut short by the editor
and stall`)
	node(t, r, "acp.js")
	if r.Read("a.txt")+r.Read("made") != "two\n" {
		t.Error("the edit was not made")
	}
}
