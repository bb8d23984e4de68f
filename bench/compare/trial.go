//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
)

const (
	finalAnswer  = "Every step is done."
	trialTimeout = 20 * time.Minute
)

// trial is one run of one agent.
type trial struct {
	Agent, Program  string
	Scenario        string
	Steps           int
	Home, Workspace string
}

// result has the figures of a trial that was really done. Times are in milliseconds.
type result struct {
	Version                 string
	FirstRequest, FirstStep float64 // from the launch
	Step                    float64 // the median of the last trial.Steps
	PeakMiB, FirstRequestKB float64
	Breaks                  float64
}

func (t trial) run(ctx context.Context) (r result, err error) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	a, err := agentNamed(t.Agent)
	if err != nil {
		return r, err
	}
	work := newTask(t.Scenario, t.Workspace, t.Steps, a.sandboxed)
	script := &script{agent: a, actions: work.actions}
	model, err := llmtest.Start(llmtest.Options{Next: script.next, Lean: true, Foreign: true})
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(model.Close(), err) }()
	path, content := a.configure(model.URL)
	if err := errors.Join(writeFile(filepath.Join(t.Home, path), content), os.MkdirAll(filepath.Join(t.Home, "tmp"), 0o700)); err != nil {
		return r, err
	}
	if t.Scenario == confined {
		return t.timeSandbox(ctx, a)
	}
	if t.Scenario == memory { // sampling takes a core, so no time is measured with it
		peak := watchMemory()
		defer func() { r.PeakMiB = float64(peak()) / (1 << 20) }()
	}
	launched, printed, err := t.launch(ctx, a, a.args...)
	if err != nil {
		return r, err
	}
	requests := slices.DeleteFunc(model.Requests(), func(req llmtest.Request) bool { return len(req.Tools) == 0 })
	if script.problem != nil {
		return r, script.problem
	}
	if len(requests) != len(work.actions)+1 || !strings.Contains(printed, finalAnswer) {
		return r, fmt.Errorf("it made %d of %d requests, and its output ends with %q", len(requests), len(work.actions)+1, ending(printed))
	}
	if err := work.checkFiles(); err != nil {
		return r, err
	}
	r = measure(requests, launched, t.Steps)
	r.FirstRequestKB = float64(script.firstBytes) / 1000
	if t.Scenario == probe {
		_, printed, err = t.launch(ctx, a, "--version")
		r.Version = regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(printed)
	}
	return r, err
}

// launch runs the agent's program to its end. It prints to a file, so that no reader can hold it up.
func (t trial) launch(ctx context.Context, a agent, args ...string) (launched time.Time, printed string, err error) {
	output, err := os.Create(t.Home + ".log")
	if err != nil {
		return launched, "", err
	}
	defer output.Close()
	cmd := exec.CommandContext(ctx, t.Program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.Workspace, a.environment(t.Home), output, output
	launched = time.Now()
	failure := cmd.Run()
	text, err := os.ReadFile(output.Name())
	if failure != nil {
		err = fmt.Errorf("%w; its output ends with %q", errors.Join(ctx.Err(), failure), ending(string(text)))
	}
	return launched, string(text), err
}

func ending(text string) string { return text[max(0, len(text)-500):] }

// timeSandbox checks that the agent's command for it confines, and then times it with `true`.
func (t trial) timeSandbox(ctx context.Context, a agent) (result, error) {
	check := newTask(probe, t.Workspace, 0, true)
	if _, _, err := t.launch(ctx, a, slices.Concat(a.confine, strings.Fields(check.actions[0].command))...); err != nil {
		return result{}, err
	}
	var times []float64
	for range t.Steps {
		launched, _, err := t.launch(ctx, a, slices.Concat(a.confine, []string{"true"})...)
		if err != nil {
			return result{}, err
		}
		times = append(times, milliseconds(time.Since(launched)))
	}
	return result{Step: median(times)}, check.checkFiles()
}

func measure(requests []llmtest.Request, launched time.Time, steps int) result {
	r := result{FirstRequest: milliseconds(requests[0].Arrived.Sub(launched))}
	var gaps []float64
	for i, req := range requests[1:] {
		gaps = append(gaps, milliseconds(req.Arrived.Sub(requests[i].Answered)))
		if req.Break {
			r.Breaks++
		}
	}
	if len(gaps) > 0 {
		r.FirstStep, r.Step = milliseconds(requests[1].Arrived.Sub(launched)), median(gaps[max(0, len(gaps)-steps):])
	}
	return r
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// script is the model: it asks for each action in turn, and checks the result of the one before.
type script struct {
	agent      agent
	actions    []action
	played     int
	firstBytes int
	problem    error
}

func (s *script) next(req *llmtest.Request) llmtest.Step {
	if len(req.Tools) == 0 {
		return llmtest.Say("A title")
	}
	if s.played == 0 {
		s.firstBytes = len(req.Body)
	} else if s.played <= len(s.actions) && s.problem == nil {
		s.problem = s.check(req)
	}
	step := llmtest.Say(finalAnswer)
	if s.played < len(s.actions) && s.problem == nil {
		step = s.agent.call(s.actions[s.played])
	}
	s.played++
	// An agent may trust its own idea of the window over its settings, and would then summarize.
	step.Usage = &llm.Usage{Input: 1000, Output: 20}
	return step
}

func (s *script) check(req *llmtest.Request) error {
	var results []llmtest.Result
	for _, message := range req.Messages {
		if message.Role == llm.Tool {
			results = append(results, message.Results...)
		}
	}
	if len(results) != s.played {
		return fmt.Errorf("after %d steps its request holds %d results", s.played, len(results))
	}
	if got := results[s.played-1].Text; !strings.Contains(got, s.actions[s.played-1].proof) {
		return fmt.Errorf("step %d gave %.500q", s.played, got)
	}
	return nil
}
