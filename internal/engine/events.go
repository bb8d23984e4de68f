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

	questions sync.Map // id -> chan api.Answer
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
func (b *bus) Answer(questionID string, answer api.Answer) {
	if waiting, ok := b.questions.LoadAndDelete(questionID); ok {
		waiting.(chan api.Answer) <- answer
	}
}

// ask waits for the user's answer. If ctx ends first, that is a no.
func (b *bus) ask(ctx context.Context, sessionID string, question api.Question) api.Answer {
	question.ID = api.NewID("per")
	answered := make(chan api.Answer, 1)
	b.questions.Store(question.ID, answered)
	defer b.questions.Delete(question.ID)
	b.publish(api.Event{SessionID: sessionID, Question: &question})
	select {
	case answer := <-answered:
		if answer == api.Always && len(question.Always) == 0 {
			return api.Once
		}
		return answer
	case <-ctx.Done():
		return api.Reject
	}
}
