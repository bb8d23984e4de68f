package engine

import (
	"cmp"
	"context"

	"kilogo/internal/agent"
	"kilogo/internal/llm"
	"kilogo/internal/telemetry"
)

// counted adds a conversation's replies to a turn's usage counts.
type counted struct {
	agent.Conversation
	counts *telemetry.Turn
}

func (c counted) Next(ctx context.Context) (llm.Reply, error) {
	reply, err := c.Conversation.Next(ctx)
	if err == nil {
		c.counts.Add(reply)
	}
	return reply, err
}

// runCounted runs loop. If the user has opted in, it counts what that uses, and meanwhile sends
// the counts of earlier turns.
func (t *turn) runCounted(ctx context.Context, loop *agent.Loop) error {
	queue, err := telemetry.Open(t.cfg)
	if err != nil {
		t.warn(err.Error())
	}
	if queue == nil {
		return loop.Run(ctx)
	}
	sending, abandon := context.WithCancel(ctx)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if t.parent != nil {
			return
		}
		if err := queue.Send(sending); err != nil && sending.Err() == nil {
			t.warn(err.Error())
		}
	}()
	counts := telemetry.Begin(t.parent != nil)
	loop.Conversation = counted{loop.Conversation, counts}
	err = loop.Run(ctx)
	abandon()
	<-sent
	if err := queue.Put(counts, t.engine.version, cmp.Or(context.Cause(ctx), err)); err != nil {
		t.warn("cannot keep usage counts: " + err.Error())
	}
	return err
}
