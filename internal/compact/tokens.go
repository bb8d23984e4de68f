package compact

import "kilogo/internal/llm"

const (
	// Prose takes about four bytes a token; code, JSON and Chinese about three. The estimate errs
	// high, and only ever covers what the provider has not yet counted.
	bytesPerToken = 3
	blockTokens   = 8 // the framing of a block
	imageTokens   = 1600
)

// Fixed estimates the tokens of the part of a request that no compaction shortens.
func Fixed(system string, tools []llm.ToolSpec) int {
	size := len(system)
	for _, spec := range tools {
		size += len(spec.Name) + len(spec.Doc) + len(spec.Schema)
	}
	return size / bytesPerToken
}

// Estimate returns about how many tokens messages take.
func Estimate(messages ...*llm.Message) int {
	tokens := 0
	for _, message := range messages {
		for i := range message.Blocks {
			block := &message.Blocks[i]
			tokens += blockTokens + (len(block.Text)+len(block.Args))/bytesPerToken + len(block.Images)*imageTokens
		}
	}
	return tokens
}

// Size estimates the tokens of the messages.
func (w *Window) Size() int { return Estimate(w.Messages()...) }

// Tokens returns the size of the next request: the provider's last count, plus an estimate of
// what is new.
func (w *Window) Tokens(fixed int) int {
	estimated := fixed + w.Size()
	if w.reported == 0 {
		return estimated
	}
	tokens := w.reported
	for _, item := range w.items[w.counted:] {
		tokens += Estimate(item.Messages...)
	}
	// Some servers leave cached or truncated input out of their count.
	return max(tokens, estimated/2)
}

// Unseen estimates the last step, if it has results that the model has yet to see, and is 0 otherwise.
func (w *Window) Unseen() int {
	if len(w.items) == 0 || len(w.items[len(w.items)-1].Messages) < 2 {
		return 0
	}
	return Estimate(w.items[len(w.items)-1].Messages...)
}

// Floor estimates the smallest request that compaction can reach.
func (w *Window) Floor(fixed int) int {
	request := w.request
	for i := range w.items {
		if w.items[i].Request {
			request = &w.items[i]
		}
	}
	if request == nil {
		return fixed
	}
	return fixed + Estimate(request.Messages...)
}
