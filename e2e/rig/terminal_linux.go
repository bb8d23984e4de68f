package rig

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// Terminal is a program on a bare pty, where no emulator adds to what is measured. It answers a
// program's questions at once, as a terminal would.
type Terminal struct {
	Cmd     *exec.Cmd
	Started time.Time

	t       testing.TB
	pty     *os.File
	mu      sync.Mutex
	output  []byte // since the last match
	arrived chan struct{}
}

// OnTerminal starts cmd, which the caller must Close.
func OnTerminal(t testing.TB, cmd *exec.Cmd) *Terminal {
	cmd.Env = append(slices.Clone(cmd.Env), "TERM=xterm-256color")
	l := &Terminal{t: t, Cmd: cmd, Started: time.Now(), arrived: make(chan struct{}, 1)}
	var err error
	if l.pty, err = pty.StartWithSize(cmd, &pty.Winsize{Cols: 100, Rows: 40}); err != nil {
		t.Fatal(err)
	}
	go l.read()
	return l
}

func (l *Terminal) read() {
	answers := [][2]string{
		{"\x1b[6n", "\x1b[1;1R"}, {"\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"}, {"\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"},
		{"\x1b[?u", "\x1b[?0u"}, {"\x1b[c", "\x1b[?62;22c"},
	}
	for buffer := make([]byte, 1<<16); ; {
		n, err := l.pty.Read(buffer)
		if err != nil {
			return
		}
		for _, each := range answers {
			if bytes.Contains(buffer[:n], []byte(each[0])) {
				l.send(each[1])
			}
		}
		l.mu.Lock()
		l.output = append(l.output, buffer[:n]...)
		l.mu.Unlock()
		select {
		case l.arrived <- struct{}{}:
		default:
		}
	}
}

func (l *Terminal) send(keys string) { _, _ = l.pty.WriteString(keys) } // Await notices a loss

// Await returns once text has been printed, and forgets all output up to its end.
func (l *Terminal) Await(text string) {
	l.t.Helper()
	for timeout := time.After(time.Minute); ; {
		l.mu.Lock()
		_, rest, found := bytes.Cut(l.output, []byte(text))
		if found {
			l.output = rest
		}
		seen := l.output
		l.mu.Unlock()
		if found {
			return
		}
		select {
		case <-l.arrived:
		case <-timeout:
			l.t.Fatalf("waited for %q, and got %q", text, seen[max(len(seen)-2000, 0):])
		}
	}
}

// Timed types keys, and returns how long text took to be printed.
func (l *Terminal) Timed(keys, text string) time.Duration {
	start := time.Now()
	l.send(keys)
	l.Await(text)
	return time.Since(start)
}

// Close ends the program.
func (l *Terminal) Close() {
	_ = l.Cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	_ = l.Cmd.Wait()
	l.pty.Close()
}
