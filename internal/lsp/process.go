package lsp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/workspace"
)

// process is a server's program.
type process struct {
	*workspace.Piped
	exited chan struct{}
	code   int
}

func spawn(box workspace.Sandbox, dir string, argv, env []string) (*process, error) {
	piped, err := workspace.New(workspace.Options{Root: dir, Sandbox: box}).Pipe(argv, env...)
	if err != nil {
		return nil, err
	}
	p := &process{Piped: piped, exited: make(chan struct{})}
	go func() {
		p.code, _ = p.Wait() // it fails only once the sandbox is closed
		close(p.exited)
		p.stop() // a child that keeps the pipes open must not pass for the server
	}()
	return p, nil
}

// stop ends the program and its children. It has nothing to save, so it is not asked first.
func (p *process) stop() {
	_ = p.Close(0) // it fails only once the sandbox is closed, which has ended them too
}

// explain stops it, turns the end of its output into how it exited, and adds what it said last.
func (p *process) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrClosed) {
		err = errors.New("it closed its output")
		select {
		case <-p.exited:
			err = fmt.Errorf("it exited with code %d", p.code)
		case <-time.After(2 * time.Second):
		}
	}
	p.stop()
	if said := p.Stderr(); said != "" {
		return fmt.Errorf("%w\n%s", err, clip.Line(said, 0, 1000))
	}
	return err
}
