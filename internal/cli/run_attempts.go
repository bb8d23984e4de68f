package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	xterm "golang.org/x/term"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/engine"
	"kilogo/internal/headless"
	"kilogo/internal/manager"
	"kilogo/internal/worktree"
)

const maxAttempts = 32

func (o *runOptions) checkAttempts() error {
	switch {
	case o.attempts == 0:
		return nil
	case o.attempts < 0 || o.attempts > maxAttempts:
		return fmt.Errorf("--attempts must be from 1 to %d", maxAttempts)
	case o.Prompt.Check == "":
		return errors.New(`--attempts needs a way to rank them; add one, as in --check "go test ./..."`)
	case o.Target.Continue || o.Target.SessionID != "" || o.interactive || o.worktree != "" || o.Prompt.Command != "":
		return errors.New("each attempt is a new session in a new worktree; leave out --continue, --session, --interactive, --worktree and --command")
	}
	return nil
}

// runAttempts gives the task to several agents, which take the comma-separated models in turn.
func runAttempts(streams Streams, cfg *config.Config, printer *headless.Printer, o runOptions) (err error) {
	load := loader(o.flags)
	bench := func(dir string) (api.Workbench, func(), error) {
		own, err := load(dir)
		if err != nil {
			return nil, nil, err
		}
		sessions, err := engine.New(engine.Options{Config: own, Version: Version})
		if err != nil {
			return nil, nil, err
		}
		warnings := headless.Printer{Err: streams.Err}
		headless.Unattended(sessions, warnings, o.Auto)
		warnings.WarnOfUnknownCommand(sessions, o.Prompt.Text)
		return sessions, func() {
			if err := sessions.Close(); err != nil {
				streams.warn(err.Error())
			}
		}, nil
	}
	jobs, err := manager.New(manager.Options{Config: cfg, Load: load, Bench: bench, Template: o.Prompt})
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	outliveBrokenPipes()
	if repo, _ := worktree.Open(cfg, load); repo.Dirty(ctx) {
		streams.warn(dirtyCheckout)
	}
	var names []string
	for models := strings.Split(o.Prompt.Model, ","); len(names) < o.attempts && err == nil && ctx.Err() == nil; {
		var job api.Job
		job, err = jobs.Start(api.JobRequest{
			Prompt: o.Prompt.Text, Agent: o.Prompt.Agent, Check: o.Prompt.Check, Model: strings.TrimSpace(models[len(names)%len(models)]),
		})
		if names = append(names, job.Name); err == nil {
			if _, unread := fmt.Fprintf(streams.Err, "Attempt %d runs in worktree %s.\n", len(names), job.Name); errors.Is(unread, syscall.EPIPE) {
				stop()
			}
		}
	}
	if err == nil {
		finished := make(chan struct{})
		go func() { jobs.Wait(); close(finished) }()
		select {
		case <-finished:
		case <-ctx.Done():
			err = context.Canceled
		}
	}
	if err = errors.Join(err, jobs.Close()); err != nil {
		return err
	}
	width := 160
	if file, ok := fileOf(streams.Out); ok && isTerminal(file) {
		width, _, _ = xterm.GetSize(int(file.Fd()))
	}
	return printer.Rank(ctx, jobs, names, width)
}
