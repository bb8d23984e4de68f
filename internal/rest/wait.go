package rest

import (
	"context"
	"net/http"
	"time"
)

// Poll calls try at each interval until it is done or fails. A lost connection or a server's
// hiccup does not count as failing, unless it happens five times in a row.
func Poll(ctx context.Context, interval time.Duration, try func() (done bool, err error)) error {
	for failures := 0; ; {
		done, err := try()
		status := Status(err)
		switch {
		case err == nil && done:
			return nil
		case err == nil:
			failures = 0
		case ctx.Err() != nil:
		case failures == 4, status != 0 && status < 500 && status != http.StatusTooManyRequests:
			return err
		default:
			failures++
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(interval):
		}
	}
}

// Await returns what ask does, unless ctx ends first. It is for calls that take no context.
func Await[T any](ctx context.Context, ask func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = ask()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// Within ends a context after patience, with a cause that the user can act on.
func Within(ctx context.Context, patience time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, patience, overdue(patience))
}

type overdue time.Duration

func (o overdue) Error() string {
	return "it did not answer in full within " + time.Duration(o).String() + "; try again later"
}

func (overdue) Unwrap() error { return context.DeadlineExceeded }
