package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

const (
	compactionRequest = "Rename every widget, and keep the éxact wording of this request."
	compactionRules   = "Never touch the vendor folder."
	compactionTodo    = "rename the blue widget"
)

// compactionTask plays steps commands with long output, and answers each request for a summary.
// It fails the test if a request lacks what must survive every compaction.
func compactionTask(r *rig.Rig, window, steps int) (model *llmtest.Server, summaries *int) {
	r.Write("AGENTS.md", compactionRules)
	done, summaries := -1, new(0)
	return r.Script("", llmtest.Options{Window: window, Next: func(request *llmtest.Request) llmtest.Step {
		if len(request.Tools) == 0 {
			*summaries++
			return llmtest.Say(fmt.Sprintf("Notes after step %d.", done))
		}
		step := llmtest.Say("Finished.")
		switch done++; {
		case done == 0:
			return llmtest.Use("todowrite", `{"todos": [{"content": "`+compactionTodo+`", "status": "pending"}]}`)
		case done <= steps:
			step = limitsCommand("seq %d %d # %s", done*1000, done*1000+600, strings.Repeat("thought ", 40))
		}
		step.ExpectAnywhere = []string{compactionRequest, compactionRules, compactionTodo}
		return step
	}}), summaries
}

func compactionRefused(model *llmtest.Server) (count int) {
	for _, request := range model.Requests() {
		if request.TooLong {
			count++
		}
	}
	return count
}

func compactionWindow(tokens int) string {
	return fmt.Sprintf(`{"provider": {"fake": {"models": {"model": {"limit": {"context": %d, "output": %d}}}}}}`, tokens, tokens/4)
}

func TestCompactionCarriesALongTaskThroughASmallWindow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(compactionWindow(16_000))
	model, summaries := compactionTask(r, 16_000, 150)
	r.Run("run", compactionRequest).OK("Finished.")
	if refused := compactionRefused(model); refused > 0 || *summaries < 2 || *summaries > 15 {
		t.Errorf("%d requests were too long, and there were %d summaries", refused, *summaries)
	}

	// What clearing and summaries left comes back from the database unchanged.
	breaks := model.Prefix().Breaks
	r.Config(compactionWindow(64_000))
	r.Run("run", "--continue", "--fork", "thanks").OK()
	if model.Prefix().Breaks != breaks {
		t.Error("the resumed request does not extend the last one")
	}
}

func TestCompactionLearnsTheWindowFromARefusal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model, _ := compactionTask(r, 16_000, 60)
	r.Run("run", compactionRequest).OK("Finished.")
	if refused := compactionRefused(model); refused != 1 {
		t.Errorf("%d requests were too long, want only the first to be", refused)
	}
}

func TestCompactionOfAHistoryManyTimesTheWindow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("say Noted.")
	cmd := r.Command("run")
	cmd.Stdin = strings.NewReader(strings.Repeat("a long line of an old log\n", 12_000) + "the-very-end")
	r.Finish(cmd).OK()

	r.Config(compactionWindow(16_000))
	sawEnd := false
	model := r.Script("", llmtest.Options{Window: 16_000, Next: func(request *llmtest.Request) llmtest.Step {
		if len(request.Tools) > 0 {
			return llmtest.Step{Say: "Finished.", ExpectAnywhere: []string{"It was a log.", "what next?"}}
		}
		sawEnd = sawEnd || strings.Contains(request.Transcript(), "the-very-end")
		return llmtest.Say("It was a log.")
	}})
	r.Run("run", "--continue", "what next?").OK("Finished.")
	if refused := compactionRefused(model); refused > 0 || !sawEnd {
		t.Errorf("%d requests were too long; the summarizer saw the end: %t", refused, sawEnd)
	}
}

func TestCompactionSaysWhenNothingCanFitAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(compactionWindow(16_000))
	r.Script("", llmtest.Options{Window: 16_000, Next: func(*llmtest.Request) llmtest.Step { return llmtest.Say("Fine.") }})
	for _, repeats := range []int{14_000, 24_000} { // refused by the server, and before it is asked
		r.Run("run", "-c", "--format", "json", strings.Repeat("word ", repeats)).Fails("ContextOverflowError", "even with no history")
		r.Run("run", "-c", "something shorter").OK("Fine.")
	}
}

func TestCompactionOnDemand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script(`
		say "An answer about herons, at some length, so that there is something to gain."
		expect herons
		expect keep the birds
		say They asked about a bird.
		expect-anywhere They asked about a bird.
		reject-anywhere at some length
		say Yes.`)
	r.Run("run", "/compact").Fails("no conversation to compact")
	r.Run("run", "herons?").OK()
	r.Run("run", "-c", "--format", "json", "/compact keep the birds").OK(`"type":"compaction"`)
	r.Run("run", "-c", "remember?").OK()
}

func TestCompactionIsNotSpentOnARequestThatWasNeverSent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(compactionWindow(16_000))
	r.Script("say Hello.\nreject-anywhere old log\nsay Fine.")
	r.Run("run", "hello").OK()
	cmd := r.Command("run", "-c")
	cmd.Stdin = strings.NewReader(strings.Repeat("a long line of an old log\n", 100_000))
	r.Finish(cmd).Fails("even with no history")
	r.Run("run", "-c", "something shorter").OK("Fine.")
}

func TestCompactionGoesOnWithoutTheSmallModel(t *testing.T) {
	for name, failure := range map[string]string{
		"gone/small": "", "fake/refusing": "status 404 no such model", "fake/filtered": "finish content-filter\nsay I can",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Config(`{"small_model": "` + name + `", "provider": {"fake": {"models": {"refusing": {}, "filtered": {}}}}}`)
			r.Script("say Herons wade.\n" + failure + "\nsay About a bird.\nexpect-anywhere About a bird.\nsay Yes.")
			r.Run("run", "herons?").OK()
			r.Run("run", "-c", "/compact").OK("fake/model writes the summary")
			r.Run("run", "-c", "remember?").OK()
		})
	}
}

func TestCompactionNeverHidesAResultThatFits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(compactionWindow(16_000))
	done := 0
	r.Script("", llmtest.Options{Window: 16_000, Next: func(request *llmtest.Request) llmtest.Step {
		if len(request.Tools) == 0 {
			return llmtest.Say("Notes.")
		}
		// Long calls cannot be cleared, so it takes summaries.
		step := limitsCommand("seq 1700; echo end-$((%d+1)) # %s", done, strings.Repeat("thought ", 400))
		if done == 12 {
			step = llmtest.Say("Finished.")
		}
		if done > 0 {
			step.ExpectAnywhere = []string{fmt.Sprintf("end-%d\n", done)}
		}
		done++
		return step
	}})
	r.Run("run", "count").OK("Summarizing", "Finished.")
}

func TestCompactionSaysWhenInstructionsLeaveNoRoom(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(compactionWindow(16_000))
	r.Write("AGENTS.md", strings.Repeat("Follow this rule too.\n", 2100))
	steps := 0
	// Like llama.cpp, this server does not count the output limit against the window.
	r.Script("", llmtest.Options{Next: func(request *llmtest.Request) llmtest.Step {
		if len(request.Tools) == 0 {
			return llmtest.Say("Notes.")
		}
		steps++
		return limitsCommand("seq %d", 100+steps)
	}})
	r.Run("run", "--max-steps", "20", "count").Fails("no room to work", "AGENTS.md")
}

func TestCompactionIsRareInAWindowOf32K(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(compactionWindow(32_000))
	model, _ := compactionTask(r, 32_000, 60)
	r.Run("run", compactionRequest).OK("Finished.")
	// At three bytes a token, the fixed part takes less than a quarter of even half this window.
	if fixed := len(model.Requests()[0].Body) / 3; fixed > 4000 || compactionRefused(model) > 0 || model.Prefix().Breaks == 0 || model.Prefix().Breaks > 6 {
		t.Errorf("%d tokens at first, %d requests too long, and %d compactions", fixed, compactionRefused(model), model.Prefix().Breaks)
	}
}
