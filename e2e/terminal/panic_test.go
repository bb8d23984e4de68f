//go:build unix

package terminal

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"kilogo/internal/api"
	"kilogo/internal/tui"
)

// With this variable, the test program is the interface over an engine that panics.
const panicVariable = "TERMINAL_TEST_PANIC"

type faultyEngine struct {
	api.Workbench
	where   string
	trigger chan os.Signal
}

func (faultyEngine) Subscribe(func(api.Event)) func()     { return func() {} }
func (faultyEngine) Project() (api.Project, error)        { return api.Project{Model: "a/b"}, nil }
func (faultyEngine) Open(api.Target) (api.Session, error) { return api.Session{}, nil }
func (faultyEngine) Untrusted() (*api.TrustReview, error) { return nil, nil }
func (faultyEngine) MCPServers() []api.MCPServer          { return nil }
func (faultyEngine) Sandbox(string) (api.Sandbox, error)  { return api.Sandbox{Mode: "full"}, nil }
func (faultyEngine) Steer(string, string) bool            { panic("on purpose") }

func (faultyEngine) Sessions(api.SessionQuery) ([]api.Session, error) { return nil, nil }

func (faultyEngine) Messages(string) (api.Session, []api.Message, error) {
	return api.Session{}, nil, nil
}

func (e faultyEngine) Prompt(ctx context.Context, _ string, _ api.Prompt) error {
	<-e.trigger
	if e.where == "command" {
		panic("on purpose")
	}
	go panic("on purpose")
	<-ctx.Done()
	return nil
}

func runFaulty(where string) {
	trigger := make(chan os.Signal, 1)
	signal.Notify(trigger, syscall.SIGUSR1)
	connect := func() (api.Workbench, error) { return faultyEngine{where: where, trigger: trigger}, nil }
	_, err := tui.Run(connect, tui.Options{In: os.Stdin, Out: os.Stdout, Getenv: os.Getenv})
	fmt.Println("returned:", err)
	os.Exit(1)
}

func TestPanicRestoresTheTerminalAndIsReported(t *testing.T) {
	for _, where := range []string{"loop", "command", "goroutine"} {
		t.Run(where, func(t *testing.T) {
			w := newWindow(t, "-")
			program, err := os.Executable()
			if err != nil {
				t.Fatal(err)
			}
			w.Env = append(w.Env, panicVariable+"="+where)
			if w.supervise(program).await(idle, "sandbox on").write("go").awaitDraft("❯ go").press("Enter").await("Working"); where == "loop" {
				w.write("steer").awaitDraft("❯ steer").press("Enter")
			} else {
				w.write("/help").awaitDraft("❯ /help").press("Enter").await("q closes").signal("USR1")
			}
			shown := w.await(", modes ", "panic: on purpose").history()
			if where != "goroutine" && (strings.Contains(shown, "Working") || !strings.Contains(shown, "faultyEngine")) {
				t.Errorf("the report is not whole, or is mixed with live rows:\n%s", shown)
			}
			if state := w.tmux("display", "-p", "#{cursor_flag} #{wrap_flag}"); state != "1 1\n" || strings.Contains(shown, "modes -") || strings.Contains(shown, "exit 0") {
				t.Errorf("cursor and wrapping are %q, after:\n%s", state, shown)
			}
		})
	}
}
