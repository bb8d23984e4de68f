// Package anthropic speaks Anthropic's Messages protocol.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// The dialects. The empty one is Anthropic's own service.
const (
	Vertex     = "vertex"     // the base URL ends in /publishers/anthropic
	Compatible = "compatible" // other vendors, some of which want the key as a bearer token
)

// New returns the model at e.
func New(e wire.Endpoint) llm.Model {
	const requiredLimit = 8192
	e.MaxOutput = cmp.Or(e.MaxOutput, requiredLimit)
	return &model{Endpoint: e, marks: e.Options["cacheControl"] != false}
}

type model struct {
	wire.Endpoint
	cache wire.Cache
	marks bool
}

func (m *model) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	fields, beta := Thinking(&m.Endpoint, req.Messages)
	if fields["thinking"] == nil { // sampling cannot be set together with thinking
		Sampling(m.Endpoint).CopyOptions(fields, map[string]string{"temperature": "temperature", "topP": "top_p", "topK": "top_k"})
	}
	fields["stream"], fields["max_tokens"] = true, m.MaxOutput
	x := wire.Exchange{
		Path: "/messages", KeyHeader: "X-Api-Key", Header: map[string]string{"Anthropic-Beta": beta},
		Read: func(r io.Reader, draft *wire.Draft) error {
			return wire.Events(r, (&reader{draft: draft, parts: map[int]*block{}}).event)
		},
	}
	if m.Dialect == Vertex {
		x.Path, x.KeyHeader = "/models/"+url.PathEscape(m.Model)+":streamRawPredict", ""
		fields["anthropic_version"] = "vertex-2023-10-16"
	} else {
		fields["model"], x.Header["Anthropic-Version"] = m.Model, "2023-06-01"
	}
	if key := strings.TrimSpace(m.APIKey); m.Dialect == Compatible && key != "" && m.Authorize == nil {
		x.Header["Authorization"] = "Bearer " + key
	}
	x.Body = wire.NewBody(fields, m.cache.Preamble(req, m.preamble)[0], "messages")
	last, previous := wire.CachePoints(req.Messages)
	for i, message := range m.cache.Messages(req.Messages, m.encode) {
		x.Body.MarkedItem(message, m.marks && (i == last || i == previous))
	}
	return m.Endpoint.Stream(ctx, req, emit, x)
}

func (m *model) preamble(req llm.Request) [][]byte {
	fields := wire.Object{}
	var tools []wire.Object
	for _, tool := range req.Tools {
		tools = append(tools, wire.Object{"name": tool.Name, "description": tool.Doc, "input_schema": tool.Schema})
	}
	if tools != nil {
		fields["tools"] = tools
	}
	if !wire.IsBlank(req.System) {
		system := textBlock(req.System)
		if m.marks { // covers the tools too, and survives a compaction
			system["cache_control"] = wire.Object{"type": "ephemeral"}
		}
		fields["system"] = []wire.Object{system}
	}
	return [][]byte{wire.JSON(fields)}
}

// seal is the Opaque of a reasoning block.
type seal struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func (m *model) encode(msg, before *llm.Message) []byte {
	var content []wire.Object
	for _, b := range msg.Blocks {
		switch b.Kind {
		case llm.Text:
			if !wire.IsBlank(b.Text) {
				content = append(content, textBlock(b.Text))
			}
		case llm.Picture:
			content = appendImages(content, b.Images)
		case llm.Call:
			content = append(content, wire.Object{"type": "tool_use", "id": m.CallID(msg, b.CallID), "name": wire.ToolName(b.Tool), "input": b.Args})
		case llm.Result:
			result := []wire.Object{textBlock(wire.OrBlank(b.Text))}
			content = append(content, wire.Object{
				"type": "tool_result", "tool_use_id": m.CallID(before, b.CallID), "content": appendImages(result, b.Images),
				"is_error": b.Failed && b.Images == nil, // an error may hold only text
			})
		case llm.Reasoning:
			if msg.Origin == m.Origin {
				content = m.appendThinking(content, b)
			}
		}
	}
	role := llm.User
	if msg.Role == llm.Assistant {
		role = llm.Assistant
	}
	if content == nil || role == llm.Assistant && !wire.Speaks(msg) {
		content = append(content, textBlock(wire.Blank))
	}
	return wire.JSON(struct {
		Role    llm.Role      `json:"role"`
		Content []wire.Object `json:"content"` // last, for wire.Body.MarkedItem
	}{role, content})
}

func (m *model) appendThinking(content []wire.Object, b llm.Block) []wire.Object {
	var s seal
	_ = json.Unmarshal(b.Opaque, &s) // with none, the block is unsigned
	switch {
	case s.Redacted != "":
		return append(content, wire.Object{"type": "redacted_thinking", "data": s.Redacted})
	case s.Signature == "" && m.IsModel("claude"): // cut off by the output limit; other models never sign
		return content
	}
	return append(content, wire.Object{"type": "thinking", "thinking": b.Text, "signature": s.Signature})
}

func textBlock(text string) wire.Object { return wire.Object{"type": "text", "text": text} }

func appendImages(content []wire.Object, images []llm.Image) []wire.Object {
	for _, image := range images {
		content = append(content, wire.Object{"type": "image", "source": wire.Object{"type": "base64", "media_type": image.MIME, "data": image.Data}})
	}
	return content
}
