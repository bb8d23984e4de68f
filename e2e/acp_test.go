package e2e

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/coder/acp-go-sdk"

	"kilogo/e2e/rig"
)

// acpEditor is the editor's side of `kilogo acp`.
type acpEditor struct {
	acp.Client // the agent must call nothing else
	*acp.ClientSideConnection

	t       *testing.T
	mu      sync.Mutex
	updates []string // as JSON
	asked   []string
	choices []int // which option to pick, in order
}

func acpStart(t *testing.T, r *rig.Rig, choices ...int) *acpEditor {
	editor := &acpEditor{t: t, choices: choices}
	editor.ClientSideConnection, _ = r.ACP(editor)
	return editor
}

func (e *acpEditor) must(_ any, err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e *acpEditor) SessionUpdate(_ context.Context, notification acp.SessionNotification) error {
	encoded, err := json.Marshal(notification.Update)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.updates = append(e.updates, string(encoded))
	return err
}

func (e *acpEditor) RequestPermission(_ context.Context, request acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	encoded, err := json.Marshal(request)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.asked = append(e.asked, string(encoded))
	choice := e.choices[len(e.asked)-1]
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(request.Options[choice].OptionId)}, err
}

func (e *acpEditor) create(r *rig.Rig) acp.SessionId {
	e.t.Helper()
	created, err := e.NewSession(e.t.Context(), acp.NewSessionRequest{Cwd: r.Dir, McpServers: []acp.McpServer{}})
	e.must(nil, err)
	return created.SessionId
}

func (e *acpEditor) say(id acp.SessionId, want acp.StopReason, blocks ...acp.ContentBlock) {
	e.t.Helper()
	response, err := e.Prompt(e.t.Context(), acp.PromptRequest{SessionId: id, Prompt: blocks})
	if err != nil || response.StopReason != want {
		e.t.Errorf("the turn ended with %q, %v; want %q", response.StopReason, err, want)
	}
}

// saw fails the test unless one of the entries holds all of texts.
func (e *acpEditor) saw(entries *[]string, texts ...string) {
	e.t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, entry := range *entries {
		found := 0
		for _, text := range texts {
			found += min(strings.Count(entry, text), 1)
		}
		if found == len(texts) {
			return
		}
	}
	e.t.Errorf("no %q in:\n%s", texts, strings.Join(*entries, "\n"))
}

func TestACPShowsATurnAndLoadsItAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("a.txt", "old\n")
	r.Config(`{"permission": {"edit": "ask"}}`)
	r.Script(`
		expect unsaved buffer
		think Pondering.
		call todowrite {"todos": [{"content": "Edit it", "status": "in_progress"}]}
		and call edit {"filePath": "a.txt", "oldString": "old", "newString": "new"}
		say Done.
		call write {"filePath": "b.txt", "content": "x"}
		status 401 bad key`)
	editor := acpStart(t, r, 0, 2)
	id := editor.create(r)
	buffer := acp.EmbeddedResourceResource{TextResourceContents: &acp.TextResourceContents{Uri: "file://" + r.Path("a.txt"), Text: "unsaved buffer"}}
	editor.say(id, acp.StopReasonEndTurn, acp.TextBlock("change"), acp.ResourceBlock(buffer))
	editor.saw(&editor.asked, `"oldText":"old"`, "Always allow edit "+r.Path("a.txt"))
	editor.saw(&editor.updates, "agent_thought_chunk", "Pond")
	editor.saw(&editor.updates, `"plan"`, "Edit it", "in_progress")
	editor.saw(&editor.updates, "tool_call_update", "completed", `"type":"diff"`, r.Path("a.txt"))

	editor.say(id, acp.StopReasonEndTurn, acp.TextBlock("add a file"))
	if _, err := os.Stat(r.Path("b.txt")); err == nil || r.Read("a.txt") != "new\n" {
		t.Error("the files do not follow the user's answers")
	}
	if _, err := editor.Prompt(t.Context(), acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock("again")}}); err == nil || !strings.Contains(err.Error(), "bad key") {
		t.Errorf("the provider's failure came as %v", err)
	}
	editor.must(editor.CloseSession(t.Context(), acp.CloseSessionRequest{SessionId: id}))

	later := acpStart(t, r)
	listed, err := later.ListSessions(t.Context(), acp.ListSessionsRequest{Cwd: &r.Dir})
	if err != nil || len(listed.Sessions) != 1 || listed.Sessions[0].SessionId != id {
		t.Fatalf("listed %+v, %v", listed, err)
	}
	later.must(later.LoadSession(t.Context(), acp.LoadSessionRequest{SessionId: id, Cwd: r.Dir, McpServers: []acp.McpServer{}}))
	later.saw(&later.updates, "user_message_chunk", "add a file")
	later.saw(&later.updates, "agent_message_chunk", "Done.")
	later.saw(&later.updates, "tool_call_update", "failed", "not approved")
}

func TestACPGoesOnWithASessionWhoseAgentIsGone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"agent": {"scribe": {"prompt": "You keep the manual."}}}`)
	r.Script("say One.\nsay Two.")
	r.Run("run", "--agent", "scribe", "go").OK()
	r.Config(`{}`)
	editor := acpStart(t, r)
	listed, err := editor.ListSessions(t.Context(), acp.ListSessionsRequest{Cwd: &r.Dir})
	editor.must(nil, err)
	id := listed.Sessions[0].SessionId
	editor.must(editor.LoadSession(t.Context(), acp.LoadSessionRequest{SessionId: id, Cwd: r.Dir, McpServers: []acp.McpServer{}}))
	editor.say(id, acp.StopReasonEndTurn, acp.TextBlock("go on"))
	editor.saw(&editor.updates, "so code is used")
}

func TestACPModesPlansAndCancellation(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script(`
		expect You are the plan agent
		call plan_exit {}
		expect You are now the code agent
		hold never
		say Too late.
		reject You are the plan agent
		say Still coding.`)
	editor := acpStart(t, r, 0)
	id := editor.create(r)
	if _, err := editor.SetSessionMode(t.Context(), acp.SetSessionModeRequest{SessionId: id, ModeId: "explore"}); err == nil {
		t.Error("a subagent was accepted as a mode")
	}
	editor.must(editor.SetSessionMode(t.Context(), acp.SetSessionModeRequest{SessionId: id, ModeId: "plan"}))
	var turn sync.WaitGroup
	turn.Go(func() { editor.say(id, acp.StopReasonCancelled, acp.TextBlock("plan it")) })
	editor.must(nil, model.Await(t.Context(), 2))
	editor.must(nil, editor.Cancel(t.Context(), acp.CancelNotification{SessionId: id}))
	turn.Wait()
	editor.saw(&editor.asked, "Carry out this plan?")
	editor.saw(&editor.updates, "current_mode_update", `"code"`)
	editor.saw(&editor.updates, "config_option_update", `"currentValue":"code"`)
	editor.say(id, acp.StopReasonEndTurn, acp.TextBlock("go on"))
}
