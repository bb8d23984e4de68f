package retry

import (
	"context"

	"kilogo/internal/llm"
)

// Do repeats a call that is no conversation, but fails as a model does.
func Do(ctx context.Context, policy Policy, try func() error) error {
	_, err := New(call(try), policy).Stream(ctx, llm.Request{}, func(llm.Event) {})
	return err
}

type call func() error

func (c call) Stream(context.Context, llm.Request, func(llm.Event)) (llm.Reply, error) {
	return llm.Reply{}, c()
}
