package lsp

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/sandbox"
)

// process is a server's program.
type process struct {
	running        sandbox.Process
	stdin, stdout  *os.File
	exited, silent chan struct{} // silent is closed at the end of its standard error
	code           int

	mu     sync.Mutex
	stderr clip.Tail
}

func spawn(box Sandbox, cmd sandbox.Command) (*process, error) {
	p := &process{exited: make(chan struct{}), silent: make(chan struct{}), stderr: clip.Tail{Size: 4 << 10}}
	var stderr *os.File
	var errs [3]error
	cmd.Stdin, p.stdin, errs[0] = os.Pipe()
	p.stdout, cmd.Stdout, errs[1] = os.Pipe()
	stderr, cmd.Stderr, errs[2] = os.Pipe()
	for _, theirs := range []*os.File{cmd.Stdin, cmd.Stdout, cmd.Stderr} {
		theirs.Fd() // makes it blocking, as programs expect
		defer theirs.Close()
	}
	err := errors.Join(errs[:]...)
	if err == nil {
		p.running, err = box.Spawn(cmd)
	}
	if err != nil {
		p.stdin.Close()
		p.stdout.Close()
		stderr.Close()
		return nil, err
	}
	go func() {
		defer close(p.silent)
		defer stderr.Close()
		_, _ = io.Copy(p, stderr) // it ends with the process
	}()
	go func() {
		defer close(p.exited)
		p.code, _ = p.running.Wait() // it fails only once the sandbox is closed
		_ = p.running.Kill()         // a child that keeps the pipes open must not pass for the server
	}()
	return p, nil
}

// Write keeps the end of the server's standard error.
func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stderr.Add(data)
	return len(data), nil
}

// stop ends the program and its children. It has nothing to save, so it is not asked first.
func (p *process) stop() {
	_ = p.running.Kill() // it fails only once the sandbox is closed, which has ended them too
	p.stdin.Close()
	p.stdout.Close()
}

// explain turns the end of its output into how it exited, and adds what it said last.
func (p *process) explain(err error) error {
	if errors.Is(err, io.EOF) {
		err = errors.New("it closed its output")
		select {
		case <-p.exited:
			err = fmt.Errorf("it exited with code %d", p.code)
		case <-time.After(2 * time.Second):
		}
	}
	p.stop()
	select {
	case <-p.silent:
	case <-time.After(2 * time.Second): // without a sandbox, a daemon can keep the pipe open
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if said := p.stderr.Ending(clip.Limits{Lines: 5, Bytes: 600}); said != "" {
		return fmt.Errorf("%w\n%s", err, said)
	}
	return err
}
