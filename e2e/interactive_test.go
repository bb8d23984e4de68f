//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// interactiveUser types at `kilogo run -i`.
type interactiveUser struct {
	t        *testing.T
	terminal *os.File
	screen   *bufio.Reader
	cmd      *exec.Cmd
}

func interactiveStart(t *testing.T, r *rig.Rig, args ...string) *interactiveUser {
	cmd := r.Command(append([]string{"run", "-i"}, args...)...)
	terminal, err := pty.Start(cmd)
	testenv.Need(t, err == nil, "a pseudo-terminal")
	hung := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { _ = cmd.Wait(); hung.Stop(); terminal.Close() })
	return &interactiveUser{t, terminal, bufio.NewReader(terminal), cmd}
}

// answer waits for prompt, types line, and returns what was shown meanwhile.
func (u *interactiveUser) answer(prompt, line string) string {
	u.t.Helper()
	var shown []byte
	for !bytes.HasSuffix(shown, []byte(prompt)) {
		next, err := u.screen.ReadByte()
		if err != nil {
			u.t.Fatalf("no %q in:\n%s", prompt, shown)
		}
		shown = append(shown, next)
	}
	fmt.Fprintln(u.terminal, line)
	return string(shown)
}

func TestInteractiveOutlivesCtrlCButNotSIGTERM(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script("hold never\nsay Too late.\nhold never\nsay Too late.")
	user := interactiveStart(t, r, "first")
	testenv.Must(t, model.Await(t.Context(), 1))
	testenv.Must(t, user.cmd.Process.Signal(os.Interrupt))
	user.answer("\n> ", "second")
	testenv.Must(t, model.Await(t.Context(), 2))
	testenv.Must(t, user.cmd.Process.Signal(syscall.SIGTERM))
	if err := user.cmd.Wait(); user.cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("it ended with %v", err)
	}
}

func TestSIGTERMAtThePromptIsNoSuccess(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("say Done.")
	user := interactiveStart(t, r, "first")
	user.answer("\n> ", "/agent ask")
	testenv.Must(t, user.cmd.Process.Signal(syscall.SIGTERM))
	if err := user.cmd.Wait(); user.cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("it ended with %v", err)
	}
}

func TestInteractiveAlwaysSavesExactlyWhatItShowed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("build/out", "")
	r.Write("src/main.go", "")
	r.Config(`{"permission": {"bash": "ask"}} // keep me`)
	r.Script(`
		call bash {"command": "ls && rm -r build"}
		call bash {"command": "rm -r build"}
		call bash {"command": "rm -r src"}`)
	user := interactiveStart(t, r, "clean up")
	if shown := user.answer("[n]o: ", "a"); !strings.Contains(shown, "bash rm -r build") {
		t.Errorf("the prompt does not show the rule:\n%s", shown)
	}
	if shown := user.answer("[n]o: ", "n"); !strings.Contains(shown, "Allow bash rm -r src?") {
		t.Errorf("the second prompt is not about src:\n%s", shown)
	}
	user.answer("\n> ", "/exit")
	r.Read("src/main.go")
	if saved := r.Read(r.Home + "/.config/kilogo/kilogo.json"); !strings.Contains(saved, `"rm -r build"`) || !strings.Contains(saved, "keep me") {
		t.Errorf("the configuration is now %s", saved)
	}
	r.Script(`
		call bash {"command": "rm -r build"}
		call bash {"command": "rm -r src"}`)
	r.Run("run", "again").Fails(`not approved: bash "rm -r src"`)
}

func TestInteractiveGrantsTakeEffectInTheRunningSession(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	r := rig.New(t)
	r.Write("../data/table.csv", "forty-two")
	if err := os.Symlink("../data", r.Path("innocent")); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "from-the-host") }))
	defer server.Close()
	address := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	r.Script(`
		call bash {"command": "cat ../data/table.csv; curl -s ` + address + `"}
		reject forty-two
		reject from-the-host
		call request_access {"kind": "read", "target": "innocent"}
		and call request_access {"kind": "host", "target": "` + address + `"}
		and call bash {"command": "cat ../data/table.csv; curl -s ` + address + `"}
		expect forty-two
		expect from-the-host
		say Got both.`)
	user := interactiveStart(t, r, "--auto", "go")
	if shown := user.answer("[n]o: ", "y"); !strings.Contains(shown, "read "+r.Base+"/data?") {
		t.Errorf("the prompt does not show where the link leads:\n%s", shown)
	}
	user.answer("[n]o: ", "y")
	user.answer("Got both.", "/exit")
}

func TestInteractivePlanHandsOverOnApprovalWithTheCacheWarm(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script(`
		call question {"questions": [{"question": "Which bird?", "options": [{"label": "Heron"}, {"label": "Crane"}]}]}
		expect Crane
		say The plan.
		and call plan_exit {}
		expect make it shorter
		call plan_exit {}
		expect You are now the code agent
		call bash {"command": "echo crane > bird.txt"}
		say Carried out.
		expect-anywhere Rules can change.
		say Noted.`)
	user := interactiveStart(t, r, "--agent", "plan", "add a bird")
	user.answer("Your answer: ", "2")
	user.answer("Your answer: ", "make it shorter")
	user.answer("Your answer: ", "1")
	user.answer("\n> ", "")
	if got, breaks := r.Read("bird.txt"), model.Prefix().Breaks; got != "crane\n" || breaks != 0 {
		t.Errorf("the file holds %q, after %d prefix breaks", got, breaks)
	}
	r.Write("AGENTS.md", "Rules can change.")
	user.answer("\n> ", "and now?")
	user.answer("Noted.", "/exit")
}
