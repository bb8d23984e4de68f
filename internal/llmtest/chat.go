package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/llm"
)

func chatProtocol() *protocol {
	return &protocol{
		name: "chat", contentType: "text/event-stream", parse: parseChat, stream: streamChat, failure: openAIFailure,
		tooLong: func(tokens, window int) string {
			return fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens. "+
				"Please reduce the length of the messages.", window, tokens)
		},
	}
}

func openAIFailure(status int, message string) any {
	kind := "invalid_request_error"
	if status >= 500 {
		kind = "server_error"
	}
	return object{"error": object{"message": message, "type": kind, "param": nil, "code": nil}}
}

func parseChat(req *Request) error {
	var body struct {
		Model       string
		Stream      bool
		Temperature *float64
		Effort      string `json:"reasoning_effort"`
		Tools       json.RawMessage
		Messages    []json.RawMessage
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model = body.Model
	if body.Model == "" || !body.Stream {
		return errors.New("model and stream must be set")
	}
	if !req.foreign && strings.HasPrefix(body.Model, "gpt-5") && body.Temperature != nil && body.Effort != "" && body.Effort != "none" {
		return errors.New("temperature is not supported with this model while it reasons")
	}
	var tools []struct {
		Function struct{ Parameters moonshotSchema }
	}
	if strings.Contains(body.Model, "kimi") && json.Unmarshal(body.Tools, &tools) == nil {
		for _, tool := range tools {
			if !tool.Function.Parameters.valid() {
				return errors.New("tools.function.parameters is not a valid moonshot flavored json schema")
			}
		}
	}
	return errors.Join(req.addTools(body.Tools), req.addMessages(body.Messages, parseChatMessage))
}

type moonshotSchema struct {
	Ref         string `json:"$ref"`
	Description string
	Type        any
	Items       *moonshotSchema
	AnyOf       []moonshotSchema
	Properties  map[string]moonshotSchema
}

func (s moonshotSchema) valid() bool {
	if s.Ref != "" {
		return s.Description == ""
	}
	return (s.Type == nil) != (s.AnyOf == nil) && (s.Items == nil || s.Items.valid()) &&
		!slices.ContainsFunc(slices.AppendSeq(s.AnyOf, maps.Values(s.Properties)), func(part moonshotSchema) bool { return !part.valid() })
}

func parseChatMessage(req *Request, raw []byte) error {
	var m struct {
		Role             string
		Content          openAIContent
		Reasoning        string
		ReasoningContent string          `json:"reasoning_content"`
		ReasoningDetails json.RawMessage `json:"reasoning_details"`
		ToolCallID       string          `json:"tool_call_id"`
		ToolCalls        []struct {
			ID, Type     string
			Function     struct{ Name, Arguments string }
			ExtraContent json.RawMessage `json:"extra_content"`
		} `json:"tool_calls"`
	}
	if err := decodeExact(raw, &m); err != nil {
		return err
	}
	if m.Content.images > 0 && m.Role != "user" {
		return errors.New("images are only allowed in messages with role 'user'")
	}
	switch m.Role {
	case "system", "developer":
		req.System = joinLines(req.System, m.Content.text)
	case "tool":
		req.addResult(Result{m.ToolCallID, m.Content.text}, 0)
	case "user", "assistant":
		message := Message{Role: llm.Role(m.Role), Text: m.Content.text, Images: m.Content.images, Reasoning: m.ReasoningContent + m.Reasoning + m.Content.thinking}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
		}
		req.Messages = append(req.Messages, message)
	default:
		return fmt.Errorf("invalid role %q", m.Role)
	}
	return nil
}

// openAIContent is a string or a list of parts.
type openAIContent struct {
	text     string
	thinking string // Mistral's
	images   int
}

func (c *openAIContent) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, &c.text)
	}
	var parts []struct {
		Type, Text string
		Thinking   *openAIContent
		ImageURL   json.RawMessage `json:"image_url"`
	}
	if err := json.Unmarshal(raw, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		switch {
		case part.Type == "thinking" && part.Thinking != nil:
			c.thinking += part.Thinking.text
		case strings.HasSuffix(part.Type, "text"):
			c.text = joinLines(c.text, part.Text)
		case strings.Contains(string(part.ImageURL), `"data:image/`):
			c.images++
		default:
			return fmt.Errorf("invalid content part of type %q", part.Type)
		}
	}
	return nil
}

func streamChat(req *Request, step Step) (content, ending []string) {
	chunk := func(choices []object, usage any) string {
		return dataEvent(object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": req.Model, "choices": choices, "usage": usage})
	}
	add := func(delta object) {
		content = append(content, chunk([]object{{"index": 0, "delta": delta, "finish_reason": nil}}, nil))
	}
	add(object{"role": "assistant", "content": ""})
	for _, text := range fragments(step.Think) {
		add(object{"reasoning_content": text})
	}
	for _, text := range fragments(step.Say) {
		add(object{"content": text})
	}
	for i, call := range step.Calls {
		add(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		for _, text := range fragments(call.Args) {
			add(object{"tool_calls": []object{{"index": i, "function": object{"arguments": text}}}})
		}
	}
	u := step.Usage
	return content, []string{
		chunk([]object{{"index": 0, "delta": object{}, "finish_reason": strings.ReplaceAll(string(step.Finish), "-", "_")}}, nil),
		chunk([]object{}, object{
			"prompt_tokens":             u.Input + u.CacheRead + u.CacheWrite,
			"completion_tokens":         u.Output + u.Reasoning,
			"total_tokens":              u.Total(),
			"prompt_tokens_details":     object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
			"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
		}),
		"data: [DONE]\n\n",
	}
}
