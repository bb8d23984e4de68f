// Package console runs one confined command on the user's own streams and terminal.
package console

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"

	"golang.org/x/term"

	"kilogo/internal/egress"
	"kilogo/internal/sandbox"
	safe "kilogo/internal/term"
)

// Console stands between a command and the user.
type Console struct {
	signals      chan os.Signal
	in, out, err *os.File

	// screen is held while a question is open, so that the command cannot draw over it.
	screen sync.Mutex

	mu     sync.Mutex
	raw    bool      // the terminal is in raw mode, and its keys are relayed
	answer io.Writer // gets the keys while a question is open
}

// New returns the console on these streams.
func New(in, out, err *os.File) *Console { return &Console{in: in, out: out, err: err} }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// CanAsk reports whether there is a terminal to ask on.
func (c *Console) CanAsk() bool { return isTerminal(c.err) }

// Tell shows a message of kilogo's own.
func (c *Console) Tell(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := "kilogo: " + safe.Text(message) + "\n"
	if c.raw && isTerminal(c.err) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	fmt.Fprint(c.err, text)
}

// Ask asks whether the command may connect to host. It takes a whole line: a command can make the
// terminal itself send letters, in reply to an escape sequence.
func (c *Console) Ask(ctx context.Context, host egress.Host) egress.Answer {
	c.screen.Lock()
	defer c.screen.Unlock()
	keys, raw, err := c.takeKeys()
	if err != nil || ctx.Err() != nil {
		return egress.Refuse
	}
	defer keys.Close()
	defer context.AfterFunc(ctx, func() { keys.Close() })()
	question := fmt.Sprintf("kilogo: allow a connection to %s? [o]nce, [a]lways for this project, [N]o: ", host)
	var line string
	if raw {
		fmt.Fprint(c.err, "\x1b[0m\r\n")
		line, _ = term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{keys, c.err}, question).ReadLine()
	} else {
		fmt.Fprint(c.err, question)
		line, _ = bufio.NewReader(keys).ReadString('\n')
	}
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "o", "once", "y", "yes":
		return egress.Once
	case "a", "always":
		return egress.Always
	}
	return egress.Refuse
}

// takeKeys returns what the user types from now until it is closed.
func (c *Console) takeKeys() (keys io.ReadCloser, raw bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.raw {
		keys, err = os.Open("/dev/tty")
		return keys, false, err
	}
	keys, c.answer = io.Pipe()
	return keys, true, nil
}

// Spawner starts commands.
type Spawner interface {
	Spawn(cmd sandbox.Command) (sandbox.Process, error)
}

// Run runs a command to its end, passes signals on to it, and returns its exit code.
func (c *Console) Run(box Spawner, argv []string, dir string) (int, error) {
	cmd := sandbox.Command{Argv: argv, Dir: dir, Stdin: c.in, Stdout: c.out, Stderr: c.err}
	finish, err := c.attachTerminal(&cmd)
	if err != nil {
		return 0, err
	}
	defer finish()
	process, err := box.Spawn(cmd)
	if err != nil {
		return 0, err
	}
	// Signals stay caught to the end, so that none can keep the sandbox from its last check.
	go func() {
		for sig := range c.signals {
			_ = process.Signal(sig) // it may have ended
		}
	}()
	code, err := process.Wait()
	if err == nil && cmd.Terminal { // or what it left running would hold the terminal open
		err = process.Kill()
	}
	return code, err
}

// CatchSignals keeps the signals that come from now on for the program that Run starts.
func (c *Console) CatchSignals() {
	c.signals = make(chan os.Signal, len(forwarded))
	for _, sig := range forwarded {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(c.signals, sig)
		}
	}
}
