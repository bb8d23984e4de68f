package outline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"time"

	"kilogo/internal/index/grammar"
)

const (
	workerArgument = "__outline-parser"
	// parseTime is over ten times what the largest file takes.
	parseTime = 10 * time.Second
)

type request struct{ Language, Text string }

type reply struct {
	Definitions []Definition
	Error       string
}

// As with the sandbox's supervisor, a program that can start a worker can be one, test binaries too.
func init() {
	if len(os.Args) == 2 && os.Args[1] == workerArgument {
		serve()
		os.Exit(0)
	}
}

// serve answers requests until its input ends.
func serve() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	// Ctrl-C reaches this process too. Its death could pass for a crash, and leave a file in windows for good.
	signal.Ignore(os.Interrupt)
	confined := confineWorker()
	for {
		var asked request
		if in.Decode(&asked) != nil {
			return
		}
		// Nobody kills a worker whose parent was killed.
		overdue := time.AfterFunc(2*parseTime, func() { os.Exit(1) })
		var answer reply
		err := confined
		if err != nil {
			err = fmt.Errorf("the parser cannot be confined: %w", err)
		} else {
			answer.Definitions, err = grammar.Definitions(asked.Language, []byte(asked.Text))
		}
		if overdue.Stop(); err != nil {
			answer.Error = err.Error()
		}
		if out.Encode(answer) != nil {
			return
		}
	}
}

// worker is a process that runs tree-sitter. It is given text, and none of the environment.
type worker struct {
	cmd *exec.Cmd
	in  *json.Encoder
	out *json.Decoder
}

func startWorker() (w *worker, err error) {
	program := "/proc/self/exe" // still this program after an upgrade has replaced its file
	if runtime.GOOS != "linux" {
		if program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(program, workerArgument)
	cmd.Env = []string{"GOMAXPROCS=2", "GOTRACEBACK=none"}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("the parser did not start: %w", err)
	}
	return &worker{cmd, json.NewEncoder(in), json.NewDecoder(out)}, nil
}

// parse leaves the worker of no further use if it fails.
func (w *worker) parse(ctx context.Context, asked request, limit time.Duration) ([]Definition, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("parsing it took more than %v", limit))
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = w.cmd.Process.Kill() }) // it may have died already
	var answer reply
	err := w.in.Encode(asked)
	if err == nil {
		err = w.out.Decode(&answer)
	}
	switch {
	case !spare():
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, errors.New("the parser crashed, or ran out of memory")
	case answer.Error != "":
		return nil, errors.New(answer.Error)
	}
	return answer.Definitions, nil
}

func (w *worker) stop() {
	_ = w.cmd.Process.Kill() // it may have died already
	_ = w.cmd.Wait()         // it reports the kill
}
