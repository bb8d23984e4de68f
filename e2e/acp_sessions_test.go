package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"kilogo/e2e/rig"
)

// acpWire is an editor that sees the order of the lines.
type acpWire struct {
	t     *testing.T
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   io.ReadCloser
	lines *bufio.Reader
}

// acpDial returns such an editor, and its new session's id.
func acpDial(t *testing.T, r *rig.Rig) (*acpWire, string) {
	w := &acpWire{t: t, cmd: r.Command("acp")}
	w.in, _ = w.cmd.StdinPipe()
	w.out, _ = w.cmd.StdoutPipe()
	w.cmd.Stderr, w.lines = os.Stderr, bufio.NewReader(w.out)
	if err := w.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.in.Close(); _ = w.cmd.Wait() })
	w.call("session/new", fmt.Sprintf(`{"cwd": %q, "mcpServers": []}`, r.Dir))
	var response struct{ Result struct{ SessionID string } }
	if line := w.await(""); json.Unmarshal([]byte(line), &response) != nil || response.Result.SessionID == "" {
		t.Fatalf("before the session's id came %s", line)
	}
	return w, response.Result.SessionID
}

func (w *acpWire) call(method, params string) {
	fmt.Fprintf(w.in, `{"jsonrpc": "2.0", "method": %q, "params": %s, "id": %[1]q}`+"\n", method, params)
}

func (w *acpWire) prompt(id, text string) {
	w.call("session/prompt", fmt.Sprintf(`{"sessionId": %q, "prompt": [{"type": "text", "text": %q}]}`, id, text))
}

func (w *acpWire) await(text string) string {
	w.t.Helper()
	defer time.AfterFunc(30*time.Second, func() { w.out.Close() }).Stop()
	for {
		line, err := w.lines.ReadString('\n')
		if err != nil {
			w.t.Fatalf("no %q came: %v", text, err)
		}
		if strings.Contains(line, text) {
			return line
		}
	}
}

func TestACPOffersCommandsOnceTheSessionIsKnown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("say Hello.")
	r.Config(`{"command": {"first": {"template": "One $ARGUMENTS"}}}`)
	editor, id := acpDial(t, r)
	editor.await(`"name":"first"`)
	r.Config(`{"command": {"second": {"template": "Two"}}}`)
	editor.prompt(id, "hello")
	editor.await(`"name":"second"`)
}

func TestACPRefusesALargeMessageAndGoesOn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("say Still here.")
	editor, id := acpDial(t, r)
	editor.prompt(id, strings.Repeat("x", 10<<20))
	if line := editor.await("over the limit of 10 MiB"); !strings.Contains(line, `"id":"session/prompt"`) {
		t.Errorf("the refusal answers no request: %s", line)
	}
	editor.prompt(id, "hello")
	editor.await("end_turn")
}

func TestACPHangUpInMidTurnLeavesItUndoable(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("a.txt", "old\n")
	r.Script(`call bash {"command": "echo new > a.txt; while :; do echo tick$((1+1)); sleep 0.1; done"}`)
	editor, id := acpDial(t, r)
	editor.prompt(id, "go")
	editor.await("tick2")
	editor.out.Close()
	editor.in.Close()
	if err := editor.cmd.Wait(); err != nil {
		t.Errorf("it ended with %v", err)
	}
	r.Run("undo").OK("a.txt")
	if got := r.Read("a.txt"); got != "old\n" {
		t.Errorf("after undo, the file holds %q", got)
	}
}

func TestACPCommandDoesNotLeaveTheChosenMode(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"command": {"build": {"template": "Build it", "agent": "code"}}}`)
	r.Script("say Built.\nexpect plan agent\nsay Planning.")
	editor := acpStart(t, r)
	id := editor.create(r)
	editor.must(editor.SetSessionMode(t.Context(), acp.SetSessionModeRequest{SessionId: id, ModeId: "plan"}))
	editor.say(id, acp.StopReasonEndTurn, acp.TextBlock("/build"))
	editor.say(id, acp.StopReasonEndTurn, acp.TextBlock("and now?"))
	resumed, err := editor.ResumeSession(t.Context(), acp.ResumeSessionRequest{SessionId: id, Cwd: r.Dir})
	if err != nil || resumed.Modes.CurrentModeId != "plan" {
		t.Errorf("it resumes in %+v, %v", resumed.Modes, err)
	}
}

func TestACPModelOptionForkResumeAndDelete(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"provider": {"fake": {"models": {"other": {"tool_call": true}}}}}`)
	model := r.Script(`
		say Apples.
		expect-anywhere Apples.
		say Pears.
		expect-anywhere Apples.
		say Plums.`)
	editor := acpStart(t, r)
	id := editor.create(r)
	choose := func(value acp.SessionConfigValueId) (any, error) {
		return editor.SetSessionConfigOption(t.Context(), acp.SetSessionConfigOptionRequest{
			ValueId: &acp.SetSessionConfigOptionValueId{SessionId: id, ConfigId: "model", Value: value},
		})
	}
	if _, err := choose("fake/none"); err == nil {
		t.Error("an unknown model was accepted")
	}
	editor.must(choose("fake/other"))
	editor.say(id, acp.StopReasonEndTurn, acp.TextBlock("one"))

	fork, err := editor.UnstableForkSession(t.Context(), acp.UnstableForkSessionRequest{SessionId: id, Cwd: r.Dir})
	editor.must(nil, err)
	editor.say(fork.SessionId, acp.StopReasonEndTurn, acp.TextBlock("two"))
	editor.must(editor.CloseSession(t.Context(), acp.CloseSessionRequest{SessionId: id}))
	editor.must(editor.ResumeSession(t.Context(), acp.ResumeSessionRequest{SessionId: id, Cwd: r.Dir}))
	editor.say(id, acp.StopReasonEndTurn, acp.TextBlock("three"))
	for i, request := range model.Requests() {
		if request.Model != "other" {
			t.Errorf("request %d went to %q", i, request.Model)
		}
	}

	editor.must(editor.DeleteSession(t.Context(), acp.DeleteSessionRequest{SessionId: id}))
	listed, err := editor.ListSessions(t.Context(), acp.ListSessionsRequest{})
	if err != nil || len(listed.Sessions) != 1 || listed.Sessions[0].SessionId != fork.SessionId {
		t.Errorf("listed %+v, %v", listed, err)
	}
	editor.must(editor.DeleteSession(t.Context(), acp.DeleteSessionRequest{SessionId: editor.create(r)}))
}
