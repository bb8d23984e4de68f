package workspace

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"kilogo/internal/edit"
	"kilogo/internal/sandbox"
)

// Program is a command of the user's that runs beside the model's calls, such as a hook.
type Program struct {
	Argv    []string
	Line    string // a shell line, if there is no Argv
	Env     []string
	Input   []byte
	Timeout time.Duration
}

// Exit is how a Program ended. Its streams are clipped and trimmed.
type Exit struct {
	Code           int
	Stdout, Stderr string
}

// maxStreamBytes bounds what may go to the model.
const maxStreamBytes = 16 << 10

// Run runs a program in the workspace's root, and leaves none of its processes behind. If there is
// no such program, the error is exec.ErrNotFound.
func (d *Dir) Run(ctx context.Context, program Program) (exit Exit, err error) {
	if recorder := d.currentRecorder(); recorder != nil {
		if err := recorder.BeforeCommand(ctx); err != nil {
			return Exit{}, fmt.Errorf("no checkpoint could be saved: %w", err)
		}
		defer func() { err = errors.Join(err, recorder.AfterCommand()) }()
	}
	exit, notes, err := d.run(ctx, program, drain)
	exit.Stderr = strings.TrimSpace(strings.Join(append([]string{exit.Stderr}, notes...), "\n"))
	return exit, err
}

// Filter is Run for a program that only turns its input into its output. It takes no checkpoint,
// so it can run beside other reads. Stdout is as it was written, up to one byte past limit. The
// notes are the sandbox's, for the model.
func (d *Dir) Filter(ctx context.Context, program Program, limit int64) (_ Exit, notes []string, _ error) {
	return d.run(ctx, program, func(stream io.ReadCloser) string {
		defer stream.Close() // which ends a program that has more to write
		var output strings.Builder
		_, _ = io.Copy(&output, io.LimitReader(stream, limit+1)) // the exit code tells of a failure
		return output.String()
	})
}

func (d *Dir) run(ctx context.Context, program Program, readOutput func(io.ReadCloser) string) (exit Exit, notes []string, err error) {
	var ours, theirs [3]*os.File
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return Exit{}, nil, err
		}
		defer ours[i].Close()
		defer theirs[i].Close()
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	for _, stream := range theirs {
		stream.Fd() // makes it blocking, as programs expect
	}
	cmd := sandbox.Command{Argv: program.Argv, Dir: d.opts.Root, Env: program.Env, Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2]}
	var process sandbox.Process
	if program.Argv == nil {
		process, err = d.spawnShell(cmd, d.shellArguments(program.Line))
	} else {
		process, err = d.opts.Sandbox.Spawn(cmd)
	}
	if err != nil {
		return Exit{}, nil, err
	}
	for _, stream := range theirs {
		stream.Close()
	}
	go func() {
		_, _ = ours[0].Write(program.Input) // it need not read its input
		ours[0].Close()
	}()
	var reading sync.WaitGroup
	reading.Go(func() { exit.Stdout = readOutput(ours[1]) })
	reading.Go(func() { exit.Stderr = drain(ours[2]) })
	code, err := finish(ctx, process, program.Timeout)
	for _, stream := range ours[1:] {
		// Without a sandbox, a daemon can outlive the kill and keep the pipe open.
		_ = stream.SetReadDeadline(time.Now().Add(5 * time.Second))
	}
	reading.Wait()
	exit.Code = code
	return exit, d.opts.Sandbox.AfterCommand(cmd.Dir, exit.Stderr, code), err
}

func drain(stream io.ReadCloser) string {
	start, _ := io.ReadAll(io.LimitReader(stream, maxStreamBytes)) // what came before a failure is all there is
	text := strings.TrimSpace(strings.ToValidUTF8(string(start), "\uFFFD"))
	if cut, _ := io.Copy(io.Discard, stream); cut > 0 {
		text += fmt.Sprintf("\n[%d more bytes are cut]", cut)
	}
	return text
}

func finish(ctx context.Context, process sandbox.Process, timeout time.Duration) (int, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not finish within %d ms", timeout.Milliseconds()))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = process.Kill() }) // the Kill below reports a failure
	code, err := process.Wait()
	if !stop() {
		err = context.Cause(ctx)
	}
	return code, errors.Join(err, process.Kill())
}

// Watch notes what a file holds. The function that it returns gives the changes since then as a
// diff, which the caller must show to the model: they no longer count as made behind its back.
func (d *Dir) Watch(path string) (changes func() string) {
	read := func() (resolved, content string, ok bool) {
		file, err := d.Open(path)
		if err != nil {
			return "", "", false
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(file.file, edit.MaxSize))
		return file.Path, string(data), err == nil && file.Size <= edit.MaxSize
	}
	resolved, before, known := read()
	return func() string {
		again, after, ok := read()
		if !known || !ok || again != resolved || after == before {
			return ""
		}
		d.mu.Lock()
		if d.seen[resolved] == maphash.String(d.seed, before) {
			d.seen[resolved] = maphash.String(d.seed, after)
		}
		d.mu.Unlock()
		return edit.Diff(d.Name(path), d.Name(path), edit.Text(before), edit.Text(after))
	}
}
