package workspace

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"kilogo/internal/sandbox"
)

// Job is a shell command that was started.
type Job struct {
	dir      *Dir
	workdir  string
	process  sandbox.Process
	recorder Recorder // until the job is settled

	marker atomic.Pointer[[]byte]
	done   chan struct{}
	code   int
	err    error
}

// Start runs a shell line in workdir, and copies its standard output and error to out for as long
// as any of its processes has them open.
func (d *Dir) Start(ctx context.Context, line, workdir string, out io.Writer) (*Job, error) {
	j := &Job{dir: d, workdir: d.Abs(workdir), recorder: d.currentRecorder(), done: make(chan struct{})}
	if j.recorder != nil {
		if err := j.recorder.BeforeCommand(ctx); err != nil {
			return nil, fmt.Errorf("not run, because no checkpoint could be saved: %w", err)
		}
	}
	output, input, err := os.Pipe()
	if err == nil {
		input.Fd() // makes it blocking, as programs expect of their output
		if j.process, err = d.spawn(line, j.workdir, input); err != nil {
			output.Close()
			input.Close()
		}
	}
	if err != nil {
		if j.recorder != nil {
			err = errors.Join(err, j.recorder.AfterCommand())
		}
		return nil, err
	}
	go j.copy(out, output)
	go j.wait(input)
	return j, nil
}

// wait marks the shell's exit in the stream of output. Children in the background can keep the
// pipe open for ever, so its end tells nothing; but all that the shell wrote precedes the marker.
func (j *Job) wait(input *os.File) {
	defer input.Close()
	j.code, j.err = j.process.Wait()
	marker := []byte("\x00" + rand.Text())
	j.marker.Store(&marker)
	_, _ = input.Write(marker) // cannot fail while copy holds the other end
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (j *Job) copy(out io.Writer, output *os.File) {
	defer output.Close()
	buf := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buf)
	finish := sync.OnceFunc(func() { close(j.done) })
	defer finish()
	for held, marked := 0, false; ; {
		n, err := output.Read(buf[held:])
		data := buf[:held+n]
		held = 0
		if marker := j.marker.Load(); marker != nil && !marked {
			var before []byte
			if before, data, marked = bytes.Cut(data, *marker); !marked {
				held = min(len(before), len(*marker)-1) // may be the marker's start
				_, _ = out.Write(before[:len(before)-held])
				copy(buf[:], before[len(before)-held:])
			} else {
				_, _ = out.Write(before)
				finish()
			}
		}
		_, _ = out.Write(data) // whatever out does, the pipe must be drained
		if err != nil {
			return
		}
	}
}

// Done is closed when the shell has exited and all that it wrote has been copied.
func (j *Job) Done() <-chan struct{} { return j.done }

// Exit returns the shell's exit code, and whether it has exited.
func (j *Job) Exit() (code int, exited bool) {
	select {
	case <-j.done:
		if j.err != nil {
			return -1, true
		}
		return j.code, true
	default:
		return 0, false
	}
}

// Kill ends every process of the job, and waits for its output.
func (j *Job) Kill() error {
	if err := j.process.Kill(); err != nil {
		return err
	}
	<-j.done
	return nil
}

// Settle is called when a tool call has finished with the job, and is given its latest output. It
// returns notes for the model, such as what the sandbox denied. Calls must not overlap.
func (j *Job) Settle(output string) []string {
	code, exited := j.Exit()
	notes := j.dir.opts.Sandbox.AfterCommand(j.workdir, output, code)
	if exited && j.err != nil {
		notes = append(notes, fmt.Sprintf("The command's result was lost: %v", j.err))
	}
	if j.recorder != nil {
		if err := j.recorder.AfterCommand(); err != nil {
			notes = append(notes, checkpointNote(err))
		}
		j.recorder = nil
	}
	return notes
}

// Listening reports whether a command accepts connections on a port of its loopback.
func (d *Dir) Listening(ctx context.Context, port int) bool {
	conn, err := d.opts.Sandbox.Dial(ctx, port)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
