package files

import (
	"context"

	"kilogo/internal/workspace"
)

// Review comes between a call's change and its commit. It returns the change to make instead, and
// what to tell the model if that is another.
type Review func(*workspace.Change) (instead *workspace.Change, summary string, err error)

type reviewKey struct{}

// WithReview returns the context for a call that is subject to review.
func WithReview(ctx context.Context, review Review) context.Context {
	return context.WithValue(ctx, reviewKey{}, review)
}
