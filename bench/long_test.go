//go:build unix

package bench

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/e2e/stress"
	"kilogo/internal/llmtest"
)

const outputBytes = 4096

// BenchmarkLongTask does 1,000 steps, with about a million tokens of output, in a window of 16K.
func BenchmarkLongTask(b *testing.B) {
	for b.Loop() {
		model, counter := count(b, stress.Protocols()[0], 1000, 16_384)
		largest := 0
		for _, req := range model.Requests() {
			largest = max(largest, req.Tokens)
		}
		b.ReportMetric(float64(largest), "tokens-at-most")
		b.ReportMetric(float64(counter.summaries), "summaries")
	}
}

// BenchmarkPrefix measures how much of 200 steps' input a provider's cache could serve. The output
// is 1.6 times the window of 128K, so the history is shortened on the way.
func BenchmarkPrefix(b *testing.B) {
	const goal = 95
	for _, protocol := range stress.Protocols() {
		b.Run(protocol.Name, func(b *testing.B) {
			for b.Loop() {
				model, _ := count(b, protocol, 200, 128_000)
				prefix := model.Prefix()
				share := 100 * float64(prefix.Repeated) / float64(prefix.Bytes)
				if share < goal {
					b.Errorf("%.1f%% of the input repeats the request before, want %d%%", share, goal)
				}
				b.ReportMetric(share, "%repeated")
				b.ReportMetric(float64(prefix.Breaks), "breaks")
			}
		})
	}
}

// count has kilogo write the numbers up to steps to a file, one in each step.
func count(b *testing.B, protocol stress.Protocol, steps, window int) (*llmtest.Server, *counter) {
	r := rig.New(b)
	c := &counter{task: regexp.MustCompile(`Count to (\d+)\.`), progress: regexp.MustCompile(`reached (\d+)\.`)}
	model := stress.Connect(r, window, c.next)
	// The limit ends a model that has lost its place.
	r.Run("run", protocol.Flag(), "--max-steps", strconv.Itoa(steps+1), fmt.Sprintf("Count to %d.", steps)).OK("Counted.")

	var want strings.Builder
	for n := range steps {
		fmt.Fprintln(&want, n+1)
	}
	if got := r.Read("numbers"); got != want.String() {
		b.Fatalf("want the numbers up to %d, each once, got %v", steps, strings.Fields(got))
	}
	for _, req := range model.Requests() {
		if req.Protocol != protocol.Name || req.TooLong {
			b.Fatalf("want every request in %s and within the window, got one in %s of %d tokens", protocol.Name, req.Protocol, req.Tokens)
		}
	}
	return model, c
}

// counter is a model that knows its task and its place only from the request in hand, as a real one does.
type counter struct {
	task, progress *regexp.Regexp
	summaries      int
}

func (c *counter) next(req *llmtest.Request) llmtest.Step {
	text := req.Transcript()
	reached := highest(c.progress, text)
	switch goal := highest(c.task, text); {
	case stress.WantsSummary(req):
		c.summaries++
		return llmtest.Say(fmt.Sprintf("The count has reached %d.", reached)) // kilogo itself must keep the task
	case goal == 0:
		return llmtest.Say("I have lost the task.")
	case reached == goal:
		return llmtest.Say("Counted.")
	}
	command := fmt.Sprintf("n=%d; echo $n >> numbers; yes line $n of some output | head -c %d; echo reached $n.", reached+1, outputBytes)
	step := llmtest.Use("bash", fmt.Sprintf(`{"command": %q}`, command))
	step.Think = fmt.Sprintf("After %d comes %d.", reached, reached+1)
	return step
}

func highest(pattern *regexp.Regexp, text string) (most int) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1]) // the patterns take only digits
		most = max(most, n)
	}
	return most
}
