// Package shell has the tools that run commands.
package shell

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 24 * time.Hour
)

//go:embed bash.md
var bashDoc string

type bashArgs struct {
	Command     string `json:"command"`
	Timeout     int    `json:"timeout,omitempty" desc:"Milliseconds"`
	Workdir     string `json:"workdir,omitempty"`
	Description string `json:"description,omitempty" desc:"A few words for the user"`
}

// Bash returns the tool that runs a shell line to its end. timeoutMS, if positive, replaces the default timeout.
func Bash(ws *workspace.Dir, limits clip.Limits, spill *clip.Spill, timeoutMS int) tool.Tool {
	timeout := milliseconds(timeoutMS, defaultTimeout)
	return tool.New(tool.Spec[bashArgs]{
		Name:  "bash",
		Doc:   strings.Replace(bashDoc, "{shell}", ws.Shell(), 1) + fmt.Sprintf(" The default timeout is %d.", timeout.Milliseconds()),
		Needs: func(a bashArgs) ([]policy.Access, error) { return needCommand(ws, a.Command, a.Workdir) },
		Run: func(ctx context.Context, a bashArgs) (tool.Result, error) {
			out := clip.NewOutput(limits, spill)
			live := &liveTail{ctx: ctx}
			defer live.stop()
			job, err := ws.Start(ctx, a.Command, a.Workdir, io.MultiWriter(out, live))
			if err != nil {
				return tool.Result{}, err
			}
			notes := await(ctx, job, milliseconds(a.Timeout, timeout))
			output, truncated := out.Close()
			code, exited := job.Exit()
			if !exited || code == 0 && len(notes) > 0 {
				code = -1
			}
			if code != 0 && len(notes) == 0 {
				notes = append(notes, fmt.Sprintf("exit code %d", code))
			}
			return tool.Result{
				Text:     cmp.Or(withNotes(output, append(notes, job.Settle(output)...)), "[no output]"),
				Title:    cmp.Or(a.Description, clip.Line(a.Command, 0, maxTitle)),
				Metadata: map[string]any{"exit": code, "output": output, "truncated": truncated},
			}, nil
		},
	})
}

const maxTitle = 300

func needCommand(ws *workspace.Dir, line, workdir string) ([]policy.Access, error) {
	if strings.TrimSpace(line) == "" {
		return nil, errors.New("command is empty")
	}
	return []policy.Access{policy.Command(line, ws.Abs(workdir))}, nil
}

// milliseconds returns the duration that the model asked for, or else the given one.
func milliseconds(asked int, otherwise time.Duration) time.Duration {
	if asked <= 0 {
		return otherwise
	}
	return time.Duration(min(int64(asked), maxTimeout.Milliseconds())) * time.Millisecond
}

type killable interface {
	Done() <-chan struct{}
	Kill() error
}

// await waits for the job. If it has to kill it, it returns notes that say why.
func await(ctx context.Context, job killable, timeout time.Duration) (notes []string) {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case <-job.Done():
		return nil
	case <-timer.C:
		advice := "Raise timeout if it needs longer; run servers with background_process"
		if timeout >= time.Hour { // neither the user's own hour nor the model's day can be raised
			advice = "Have background_process run what takes so long"
		}
		notes = []string{fmt.Sprintf("Killed: timed out after %d ms. %s", timeout.Milliseconds(), advice)}
	case <-ctx.Done():
		notes = []string{"Killed: the turn was interrupted"}
	}
	if err := job.Kill(); err != nil {
		notes = append(notes, err.Error())
	}
	return notes
}

// withNotes appends remarks of our own to a command's output, each on a line and in brackets.
func withNotes(output string, notes []string) string {
	for _, note := range notes {
		if output != "" && !strings.HasSuffix(output, "\n") {
			output += "\n"
		}
		output += "[" + note + "]"
	}
	return output
}
