//go:build unix

package terminal

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

func TestRepeatedEnterApprovesNothing(t *testing.T) {
	w := newWindow(t, `call bash {"command": "touch made"}`)
	w.Config(`{"permission": {"bash": "ask"}}`)
	w.start().send("go").await("Run this command?").write("wait").awaitDraft("❯ wait")
	// One tmux command, so that the pause is that of a bouncing finger: too long for a paste, too short to read.
	w.press("Enter", ";", "run-shell", "sleep 0.1", ";", "send-keys", "Enter", "Escape").await(idle)
	if _, err := os.Stat(w.Path("made")); err == nil {
		t.Error("the command ran")
	}
}

func TestApprovalsHideNothing(t *testing.T) {
	long := "touch" + strings.Repeat(" a-long-name", 200)
	w := newWindow(t, `call edit {"filePath": "a.txt", "oldString": "a", "newString": "b", "replaceAll": "true"}
call question {"questions": [{"question": "First line`+strings.Repeat(`\nmore`, 40)+`", "options": [{"label": "Fine"}]}]}
call call_tool {"name": "background_process", "arguments": {"action": "start", "command": "touch one\ntouch two"}}
call bash {"command": "`+long+`"}`)
	w.Write("a.txt", "a a\n")
	w.Config(`{"permission": {"edit": "ask", "bash": "ask"}}`)
	w.width = 60
	w.start().send("go").await("Everywhere that it occurs").press("Enter").await("First line", "1. Fine").press("Enter")
	w.await("$ touch one\n    touch two").press("Enter").await("Always would save", "1. Yes", "saves: the rules shown above", "3. No")
}

func TestHostApproval(t *testing.T) {
	testenv.Program(t, "curl")
	w, docs := newWindow(t, "-"), newSite(t)
	docs.reply("/", "the page")
	host := "localhost" + strings.TrimPrefix(docs.url, "http://127.0.0.1")
	w.Script(fmt.Sprintf("call bash {\"command\": \"curl -sS --noproxy '' %s\"}\nexpect the page\nsay Fetched.", docs.url))
	w.start().send("go").await("connect to this host?", "saves: "+host+", for this project")
	w.press("Enter").await("Fetched.")
}
