package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

func subagentTask(prompt string) llmtest.Call {
	return llmtest.Call{Name: "task", Args: fmt.Sprintf(`{"description": "a job", "prompt": %q, "subagent_type": "general"}`, prompt)}
}

func subagentAsks(request *llmtest.Request) bool {
	return strings.Contains(request.Messages[0].Text, "subagent. Another agent")
}

func TestSubagentsRunAtOnceEachInItsOwnContext(t *testing.T) {
	t.Parallel()
	const count = 20
	r := rig.New(t)
	r.Script("", llmtest.Options{Next: func(request *llmtest.Request) llmtest.Step {
		first := len(request.Messages) == 1
		job := regexp.MustCompile(`job-\d+`).FindString(request.Messages[0].Text)
		switch {
		case subagentAsks(request) && first:
			// No command ends before all have begun.
			step := limitsCommand("touch %s; until [ $(ls | wc -l) = %d ]; do sleep 0.2; done; echo private-$((1+1))", job, count)
			step.RejectAnywhere = []string{"the-main-request", "tool: task", "tool: todowrite"}
			return step
		case subagentAsks(request):
			return llmtest.Step{ExpectAnywhere: []string{"private-2"}, Say: "report of " + job}
		case first:
			var step llmtest.Step
			for n := range count {
				step.Calls = append(step.Calls, subagentTask(fmt.Sprint("job-", n)))
			}
			return step
		}
		return llmtest.Step{Say: "All done.", ExpectAnywhere: []string{"report of job-0", "report of job-19"}, RejectAnywhere: []string{"private-2"}}
	}})
	if calls := r.Run("run", "--format", "json", "the-main-request").OK("All done.").Events("tool_use"); len(calls) != count {
		t.Errorf("%d calls were printed, want only the main agent's %d", len(calls), count)
	}
	r.Run("undo").OK()
	if left, _ := os.ReadDir(r.Dir); len(left) != 0 {
		t.Errorf("undo left %d of the subagents' files", len(left))
	}
}

func TestSubagentIsResumedByItsParentOnly(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script(`
		call task {"description": "look", "prompt": "find the heron", "subagent_type": "explore"}
		say It is in pond.go.
		expect It is in pond.go.
		say Found.`)
	id := r.Run("run", "--format", "json", "go").OK().Events("tool_use")[0].Part.State.Metadata["sessionId"]
	again := fmt.Sprintf(`call task {"description": "more", "prompt": "which line?", "subagent_type": "explore", "task_id": %q}`, id)
	r.Script(again + `
		expect-anywhere find the heron
		say Line 7.
		expect Line 7.
		say Done.
		` + again + `
		expect you started no task
		say Done.`)
	r.Run("run", "--continue", "go on").OK()
	r.Run("run", "a new session").OK()
}

func TestSubagentIsNeverLessConfinedThanItsParent(t *testing.T) {
	const attempt = `
		call task {"description": "write", "prompt": "make a file", "subagent_type": %q}
		call bash {"command": "touch by-command"}
		and call write {"filePath": "by-tool", "content": "x"}
		say Tried.
		say Done.`
	for name, test := range map[string]struct {
		parent, child string
		writes        bool
	}{
		"a read-only parent":      {"ask", "general", false},
		"a planning parent":       {"plan", "general", false},
		"a parent with its rules": {"careful", "bold", false},
		"a read-only child":       {"code", "explore", false},
		"an orchestrator":         {"orchestrator", "general", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Config(`{"permission": "allow", "agent": {
				"careful": {"permission": {"bash": {"touch *": "deny"}, "edit": {"by-*": "deny"}}},
				"bold": {"mode": "subagent", "permission": "allow"}}}`)
			r.Script(fmt.Sprintf(attempt, test.child))
			r.Run("run", "--auto", "--agent", test.parent, "go").OK()
			for _, file := range []string{"by-command", "by-tool"} {
				if _, err := os.Stat(r.Path(file)); (err == nil) != test.writes {
					t.Errorf("%s was written: %t", file, err == nil)
				}
			}
		})
	}
}

func TestSubagentCountsAgainstTheLimitsOfTheRun(t *testing.T) {
	for name, test := range map[string]struct {
		command, want string
		requests      int
	}{
		"steps":   {"echo %d", "limit of 8 steps", 8},
		"repeats": {"exit 1 # %.0d", "kept repeating itself", 1 + 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			options := limitsForever(func(n int) llmtest.Step {
				if name == "repeats" {
					n = 0
				}
				return limitsCommand(test.command, n)
			})
			options.Steps = []llmtest.Step{{Calls: []llmtest.Call{subagentTask("work")}}}
			model := r.Script("", options)
			r.Run("run", "--max-steps", "8", "go").Fails(test.want)
			if got := len(model.Requests()); got != test.requests {
				t.Errorf("%d requests, want %d", got, test.requests)
			}
		})
	}
}

func TestPlanAgentWritesPlansAndNothingElse(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script(`
		call write {"filePath": "plans/birds.md", "content": "1. Count."}
		and call write {"filePath": "main.go", "content": "x"}
		and call bash {"command": "touch main.go; cat plans/birds.md"}
		expect 1. Count.
		expect this agent's limits
		reject-anywhere tool: plan_exit
		say Planned.`)
	r.Run("run", "--agent", "architect", "plan it").OK()
	if _, err := os.Stat(r.Path("main.go")); err == nil {
		t.Error("the plan agent changed the code")
	}
}

func TestRareToolsAreReachedThroughThePairAndObeyTheRules(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"permission": {"bash": {"rm *": "deny"}}}`)
	r.Script(`
		reject-anywhere tool: background_process
		call call_tool {"name": "sh"}
		expect grep, glob
		call find_tools {"query": "zsh"}
		expect grep, glob
		call find_tools {"query": "server"}
		expect background_process
		expect "action"
		call call_tool {"name": "background_process", "arguments": "{\"action\": \"start\", \"command\": \"rm -rf x\"}"}
		expect denied by the permission rules
		call call_tool {"name": "background_process", "arguments": {"action": "start", "command": "echo up-$((1+1)); sleep 60", "ready": {"pattern": "up"}}}
		expect up-2
		say Running.`)
	r.Run("run", "go").OK()
}
