package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
)

func limitsForever(step func(n int) llmtest.Step) llmtest.Options {
	n := 0
	return llmtest.Options{Next: func(*llmtest.Request) llmtest.Step { n++; return step(n) }}
}

func limitsCommand(format string, args ...any) llmtest.Step {
	return llmtest.Use("bash", fmt.Sprintf(`{"command": %q}`, fmt.Sprintf(format, args...)))
}

func TestLimitsStopAModelThatRepeatsItself(t *testing.T) {
	for name, test := range map[string]struct {
		step     func(n int) llmtest.Step
		requests int
	}{
		"failing, with changing output": {func(int) llmtest.Step { return limitsCommand("date +%%N; exit 1") }, 5},
		"denied":                        {func(int) llmtest.Step { return limitsCommand("git push") }, 5},
		"in a cycle":                    {func(n int) llmtest.Step { return limitsCommand("cat missing-%d", n%3) }, 7},
		"failing behind a pipe":         {func(int) llmtest.Step { return limitsCommand("date '+1 failed in 0.%%Ns' | tail") }, 11},
		"succeeding":                    {func(int) llmtest.Step { return limitsCommand("echo same") }, 11},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Config(`{"permission": {"bash": {"git push *": "deny"}}}`)
			model := r.Script("", limitsForever(test.step))
			r.Run("run", "--auto", "go").Fails("kept repeating itself")
			requests := model.Requests()
			if len(requests) != test.requests || !strings.Contains(requests[len(requests)-1].Transcript(), "You are repeating") {
				t.Errorf("stopped after %d requests, want %d with a warning first", len(requests), test.requests)
			}
		})
	}
}

func TestLimitsOnStepsAndCost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script("", limitsForever(func(n int) llmtest.Step {
		step := limitsCommand("echo %d", n)
		step.Usage = &llm.Usage{Input: 100_000}
		return step
	}))
	r.Run("run", "--max-steps", "3", "--max-cost", "5", "go").Fails("limit of 3 steps", "reported no cost")
	r.Config(`{"provider": {"fake": {"models": {"model": {"cost": {"input": 2, "output": 2}}}}}}`)
	r.Run("run", "--continue", "--max-cost", "0.7", "go on").Fails("spending $0.8")
	if got := len(model.Requests()); got != 3+4 {
		t.Errorf("%d requests, want 3 and then 4", got)
	}
}

func TestLimitsCheckHasTheLastWord(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script(`
		expect finished only when
		say All done.
		expect is not finished
		expect missing-2
		call write {"filePath": "done.txt", "content": "x"}
		say Now it is.`)
	const check = "echo x > ../escaped; test -f done.txt || { echo missing-$((1+1)); exit 1; }"
	r.Run("run", "--check", check, "go").OK("The check passed")
	if _, err := os.Stat(r.Path("../escaped")); err == nil {
		t.Error("the check ran outside the sandbox")
	}

	r.Script("", limitsForever(func(int) llmtest.Step { return llmtest.Say("Done, really.") }))
	r.Run("run", "--check", "false", "go").Fails("the check still fails")
}

func TestLimitsKilosVariableSetsTheDefaultTimeout(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Env = append(r.Env, "KILO_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS=50")
	r.Script(`
		call bash {"command": "sleep 600"}
		expect timed out after 50 ms
		say Too slow.`)
	r.Run("run", "go").OK()
}

func TestLimitsWarnOfASubagentThatCostCannotStop(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"subagent_model": "fake/unpriced", "provider": {"fake": {"models": {"unpriced": {}, "model": {"cost": {"input": 2, "output": 2}}}}}}`)
	r.Script(`
		call task {"description": "look", "prompt": "look around", "subagent_type": "explore"}
		say Nothing here.
		say Done.`)
	r.Run("run", "--max-cost", "5", "go").OK("fake/unpriced reported no cost")
}

func TestSubagentCostCountsAgainstTheRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"provider": {"fake": {"models": {"model": {"cost": {"input": 2, "output": 2}}}}}}`)
	options := limitsForever(func(n int) llmtest.Step {
		step := limitsCommand("echo %d", n)
		step.Usage = &llm.Usage{Input: 100_000}
		return step
	})
	options.Steps = []llmtest.Step{{Calls: []llmtest.Call{subagentTask("work")}, Usage: &llm.Usage{Input: 100_000}}}
	r.Script("", options)
	r.Run("run", "--max-cost", "0.7", "go").Fails("spending $0.8")
}
