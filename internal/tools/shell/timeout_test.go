package shell

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// endless is a job that only a kill ends.
type endless struct{ killed time.Time }

func (*endless) Done() <-chan struct{} { return nil }

func (e *endless) Kill() error {
	e.killed = time.Now()
	return nil
}

func TestACommandGetsADayAtMost(t *testing.T) {
	for asked, want := range map[int]struct {
		time time.Duration
		says string
	}{
		0:           {2 * time.Minute, "after 120000 ms. Raise timeout"},
		600_000:     {10 * time.Minute, "after 600000 ms. Raise timeout"},
		86_400_001:  {24 * time.Hour, "after 86400000 ms. Have background_process"},
		math.MaxInt: {24 * time.Hour, "after 86400000 ms. Have background_process"},
	} {
		synctest.Test(t, func(t *testing.T) {
			job, began := &endless{}, time.Now()
			notes := await(t.Context(), job, milliseconds(asked, defaultTimeout))
			if got := job.killed.Sub(began); got != want.time || !strings.Contains(strings.Join(notes, ""), want.says) {
				t.Errorf("asked for %d ms: killed after %v, with %q", asked, got, notes)
			}
		})
	}
}
