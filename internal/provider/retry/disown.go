package retry

import (
	"slices"
	"strings"

	"kilogo/internal/llm"
)

// refusesReasoning reports whether a service no longer accepts reasoning that it signed. A
// signature can be bound to the account, the region, or the exact history before it, which a
// compaction changes. Unless the reasoning is left out, the conversation can never go on.
func refusesReasoning(failure *llm.Error) bool {
	message := strings.ToLower(strings.ReplaceAll(failure.Message, "`", ""))
	return failure.Failure == llm.Rejected && slices.ContainsFunc([]string{
		"signature in thinking block", "thinking blocks in the latest assistant message", "data in redacted_thinking", // Anthropic
		"encrypted content", "encrypted_content", // OpenAI
		"thought signature", "thought_signature", // Gemini
	}, func(words string) bool { return strings.Contains(message, words) })
}

// disowned maps assistant messages to copies with no origin, which are sent without their reasoning.
type disowned map[*llm.Message]*llm.Message

// add disowns the assistant messages in history. It reports whether that changes what is sent.
func (d *disowned) add(history []*llm.Message) (changed bool) {
	next := disowned{}
	for _, m := range history {
		switch {
		case (*d)[m] != nil:
			next[m] = (*d)[m]
		case slices.ContainsFunc(m.Blocks, func(b llm.Block) bool { return b.Opaque != nil }):
			next[m], changed = &llm.Message{Role: m.Role, Blocks: m.Blocks}, true
		}
	}
	*d = next
	return changed
}

func (d *disowned) apply(req llm.Request) llm.Request {
	if len(*d) == 0 {
		return req
	}
	req.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		if plain := (*d)[m]; plain != nil {
			req.Messages[i] = plain
		}
	}
	return req
}
