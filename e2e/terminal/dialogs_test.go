//go:build unix

package terminal

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/internal/llmtest"
)

const ownConfig = "/.config/kilogo/kilogo.json"

func TestApprovals(t *testing.T) {
	w := newWindow(t, `
call edit {"filePath": "total.go", "oldString": "\t\tsum -= price\n\t}", "newString": "\t\tsum += price\n\t}"}
call bash {"command": "echo hi && touch made"}
call bash {"command": "touch made"}
call bash {"command": "rm total.go"}`)
	w.Write("total.go", total)
	w.Config(`{"permission": {"edit": "ask", "bash": {"touch *": "ask", "rm *": "ask"}}}`)
	w.start().send("go").await("Make this change?").golden("approve-edit")
	w.press("Enter").await("Run this command?").press("2").golden("approve-command")
	w.press("Enter").await("$ rm total.go").press("Escape").await("not approved", idle)
	if !strings.Contains(w.Read("total.go"), "+=") || w.Read("made") != "" {
		t.Error("the approved calls did not all run")
	}
	if saved := w.Read(w.Home + ownConfig); !strings.Contains(saved, `"touch made": "allow"`) {
		t.Errorf("the configuration is %s", saved)
	}
}

func TestTypingNeverApproves(t *testing.T) {
	w := newWindow(t, `call bash {"command": "touch made"}`)
	w.Config(`{"permission": {"bash": "ask"}}`)
	w.start().send("go").await("Run this command?")
	w.press("y", "e", "s", "Space", "2", "Enter").await("Run this command?").press("Escape").await("❯ yes 2", idle)
	if _, err := os.Stat(w.Path("made")); err == nil {
		t.Error("the command ran")
	}
}

func TestLongProposalIsShownWhole(t *testing.T) {
	var content strings.Builder
	for i := range 100 {
		fmt.Fprintf(&content, `line %d\n`, i)
	}
	w := newWindow(t, `call write {"filePath": "big.txt", "content": "`+content.String()+`"}`)
	w.Config(`{"permission": {"edit": "ask"}}`)
	w.start().send("go").await("+ line 0\n", "+ line 50\n", "+ line 99\n", "rows above", "1. Yes")
}

func TestAutoNeverWidensTheSandbox(t *testing.T) {
	w := newWindow(t, `
call bash {"command": "echo ran"}
call request_access {"kind": "host", "target": "example.org", "reason": "to fetch the docs"}
say Fine.`)
	w.Config(`{"permission": {"bash": "ask"}}`)
	w.launch("--auto", "--prompt", "go").await("Widen the sandbox").golden("approve-access")
	w.until("the bell", func() bool { return w.tmux("display", "-p", "#{window_bell_flag}") == "1\n" })
	w.press("Escape").await("Fine.", "auto-approve")
}

func TestQuestionsAndPlan(t *testing.T) {
	w := newWindow(t, `
call question {"questions": [{"question": "Which stores?", "multiple": true, "options": [{"label": "SQLite", "description": "one file"}, {"label": "Redis"}, {"label": "Postgres"}]}, {"question": "Which name?", "options": [{"label": "cache"}]}]}
expect SQLite; Postgres
expect 2nd try
say The plan: do it.
and call plan_exit {}
expect Carry out the plan
say Done.`).start()
	w.press("Tab").await("debug ·").send("/agent plan").await("plan ·").send("plan it").await("Which stores?")
	w.press("Space", "Up", "Space").golden("question").press("Enter").await("Which name?")
	w.write("2nd try").press("Enter").await("Carry out this plan?").press("Enter").await("Done.", "code ·", idle)
}

func TestTrustIsAskedFirst(t *testing.T) {
	w := newWindow(t, "")
	w.Write("kilo.json", `{"model": "other/one", "provider": {"other": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "https://example.org/v1"}}}}`)
	w.launch().await("Trust this project").golden("trust")
	w.press("2", "Enter").await("is trusted", "other/one · sandbox on")
}

func TestFirstStartWithAKey(t *testing.T) {
	w := newWindow(t, "-")
	model := llmtest.New(t, "say Hello there.", llmtest.Options{})
	w.Config(fmt.Sprintf(`{"provider": {"anthropic": {"options": {"baseURL": %q}}}}`, model.URL))
	w.launch().await("Welcome", "Watch the demo")
	w.write("anthropic key").await("anthropic key\n❯ Anthropic").press("Enter").await("enter accepts")
	w.paste("sk-dummy-pasted-0123456789\n", true).await("*****").press("Enter").await("Connected to Anthropic")
	w.send("hi").await("Hello there.")
	if key := model.Requests()[0].Header.Get("X-Api-Key"); key != "sk-dummy-pasted-0123456789" || strings.Contains(w.history(), "dummy") {
		t.Errorf("the key arrived as %q, and the screen is:\n%s", key, w.history())
	}
}

func TestFirstStartWithALocalModel(t *testing.T) {
	w := newWindow(t, "-")
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/v1/models" {
			http.NotFound(out, request)
			return
		}
		fmt.Fprint(out, `{"data": [{"id": "tiny", "owned_by": "llamacpp"}]}`)
	}))
	t.Cleanup(server.Close)
	w.Env = append(w.Env, "LLAMACPP_HOST="+server.URL)
	w.launch().await("ready:").press("Enter").await("/tiny").press("Enter").await("/tiny · sandbox on")
	w.until("the choice to be saved", func() bool {
		saved, _ := os.ReadFile(w.Home + ownConfig)
		return strings.Contains(string(saved), "/tiny")
	})
}

func TestFirstStartWithTheDemo(t *testing.T) {
	w := newWindow(t, "-").launch().await("❯ Watch the demo").press("Enter").await("The sandbox refused that.", "Welcome")
	if strings.Contains(w.history(), "did not finish") {
		t.Error(w.history())
	}
}

func TestRewindAndFork(t *testing.T) {
	w := newWindow(t, `
call bash {"command": "echo one > a.txt"}
say First.
call bash {"command": "echo two >> a.txt"}
say Second.
reject-anywhere Second.
expect-anywhere First.
say Third.`)
	w.height = 40
	w.start().send("first").await("First.", idle).send("second").await("Second.", idle)
	w.send("/rewind").await("+ two").golden("rewind").press("Enter").await("Files only").press("Enter").await("Went back")
	if got := w.Read("a.txt"); got != "one\n" || w.cursorRow() != "❯ second" {
		t.Fatalf("the file holds %q, and the prompt %q", got, w.cursorRow())
	}
	w.press("C-x", "r").await("Brought back", idle)
	w.Write("a.txt", "mine\n")
	w.send("/undo").await("have changed since").press("Enter").await(idle)
	w.send("/diff").await("Changes", "1 + one", "2 + two").press("q").await(idle)
	w.send("/rewind").await("1 file").press("Enter").await("Fork from").press("4", "Enter").await("A copy of the session", "❯ second\n\n  code")
	w.press("Enter").await("Third.", idle)
	if got := w.Read("a.txt"); got != "mine\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestSessionsAndModels(t *testing.T) {
	w := newWindow(t, "say Apples.\nsay Pears.\nexpect-anywhere Apples.\nreject-anywhere Pears.\nsay Again.")
	w.Config(`{"provider": {"fake": {"models": {"other": {"tool_call": true}}}}}`)
	w.start().send("about fruit").await("Apples.", idle).send("/rename Orchard").await("now called Orchard")
	w.send("/new").await("New session", idle).send("/models").await("fake/other").write("oth").press("Enter").await("Using fake/other")
	w.send("more fruit").await("Pears.", idle)
	w.send("/sessions").await("Orchard  ").write("orch").press("Enter").await("── Orchard", "fake/model")
	w.send("and now").await("Again.", idle)
	if requests := w.Model.Requests(); requests[1].Model != "other" || requests[2].Model != "model" {
		t.Errorf("the models were %s and %s", requests[1].Model, requests[2].Model)
	}
	w.send("/copy").await("clipboard").until("the clipboard", func() bool { return strings.Contains(w.tmux("list-buffers"), "Again.") })
	if w.send("/export out.md").await("Saved out.md"); !strings.Contains(w.Read("out.md"), "Apples.") {
		t.Error("the export lacks the first reply")
	}
	w.send("/export out.md").await("file exists")
	w.send("/sessions").await("more fruit  ").press("Down", "C-d").await("for good?").press("2", "Enter").await("ctrl+d deletes", "Orchard  ")
	if listed := w.Run("session", "list").OK("Orchard").Stdout; strings.Contains(listed, "more fruit") {
		t.Errorf("the sessions are %s", listed)
	}
}

func TestSandboxGrant(t *testing.T) {
	w := newWindow(t, "")
	w.Write(w.Base+"/elsewhere/note", "far away\n")
	w.height = 50
	w.start().send("/sandbox").await("Allow reading")
	if shown := w.history(); strings.Contains(shown, "/etc/passwd") {
		t.Errorf("the system's files are listed one by one:\n%s", shown)
	}
	w.press("Escape").await(idle).send("!cat ../elsewhere/note").await("✗ Run", idle)
	w.send("/sandbox").await("Allow reading").press("2", "Enter").await("may read").write(w.Base + "/elsewhere").press("Enter").await("Granted")
	w.send("!cat ../elsewhere/note").await("│ far away", idle)
	w.send("/sandbox forward 3000").await("Port 3000 is at http://").send("/sandbox forward x").await("1 to 65535")
}

func TestMCPServers(t *testing.T) {
	w := newWindow(t, "")
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	server.AddTool(&mcp.Tool{Name: "find", InputSchema: map[string]any{"type": "object"}}, nil)
	server.AddPrompt(&mcp.Prompt{Name: "digest", Description: "Sum the notes up"}, nil)
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(remote.Close)
	w.Config(fmt.Sprintf(`{"mcp": {"notes": {"type": "remote", "url": %q, "enabled": false}}}`, remote.URL))
	w.start().send("/mcps").await("disabled").press("Enter").await("connected, 1 tool", "notes_find")
	w.press("Escape").await(idle).until("the server's prompt", func() bool {
		return strings.Contains(w.press("C-u").write("/dig").await("❯ /dig").history(), "Sum the notes up")
	})
	w.press("C-u").send("/mcps").await("connected").press("Enter").await("disabled")
}
