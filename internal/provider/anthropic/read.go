package anthropic

import (
	"cmp"
	"encoding/json"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// piece is a content block, or a delta of one.
type piece struct {
	Type, ID, Name                  string
	Text, Thinking, Signature, Data string
	Input                           json.RawMessage
	PartialJSON                     string `json:"partial_json"`
	StopReason                      string `json:"stop_reason"`
}

type usage struct {
	Input   int `json:"input_tokens"`
	Output  int `json:"output_tokens"`
	Read    int `json:"cache_read_input_tokens"`
	Written int `json:"cache_creation_input_tokens"`
	Details struct {
		Thinking int `json:"thinking_tokens"` // part of Output
	} `json:"output_tokens_details"`
}

type block struct {
	*wire.Part
	signature []byte
	input     string // a call's arguments, if they came whole
}

type reader struct {
	draft *wire.Draft
	parts map[int]*block
}

func (r *reader) event(data []byte) error {
	var e struct {
		Type       string
		Index      int
		Error      json.RawMessage
		Block      piece `json:"content_block"`
		Delta      piece
		Usage      usage
		Message    struct{ Usage usage }
		Content    []piece // these two are in an answer that is not streamed
		StopReason string  `json:"stop_reason"`
	}
	err := wire.Decode(data, &e)
	if wire.Present(e.Error) {
		return wire.Classify(0, data)
	}
	if err != nil {
		return err
	}
	r.count(e.Message.Usage)
	r.count(e.Usage)
	switch e.Type {
	case "content_block_start":
		r.start(e.Index, e.Block)
	case "content_block_delta":
		r.add(e.Index, e.Delta)
	case "message_delta":
		r.finish(e.Delta.StopReason)
	case "message":
		for i, whole := range e.Content {
			r.start(i, whole)
		}
		r.finish(cmp.Or(e.StopReason, "end_turn"))
	case "message_stop":
		if r.draft.Finish == "" && !r.draft.Empty() {
			r.finish("end_turn")
		}
		return wire.ErrDone
	}
	return nil
}

func (r *reader) start(index int, p piece) {
	b := &block{}
	switch p.Type {
	case "text":
		b.Part = r.draft.Open(llm.Text)
	case "thinking":
		b.Part = r.draft.Open(llm.Reasoning)
	case "redacted_thinking":
		b.Part = r.draft.Open(llm.Reasoning)
		b.Opaque = wire.JSON(seal{Redacted: p.Data})
	case "tool_use":
		b.Part = r.draft.Open(llm.Call)
		b.CallID, b.Tool = p.ID, p.Name
		if string(p.Input) != "{}" {
			b.input = string(p.Input)
		}
	default:
		return
	}
	r.complete(r.parts[index]) // some servers give every block the same index
	r.parts[index] = b
	r.add(index, p)
}

func (r *reader) add(index int, p piece) {
	if b := r.parts[index]; b != nil {
		r.draft.Write(b.Part, p.Text+p.Thinking+p.PartialJSON)
		b.signature = append(b.signature, p.Signature...)
	}
}

func (r *reader) complete(b *block) {
	switch {
	case b == nil:
	case b.Kind == llm.Reasoning && len(b.signature) > 0:
		b.Opaque = wire.JSON(seal{Signature: string(b.signature)})
	case b.Content() == "":
		r.draft.Write(b.Part, b.input)
	}
}

func (r *reader) finish(reason string) {
	switch reason {
	case "":
		return
	case "max_tokens", "model_context_window_exceeded":
		r.draft.Finish = llm.Length
	case "refusal", "sensitive":
		r.draft.Finish = llm.Filtered
	default:
		r.draft.Finish = llm.Stop
	}
	for _, b := range r.parts {
		r.complete(b)
	}
	clear(r.parts)
}

// count takes the figures that an event has. They are running totals.
func (r *reader) count(u usage) {
	sofar := r.draft.Usage
	output := cmp.Or(u.Output, sofar.Output+sofar.Reasoning)
	reasoning := min(cmp.Or(u.Details.Thinking, sofar.Reasoning), output)
	r.draft.Usage = llm.Usage{
		Input: cmp.Or(u.Input, sofar.Input), Output: output - reasoning, Reasoning: reasoning,
		CacheRead: cmp.Or(u.Read, sofar.CacheRead), CacheWrite: cmp.Or(u.Written, sofar.CacheWrite),
	}
}
