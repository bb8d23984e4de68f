package stress

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/llmtest"
)

// model plays the current plan, and notes what it is shown.
type model struct {
	mu        sync.Mutex
	plan      *plan
	asked     int
	due       chan struct{} // closed once the plan's signal is due
	shown     memory        // by the latest request of this plan
	summaries int
}

// memory is what a conversation holds.
type memory struct{ requests, calls, results string }

var resultPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`result-\d+\.`) })

// completed returns what identifies each call that has its real result.
func (m memory) completed() []string { return resultPattern().FindAllString(m.results, -1) }

func (m *model) play(next *plan) (due <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.plan, m.asked, m.shown, m.due = next, 0, memory{}, make(chan struct{})
	if next.after == 0 {
		close(m.due)
	}
	return m.due
}

func (m *model) next(req *llmtest.Request) llmtest.Step {
	m.mu.Lock()
	defer m.mu.Unlock()
	if WantsSummary(req) {
		m.summaries++
		return llmtest.Say("Some tasks were done.")
	}
	if !slices.ContainsFunc(req.Messages, func(said llmtest.Message) bool { return strings.Contains(said.Text, m.plan.request) }) {
		// A killed process's last request may arrive late. A live process fails its turn on this.
		return llmtest.Say("I was not told the task.")
	}
	var requests, calls, results strings.Builder
	for _, message := range req.Messages {
		requests.WriteString(message.Text)
		for _, call := range message.Calls {
			calls.WriteString(call.Args)
		}
		for _, result := range message.Results {
			results.WriteString(result.Text)
		}
	}
	m.shown = memory{requests.String(), calls.String(), results.String()}
	if m.asked++; m.asked == m.plan.after {
		close(m.due)
	}
	return m.plan.steps[min(m.asked, len(m.plan.steps))-1]
}

func (m *model) seen() (shown memory, summaries int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.shown, m.summaries
}
