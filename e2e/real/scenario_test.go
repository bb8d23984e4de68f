//go:build e2e && unix

package real

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/api"
)

const question = "What is the capital of France?"

// discover runs a turn with nothing configured, and every tool.
func discover(t *testing.T, u *user, model string, window int) {
	done := u.ask(u.server.protocols[0], question)
	contains(t, "the notices", done.Stderr, "using "+model, fmt.Sprintf("only %d tokens", window))
	contains(t, "the request", done.lastRequest(), fmt.Sprintf(`":%d`, window/4)) // the output limit
	if size := prompt(done.steps[0]); size < len(done.lastRequest())/6 || size >= window {
		t.Errorf("the server counted %d tokens in a request of %d bytes", size, len(done.lastRequest()))
	}
	if listed := u.Run("models", u.server.provider).OK().Stdout; listed != model+"\n" {
		t.Errorf("the models are %q, want %s alone", listed, model)
	}
}

// callATool has the real model call a tool, and take its result. The model is too small to think
// of that, but it does repeat itself, so the session starts with scripted turns for it to copy.
func callATool(t *testing.T, u *user, p protocol) turn {
	const request, examples = "Read the notes.", 3
	u.Script(strings.Repeat("call read {\"filePath\":\"notes\"}\nsay I have read them.\n", examples))
	u.Write("notes", "old news\n")
	u.Run("run", request).OK()
	for range examples - 1 {
		u.Run("run", "--continue", request).OK()
	}
	u.Write("notes", "fresh news\n")

	done := u.ask(p, "--continue", u.model(), request)
	calls := done.Events("tool_use")
	if len(calls) == 0 || calls[0].Part.Tool != "read" || calls[0].Part.State.Status != api.Completed {
		t.Fatalf("want a completed read, got %s", done.Result)
	}
	contains(t, "the request after the call", done.lastRequest(), "fresh news")
	return done
}

// callANativeTool also checks that the call was the protocol's own, with the server's id for it.
func callANativeTool(t *testing.T, u *user, p protocol) {
	done := callATool(t, u, p)
	id := done.Events("tool_use")[0].Part.CallID
	if request := done.lastRequest(); strings.Count(request, id) != 2 || strings.Contains(request, "tool_call>") {
		t.Errorf("want a native call and result, both with the id %q, in:\n%s", id, request)
	}
}

func callAToolInText(t *testing.T, s *server) {
	u, p := newUser(t, s), s.protocols[0]
	u.speak(p)
	if request := callATool(t, u, p).lastRequest(); strings.Contains(request, `"tools":`) {
		t.Errorf("native tools went to a model whose template would drop them:\n%s", request)
	}
}

// outgrow continues, on a server with a window of 2048, a session that no longer fits. Each digit
// in it is a token, which makes it three times the size that kilogo expects.
func outgrow(t *testing.T, u *user, p protocol) {
	digits := strings.Repeat("8675309 ", 180)
	u.Script("say Noted.")
	u.Run("run", "Remember this:\n"+digits).OK()

	// One reply is enough. The model may copy the example of a call in each, and never answer.
	done := u.observe("--continue", "--max-steps=1", u.model(), question)
	if len(done.steps) != 1 || done.steps[0].Output == 0 || done.exchanges[0].path != p.path {
		t.Fatalf("want a reply from %s, got %s", p.path, done.Result)
	}
	if got := done.statuses(); !slices.Equal(slices.Compact(slices.Clone(got)), []int{http.StatusBadRequest, http.StatusOK}) {
		t.Errorf("the server answered %v, want a refusal and then replies", got)
	}
	if len(done.Events("compaction")) == 0 {
		t.Fatalf("want a compaction, got %s", done.Result)
	}
	contains(t, "the last request", done.lastRequest(), "<summary>", question)
}

func beCutOff(t *testing.T, u *user, p protocol) {
	u.Env = append(u.Env, "KILO_EXPERIMENTAL_OUTPUT_TOKEN_MAX=2")
	done := u.ask(p, u.model(), question)
	done.Fails("cut off")
	if done.steps[0].Output != 2 {
		t.Errorf("the reply has %d tokens, want 2", done.steps[0].Output)
	}
}
