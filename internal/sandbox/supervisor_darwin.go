package sandbox

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

const ownDescriptors = "/dev/fd"

// seatbeltJail has little to do, since the whole supervisor is already under its profile.
type seatbeltJail struct {
	scratch string
	rules   layout
}

func newJail(plan Plan, _ boxID) (jail, privateFolders, error) {
	return &seatbeltJail{scratch: plan.Scratch}, privateIn(plan.Scratch), closeStrayFilesOnExec()
}

func (j *seatbeltJail) apply(rules layout) (bool, error) {
	j.rules = rules
	return false, nil
}

func (*seatbeltJail) refresh() (bool, error)        { return false, nil }
func (*seatbeltJail) confineFiles() error           { return nil }
func (*seatbeltJail) listen(socket, port int) error { return listenOnLoopback(socket, port) }
func (*seatbeltJail) release()                      {}

func (j *seatbeltJail) confineCommands([]*os.File) error {
	if syscall.Kill(os.Getppid(), 0) == nil {
		return errors.New("self-check: commands could signal the agent")
	}
	if _, covered := j.rules.find(j.scratch); covered {
		return nil
	}
	return checkOutOfReach(j.scratch)
}

func isMainThread() bool { return false } // threads carry no rights of their own here

// tracker knows commands only by their process groups, which is what ends if the agent dies. The
// agent, which may list processes, finds the rest. The profile keeps a stale number from doing harm.
type tracker struct{ groups sync.Map }

func (*tracker) prepare(Plan, boxID) error { return nil }
func (*tracker) ownsGroup(_, _ int) bool   { return true }
func (*tracker) idle() bool                { return false }

func (t *tracker) track(id int, spawner *thread, l launch) (pid int, err error) {
	spawner.run(func() { pid, err = l.forkExec() })
	if err == nil {
		t.groups.Store(id, pid)
	}
	return pid, err
}

func (t *tracker) kill(id int) error {
	if group, ok := t.groups.LoadAndDelete(id); ok {
		_ = signalGroup(group.(int), syscall.SIGKILL) // macOS refuses for a group of zombies
	}
	return nil
}

func (t *tracker) killEverything() error {
	t.groups.Range(func(id, _ any) bool { return t.kill(id.(int)) == nil })
	return nil
}

func (boxID) killOrphans() error { return nil }
