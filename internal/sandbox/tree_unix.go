//go:build linux || darwin

package sandbox

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"
)

// treeVariable marks the descendants of a command where the kernel offers no better tag.
const treeVariable = "KILOGO_COMMAND"

// tree is an unconfined command with its descendants.
type tree struct {
	*exit
	pid int
	tag string
}

// listedProcess is a live process of this user.
type listedProcess struct {
	pid, parent, session int
	terminal             int
	env                  []string
}

func newTree() *tree { return &tree{exit: newExit(), tag: treeVariable + "=" + rand.Text()} }

func startTree(program string, cmd Command, attr *os.ProcAttr) (*tree, error) {
	t := newTree()
	attr.Env = environment(attr.Env, []string{t.tag})
	attr.Sys = &syscall.SysProcAttr{Setsid: true, Setctty: cmd.Terminal}
	first, err := os.StartProcess(program, cmd.Argv, attr)
	if err != nil {
		return nil, err
	}
	t.pid = first.Pid
	go func() {
		state, err := first.Wait()
		if err != nil {
			t.set(0, err)
			return
		}
		t.set(exitCode(state.Sys().(syscall.WaitStatus)), nil)
	}()
	return t, nil
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (t *tree) Signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	if !ok {
		return syscall.EINVAL
	}
	if t.ended() && !anyAlive([]*tree{t}) { // its number may be another's by now
		return nil
	}
	return signalGroup(t.pid, number)
}

func signalGroup(group int, sig syscall.Signal) error {
	if err := syscall.Kill(-group, sig); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

func (t *tree) Kill() error { return killTrees(t) }

func anyAlive(trees []*tree) bool { return len(trees) > 0 && len(members(trees, nil)) > 0 }

func killTrees(trees ...*tree) error {
	if len(trees) == 0 {
		return nil
	}
	var pids []int
	return untilGone(func() bool {
		pids = members(trees, pids)
		killTogether(pids)
		return len(pids) > 0
	})
}

// killTogether stops all before it kills any. Otherwise the end of a pipeline would take its writer's
// death for the end of its input, and could save half of it over a file.
func killTogether(pids []int) {
	for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range pids {
			_ = syscall.Kill(pid, sig) // the caller's next round shows whether it worked
		}
	}
}

// members finds the processes of trees by tag, by session and by descent. Only one that has shed
// all three is missed. Those of dying count while they last, since their tag goes before their files.
func members(trees []*tree, dying []int) []int {
	tags, sessions, isDying := map[string]bool{}, map[int]bool{}, map[int]bool{}
	for _, pid := range dying {
		isDying[pid] = true
	}
	for _, t := range trees {
		tags[t.tag] = true
		sessions[t.pid] = sessions[t.pid] || !t.ended()
	}
	var found []int
	isFound := map[int]bool{}
	all := listProcesses()
	for before := -1; len(found) > before; {
		before = len(found)
		for _, p := range all {
			tagged := func(entry string) bool { return tags[entry] }
			if !isFound[p.pid] && (isDying[p.pid] || sessions[p.session] || isFound[p.parent] || slices.ContainsFunc(p.env, tagged)) {
				found, isFound[p.pid], sessions[p.session] = append(found, p.pid), true, true
			}
		}
	}
	return found
}

// untilGone repeats kill until it reports that it found nothing.
func untilGone(kill func() (found bool)) error {
	// A process that waits for a dead disk or server cannot be killed.
	deadline := time.Now().Add(10 * time.Second)
	for pause := 50 * time.Microsecond; kill(); pause = min(2*pause, 10*time.Millisecond) {
		if time.Now().After(deadline) {
			return errSurvivors
		}
		time.Sleep(pause)
	}
	return nil
}
