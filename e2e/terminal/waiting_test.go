//go:build linux

package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
)

// wait is a state in which nothing happens.
type wait struct{ name, script, shown string }

var waits = []wait{
	{"idle", "say Finished.", "Finished."},
	{"approval", `call bash {"command": "true"}`, "1. Yes"},
	{"retry", "status 429 retry-after=55", "trying again"},
	{"model", "stall", "Working"},
}

// The bound only tells waiting from spinning, and a busy machine cannot make it fail.
func TestWaitingDoesNotSpin(t *testing.T) {
	t.Parallel()
	for _, w := range waits {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			if percent := w.cpuPercent(t, 10, func() { time.Sleep(2 * time.Second) }); percent > 10 {
				t.Errorf("%.0f%% of a core is used", percent)
			}
		})
	}
}

// BenchmarkWaiting measures the CPU that is used while nothing happens, after 100 turns.
func BenchmarkWaiting(b *testing.B) {
	for _, w := range waits {
		b.Run(w.name, func(b *testing.B) {
			percent := w.cpuPercent(b, 100, func() {
				for b.Loop() {
					time.Sleep(5 * time.Second)
				}
			})
			if b.ReportMetric(percent, "%cpu"); percent > 0.5 {
				b.Errorf("%.2f%% of a core is used, and the goal is 0.5%%", percent)
			}
		})
	}
}

// cpuPercent reaches the state after some turns, and returns the share of a core that is used during pause.
func (w wait) cpuPercent(t testing.TB, turns int, pause func()) float64 {
	r := rig.New(t)
	r.Script(strings.Repeat("say Noted.\n", turns) + w.script)
	r.Config(`{"permission": {"bash": "ask"}}`)
	l := rig.OnTerminal(t, r.Command())
	defer l.Close()
	l.Await("sandbox on")
	for range turns {
		l.Timed("go\r", "Noted.")
		l.Await(idle)
	}
	l.Timed("go\r", w.shown)
	time.Sleep(time.Second)
	before, start := cpuTime(t, l), time.Now()
	pause()
	return 100 * float64(cpuTime(t, l)-before) / float64(time.Since(start))
}

// cpuTime adds up the nanoseconds for which the process's threads have run.
func cpuTime(t testing.TB, l *rig.Terminal) (total time.Duration) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", l.Cmd.Process.Pid)) // the pattern is sound
	for _, file := range files {
		var ran time.Duration
		text, _ := os.ReadFile(file) // a thread may have ended
		_, _ = fmt.Sscan(string(text), &ran)
		total += ran
	}
	if total == 0 {
		t.Skip("this kernel does not report schedstat")
	}
	return total
}
