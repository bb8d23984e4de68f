// Package agent is the loop in which a model works: it replies, its calls run, and it replies again.
package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/tool"
)

// Conversation is the loop's memory, and its way to the model.
type Conversation interface {
	// Next gets the model's next reply and adds it. The cost is valid also with an error.
	Next(ctx context.Context) (llm.Reply, error)
	// Record adds the outcome of the last reply's call number index.
	Record(index int, outcome tool.Outcome) error
	// Tell adds a message from kilogo to the model.
	Tell(text string) error
}

// Ways in which a reply can fall short.
var (
	ErrCutOff   = errors.New("the reply was cut off at the model's output limit; continue the session, or raise limit.output for this model")
	ErrFiltered = errors.New("the provider's content filter stopped the reply; " + llm.RewordAdvice)
	errEmpty    = errors.New("the model returned an empty reply; try again, or choose another model")
)

// Loop runs one turn.
type Loop struct {
	Conversation Conversation
	Tools        *tool.Runner
	Budget       *Budget
	// Check has the last word on whether the task is done. If not, it says why.
	Check func(context.Context) (complaint string, err error)
	// Steer adds what the user has sent meanwhile. ending says that the turn is over if nothing was.
	Steer func(ending bool) (added bool, err error)
	// Done reports whether a call has brought the turn to its end.
	Done         func() bool
	AllowRepeats bool

	rut      rut
	refusal  error // from the latest calls: an answer that follows it is the model giving up
	hasCalls bool  // the previous reply had calls
}

// Run returns nil once the model has given its final answer.
func (l *Loop) Run(ctx context.Context) error {
	for ending := false; !l.Done(); {
		steered, err := l.Steer(ending)
		if err != nil || ending && !steered {
			return err
		}
		if ending, err = l.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loop) step(ctx context.Context) (final bool, err error) {
	if err := l.Budget.takeStep(); err != nil {
		return false, err
	}
	reply, err := l.Conversation.Next(ctx)
	l.Budget.Spend(reply.Cost)
	if err != nil {
		return false, err
	}
	calls, feedback := reply.Message.Calls(), ""
	if reply.Finish == llm.Filtered {
		return false, l.discard(ctx, calls)
	}
	if len(calls) > 0 {
		feedback, err = l.act(ctx, calls)
	} else {
		feedback, err = l.conclude(ctx, reply)
	}
	if l.hasCalls = len(calls) > 0; err != nil || feedback == "" {
		return !l.hasCalls, err
	}
	return false, l.Conversation.Tell(feedback)
}

func (l *Loop) act(ctx context.Context, calls []llm.Block) (feedback string, err error) {
	outcomes, err := l.Tools.Run(ctx, calls, l.Conversation.Record)
	if err != nil {
		return "", err
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	l.refusal = nil
	for _, outcome := range outcomes {
		if refusal, ok := errors.AsType[*tool.Refusal](outcome.Err); ok {
			if l.refusal = refusal; refusal.Halts {
				return "", refusal
			}
		}
	}
	if l.AllowRepeats {
		return "", nil
	}
	return l.rut.afterCalls(calls, outcomes)
}

// discard gives the calls of a filtered reply their results. They may be half of what the model meant.
func (l *Loop) discard(ctx context.Context, calls []llm.Block) error {
	for i := range calls {
		calls[i].Fault = "Not run: the provider's content filter stopped the reply."
	}
	_, err := l.Tools.Run(ctx, calls, l.Conversation.Record)
	return cmp.Or(err, ErrFiltered)
}

// conclude judges a reply that has no calls. With no feedback, the turn is over.
func (l *Loop) conclude(ctx context.Context, reply llm.Reply) (feedback string, err error) {
	empty := strings.TrimSpace(reply.Message.Text()) == ""
	switch {
	case reply.Finish == llm.Length:
		return "", ErrCutOff
	case empty && l.hasCalls:
		// Some models fall silent after a tool's result, and go on when asked.
		return "Your reply was empty. Go on with the task, or report the result.", nil
	case empty:
		return "", errEmpty
	case l.refusal != nil:
		return "", l.refusal
	}
	if feedback, err = l.Check(ctx); err != nil || feedback == "" {
		return "", err
	}
	return feedback, l.rut.afterFailedCheck()
}
