package server_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/server/protocol"
)

func TestStreamResumesByID(t *testing.T) {
	_, s, session := start(t, "say One.\nsay Two.", "")
	steady, dropped := s.Follow("/event"), s.Follow("/event")
	s.Call("POST "+session+"/message", say("first")).OK("One.")
	seen := dropped.Await("message.part.delta")
	dropped.Close()
	s.Call("POST "+session+"/message", say("second")).OK("Two.")
	s.Call("POST /kilocode"+session+"/drain", `{"token": "end"}`).OK()

	seen = append(seen, s.Follow("/event?after="+seen[len(seen)-1].ID).Await("session.drained")...)
	news := func(events []rig.ServerEvent) []rig.ServerEvent {
		return slices.DeleteFunc(events, func(event rig.ServerEvent) bool { return event.Type == protocol.Heartbeat })
	}
	if all := news(steady.Await("session.drained")); !reflect.DeepEqual(news(seen), all) {
		t.Errorf("the resumed stream has\n%s\nand the steady one\n%s", seen, all)
	}
	if first, _ := s.Follow("/event?after=evt_ofAnEarlierServer00000001").Next(); first.Type != protocol.Gap {
		t.Errorf("after an unknown id comes %s", first.Type)
	}
}

func TestClientThatStopsReadingHoldsUpNoTurn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("", llmtest.Options{Lean: true, Next: func(*llmtest.Request) llmtest.Step { return llmtest.Say("Done.") }})
	s := r.Serve()
	stuck := s.Follow("/event")
	// Each message is far more than the socket's buffers take.
	for range 3 {
		s.Call("POST "+s.NewSession()+"/message", say(strings.Repeat("word ", 600_000))).OK("Done.")
	}
	for range 3 {
		stuck.Await("session.idle")
	}
}

func TestSnapshotHoldsTheReplyThatIsStreaming(t *testing.T) {
	_, s, session := start(t, "say Half of a long answer is here and the rest never comes\nand stall", "")
	events := s.Follow("/event")
	s.Call("POST "+session+"/prompt_async", say("go")).Is(204)
	events.Await("message.part.delta")
	s.Call("POST "+session+"/prompt_async", say("queued, and never sent")).Is(204)
	s.Call("GET /kilogo"+session, "").OK(`"status":{"type":"busy"}`, `"text":"Half`)
	s.Call("GET /session/status", "").OK(`{"` + path.Base(session) + `":{"type":"busy"}}`)
	s.Call("POST "+session+"/revert", "").Is(409)

	s.Call("POST "+session+"/abort", "").OK()
	events.Await("session.turn.close", "interrupted")
	s.Call("POST /kilocode"+session+"/drain", `{"token": "end"}`).OK()
	s.Call("GET /kilogo"+session+"?limit=1", "").OK(`"status":{"type":"idle"}`, `"more":true`, "MessageAbortedError").Lacks("queued")
}

func TestTurnOutlivesItsClientAndCanBeSteered(t *testing.T) {
	r, s, session := start(t, "hold first\ncall bash {\"command\": \"true\"}\nexpect also this\nsay Both done.", "")
	events := s.Follow("/event")
	ctx, hangUp := context.WithCancel(t.Context())
	gone := make(chan rig.Reply)
	go func() { gone <- s.Send(s.Request("POST "+session+"/message", say("go")).WithContext(ctx)) }()
	if err := r.Model.Await(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	hangUp()
	(<-gone).Is(0)
	s.Call("POST /kilogo"+session+"/steer", `{"text": "also this"}`).OK("true")
	r.Model.Release("first")
	events.Await("session.turn.close", "completed")
	s.Call("POST /kilogo"+session+"/steer", `{"text": "too late"}`).OK("false")
}

func TestSessionRulesOutlastTheServerAndOnlyTighten(t *testing.T) {
	r, s, _ := start(t, `
call bash {"command": "touch a"}
and call bash {"command": "rm kept"}
expect denied
say Denied.
expect Be brief.
expect main.go
say No tools.`, `{"permission": {"bash": {"rm *": "deny"}}}`)
	r.Write("kept", "")
	session := "/session/" + s.Call("POST /session", `{"agent": "debug", "permission": [
		{"permission": "bash", "pattern": "touch *", "action": "deny"}, {"permission": "bash", "pattern": "rm *", "action": "allow"}]}`).ID()
	s.Call("POST "+session+"/message", `{"noReply": true, "messageID": "msg_mine", "parts": [{"type": "text", "text": "context"}]}`).OK(`"id":"msg_mine"`, `"agent":"debug"`)
	s.Call("POST "+session+"/message", `{"messageID": "msg_mine", "parts": [{"type": "text", "text": "again"}]}`).Is(409)
	s.Stop()

	s = r.Serve()
	fork := "/session/" + s.Call("POST "+session+"/fork", "").ID()
	s.Call("POST "+fork+"/message", say("go")).OK("Denied.")
	if _, err := os.Stat(r.Path("a")); err == nil || r.Read("kept") != "" {
		t.Error("the denied command ran")
	}
	s.Call("POST "+fork+"/message", `{"tools": {"*": false, "read": true}, "system": "Be brief.", "editorContext": {"activeFile": "main.go"},
		"parts": [{"type": "text", "text": "go"}]}`).OK()
	tools := r.Model.Requests()[2].Tools
	if !slices.Contains(tools, "read") || slices.Contains(tools, "bash") || slices.Contains(tools, "edit") {
		t.Errorf("the model was offered %q", tools)
	}
}

func TestRevertRefusesToOverwriteLaterWork(t *testing.T) {
	r, s, session := start(t, "call write {\"filePath\": \"a.txt\", \"content\": \"agent\\n\"}\nsay Written.", "")
	s.Call("POST "+session+"/message", say("write")).OK()
	s.Call("GET /kilogo"+session+"/turn", "").OK(`"files":["a.txt"]`)
	r.Write("a.txt", "mine\n")
	s.Call("POST "+session+"/revert", "").Is(409, "a.txt")
	s.Call("POST /kilogo"+session+"/rewind", `{"files": true}`).OK(`"conflicts":["a.txt`)
	events := s.Follow("/event")
	s.Call("POST /kilogo"+session+"/rewind", `{"conversation": true}`).OK(`"conflicts":[]`)
	events.Await("message.removed")
	if s.Call("GET "+session+"/message", "").OK("[]"); r.Read("a.txt") != "mine\n" {
		t.Error("the user's work is gone")
	}
}

func TestFoldersAreKeptApart(t *testing.T) {
	r, s, here := start(t, "", "")
	other := r.Base + "/other é"
	r.Write(other+"/name", "the other")
	events := s.Follow("/event")
	there := "/session/" + s.Send(with(s.Request("POST /session", ""), "X-Kilo-Directory", url.PathEscape(other))).ID()
	s.Call("POST /global/dispose", "").OK()
	s.Call("POST "+there+"/shell", shell("cat name")).OK("the other")
	s.Call("GET /session?directory="+url.QueryEscape(other), "").OK(path.Base(there)).Lacks(path.Base(here))
	s.Call("DELETE "+here, "").OK()
	for _, event := range events.Await("session.deleted") {
		if strings.Contains(string(event.Properties), path.Base(there)) {
			t.Errorf("the stream has another folder's %s", event.Type)
		}
	}
	s.Call("GET "+here, "").Is(404)
}

func TestSettingsGoOnlyToTheUsersOwnFile(t *testing.T) {
	r, s, _ := start(t, "", "// mine\n{}")
	own, kilos := r.Home+"/.config/kilogo/kilogo.json", r.Home+"/.config/kilo/kilo.json"
	before := r.Read(kilos)
	r.Write("kilo.json", `{"provider": {"lab": {"options": {"baseURL": "https://project.example.org"}}}}`)
	s.Call("PUT /kilogo/settings", `{"keys": ["sandbox", "network"], "value": "sometimes"}`).Is(400, "allow")
	s.Call("PUT /kilogo/settings", `{"keys": ["sandbox", "allowed_hosts"], "value": ["not a host"]}`).Is(400)
	s.Call("PUT /kilogo/settings", `{"keys": ["provider", "fake", "options", "apiKey"], "value": "[masked secret]"}`).Is(400, "real value")
	s.Call("PUT /kilogo/settings", `{"keys": ["sandbox", "network"], "value": "deny"}`).OK(`"own":{"sandbox":{"network":"deny"}}`)
	s.Call("PATCH /global/config", s.Call("GET /global/config", "").OK("[masked secret]").Body).OK()
	s.Call("PUT /kilogo/settings", `{"keys": ["sandbox", "network"]}`).OK()
	if saved := r.Read(own); !strings.Contains(saved, "// mine") || strings.Contains(saved, "masked") || strings.Contains(saved, "deny") || r.Read(kilos) != before {
		t.Errorf("the user's file is %s", saved)
	}

	s.Call("GET /config", "").OK().Lacks("project.example.org")
	review := s.Call("GET /kilogo/trust", "").OK("project.example.org").ID()
	r.Write("kilo.json", `{"provider": {"lab": {"options": {"baseURL": "https://unseen.example.org"}}}}`)
	s.Call("POST /kilogo/trust/"+review, "").OK()
	s.Call("GET /config", "").OK().Lacks("unseen.example.org")
	s.Call("POST /kilogo/trust/"+s.Call("GET /kilogo/trust", "").ID(), "").OK()
	s.Call("GET /config", "").OK("unseen.example.org")
}

func TestJobIsAnOrdinarySessionInItsWorktree(t *testing.T) {
	r, s, _ := start(t, "call bash {\"command\": \"touch made\"}\nsay Made.", `{"permission": {"bash": {"touch *": "ask"}}}`)
	s.Call("GET /kilogo/job", "").Is(400)
	r.Git("init")
	r.Git("commit", "--allow-empty", "-m", "start")
	events := s.Follow("/event")
	var job struct{ Directory string }
	s.Call("POST /kilogo/job", `{"name": "one", "prompt": "make it"}`).Into(&job)
	events.Await("kilogo.job", `"state":"waiting"`)
	var overview struct{ Permissions []protocol.PermissionRequest }
	s.Call("GET /kilogo/overview", "").Into(&overview)
	s.Call("POST /permission/"+overview.Permissions[0].ID+"/reply", `{"reply": "once"}`).OK()
	events.Await("kilogo.job", `"state":"done"`)
	s.Call("GET /kilogo/session/"+overview.Permissions[0].SessionID, "").OK("Made.", fmt.Sprintf("%q", job.Directory))
	s.Call("GET /kilogo/job/one/diff", "").OK(`"file":"made"`)
	s.Call("DELETE /kilogo/job/one", "").Is(409)
	unsaved, err := s.Client.Do(s.Request("POST /kilogo/unsaved", fmt.Sprintf(`{"files": [%q]}`, r.Path("made"))))
	if err != nil {
		t.Fatal(err)
	}
	s.Call("POST /kilogo/job/one/merge", "").Is(409, "unsaved changes")
	unsaved.Body.Close()
	for held := []string{""}; len(held) > 0; { // until the server has noticed
		held, _ = filepath.Glob(r.Home + "/.local/share/kilogo/unsaved/*.json")
	}
	s.Call("POST /kilogo/job/one/merge", "").OK(`{"conflicts":[]}`)
	r.Read("made")
	s.Call("DELETE /kilogo/job/one", "").OK()
}

func TestJobNeedsItsAgentToStartButNotToGoOn(t *testing.T) {
	r, s, _ := start(t, "expect You audit.\nsay Audited.\nexpect You are now the code agent\nsay Done.\nsay Done.", "")
	r.Git("init")
	r.Git("commit", "--allow-empty", "-m", "start")
	events := s.Follow("/event")
	s.Call("POST /kilogo/job", `{"name": "one", "prompt": "look", "agent": "auditor"}`).Is(400, "there is no agent", "plan")
	s.Call("GET /kilogo/job", "").OK().Lacks("one")

	r.Config(`{"agent": {"auditor": {"prompt": "You audit.", "permission": {"edit": "deny"}}}}`)
	s.Call("POST /kilogo/job", `{"name": "one", "prompt": "look", "agent": "auditor"}`).OK()
	events.Await("kilogo.job", `"state":"done"`)
	r.Config(`{}`)
	s.Call("POST /kilogo/job/one/continue", `{"text": "go on"}`).OK()
	events.Await("kilogo.job", `"state":"done"`, "there is no agent", "or else with code")

	// A worktree lacks a kilo.json that is not committed.
	r.Write("kilo.json", `{"agent": {"draft": {"prompt": "You draft."}}}`)
	s.Call("POST /kilogo/job", `{"name": "two", "prompt": "look", "agent": "draft"}`).OK()
	events.Await("kilogo.job", `"name":"two"`, `"state":"failed"`, "there is no agent")
	s.Call("POST /kilogo/job/two/continue", `{}`).OK()
	events.Await("kilogo.job", `"name":"two"`, `"state":"done"`, "or else with code")
}

func TestRuleFilesInForceAreListed(t *testing.T) {
	r, s, _ := start(t, "", `{"instructions": ["gone.md"]}`)
	r.Write("AGENTS.md", "Be brief.")
	r.Write("CLAUDE.md", "AGENTS.md takes its place.")
	r.Write(".kilo/rules-plan/steps.md", "Number the steps.")
	s.Call("GET /kilogo/instructions", "").OK(`AGENTS.md"}`, `steps.md","agent":"plan"}`, "there is no file gone.md").Lacks("CLAUDE.md")
}
