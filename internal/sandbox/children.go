//go:build linux || darwin

package sandbox

import (
	"errors"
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

// start runs fork, and later reports the exit code of the new process on exit.
func (c *children) start(exit *channel, fork func() (int, error)) (id, pid int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return 0, 0, ErrClosed
	}
	c.lastID++
	if pid, err = c.track(c.lastID, fork); err != nil {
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
