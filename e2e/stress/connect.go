// Package stress puts the real binary through faults and kills, for tests and benchmarks to share.
package stress

import (
	"fmt"
	"strings"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

// Protocol is a provider that Connect defines, named as llmtest names its protocol.
type Protocol struct{ Name, driver string }

// Protocols returns one provider for each hosted protocol.
func Protocols() []Protocol {
	return []Protocol{
		{"chat", "@ai-sdk/openai-compatible"},
		{"responses", "@ai-sdk/openai"},
		{"anthropic", "@ai-sdk/anthropic"},
		{"gemini", "@ai-sdk/google"},
		{"bedrock", "@ai-sdk/amazon-bedrock"},
	}
}

// Flag selects the provider's model.
func (p Protocol) Flag() string { return fmt.Sprintf("--model=%s-mock/%[1]s-model", p.Name) }

// Connect starts a scripted model that next drives, and offers it in each of Protocols. It refuses
// any request that leaves too little of the window for a reply of the size that kilogo asks for.
func Connect(r *rig.Rig, window int, next func(*llmtest.Request) llmtest.Step) *llmtest.Server {
	const longestReply = 32_000
	reply := min(window/4, longestReply)
	model := r.Script("", llmtest.Options{Next: next, Window: window - reply, Lean: true})
	var providers []string
	for _, p := range Protocols() {
		providers = append(providers, fmt.Sprintf(`"%s-mock": {
  "npm": %q, "options": {"baseURL": %q, "apiKey": %q, "region": "us-east-1"},
  "models": {"%[1]s-model": {"reasoning": true, "limit": {"context": %[5]d, "output": %d}}}
}`, p.Name, p.driver, model.URL, rig.APIKey, window, reply))
	}
	r.Config(`{"provider": {` + strings.Join(providers, ", ") + `}}`)
	return model
}

// WantsSummary reports whether req is for a compaction's summary, which alone comes without tools.
func WantsSummary(req *llmtest.Request) bool { return len(req.Tools) == 0 }
