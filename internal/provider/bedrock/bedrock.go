// Package bedrock speaks Amazon Bedrock's Converse protocol. Requests are signed through
// wire.Endpoint.Authorize, or carry a Bedrock API key as a bearer token.
package bedrock

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/anthropic"
	"kilogo/internal/provider/wire"
)

// New returns the model at e.
func New(e wire.Endpoint) llm.Model {
	m := &model{Endpoint: e, rich: e.IsModel("claude", "nova", "inference-profile")}
	marks, chosen := e.Options["cacheControl"].(bool)
	m.marks = marks || !chosen && e.IsModel("claude", "nova") && !e.IsModel("claude-3-haiku", "claude-3-sonnet", "claude-3-opus", "claude-3-5-sonnet")
	return m
}

type model struct {
	wire.Endpoint
	cache wire.Cache
	marks bool // takes cache points; other models refuse them
	rich  bool // takes a status and images in a result, and text in the same message
}

// Roles must alternate, so neighbouring user and tool messages are spliced into one.
var (
	openUser      = []byte(`{"role":"user","content":[`)
	openAssistant = []byte(`{"role":"assistant","content":[`)
	closeMessage  = []byte(`]}`)
	nextBlock     = []byte(`,`)
	cachePoint    = []byte(`,{"cachePoint":{"type":"default"}}`)
	interjection  = []byte(`]},{"role":"assistant","content":[{"text":"` + wire.Blank + `"}]},{"role":"user","content":[`)
)

func (m *model) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	if len(req.Tools) == 0 && slices.ContainsFunc(req.Messages, func(msg *llm.Message) bool { return msg.Role == llm.Tool }) {
		// A history with calls is refused unless some tool is defined.
		req.Tools = []llm.ToolSpec{{Name: "unavailable", Doc: "Never call this.", Schema: json.RawMessage(`{"type":"object","properties":{}}`)}}
	}
	body := wire.NewBody(m.settings(req), m.cache.Preamble(req, m.preamble)[0], "messages")
	last, previous := wire.CachePoints(req.Messages)
	before := llm.Assistant
	for i, blocks := range m.cache.Messages(req.Messages, m.encode) {
		role := req.Messages[i].Role
		switch {
		case role == llm.Assistant:
			body.Append(closeMessage)
			body.Item(openAssistant)
		case before == llm.Assistant:
			if i > 0 {
				body.Append(closeMessage)
			}
			body.Item(openUser)
		case before == llm.Tool && !m.rich:
			body.Append(interjection)
		default:
			body.Append(nextBlock)
		}
		body.Append(blocks)
		// Nova refuses a cache point straight after a result.
		if m.marks && (i == last || i == previous) && (role == llm.User || !m.IsModel("nova")) {
			body.Append(cachePoint)
		}
		before = role
	}
	body.Append(closeMessage)
	// The colons and slashes of an ARN are escaped, as AWS signs them so.
	return m.Endpoint.Stream(ctx, req, emit, wire.Exchange{Path: "/model/" + url.QueryEscape(m.Model) + "/converse-stream", Body: body, Read: read})
}

func (m *model) settings(req llm.Request) wire.Object {
	extra, limit := wire.Object{}, m.MaxOutput
	gpt := m.IsModel("openai.") && !m.IsModel("gpt-oss")
	switch effort := m.ReasoningEffort(); {
	case m.IsModel("claude", "inference-profile"):
		var beta string
		if extra, beta = anthropic.Thinking(&m.Endpoint, req.Messages); beta != "" {
			extra["anthropic_beta"] = []string{beta}
		}
	case gpt && effort != "":
		extra["reasoning"] = wire.Object{"effort": effort}
	case effort == "" || effort == "none":
	case m.IsModel("nova"):
		extra["reasoningConfig"] = wire.Object{"type": "enabled", "maxReasoningEffort": effort}
		if effort == "high" { // it then refuses a limit
			limit = 0
		}
	default:
		extra["reasoning_effort"] = effort
	}
	inference := wire.Object{}
	if limit > 0 {
		inference["maxTokens"] = limit
	}
	if len(extra) == 0 && !gpt { // sampling cannot be set together with reasoning
		anthropic.Sampling(m.Endpoint).CopyOptions(inference, map[string]string{"temperature": "temperature", "topP": "topP"})
	}
	own, _ := m.Options["additionalModelRequestFields"].(wire.Object)
	for name, value := range own {
		extra[name] = value
	}
	fields := wire.Object{"inferenceConfig": inference}
	if len(extra) > 0 {
		fields["additionalModelRequestFields"] = extra
	}
	m.CopyOptions(fields, map[string]string{"guardrailConfig": "guardrailConfig"})
	return fields
}

func (m *model) preamble(req llm.Request) [][]byte {
	fields := wire.Object{}
	var tools []wire.Object
	for _, tool := range req.Tools {
		tools = append(tools, wire.Object{"toolSpec": wire.Object{
			"name": tool.Name, "description": wire.OrBlank(tool.Doc), "inputSchema": wire.Object{"json": tool.Schema},
		}})
	}
	if tools != nil {
		fields["toolConfig"] = wire.Object{"tools": tools}
	}
	if !wire.IsBlank(req.System) {
		system := []any{wire.Object{"text": req.System}}
		if m.marks {
			system = append(system, json.RawMessage(cachePoint[1:]))
		}
		fields["system"] = system
	}
	return [][]byte{wire.JSON(fields)}
}

// seal is the Opaque of a reasoning block.
type seal struct {
	Signature string `json:"signature,omitempty"`
	Redacted  []byte `json:"redacted,omitempty"`
}

// encode returns the content blocks of msg.
func (m *model) encode(msg, before *llm.Message) []byte {
	var blocks, displaced []wire.Object
	mute := m.IsModel("llama", "mistral") && slices.ContainsFunc(msg.Blocks, func(b llm.Block) bool { return b.Kind == llm.Call })
	for _, b := range msg.Blocks {
		switch b.Kind {
		case llm.Text:
			if !wire.IsBlank(b.Text) && !mute { // those models refuse text beside a call
				blocks = append(blocks, wire.Object{"text": b.Text})
			}
		case llm.Picture:
			blocks = appendImages(blocks, b.Images)
		case llm.Call:
			blocks = append(blocks, wire.Object{"toolUse": wire.Object{"toolUseId": m.callID(msg, b.CallID), "name": wire.ToolName(b.Tool), "input": b.Args}})
		case llm.Result:
			blocks = append(blocks, m.result(b, before))
			if !m.rich {
				displaced = appendImages(displaced, b.Images)
			}
		case llm.Reasoning:
			if msg.Origin == m.Origin {
				blocks = appendReasoning(blocks, b)
			}
		}
	}
	if blocks == nil || msg.Role == llm.Assistant && !wire.Speaks(msg) {
		blocks = append(blocks, wire.Object{"text": wire.Blank})
	}
	if displaced == nil {
		return wire.Join(blocks)
	}
	return slices.Concat(wire.Join(blocks), interjection, wire.Join(append([]wire.Object{{"text": wire.ResultImages}}, displaced...)))
}

func (m *model) result(b llm.Block, caller *llm.Message) wire.Object {
	result := wire.Object{"toolUseId": m.callID(caller, b.CallID)}
	content := []wire.Object{{"text": wire.OrBlank(b.Text)}}
	if m.rich {
		if content = appendImages(content, b.Images); b.Failed && b.Images == nil {
			result["status"] = "error"
		}
	}
	result["content"] = content
	return wire.Object{"toolResult": result}
}

func (m *model) callID(caller *llm.Message, id string) string {
	if m.IsModel("mistral.") { // it refuses even the ids that Bedrock gave its calls
		return wire.MistralCallID(id)
	}
	return m.CallID(caller, id)
}

// appendReasoning leaves out unsigned reasoning, which the models that write it refuse to take back.
func appendReasoning(blocks []wire.Object, b llm.Block) []wire.Object {
	var s seal
	_ = json.Unmarshal(b.Opaque, &s) // with none, the block is unsigned
	switch {
	case s.Redacted != nil:
		return append(blocks, wire.Object{"reasoningContent": wire.Object{"redactedContent": s.Redacted}})
	case s.Signature != "":
		return append(blocks, wire.Object{"reasoningContent": wire.Object{"reasoningText": wire.Object{"text": b.Text, "signature": s.Signature}}})
	}
	return blocks
}

func appendImages(blocks []wire.Object, images []llm.Image) []wire.Object {
	for _, image := range images {
		format := strings.TrimPrefix(image.MIME, "image/")
		blocks = append(blocks, wire.Object{"image": wire.Object{"format": format, "source": wire.Object{"bytes": image.Data}}})
	}
	return blocks
}
