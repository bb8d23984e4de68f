package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

// subagentTreeMiB returns the resident memory of a process and all below it, with the pages that they
// share divided among them.
func subagentTreeMiB(pid string) (total float64) {
	status, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // one that has ended holds nothing
	_, value, _ := strings.Cut(string(status), "Pss:")
	_, _ = fmt.Sscan(value, &total)
	total /= 1024
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += subagentTreeMiB(child)
		}
	}
	return total
}

// subagentsMiB runs 20 subagents that each read 40 KB, and weighs the run while all wait for a command.
func subagentsMiB(t testing.TB) float64 {
	const count = 20
	r := rig.New(t)
	r.Write("source.txt", strings.Repeat(strings.Repeat("x", 79)+"\n", 500))
	r.Write("begun/.keep", "")
	r.Script("", llmtest.Options{Next: func(request *llmtest.Request) (step llmtest.Step) {
		switch {
		case len(request.Messages) == 1 && subagentAsks(request):
			return llmtest.Use("read", `{"filePath": "source.txt"}`)
		case len(request.Messages) == 3 && subagentAsks(request):
			return limitsCommand(`echo $$ > begun/$$; until [ -e weighed ]; do sleep 0.5; done`)
		case len(request.Messages) == 1:
			for n := range count {
				step.Calls = append(step.Calls, subagentTask(fmt.Sprint("job-", n)))
			}
			return step
		}
		return llmtest.Say("Done.")
	}})
	cmd := r.Command("run", "go")
	wait := r.Start(cmd)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if begun, _ := os.ReadDir(r.Path("begun")); len(begun) > count {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("only %d commands began", len(begun)-1)
		}
	}
	total := subagentTreeMiB(fmt.Sprint(cmd.Process.Pid))
	r.Write("weighed", "")
	wait().OK("Done.")
	return total
}

func TestTwentySubagentsTakeUnder150MiB(t *testing.T) {
	t.Parallel()
	total := subagentsMiB(t)
	if t.Logf("%.0f MiB", total); total < 10 || total >= 150 {
		t.Error("want under 150 MiB, and more than a failed reading gives")
	}
}

func BenchmarkTwentySubagents(b *testing.B) {
	peak := 0.0
	for b.Loop() {
		peak = max(peak, subagentsMiB(b))
	}
	b.ReportMetric(peak, "MiB")
}
