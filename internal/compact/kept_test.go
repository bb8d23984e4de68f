package compact

import (
	"strings"
	"testing"

	"kilogo/internal/llm"
)

func said(text string) []*llm.Message {
	return []*llm.Message{{Role: llm.User, Blocks: []llm.Block{{Kind: llm.Text, Text: text}}}}
}

func TestWhatTheUserAddsToARequestOutlivesSummaries(t *testing.T) {
	var w Window
	w.Add(Item{ID: "1", Messages: said("rename it"), Request: true})
	w.Add(Item{ID: "2", Messages: said("but not in vendor"), Steers: true})
	w.Fold("first", "")
	w.Add(Item{ID: "3", Messages: said("nor in docs"), Steers: true})
	w.Fold("second", "")
	if got := transcript(w.Messages()); !strings.HasPrefix(got, "[user]\nrename it\n\n[user]\nbut not in vendor\n\n[user]\nnor in docs") {
		t.Errorf("after two summaries:\n%s", got)
	}
	w.Add(Item{ID: "4", Messages: said("something else"), Request: true})
	w.Fold("third", "")
	if got := transcript(w.Messages()); strings.Contains(got, "vendor") {
		t.Errorf("an earlier request's addition stayed:\n%s", got)
	}
}

func TestClearingSparesAnswersAndInstructions(t *testing.T) {
	for tool, kept := range map[string]bool{"read": false, "question": true, "skill": true, "task": true} {
		var w Window
		result := llm.Block{Kind: llm.Result, Tool: tool, Text: strings.Repeat("x", 1000)}
		w.Add(Item{ID: "1", Messages: []*llm.Message{{Role: llm.Assistant}, {Role: llm.Tool, Blocks: []llm.Block{result}}}})
		w.Add(Item{ID: "2", Messages: said("go on")})
		w.Clear("2")
		if got := w.Messages()[1].Blocks[0].Text; (got == result.Text) != kept {
			t.Errorf("the output of %s is now %.40q", tool, got)
		}
	}
}
