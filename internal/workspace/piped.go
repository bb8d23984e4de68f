package workspace

import (
	"os"
	"sync"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/sandbox"
)

// Piped is a running program of kilogo's choosing. Writes go to its standard input, and reads come
// from its standard output.
type Piped struct {
	process sandbox.Process
	in, out *os.File
	exited  chan struct{} // closed once its standard error has been read, too

	mu         sync.Mutex
	complaints clip.Tail
}

// Pipe starts a program in the workspace's root. It takes no checkpoint, so it is for programs that
// do not edit. Notes must be called before the tool returns, and Close in the end.
func (d *Dir) Pipe(argv []string, env ...string) (_ *Piped, err error) {
	var ours, theirs [3]*os.File
	defer func() {
		for i := range ours {
			if theirs[i].Close(); err != nil {
				ours[i].Close()
			}
		}
	}()
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	for _, stream := range theirs {
		stream.Fd() // makes it blocking, as programs expect
	}
	p := &Piped{in: ours[0], out: ours[1], exited: make(chan struct{}), complaints: clip.Tail{Size: 4 << 10}}
	p.process, err = d.opts.Sandbox.Spawn(sandbox.Command{Argv: argv, Dir: d.opts.Root, Env: env, Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2]})
	if err != nil {
		return nil, err
	}
	go p.watch(ours[2])
	return p, nil
}

func (p *Piped) watch(stderr *os.File) {
	defer close(p.exited)
	defer stderr.Close()
	go func() {
		_, _ = p.process.Wait() // its reader learns of the end from the pipe
		// A child can keep the pipe open.
		_ = stderr.SetReadDeadline(time.Now().Add(200 * time.Millisecond))
	}()
	for buf := make([]byte, 4<<10); ; {
		n, err := stderr.Read(buf)
		p.mu.Lock()
		p.complaints.Add(buf[:n])
		p.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (p *Piped) Read(b []byte) (int, error)  { return p.out.Read(b) }
func (p *Piped) Write(b []byte) (int, error) { return p.in.Write(b) }

// Stderr returns the last lines that the program has written there.
func (p *Piped) Stderr() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.complaints.Ending(clip.Limits{Lines: 20, Bytes: p.complaints.Size})
}

// Close ends the program's input, gives it the time of grace to exit, and kills what is left.
func (p *Piped) Close(grace time.Duration) error {
	p.in.Close()
	select {
	case <-p.exited:
	case <-time.After(grace):
	}
	defer p.out.Close()
	return p.process.Kill()
}

// Notes returns what the model should learn of the sandbox's refusals since the last command.
func (d *Dir) Notes() []string { return d.opts.Sandbox.AfterCommand(d.opts.Root, "", 0) }
