package compact

import (
	"strings"
	"testing"

	"kilogo/internal/llm"
)

func TestResultsThatFollowAReportAreCounted(t *testing.T) {
	call := &llm.Message{Role: llm.Assistant, Blocks: []llm.Block{{Kind: llm.Call, Tool: "read"}}}
	results := &llm.Message{Role: llm.Tool, Blocks: []llm.Block{{Kind: llm.Result, Text: strings.Repeat("x", 3000)}}}
	var w Window
	w.Add(Item{Messages: []*llm.Message{call, results}})
	w.Report(5000)
	if got, want := w.Tokens(0), 5000+Estimate(results); got != want {
		t.Errorf("the next request has %d tokens, want %d", got, want)
	}
}
