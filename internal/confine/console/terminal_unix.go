//go:build unix

package console

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"kilogo/internal/sandbox"
)

var forwarded = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// attachTerminal gives cmd a pseudo-terminal of its own if the user is at one, and relays between
// the two. Call finish once the command has ended.
func (c *Console) attachTerminal(cmd *sandbox.Command) (finish func(), err error) {
	if !isTerminal(c.in) || !isTerminal(c.out) {
		return func() {}, nil
	}
	outer, inner, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot make a terminal for the command: %w", err)
	}
	before, err := term.MakeRaw(int(c.in.Fd()))
	if err != nil {
		return nil, errors.Join(err, outer.Close(), inner.Close())
	}
	c.setRaw(true)
	cmd.Stdin, cmd.Stdout, cmd.Terminal = inner, inner, true
	if isTerminal(c.err) {
		cmd.Stderr = inner
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	_ = pty.InheritSize(c.in, outer) // a terminal need not have a size
	go func() {
		for range resized {
			_ = pty.InheritSize(c.in, outer)
		}
	}()
	drained := make(chan struct{})
	go c.relayKeys(outer)
	go func() {
		defer close(drained)
		c.relayOutput(outer)
	}()
	return func() {
		inner.Close()
		select {
		case <-drained:
		case <-time.After(5 * time.Second): // without the sandbox, a daemon can hold it open
		}
		_ = term.Restore(int(c.in.Fd()), before) // the terminal may be gone
		c.setRaw(false)
	}, nil
}

func (c *Console) setRaw(raw bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw = raw
}

func (c *Console) relayKeys(command *os.File) {
	keys := make([]byte, 4096)
	for n, err := c.in.Read(keys); err == nil; n, err = c.in.Read(keys) {
		c.mu.Lock()
		answer := c.answer
		c.mu.Unlock()
		taken := 0
		if answer != nil {
			taken, _ = answer.Write(keys[:n]) // none, once the question is closed
		}
		_, _ = command.Write(keys[taken:n]) // the command may have ended
	}
}

func (c *Console) relayOutput(command *os.File) {
	output := make([]byte, 32<<10)
	for n, err := command.Read(output); err == nil; n, err = command.Read(output) {
		c.screen.Lock()
		_, _ = c.out.Write(output[:n]) // the command must not block on a terminal that is gone
		c.screen.Unlock()
	}
}
