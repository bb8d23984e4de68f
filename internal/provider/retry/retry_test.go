package retry

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// failing returns its errors in turn, and the last one from then on.
type failing struct {
	errs  []error
	asked int
}

func fails(errs ...error) *failing { return &failing{errs: errs} }

func (f *failing) Stream(context.Context, llm.Request, func(llm.Event)) (llm.Reply, error) {
	f.asked++
	return llm.Reply{}, f.errs[min(f.asked, len(f.errs))-1]
}

func (f *failing) as(ref string) Fallback {
	return Fallback{ref, func(context.Context) (llm.Model, error) { return f, nil }}
}

func run(ctx context.Context, m llm.Model) (retries []llm.Retry, err error) {
	_, err = m.Stream(ctx, llm.Request{}, func(e llm.Event) { retries = append(retries, *e.Retry) })
	return retries, err
}

var busy = &llm.Error{Failure: llm.Transient, Message: "busy"}

func TestAttempts(t *testing.T) {
	for name, test := range map[string]struct {
		err      error
		attempts int
		says     string
	}{
		"transient":      {busy, 8, "busy. Gave up after attempt 8"},
		"short wait":     {&llm.Error{Failure: llm.Transient, RetryAfter: time.Second}, 8, "Gave up"},
		"wait of days":   {&llm.Error{Failure: llm.Transient, Message: "limit", RetryAfter: 72 * time.Hour}, 1, "limit. The server asks for a wait of 72h"},
		"nothing there":  {wire.Unreachable{Cause: busy}, 3, "Gave up"},
		"rejected":       {&llm.Error{Message: "no quota"}, 1, "no quota"},
		"bad credential": {&llm.Error{Failure: llm.Auth}, 1, ""},
		"too long":       {&llm.Error{Failure: llm.Overflow}, 1, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			inner := fails(test.err)
			retries, err := run(t.Context(), New(inner, Policy{}))
			if inner.asked != test.attempts || len(retries) != test.attempts-1 || !errors.As(err, new(*llm.Error)) || !strings.Contains(err.Error(), test.says) {
				t.Errorf("%s: %d attempts, %d announced, error %v", name, inner.asked, len(retries), err)
			}
		})
	}
}

func TestWaitsAreAnnouncedAndKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limited := &llm.Error{Failure: llm.Transient, RetryAfter: 2 * time.Second}
		began := time.Now()
		retries, err := run(t.Context(), New(fails(limited, busy, busy, busy, busy, busy, busy, nil), Policy{}))
		if err != nil || retries[0].Wait != 2*time.Second || retries[0].Cause != limited {
			t.Fatalf("got %+v, %v", retries, err)
		}
		var total time.Duration
		for i, seconds := range []time.Duration{2, 1, 2, 4, 8, 16, 30} {
			r, most := retries[i], seconds*time.Second
			if total += r.Wait; r.Attempt != i+1 || r.Wait > most || r.Wait < most*3/4 {
				t.Errorf("retry %d is %+v, want a wait of about %v", i+1, r, most)
			}
		}
		if time.Since(began) != total {
			t.Errorf("waited %v, announced %v", time.Since(began), total)
		}
	})
}

func TestCancellationEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		inner, spare := fails(busy), fails(nil)
		if _, err := run(ctx, New(inner, Policy{}, spare.as("b/spare"))); !errors.Is(err, context.DeadlineExceeded) || inner.asked+spare.asked != 1 {
			t.Errorf("got %v after %d attempts", err, inner.asked+spare.asked)
		}
	})
}

func TestFallbackIsOpenedLateAndLeftLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary, spare := fails(nil, busy, busy, nil), fails(nil)
		opened := 0
		unusable := Fallback{"b/keyless", func(context.Context) (llm.Model, error) {
			opened++
			return nil, errors.New("no key")
		}}
		m := New(primary, Policy{Attempts: 2}, unusable, spare.as("c/spare"))
		step := func(want ...int) []llm.Retry {
			t.Helper()
			retries, err := run(t.Context(), m)
			if got := []int{primary.asked, opened, spare.asked}; err != nil || !slices.Equal(got, want) {
				t.Fatalf("got %v and uses %v, want %v", err, got, want)
			}
			return retries
		}
		step(1, 0, 0)
		if r := step(3, 1, 1); len(r) != 3 || r[1].Fallback != "b/keyless" || r[2].Fallback != "c/spare" || !strings.Contains(r[2].Cause.Message, "no key") {
			t.Errorf("announced %+v", r)
		}
		step(3, 1, 2)
		time.Sleep(fallbackStay + time.Second)
		step(4, 1, 2)
	})
}

func TestEveryCauseIsReportedAndOverflowDoesNotFallBack(t *testing.T) {
	spare := fails(&llm.Error{Message: "b: no quota"})
	m := New(fails(&llm.Error{Failure: llm.Auth, Message: "a: bad key"}, &llm.Error{Failure: llm.Overflow, Message: "long"}), Policy{}, spare.as("b/spare"))
	for _, want := range []string{"a: bad key. Then b: no quota", "long"} {
		if _, err := run(t.Context(), m); err == nil || err.Error() != want || spare.asked != 1 {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
