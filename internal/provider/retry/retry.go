// Package retry makes a model try again after a passing failure, and then turn to other models.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// Policy bounds the retries of one request. A zero field has its default.
type Policy struct {
	Attempts int           // for each model, the first included; default 8
	Backoff  time.Duration // the first wait, which then doubles; default half a second
}

const (
	longestBackoff = 30 * time.Second
	// longestWait is the most that a server may ask for. Past it, failing is more use than waiting.
	longestWait = 2 * time.Minute
	// unreachableAttempts is low because a server that is not running does not start by itself.
	unreachableAttempts = 3
	// fallbackStay is how long a fallback stays in use. Going back at every step would pay the
	// retries each time and keep both models' caches cold.
	fallbackStay = 10 * time.Minute
)

// Fallback is a model to turn to. Open is called when it is first needed.
type Fallback struct {
	Ref  string // "provider/model"
	Open func(context.Context) (llm.Model, error)
}

// New wraps primary. A request that fails for good goes to each fallback in turn, unless it was
// too long or held a refused image, which is for the caller to mend.
func New(primary llm.Model, policy Policy, fallbacks ...Fallback) llm.Model {
	m := &model{
		policy:     Policy{cmp.Or(policy.Attempts, 8), cmp.Or(policy.Backoff, time.Second/2)},
		candidates: []candidate{{model: primary}},
	}
	for _, fallback := range fallbacks {
		m.candidates = append(m.candidates, candidate{Fallback: fallback})
	}
	return m
}

type candidate struct {
	Fallback
	model    llm.Model
	disowned disowned
}

type model struct {
	policy     Policy
	candidates []candidate
	current    int
	switched   time.Time
}

func (m *model) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	if time.Since(m.switched) > fallbackStay {
		m.current = 0
	}
	retries := 0
	announce := func(retry llm.Retry) {
		retries++
		if retry.Attempt = retries; emit != nil {
			emit(llm.Event{Retry: &retry})
		}
	}
	var all *llm.Error
	for left := len(m.candidates) - 1; ; left-- {
		reply, err := m.try(ctx, &m.candidates[m.current], req, emit, announce)
		failure, failed := errors.AsType[*llm.Error](err)
		if !failed || failure.Failure == llm.Overflow || failure.Failure == llm.BadImage {
			return reply, err
		}
		if all == nil {
			all = failure
		} else {
			all = extended(all, "Then "+failure.Message)
		}
		m.current, m.switched = (m.current+1)%len(m.candidates), time.Now()
		if left == 0 {
			return llm.Reply{}, all
		}
		announce(llm.Retry{Cause: failure, Fallback: m.candidates[m.current].Ref})
	}
}

func (m *model) try(ctx context.Context, c *candidate, req llm.Request, emit func(llm.Event), announce func(llm.Retry)) (llm.Reply, error) {
	if c.model == nil {
		opened, err := c.Open(ctx)
		if err != nil {
			return llm.Reply{}, cmp.Or[error](ctx.Err(), &llm.Error{Message: fmt.Sprintf("the fallback %s cannot be used: %v", c.Ref, err)})
		}
		c.model = opened
	}
	backoff := m.policy.Backoff
	for attempt := 1; ; attempt++ {
		reply, err := c.model.Stream(ctx, c.disowned.apply(req), emit)
		failure, failed := errors.AsType[*llm.Error](err)
		switch {
		case failed && refusesReasoning(failure) && c.disowned.add(req.Messages):
			announce(llm.Retry{Cause: failure})
			continue
		case !failed || failure.Failure != llm.Transient:
			return reply, err
		case failure.RetryAfter > longestWait:
			return reply, extended(failure, fmt.Sprintf("The server asks for a wait of %v; try again then, or choose another model",
				failure.RetryAfter.Round(time.Second)))
		case attempt >= m.policy.Attempts || attempt >= unreachableAttempts && errors.As(err, new(wire.Unreachable)):
			return reply, extended(failure, fmt.Sprintf("Gave up after attempt %d", attempt))
		}
		// The jitter keeps clients that failed together from coming back together.
		wait := cmp.Or(failure.RetryAfter, backoff-rand.N(backoff/4+1))
		backoff = min(2*backoff, longestBackoff)
		announce(llm.Retry{Wait: wait, Cause: failure})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
	}
}

func extended(failure *llm.Error, sentence string) *llm.Error {
	longer := *failure
	longer.Message += ". " + sentence
	return &longer
}
