package agent

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/tool"
)

const (
	rememberedSteps = 8 // so cycles of up to this many steps are seen
	failingRepeats  = 4
	// Calls that succeed get longer, because polling for something looks the same.
	succeedingRepeats = 10
)

// ErrRepeating ends a turn that goes in circles.
var ErrRepeating = errors.New("stopped because the model kept repeating itself")

// rut notices a model that goes in circles: step after step, each the same as a recent one.
type rut struct {
	hash    maphash.Hash
	recent  []uint64
	repeats int  // steps in a row that were nothing new
	failing bool // one of them failed
}

// afterCalls returns a warning for the model shortly before the limit, and an error at it.
func (r *rut) afterCalls(calls []llm.Block, outcomes []tool.Outcome) (warning string, err error) {
	r.hash.Reset()
	failed := false
	for i, call := range calls {
		r.hash.WriteString(call.Tool)
		r.hash.Write(call.Args)
		// A failure's text often holds a duration, which would make each repeat look new.
		if outcomes[i].Succeeded() {
			r.addWithoutDurations(outcomes[i].Text)
		} else {
			failed = true
		}
	}
	switch left := r.observe(r.hash.Sum64(), failed); {
	case left <= 0:
		return "", fmt.Errorf("%w: its last %d steps made calls (%s) that it had just made, with no new result; continue the session with a hint", ErrRepeating, r.repeats, calls[0].Tool)
	case left == 2:
		return "You are repeating calls and getting the same outcome. Try something else, or report what blocks you. If you go on repeating, the run will be stopped.", nil
	}
	return "", nil
}

// addWithoutDurations hashes text less numbers such as the one in "1 failed in 0.12s", which a test
// runner prints even when a pipe hides its exit code.
func (r *rut) addWithoutDurations(text string) {
	hashed := 0
	for i := 0; i < len(text); i++ {
		if text[i] < '0' || text[i] > '9' {
			continue
		}
		rest := strings.TrimLeft(text[i:], "0123456789.")
		end := len(text) - len(rest)
		if unit := strings.TrimPrefix(rest, " "); strings.HasPrefix(rest, "s") || strings.HasPrefix(unit, "ms") ||
			strings.HasPrefix(unit, "sec") || strings.HasPrefix(unit, "s\n") {
			r.hash.WriteString(text[hashed:i])
			hashed = end
		}
		i = end
	}
	r.hash.WriteString(text[hashed:])
}

func (r *rut) afterFailedCheck() error {
	const checkStep = 0
	if r.observe(checkStep, true) <= 0 {
		return fmt.Errorf("stopped because the check still fails and the model's last %d steps tried nothing new; continue the session with a hint", r.repeats)
	}
	return nil
}

// observe returns how many more repeats are tolerated.
func (r *rut) observe(step uint64, failed bool) int {
	if slices.Contains(r.recent, step) {
		r.repeats++
		r.failing = r.failing || failed
	} else {
		r.repeats, r.failing = 0, false
	}
	r.recent = append(r.recent[max(0, len(r.recent)-rememberedSteps+1):], step)
	if r.failing {
		return failingRepeats - r.repeats
	}
	return succeedingRepeats - r.repeats
}
