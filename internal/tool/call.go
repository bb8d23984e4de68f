package tool

import (
	"context"

	"kilogo/internal/llm"
)

type callKey struct{}

// current is the call that a context belongs to.
type current struct {
	llm.Block
	report func(Result)
}

// CallOf returns the call for which ctx was passed to Admit or to a tool.
func CallOf(ctx context.Context) llm.Block {
	call, _ := ctx.Value(callKey{}).(current)
	return call.Block
}

// Apart returns ctx for something that happens during a call, but is no part of it.
func Apart(ctx context.Context) context.Context { return context.WithValue(ctx, callKey{}, nil) }

// Report shows the user the Title and Metadata of a call that is still running, such as the latest
// "output". Each report replaces the one before. It must not be called once the tool has returned.
func Report(ctx context.Context, sofar Result) {
	if call, ok := ctx.Value(callKey{}).(current); ok {
		call.report(sofar)
	}
}
