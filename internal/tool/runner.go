package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"kilogo/internal/llm"
	"kilogo/internal/policy"
)

// maxConcurrent bounds the memory and descriptors that one reply can take.
const maxConcurrent = 32

// Runner is the one path from a model's call to its effect.
type Runner struct {
	Tools []Tool
	// Unlisted, if set, returns tools that are not described to the model, yet answer to their names.
	Unlisted func() []Tool
	// Admit refuses a call by returning an error, which the model gets as the result.
	Admit func(ctx context.Context, needs []policy.Access) error
	// Mask removes credentials from what a tool returns.
	Mask func(string) string
	// Progress, if set, is passed each Report of call number index, from any goroutine.
	Progress func(index int, sofar Result)
}

// Outcome is what became of a call. If Err is set, Text is its message.
type Outcome struct {
	Result
	Err        error
	Start, End time.Time
}

// Succeeded reports whether the tool ran and, if it ran a command, that exited with 0.
func (o Outcome) Succeeded() bool {
	exit, ranCommand := o.Metadata["exit"]
	return o.Err == nil && (!ranCommand || exit == 0)
}

// Refusal is a call's error when the user was asked and said no, or nobody was there to ask.
type Refusal struct {
	Message string
	Halts   bool // the reply's other calls are skipped and the turn ends
}

func (r *Refusal) Error() string { return r.Message }

// Specs describes the tools to the model.
func (r *Runner) Specs() []llm.ToolSpec {
	specs := make([]llm.ToolSpec, len(r.Tools))
	for i, each := range r.Tools {
		specs[i] = each.ToolSpec
	}
	return specs
}

// Run carries out the calls of one reply, with the results that they would have one after another:
// only neighbors that change nothing, or that are subagents, run together. Every call gets an outcome, which is passed to
// record, in order, before anything further is changed. Only record's error is returned.
func (r *Runner) Run(ctx context.Context, calls []llm.Block, record func(int, Outcome) error) ([]Outcome, error) {
	ctx, skipRest := context.WithCancelCause(ctx)
	defer skipRest(nil)
	outcomes := make([]Outcome, len(calls))
	var running errgroup.Group
	running.SetLimit(maxConcurrent)
	recorded, last := 0, solo
	settle := func(count int) error {
		_ = running.Wait() // the goroutines return no error
		for ; recorded < count; recorded++ {
			if err := record(recorded, outcomes[recorded]); err != nil {
				return err
			}
			if refusal, ok := errors.AsType[*Refusal](outcomes[recorded].Err); ok && refusal.Halts {
				skipRest(refusal)
			}
		}
		return nil
	}
	for i, call := range calls {
		invocation, err := r.prepare(call)
		company := companyOf(invocation.Needs)
		if company == solo || company != last {
			if err := settle(i); err != nil {
				return nil, err
			}
		}
		last = company
		ctx := r.bind(ctx, i, call)
		if ctx.Err() != nil {
			err = errors.New("not run: the turn was stopped first")
		} else if err == nil {
			err = r.Admit(ctx, invocation.Needs)
		}
		switch {
		case err != nil:
			outcomes[i], last = r.outcome(time.Now(), Result{}, err), solo
		case company == solo || len(calls) == 1:
			outcomes[i] = r.invoke(ctx, invocation)
		default:
			running.Go(func() error { outcomes[i] = r.invoke(ctx, invocation); return nil })
		}
	}
	return outcomes, settle(len(calls))
}

// Call carries out one call that is no part of a reply.
func (r *Runner) Call(ctx context.Context, call llm.Block) Outcome {
	quiet := *r
	quiet.Progress = nil
	outcomes, _ := quiet.Run(ctx, []llm.Block{call}, func(int, Outcome) error { return nil })
	return outcomes[0]
}

// company says beside which calls a call may run.
type company int

const (
	solo company = iota
	observers
	subagents
)

func companyOf(needs []policy.Access) company {
	switch {
	case len(needs) == 1 && needs[0].Delegates():
		return subagents
	case len(needs) > 0 && !slices.ContainsFunc(needs, func(need policy.Access) bool { return !need.Observes() }):
		return observers
	}
	return solo
}

func (r *Runner) bind(ctx context.Context, index int, call llm.Block) context.Context {
	return context.WithValue(ctx, callKey{}, current{Block: call, report: func(sofar Result) {
		if r.Progress != nil {
			r.Progress(index, r.outcome(time.Now(), sofar, nil).Result)
		}
	}})
}

func (r *Runner) prepare(call llm.Block) (Invocation, error) {
	if call.Fault != "" {
		return Invocation{}, errors.New(call.Fault)
	}
	names := make([]string, len(r.Tools))
	for i, each := range r.Tools {
		if strings.EqualFold(each.Name, call.Tool) {
			return each.Prepare(call.Args)
		}
		names[i] = each.Name
	}
	if r.Unlisted != nil {
		for _, each := range r.Unlisted() {
			if each.Name == call.Tool {
				return each.Prepare(call.Args)
			}
		}
	}
	return Invocation{}, fmt.Errorf("there is no tool %q; the tools are %s", call.Tool, strings.Join(names, ", "))
}

func (r *Runner) invoke(ctx context.Context, invocation Invocation) (outcome Outcome) {
	start := time.Now()
	defer func() {
		// One tool's bug must not take the conversation and the running servers with it.
		if cause := recover(); cause != nil {
			outcome = r.outcome(start, Result{}, fmt.Errorf("the tool crashed, which is a bug in kilogo: %v", cause))
		}
	}()
	result, err := invocation.Run(ctx)
	return r.outcome(start, result, err)
}

func (r *Runner) outcome(start time.Time, result Result, err error) Outcome {
	if err != nil {
		result = Result{Text: err.Error()}
	}
	// Valid text survives the database unchanged, so a resumed session sends the same bytes.
	result.Text = strings.ToValidUTF8(r.Mask(result.Text), "\uFFFD")
	result.Title = r.Mask(result.Title)
	for name, value := range result.Metadata {
		if text, ok := value.(string); ok {
			result.Metadata[name] = r.Mask(text)
		}
	}
	return Outcome{Result: result, Err: err, Start: start, End: time.Now()}
}
