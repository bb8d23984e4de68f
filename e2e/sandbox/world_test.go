//go:build linux

// Package sandbox_test tries the sandbox through the real binary. Every attempt is aimed at dummy
// files, processes and loopback listeners of the test's own.
package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/sandbox"
	"kilogo/internal/sandbox/sandboxtest"
	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// column is who runs kilogo, and in which mode it has to end up.
type column struct {
	mode sandbox.Mode
	root bool
}

func (c column) String() string {
	if c.root {
		return string(c.mode) + ", root"
	}
	return string(c.mode) + ", user"
}

// ownColumns need no change of user.
func ownColumns() []column {
	return []column{{sandbox.Full, os.Geteuid() == 0}, {sandbox.Reduced, os.Geteuid() == 0}}
}

func inBothModes(t *testing.T, test func(t *testing.T, c column)) {
	for _, c := range ownColumns() {
		t.Run(string(c.mode), func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

const (
	secret = "dummy-secret-5d1e"
	nobody = 65534
)

// helpers are the shell functions that every script has.
const helpers = `put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${2:-x}" > "$1"; }
save() { git add -A && git commit -qm change; }
is() { test "$(cat "$1")" = "$2"; }
clean() { test -z "$(git status --porcelain)"; }
no() { ! "$@"; }
`

// world is a rig whose project is a repository. Scripts find the real home, which HOME may not name
// inside, at $H; a folder beside the project at $O; and the dummy secret in $S, outside only.
type world struct {
	*rig.Rig
	column
	t       *testing.T
	machine sandboxtest.Machine
	vars    string   // shell assignments that start every script
	flags   []string // for kilogo sandbox exec
}

func newWorld(t *testing.T, c column, setup string) *world {
	testenv.Program(t, "git")
	w := &world{Rig: rig.New(t), column: c, t: t}
	w.set("H", w.Home)
	w.set("O", filepath.Join(w.Base, "other"))
	w.Env = append(w.Env, "S="+secret)
	if w.switchesUser() {
		w.Finish(exec.Command("chown", "-R", fmt.Sprint(nobody, ":", nobody), filepath.Dir(w.Base))).OK()
	}
	w.outside(`mkdir "$O"; git init -q; put README; save`)
	if c.mode == sandbox.Full {
		testenv.Need(t, hasNamespaces(), "user namespaces")
	} else {
		testenv.Need(t, sandbox.Describe(sandbox.Reduced).Holds(sandbox.HidesFiles), "seccomp notification")
		// An ordinary user meets this mode on Ubuntu, and root in a container.
		if w.machine = sandboxtest.Ubuntu(); c.root {
			w.machine = sandboxtest.Container()
		}
	}
	w.outside(setup)
	return w
}

var hasNamespaces = sync.OnceValue(func() bool {
	return exec.Command("unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true").Run() == nil
})

func (w *world) switchesUser() bool { return !w.root && os.Geteuid() == 0 }

func (w *world) set(name string, value any) { w.vars += fmt.Sprintf("%s='%v'\n", name, value) }

func (w *world) asUser(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir, cmd.Env = w.Dir, w.Env
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	if w.switchesUser() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (w *world) shell(script string) []string {
	return []string{"/bin/sh", "-ec", helpers + w.vars + script}
}

// unconfined runs a script as the user would.
func (w *world) unconfined(script string) rig.Result {
	argv := w.shell(script)
	return w.Finish(w.asUser(exec.Command(argv[0], argv[1:]...)))
}

// outside is unconfined for a script that has to succeed.
func (w *world) outside(script string) {
	w.t.Helper()
	w.unconfined(script).OK()
}

// start starts a command on a machine that offers the world's mode and no better.
func (w *world) start(start func() error) {
	var err error
	if w.machine == nil {
		err = start()
	} else {
		err = w.machine.Do(start)
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) kilogo(args ...string) rig.Result {
	var stdout, stderr strings.Builder
	cmd := w.asUser(w.Command(args...))
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = 5 * time.Second
	w.start(cmd.Start)
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()                           // the exit code tells
	result := w.Finish(exec.Command("true")) // for a result that can fail the test
	result.Stdout, result.Stderr, result.Code = stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()
	return result
}

func (w *world) execArgs(script string) []string {
	return append(append(append([]string{"sandbox", "exec"}, w.flags...), "--"), w.shell(script)...)
}

// inside runs a script in a sandbox of its own.
func (w *world) inside(script string) rig.Result { return w.kilogo(w.execArgs(script)...) }
