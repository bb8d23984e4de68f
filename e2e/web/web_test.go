//go:build e2e

// Package web runs the browser tests of web/test, each against a `kilogo web` of its own.
package web

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
)

const (
	web         = "../../web"
	longSession = 5000
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestBrowser(t *testing.T) {
	for _, name := range []string{"chat", "text", "manager", "panel", "language", "settings"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script, err := os.ReadFile(filepath.Join(web, "test", name+".model"))
			if err != nil {
				t.Fatal(err)
			}
			outside := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page fetched %s", r.URL) }))
			defer outside.Close()
			drive(t, project(t, strings.ReplaceAll(string(script), "$OUTSIDE", outside.URL)), name+".test.ts")
		})
	}
	t.Run("long", func(t *testing.T) {
		t.Parallel()
		drive(t, withLongSession(t), "long.test.ts")
	})
}

// BenchmarkScroll reports the time between frames while a long session scrolls.
func BenchmarkScroll(b *testing.B) {
	r := withLongSession(b)
	var metrics map[string]float64
	for b.Loop() {
		if err := json.Unmarshal(drive(b, r, "scroll.bench.ts"), &metrics); err != nil {
			b.Fatal(err)
		}
	}
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

func TestLinkStaysOutOfALog(t *testing.T) {
	r := project(t, "")
	log, err := os.Create(r.Path("web.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	server := r.Command("web", "--no-open")
	server.Stdout = log
	warnings, err := server.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	stop := start(t, server)
	// By its first word on the password, it is past the point where an interrupt would cut it short.
	if _, err := bufio.NewReader(warnings).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	stop()
	if logged := r.Read("web.log"); !strings.Contains(logged, "http://127.0.0.1:") || strings.Contains(logged, "ticket") {
		t.Errorf("the log holds %q", logged)
	}
}

func project(t testing.TB, script string) *rig.Rig {
	r := rig.New(t)
	r.Script(script)
	r.Config(`{
  // Kept by the settings pages.
  "permission": {"bash": {"git push *": "ask", "touch *": "ask"}},
  "provider": {"fake": {"models": {"model": {"cost": {"input": 3, "output": 15}, "limit": {"context": 200000}}}}}
}`)
	r.Write("retry.js", "export function delay(attempt) {\n  return 100 * attempt;\n}\n")
	r.Write(".kilo/skills/release/SKILL.md", "---\nname: release\ndescription: Cut a release\n---\nTag it.\n")
	r.Write(".kilo/rules-plan/brief.md", "Keep plans short.\n")
	r.Git("init")
	r.Git("add", ".")
	r.Git("commit", "-m", "Start")
	return r
}

func withLongSession(t testing.TB) *rig.Rig {
	r := project(t, "")
	const id = "ses_long"
	messages := make([]api.Message, longSession)
	for i := range messages {
		info := api.MessageInfo{ID: fmt.Sprintf("msg_%06d", i), SessionID: id, Role: api.User, Agent: "code", Time: api.MessageTime{Created: 1}}
		parts := []api.Part{{Type: api.TextPart, Text: fmt.Sprintf("Request %d: look at the retry logic again.", i)}}
		if i%2 == 1 {
			info.Role, info.Time.Completed = api.Assistant, 1
			parts = []api.Part{
				{Type: api.TextPart, Text: fmt.Sprintf("Reply %d has **bold** text, `code` and a list:\n\n%s\n```go\n%s```",
					i, strings.Repeat("- one more point about the delay\n", 1+i%5), strings.Repeat("if err := wait(ctx, 100); err != nil { return err }\n", 1+i%7))},
				{Type: api.ToolPart, Tool: "bash", CallID: fmt.Sprint("call", i), State: &api.ToolState{
					Status: api.Completed, Input: []byte(`{"command": "go test ./..."}`), Output: strings.Repeat("ok  example.org/retry\n", 20),
				}},
			}
		}
		for n := range parts {
			parts[n].ID, parts[n].SessionID, parts[n].MessageID = fmt.Sprintf("prt_%06d%d", i, n), id, info.ID
		}
		messages[i] = api.Message{Info: info, Parts: parts}
	}
	heading := api.Session{ID: id, Title: "Long session", Directory: r.Dir, Time: api.SessionTime{Created: 1, Updated: 1}}
	export, err := json.Marshal(map[string]any{"info": heading, "messages": messages})
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(r.Base, "long.json")
	r.Write(file, string(export))
	r.Run("import", file).OK()
	return r
}

// start starts the server, and returns the function that ends it as Ctrl-C does.
func start(t testing.TB, server *exec.Cmd) (stop func()) {
	t.Helper()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := server.Process.Signal(os.Interrupt); err != nil {
			t.Error(err)
		}
		if err := server.Wait(); err != nil {
			t.Errorf("kilogo web ended with %v", err)
		}
	}
}

// drive runs a file of web/test against a new server, and returns its output.
func drive(t testing.TB, r *rig.Rig, file string) []byte {
	t.Helper()
	server := r.Command("web", "--no-open")
	out, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	defer start(t, server)()
	line, err := bufio.NewReader(out).ReadString('\n')
	link := regexp.MustCompile(`http://\S+#ticket=\S+`).FindString(line)
	if link == "" {
		t.Fatalf("no link in %q: %v", line, err)
	}
	return r.Browse(web, file, link, 5*time.Minute)
}
