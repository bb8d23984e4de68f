// Package responses speaks OpenAI's Responses protocol. Nothing is stored at the service: each
// request holds the whole conversation, with the reasoning encrypted.
package responses

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// The dialects. The empty one is OpenAI's own service.
const (
	Azure   = "azure"   // the key goes in the api-key header
	ChatGPT = "chatgpt" // a subscription: instructions are required, limits and sampling refused
	// ChatGPTPlan is a subscription used through the public API: the same limits, and the tools in an item.
	ChatGPTPlan = "chatgpt-plan"
)

// New returns the model at e.
func New(e wire.Endpoint) llm.Model {
	summary := cmp.Or(e.Option("reasoningSummary"), "auto")
	return &model{Endpoint: e, summary: summary}
}

type model struct {
	wire.Endpoint
	cache   wire.Cache
	summary string // how much of the reasoning to show; "none" leaves the field out
}

func (m *model) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	settings, preamble := m.settings(req), m.cache.Preamble(req, m.preamble)
	limit, _ := settings["max_output_tokens"].(int)
	x := wire.Exchange{
		Path: "/responses",
		Body: wire.NewBody(settings, preamble[0], "input"),
		Read: func(r io.Reader, draft *wire.Draft) error {
			return wire.Events(r, (&reader{draft: draft, limit: limit, parts: map[key]*wire.Part{}}).event)
		},
	}
	switch m.Dialect {
	case Azure:
		x.KeyHeader = "Api-Key"
	case ChatGPT:
		x.Header = map[string]string{"Session_id": req.SessionID, "OpenAI-Beta": "responses=experimental", "Accept": "text/event-stream"}
	}
	x.Body.Item(preamble[1])
	for _, items := range m.cache.Messages(req.Messages, m.encode) {
		x.Body.Item(items)
	}
	reply, err := m.Endpoint.Stream(ctx, req, emit, x)
	if err != nil && m.summary != "none" && strings.Contains(err.Error(), "verified to generate reasoning summaries") {
		m.summary = "none"
		return m.Stream(ctx, req, emit)
	}
	return reply, err
}

func (m *model) settings(req llm.Request) wire.Object {
	fields := wire.Object{"model": m.Model, "stream": true, "store": false}
	if req.SessionID != "" && m.Options["setCacheKey"] != false {
		fields["prompt_cache_key"] = req.SessionID
	}
	if effort := m.ReasoningEffort(); m.Reasons || effort != "" { // other models refuse these fields
		reasoning := wire.Object{}
		if effort != "" {
			reasoning["effort"] = effort
		}
		if m.summary != "none" {
			reasoning["summary"] = m.summary
		}
		fields["reasoning"], fields["include"] = reasoning, []string{"reasoning.encrypted_content"}
	}
	if verbosity := m.Option("textVerbosity"); verbosity != "" {
		fields["text"] = wire.Object{"verbosity": verbosity}
	}
	m.CopyOptions(fields, map[string]string{
		"serviceTier": "service_tier", "parallelToolCalls": "parallel_tool_calls",
		"promptCacheKey": "prompt_cache_key",
	})
	if m.Dialect == ChatGPT || m.Dialect == ChatGPTPlan {
		return fields
	}
	m.CopyOptions(fields, map[string]string{"promptCacheRetention": "prompt_cache_retention"})
	if m.MaxOutput > 0 {
		fields["max_output_tokens"] = m.MaxOutput
	}
	if effort := m.ReasoningEffort(); fields["reasoning"] == nil || effort == "none" {
		m.CopyOptions(fields, map[string]string{"temperature": "temperature", "topP": "top_p"})
	}
	return fields
}

// preamble returns members of the request, and an item to go before the conversation.
func (m *model) preamble(req llm.Request) [][]byte {
	fields := wire.Object{}
	var tools []wire.Object
	for _, tool := range req.Tools {
		// Strict, the default, would make the model fill in every optional parameter.
		tools = append(tools, wire.Object{"type": "function", "name": tool.Name, "description": tool.Doc, "parameters": tool.Schema, "strict": false})
	}
	var firstItem []byte
	if tools != nil && m.Dialect == ChatGPTPlan {
		firstItem = wire.JSON(wire.Object{"type": "additional_tools", "role": "developer", "tools": tools})
	} else if tools != nil {
		fields["tools"] = tools
	}
	if req.System != "" || m.Dialect == ChatGPT {
		fields["instructions"] = wire.OrBlank(req.System)
	}
	return [][]byte{wire.JSON(fields), firstItem}
}

// encode leaves out the ids of items: they refer to what the service stores.
func (m *model) encode(msg, before *llm.Message) []byte {
	if msg.Role == llm.Assistant {
		return wire.Join(m.assistant(msg))
	}
	var items []wire.Object
	var images []llm.Image
	for _, b := range msg.Blocks {
		if b.Kind != llm.Result {
			images = append(images, b.Images...)
			continue
		}
		var output any = wire.OrBlank(b.Text)
		if b.Images != nil {
			output = input(b.Text, b.Images)
		}
		items = append(items, wire.Object{"type": "function_call_output", "call_id": m.CallID(before, b.CallID), "output": output})
	}
	if msg.Role == llm.User {
		items = append(items, wire.Object{"type": "message", "role": "user", "content": input(wire.TextOf(msg, llm.Text), images)})
	}
	return wire.Join(items)
}

func input(text string, images []llm.Image) []wire.Object {
	var parts []wire.Object
	if images == nil || !wire.IsBlank(text) {
		parts = append(parts, wire.Object{"type": "input_text", "text": wire.OrBlank(text)})
	}
	for _, image := range images {
		parts = append(parts, wire.Object{"type": "input_image", "image_url": wire.DataURL(image), "detail": "auto"})
	}
	return parts
}

// assistant returns the items of a reply. The Opaque of reasoning is its whole item, and that of
// text is its phase, without which newer models take their own commentary for a final answer.
func (m *model) assistant(msg *llm.Message) []any {
	say := func(text string, phase json.RawMessage) wire.Object {
		item := wire.Object{"type": "message", "role": "assistant", "content": []wire.Object{{"type": "output_text", "text": text}}}
		if phase != nil && msg.Origin == m.Origin {
			item["phase"] = phase
		}
		return item
	}
	var items []any
	followed := 0 // reasoning is refused unless text or a call follows it
	for _, b := range msg.Blocks {
		switch {
		case b.Kind == llm.Reasoning && b.Opaque != nil && msg.Origin == m.Origin:
			items = append(items, b.Opaque)
		case b.Kind == llm.Text && !wire.IsBlank(b.Text):
			items = append(items, say(b.Text, b.Opaque))
			followed = len(items)
		case b.Kind == llm.Call:
			items = append(items, wire.Object{
				"type": "function_call", "call_id": m.CallID(msg, b.CallID), "name": wire.ToolName(b.Tool), "arguments": string(b.Args),
			})
			followed = len(items)
		}
	}
	if followed == 0 {
		return []any{say(wire.Blank, nil)}
	}
	return items[:followed]
}
