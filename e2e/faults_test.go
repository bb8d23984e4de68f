//go:build unix

package e2e

import (
	"fmt"
	"testing"

	"kilogo/e2e/stress"
)

// These are short runs of the trials in bench.

func TestFaultsLeaveASessionThatResumes(t *testing.T) {
	t.Parallel()
	for seed, window := range []int{stress.Narrow, stress.Wide} {
		t.Run(fmt.Sprint("window ", window), func(t *testing.T) {
			t.Parallel()
			stress.Trial{Seed: uint64(seed), Window: window, Faults: stress.AllFaults(), Count: 16}.Run(t, &stress.Tally{})
		})
	}
}

func TestKillsLoseNoCompletedStep(t *testing.T) {
	t.Parallel()
	var tally stress.Tally
	stress.Trial{Seed: 2, Window: stress.Wide, Faults: []stress.Fault{stress.Kill}, Count: 15}.Run(t, &tally)
	if tally.Calls == 0 {
		t.Error("no call completed, so none could have been lost")
	}
}
