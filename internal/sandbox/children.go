//go:build linux || darwin

package sandbox

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
)

// children starts and reaps the processes of a box. Orphans come to the supervisor too, so one
// loop waits for them all.
type children struct {
	tracker
	born chan struct{}

	mu      sync.Mutex // held across a fork, so that an exit finds its entry
	exits   map[int]*channel
	lastID  int
	closing bool
}

func newChildren() *children {
	c := &children{born: make(chan struct{}, 1), exits: map[int]*channel{}}
	go c.reap()
	return c
}

// run starts a command, and later reports the exit code of the new process on exit.
func (c *children) run(l launch, spawner *thread, exit *channel) (id, pid int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return 0, 0, ErrClosed
	}
	c.lastID++
	if pid, err = c.track(c.lastID, spawner, l); err != nil {
		return 0, 0, err
	}
	c.exits[pid] = exit
	select {
	case c.born <- struct{}{}:
	default:
	}
	return c.lastID, pid, nil
}

func (c *children) reap() {
	for range c.born {
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			if errors.Is(err, syscall.ECHILD) {
				break
			}
			if err != nil || !status.Exited() && !status.Signaled() { // a child asked to be traced
				continue
			}
			c.mu.Lock()
			if exit := c.exits[pid]; exit != nil {
				delete(c.exits, pid)
				sendLast(exit, message{}.error(nil).int(exitCode(status)))
			}
			c.mu.Unlock()
		}
	}
}

func (c *children) signal(id, group int, sig syscall.Signal) error {
	if !c.ownsGroup(id, group) { // its number may be another's by now
		return nil
	}
	return signalGroup(group, sig)
}

func (c *children) endAll() error {
	// First without the lock: a command can hold up a fork by stopping the new process.
	err := c.killEverything()
	c.mu.Lock()
	c.closing = true
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return c.killEverything()
}

// launch is all that it takes to start a command.
type launch struct {
	cmd     Command
	env     []string
	streams []*os.File
}

// forkExec starts the command, through a wrapper if one is given. A session of its own parts it from
// the user's terminal.
func (l launch) forkExec(wrapper ...string) (int, error) {
	program, env, err := prepare(l.cmd, l.env)
	if err != nil {
		return 0, err
	}
	argv := l.cmd.Argv
	if len(wrapper) > 0 {
		program, argv = wrapper[0], slices.Concat(wrapper, []string{program}, argv[1:])
	}
	pid, err := syscall.ForkExec(program, argv, &syscall.ProcAttr{
		Dir: l.cmd.Dir, Env: env, Files: []uintptr{l.streams[0].Fd(), l.streams[1].Fd(), l.streams[2].Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: l.cmd.Terminal},
	})
	return pid, pathError("start", program, err)
}
