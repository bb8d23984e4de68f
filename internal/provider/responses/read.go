package responses

import (
	"cmp"
	"encoding/json"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

type item struct {
	Type, ID, Name, Arguments, Phase string
	CallID                           string `json:"call_id"`
	Encrypted                        string `json:"encrypted_content"`
	Summary, Content                 []text
}

type text struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal,omitempty"`
}

type response struct {
	Status     string
	Error      json.RawMessage
	Output     []item
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Usage      struct {
		Input        int `json:"input_tokens"`
		Output       int `json:"output_tokens"`
		InputDetails struct {
			Cached  int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
		OutputDetails struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"output_tokens_details"`
	}
}

type event struct {
	response     // an answer that is not streamed
	Type, Object string
	Index        *int   `json:"output_index"`
	ItemID       string `json:"item_id"`
	Delta        string
	Item         item
	Response     response
}

// key finds the part that an event is about: by index, or by id from servers that give none.
type key struct {
	kind  llm.Kind
	index int
	id    string
}

func (e *event) key(kind llm.Kind) key {
	if e.Index != nil {
		return key{kind: kind, index: *e.Index}
	}
	return key{kind: kind, id: cmp.Or(e.ItemID, e.Item.ID, e.Item.CallID)}
}

var kinds = map[string]llm.Kind{"message": llm.Text, "reasoning": llm.Reasoning, "function_call": llm.Call}

type reader struct {
	draft *wire.Draft
	limit int // the most output tokens that were asked for, or 0
	parts map[key]*wire.Part
}

func (r *reader) event(data []byte) error {
	if string(data) == "[DONE]" {
		return wire.ErrDone
	}
	var e event
	if err := wire.Decode(data, &e); err != nil {
		return err
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return wire.Classify(0, data)
	}
	switch kind := kinds[e.Item.Type]; strings.TrimPrefix(e.Type, "response.") {
	case "output_item.added":
		if kind != "" {
			delete(r.parts, e.key(kind))
			part := r.part(e.key(kind))
			part.CallID, part.Tool = e.Item.CallID, e.Item.Name
		}
	case "output_item.done":
		if kind != "" {
			r.complete(r.part(e.key(kind)), e.Item)
		}
	case "output_text.delta", "refusal.delta":
		r.draft.Write(r.part(e.key(llm.Text)), e.Delta)
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		r.draft.Write(r.part(e.key(llm.Reasoning)), e.Delta)
	case "reasoning_summary_part.added":
		if part := r.part(e.key(llm.Reasoning)); part.Content() != "" {
			r.draft.Write(part, "\n\n")
		}
	case "function_call_arguments.delta":
		r.draft.Write(r.part(e.key(llm.Call)), e.Delta)
	case "failed":
		return wire.Classify(0, e.Response.Error)
	case "completed", "incomplete", "done":
		return r.finish(e.Response)
	case "":
		if e.Object == "response" {
			return r.finish(e.response)
		}
	}
	return nil
}

func (r *reader) part(k key) *wire.Part {
	if r.parts[k] == nil {
		r.parts[k] = r.draft.Open(k.kind)
	}
	return r.parts[k]
}

// complete takes from a finished item whatever its deltas did not bring.
func (r *reader) complete(part *wire.Part, it item) {
	whole := it.Arguments
	switch part.Kind {
	case llm.Call:
		part.CallID, part.Tool = cmp.Or(it.CallID, part.CallID), cmp.Or(it.Name, part.Tool)
	case llm.Text:
		if whole = join(it.Content, ""); it.Phase != "" {
			part.Opaque = wire.JSON(it.Phase)
		}
	default:
		whole = cmp.Or(join(it.Summary, "\n\n"), join(it.Content, ""))
		kept := wire.Object{"type": "reasoning", "summary": append([]text{}, it.Summary...)}
		if it.Encrypted != "" {
			kept["encrypted_content"] = it.Encrypted
		} else if len(it.Content) > 0 { // open models reason in the clear
			kept["content"] = it.Content
		}
		if it.Encrypted != "" || len(it.Content) > 0 {
			part.Opaque = wire.JSON(kept)
		}
	}
	if rest, ok := strings.CutPrefix(whole, part.Content()); ok {
		r.draft.Write(part, rest)
	}
}

func join(parts []text, separator string) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text + part.Refusal
	}
	return strings.Join(texts, separator)
}

func (r *reader) finish(res response) error {
	if wire.Present(res.Error) || res.Status == "failed" || res.Status == "cancelled" {
		return wire.Classify(0, res.Error)
	}
	if r.draft.Empty() {
		for _, it := range res.Output {
			if kind := kinds[it.Type]; kind != "" {
				r.complete(r.draft.Open(kind), it)
			}
		}
	}
	switch {
	case res.Incomplete.Reason == "content_filter":
		r.draft.Finish = llm.Filtered
	// llama.cpp and Ollama call a reply "completed" even if the limit cut it.
	case res.Status == "incomplete" || r.limit > 0 && res.Usage.Output >= r.limit:
		r.draft.Finish = llm.Length
	default:
		r.draft.Finish = llm.Stop
	}
	u := res.Usage
	r.draft.Usage = llm.Usage{
		Input: max(u.Input-u.InputDetails.Cached-u.InputDetails.Written, 0), CacheRead: u.InputDetails.Cached, CacheWrite: u.InputDetails.Written,
		Output: max(u.Output-u.OutputDetails.Reasoning, 0), Reasoning: u.OutputDetails.Reasoning,
	}
	return wire.ErrDone
}
