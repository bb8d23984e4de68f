// Package ollama speaks Ollama's own chat protocol. In the others that Ollama offers, it drops the
// start of a conversation that is too long and does not tell. Only here can it be made to refuse.
package ollama

import (
	"cmp"
	"context"
	"io"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// New returns the model at e, whose base URL may be that of the OpenAI-compatible API.
func New(e wire.Endpoint) llm.Model {
	e.BaseURL = strings.TrimSuffix(strings.TrimRight(e.BaseURL, "/"), "/v1")
	return &model{Endpoint: e}
}

type model struct {
	wire.Endpoint
	cache wire.Cache
}

func (m *model) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	preamble := m.cache.Preamble(req, preamble)
	body := wire.NewBody(m.settings(), preamble[0], "messages")
	body.Item(preamble[1])
	for _, message := range m.cache.Messages(req.Messages, m.encode) {
		body.Item(message)
	}
	return m.Endpoint.Stream(ctx, req, emit, wire.Exchange{
		Path: "/api/chat", Body: body,
		Read: func(r io.Reader, draft *wire.Draft) error { return wire.Events(r, (&reader{draft: draft}).event) },
	})
}

var optionNames = map[string]string{
	"temperature": "temperature", "seed": "seed", "stop": "stop", "min_p": "min_p", "repeat_penalty": "repeat_penalty",
	"topP": "top_p", "topK": "top_k", "frequencyPenalty": "frequency_penalty", "presencePenalty": "presence_penalty",
}

func (m *model) settings() wire.Object {
	options := wire.Object{}
	m.CopyOptions(options, optionNames)
	if m.MaxOutput > 0 {
		options["num_predict"] = m.MaxOutput
	}
	fields := wire.Object{"model": m.Model, "stream": true, "truncate": false, "shift": false, "options": options}
	switch effort := m.ReasoningEffort(); effort {
	case "":
	case "none":
		fields["think"] = false
	default:
		fields["think"] = cmp.Or(map[string]string{"minimal": "low", "xhigh": "high"}[effort], effort)
	}
	return fields
}

type message struct {
	Role       llm.Role      `json:"role"`
	Content    string        `json:"content"`
	Thinking   string        `json:"thinking,omitempty"`
	Images     [][]byte      `json:"images,omitempty"`
	ToolCalls  []wire.Object `json:"tool_calls,omitempty"`
	ToolName   string        `json:"tool_name,omitempty"`
	ToolCallID string        `json:"tool_call_id,omitempty"`
}

// preamble returns the tools and the system message.
func preamble(req llm.Request) [][]byte {
	encoded := [][]byte{wire.FunctionTools(req.Tools), nil}
	if req.System != "" {
		encoded[1] = wire.JSON(message{Role: "system", Content: req.System})
	}
	return encoded
}

func (m *model) encode(msg, before *llm.Message) []byte {
	if msg.Role == llm.Assistant {
		return wire.JSON(m.assistant(msg))
	}
	var results []message
	user := message{Role: llm.User, Content: wire.OrBlank(wire.TextOf(msg, llm.Text))}
	for _, block := range msg.Blocks {
		for _, image := range block.Images {
			user.Images = append(user.Images, image.Data)
		}
		if block.Kind == llm.Result {
			results = append(results, message{
				Role: "tool", Content: wire.OrBlank(block.Text), ToolName: wire.ToolName(block.Tool), ToolCallID: m.CallID(before, block.CallID),
			})
			user.Content = wire.ResultImages
		}
	}
	if results != nil && user.Images == nil {
		return wire.Join(results)
	}
	return wire.Join(append(results, user))
}

func (m *model) assistant(msg *llm.Message) message {
	out := message{Role: llm.Assistant, Content: wire.TextOf(msg, llm.Text)}
	if msg.Origin == m.Origin {
		out.Thinking = wire.TextOf(msg, llm.Reasoning)
	}
	for _, call := range msg.Calls() {
		out.ToolCalls = append(out.ToolCalls, wire.Object{
			"id": m.CallID(msg, call.CallID), "function": wire.Object{"name": wire.ToolName(call.Tool), "arguments": call.Args},
		})
	}
	if out.ToolCalls == nil {
		out.Content = wire.OrBlank(out.Content)
	}
	return out
}
