package llmtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/llm"
)

func anthropicProtocol() *protocol {
	return &protocol{
		name: "anthropic", contentType: "text/event-stream", parse: parseAnthropic, stream: streamAnthropic,
		failure: func(status int, message string) any {
			kinds := map[int]string{400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
			return object{"type": "error", "error": object{"type": cmp.Or(kinds[status], "api_error"), "message": message}}
		},
		tooLong: func(tokens, window int) string {
			return fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window)
		},
	}
}

func parseAnthropic(req *Request) error {
	var body struct {
		Model         string
		Version       string `json:"anthropic_version"`
		MaxTokens     int    `json:"max_tokens"`
		Stream        bool
		Temperature   *float64
		TopP          float64 `json:"top_p"`
		TopK          int     `json:"top_k"`
		OutputConfig  object  `json:"output_config"`
		Thinking      json.RawMessage
		System, Tools json.RawMessage
		Messages      []json.RawMessage
	}
	if err := decodeExact(req.Body, &body); err != nil {
		return err
	}
	req.Model = cmp.Or(body.Model, req.modelInPath("/models/", ":streamRawPredict"))
	switch vertex := strings.HasSuffix(req.URL.Path, ":streamRawPredict"); {
	case vertex && (body.Model != "" || body.Version == ""):
		return errors.New("on Vertex the body has anthropic_version and no model")
	case !vertex && (body.Model == "" || body.Version != "" || req.Header.Get("Anthropic-Version") == ""):
		return errors.New("model and the anthropic-version header are required")
	case body.MaxTokens <= 0 || !body.Stream:
		return errors.New("max_tokens and stream are required")
	case bytes.Count(req.Body, []byte(`"cache_control":{"type"`)) > 4:
		return errors.New("at most 4 blocks may have cache_control")
	}
	var system []struct{ Text string }
	var t thinking
	_, _ = json.Unmarshal(body.System, &system), json.Unmarshal(body.Thinking, &t) // both are optional
	for _, block := range system {
		req.System = joinLines(req.System, block.Text)
	}
	err := req.addTools(body.Tools)
	req.addPiece(body.System)
	return errors.Join(err, req.addMessages(body.Messages, parseAnthropicMessage), checkThinking(req, t, body.MaxTokens, body.Temperature != nil))
}

type anthropicBlock struct {
	Type, Text, Thinking, Signature, Data, ID, Name string
	Input                                           json.RawMessage
	ToolUseID                                       string `json:"tool_use_id"`
	IsError                                         bool   `json:"is_error"`
	CacheControl                                    object `json:"cache_control"`
	Content                                         []anthropicBlock
	Source                                          struct {
		Type      string
		MediaType string `json:"media_type"`
		Data      []byte
	}
}

func parseAnthropicMessage(req *Request, raw []byte) error {
	var m struct {
		Role    llm.Role
		Content []anthropicBlock
	}
	if err := decodeExact(raw, &m); err != nil {
		return err
	}
	if m.Role != llm.User && m.Role != llm.Assistant || len(m.Content) == 0 {
		return errors.New("a message needs content, and the role user or assistant")
	}
	for _, b := range m.Content {
		if b.Type != "tool_result" {
			if err := b.addTo(req.last(m.Role)); err != nil {
				return err
			}
			continue
		}
		var result Message
		for _, inner := range b.Content {
			if err := inner.addTo(&result); err != nil {
				return err
			}
		}
		req.addResult(Result{b.ToolUseID, result.Text}, result.Images)
	}
	return nil
}

func (b *anthropicBlock) addTo(m *Message) error {
	switch {
	case b.Type == "text" && strings.TrimSpace(b.Text) != "":
		m.Text = joinLines(m.Text, b.Text)
	case b.Type == "image" && strings.HasPrefix(b.Source.MediaType, "image/") && len(b.Source.Data) > 0:
		m.Images++
	case b.Type == "thinking" && b.Signature != "" && b.CacheControl == nil:
		m.Reasoning, m.Signature = b.Thinking, b.Signature
	case b.Type == "redacted_thinking" && b.Data != "":
	case b.Type == "tool_use" && isName(b.ID, 256):
		m.Calls = append(m.Calls, Call{b.ID, b.Name, string(b.Input)})
	default:
		return fmt.Errorf("a block of type %q is blank, unsigned, or has an invalid id", b.Type)
	}
	return nil
}

func streamAnthropic(req *Request, step Step) (content, ending []string) {
	u := step.Usage
	content = []string{namedEvent("message_start", object{"message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": req.Model, "content": []any{},
		"usage": object{"input_tokens": u.Input, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite, "output_tokens": 1},
	}}), namedEvent("ping", object{})}
	index := -1
	delta := func(kind, field, text string) {
		content = append(content, namedEvent("content_block_delta", object{"index": index, "delta": object{"type": kind, field: text}}))
	}
	block := func(start object, kind, field, text string) {
		index++
		content = append(append(content, ending...), namedEvent("content_block_start", object{"index": index, "content_block": start}))
		for _, piece := range fragments(text) {
			delta(kind, field, piece)
		}
		ending = []string{namedEvent("content_block_stop", object{"index": index})}
	}
	if step.Think != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", step.Think)
		delta("signature_delta", "signature", sign(req, step.Think))
	}
	if step.Say != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", step.Say)
	}
	for _, call := range step.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Args)
	}
	reasons := map[llm.Finish]string{llm.Stop: "end_turn", llm.Calls: "tool_use", llm.Length: "max_tokens", llm.Filtered: "refusal"}
	return content, append(ending,
		namedEvent("message_delta", object{"delta": object{"stop_reason": reasons[step.Finish]}, "usage": object{"output_tokens": u.Output + u.Reasoning}}),
		namedEvent("message_stop", object{}))
}
