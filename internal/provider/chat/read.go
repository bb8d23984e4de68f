package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

type chunk struct {
	Object  string
	Error   json.RawMessage
	Usage   json.RawMessage
	Groq    struct{ Usage json.RawMessage } `json:"x_groq"`
	Choices []struct {
		Delta        *delta
		Message      *delta // in an answer that is not streamed
		FinishReason string `json:"finish_reason"`
		Error, Usage json.RawMessage
	}
}

type delta struct {
	Content          content
	Refusal          string
	Reasoning        string
	ReasoningContent reasoningContent `json:"reasoning_content"`
	ReasoningDetails []detail         `json:"reasoning_details"`
	ToolCalls        []callDelta      `json:"tool_calls"`
}

// content is a string, or from Mistral a list of parts that may hold reasoning.
type content struct{ text, reasoning, signature string }

func (c *content) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, &c.text)
	}
	var parts []struct {
		Text, Signature string
		Thinking        []struct{ Text string }
	}
	err := json.Unmarshal(raw, &parts)
	var text, reasoning strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
		c.signature = cmp.Or(part.Signature, c.signature)
		for _, thinking := range part.Thinking {
			reasoning.WriteString(thinking.Text)
		}
	}
	c.text, c.reasoning = text.String(), reasoning.String()
	return err
}

// reader assembles one reply. The protocol has one text and one reasoning for each.
type reader struct {
	draft           *wire.Draft
	text, reasoning *wire.Part
	field           string // thought.Field
	signature       string
	details         details
	blocks          signedBlocks
	calls           calls
}

func (r *reader) read(body io.Reader) error {
	err := wire.Events(body, r.event)
	if details := r.details.encode(); details != nil || r.field != "" || r.signature != "" || r.blocks != nil {
		r.open(&r.reasoning, llm.Reasoning).Opaque = wire.JSON(thought{r.field, details, r.signature, r.blocks.joined()})
	}
	return err
}

func (r *reader) event(data []byte) error {
	if bytes.HasPrefix(data, []byte("[DONE]")) {
		if r.draft.Finish == "" && !r.draft.Empty() {
			r.draft.Finish = llm.Stop // some servers never give a reason
		}
		return wire.ErrDone
	}
	var c chunk
	if data[0] != '[' { // Gemini wraps an error in a list
		if err := wire.Decode(data, &c); err != nil {
			return err
		}
	}
	if data[0] == '[' || wire.Present(c.Error) || c.Object == "error" {
		return wire.Classify(0, data)
	}
	r.usage(c.Usage)
	r.usage(c.Groq.Usage)
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	if wire.Present(choice.Error) {
		return wire.Classify(0, choice.Error)
	}
	r.usage(choice.Usage)
	switch {
	case choice.Delta != nil:
		r.delta(choice.Delta)
	case choice.Message != nil:
		if r.draft.Empty() { // otherwise it repeats what was streamed
			r.delta(choice.Message)
		}
		choice.FinishReason = cmp.Or(choice.FinishReason, "stop")
	}
	return r.finish(choice.FinishReason)
}

func (r *reader) finish(reason string) error {
	switch strings.ToLower(reason) {
	case "", "null":
	case "length", "max_tokens", "model_length", "model_context_window_exceeded":
		r.draft.Finish = llm.Length
	case "content_filter", "sensitive", "safety", "refusal":
		r.draft.Finish = llm.Filtered
	case "error", "network_error", "abort", "insufficient_system_resource", "malformed_function_call":
		return &llm.Error{Failure: llm.Transient, Message: "the server gave up the reply, with the reason " + reason}
	default:
		r.draft.Finish = cmp.Or(r.draft.Finish, llm.Stop)
	}
	return nil
}

func (r *reader) delta(d *delta) {
	described := r.details.add(d.ReasoningDetails)
	r.signature = cmp.Or(d.Content.signature, r.signature)
	reasoning := d.ReasoningContent.text + r.blocks.add(d.ReasoningContent.blocks)
	if reasoning == "" && d.Reasoning+described != "" {
		r.field = "reasoning"
	}
	// Servers repeat the same text in several of these.
	if text := cmp.Or(reasoning, d.Reasoning, d.Content.reasoning, described); text != "" {
		r.draft.Write(r.open(&r.reasoning, llm.Reasoning), text)
	}
	if text := d.Content.text + d.Refusal; text != "" {
		r.draft.Write(r.open(&r.text, llm.Text), text)
	}
	for _, call := range d.ToolCalls {
		r.calls.add(r.draft, call)
	}
}

func (r *reader) open(part **wire.Part, kind llm.Kind) *wire.Part {
	if *part == nil {
		*part = r.draft.Open(kind)
	}
	return *part
}

func (r *reader) usage(raw json.RawMessage) {
	if !wire.Present(raw) {
		return
	}
	var u struct {
		Prompt        int `json:"prompt_tokens"`
		Completion    int `json:"completion_tokens"`
		Total         int `json:"total_tokens"`
		Cached        int `json:"cached_tokens"`
		CacheHit      int `json:"prompt_cache_hit_tokens"`
		CacheCreation int `json:"cache_creation_input_tokens"`
		PromptDetails struct {
			Cached  int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
			Created int `json:"cache_creation_tokens"`
		} `json:"prompt_tokens_details"`
		CompletionDetails struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
		Cost        float64
		OwnKey      bool `json:"is_byok"`
		CostDetails struct {
			Upstream float64 `json:"upstream_inference_cost"`
		} `json:"cost_details"`
	}
	_ = json.Unmarshal(raw, &u) // a field of an odd type is skipped, and is no reason to lose the reply
	if u.Prompt+u.Completion == 0 {
		return
	}
	read, written := cmp.Or(u.PromptDetails.Cached, u.CacheHit, u.Cached), cmp.Or(u.PromptDetails.Written, u.PromptDetails.Created, u.CacheCreation)
	// xAI and Gemini count reasoning in the total but not in the completion.
	output := max(u.Completion, u.Total-u.Prompt)
	reasoning := cmp.Or(u.CompletionDetails.Reasoning, output-u.Completion)
	if reasoning > output { // DeepInfra may count it in neither
		output += reasoning
	}
	r.draft.Usage = llm.Usage{
		Input: max(u.Prompt-read-written, 0), CacheRead: read, CacheWrite: written, Output: output - reasoning, Reasoning: reasoning,
	}
	if r.draft.Cost = u.Cost; u.OwnKey {
		r.draft.Cost += u.CostDetails.Upstream // Cost is then only the gateway's fee
	}
}
