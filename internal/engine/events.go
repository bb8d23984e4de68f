package engine

import (
	"context"
	"slices"
	"sync"

	"kilogo/internal/api"
)

// bus numbers events and delivers them under one lock, so that their order is their numbers'.
type bus struct {
	mu        sync.Mutex
	seq       int
	listeners []*func(api.Event)

	waiting sync.Map // id of an approval or question -> chan api.Settled
}

// Subscribe implements api.Engine.
func (b *bus) Subscribe(listen func(api.Event)) (cancel func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listeners = append(b.listeners, &listen)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.listeners = slices.DeleteFunc(b.listeners, func(each *func(api.Event)) bool { return each == &listen })
	}
}

func (b *bus) publish(event api.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seq++
	event.Seq = b.seq
	for _, listen := range b.listeners {
		(*listen)(event)
	}
}

// Answer implements api.Engine.
func (b *bus) Answer(approvalID string, answer api.Answer) {
	b.settle(api.Settled{ID: approvalID, Answer: answer})
}

// Reply implements api.Engine.
func (b *bus) Reply(questionID string, answers [][]string) {
	b.settle(api.Settled{ID: questionID, Answers: answers})
}

func (b *bus) settle(settled api.Settled) {
	if waiter, ok := b.waiting.LoadAndDelete(settled.ID); ok {
		waiter.(chan api.Settled) <- settled
	}
}

// await publishes the approval or question with id, and waits for the user. If ctx ends first,
// that is a no.
func (l *live) await(ctx context.Context, id string, event api.Event) api.Settled {
	answered := make(chan api.Settled, 1)
	l.engine.waiting.Store(id, answered)
	defer l.engine.waiting.Delete(id)
	l.publish(event)
	settled := api.Settled{ID: id, Answer: api.Reject}
	select {
	case settled = <-answered:
	case <-ctx.Done():
	}
	l.publish(api.Event{Settled: &settled})
	return settled
}

func (l *live) approve(ctx context.Context, approval api.Approval) api.Answer {
	approval.ID = api.NewID("per")
	answer := l.await(ctx, approval.ID, api.Event{Approval: &approval}).Answer
	if answer == api.Always && len(approval.Always) == 0 {
		return api.Once
	}
	return answer
}

// inquire returns the user's answers to each item, or nil if they gave none.
func (l *live) inquire(ctx context.Context, items []api.QuestionItem) [][]string {
	question := api.Question{ID: api.NewID("que"), Items: items}
	answers := l.await(ctx, question.ID, api.Event{Question: &question}).Answers
	if len(answers) != len(items) {
		return nil
	}
	return answers
}
