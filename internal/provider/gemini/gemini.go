// Package gemini speaks Google's generateContent protocol.
package gemini

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// Vertex is the dialect whose base URL ends in /publishers/google. The empty one is the Gemini API.
const Vertex = "vertex"

// New returns the model at e.
func New(e wire.Endpoint) llm.Model { return &model{Endpoint: e} }

type model struct {
	wire.Endpoint
	cache wire.Cache
}

func (m *model) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	body := wire.NewBody(m.settings(), m.cache.Preamble(req, preamble)[0], "contents")
	for _, contents := range m.cache.Messages(req.Messages, m.encode) {
		body.Item(contents)
	}
	return m.Endpoint.Stream(ctx, req, emit, wire.Exchange{
		Path:      "/models/" + url.PathEscape(strings.TrimPrefix(m.Model, "models/")) + ":streamGenerateContent?alt=sse",
		KeyHeader: "X-Goog-Api-Key",
		Body:      body,
		Read: func(r io.Reader, draft *wire.Draft) error {
			return wire.Events(r, (&reader{draft: draft}).event)
		},
	})
}

// isOld reports whether the model is from before Gemini 3, which brought levels of thinking and
// made signatures on calls compulsory.
func (m *model) isOld() bool { return m.IsModel("gemini-1.", "gemini-2.") }

func (m *model) settings() wire.Object {
	config := wire.Object{}
	if m.MaxOutput > 0 {
		config["maxOutputTokens"] = m.MaxOutput
	}
	if effort := m.ReasoningEffort(); m.Reasons || effort != "" {
		config["thinkingConfig"] = m.thinking(effort)
	}
	m.CopyOptions(config, map[string]string{"temperature": "temperature", "topP": "topP", "topK": "topK", "thinkingConfig": "thinkingConfig"})
	fields := wire.Object{"generationConfig": config}
	m.CopyOptions(fields, map[string]string{"safetySettings": "safetySettings", "labels": "labels"})
	return fields
}

func (m *model) thinking(effort string) wire.Object {
	config := wire.Object{"includeThoughts": effort != "none"}
	switch least := effort == "none" || effort == "minimal"; {
	case effort == "":
	case m.isOld() && m.IsModel("-pro"):
		config["thinkingBudget"] = max(wire.Budget(effort), 128) // it cannot stop thinking
	case m.isOld():
		config["thinkingBudget"] = wire.Budget(effort)
	case least && m.IsModel("flash-lite", "gemini-3-flash", "gemini-3.5-flash", "gemini-3.6-flash"): // the others refuse this level
		config["thinkingLevel"] = "MINIMAL"
	case least:
		config["thinkingLevel"] = "LOW"
	case effort == "xhigh" || effort == "max":
		config["thinkingLevel"] = "HIGH"
	default:
		config["thinkingLevel"] = strings.ToUpper(effort)
	}
	return config
}

func preamble(req llm.Request) [][]byte {
	fields := wire.Object{}
	var functions []wire.Object
	for _, tool := range req.Tools {
		// Unlike "parameters", this takes all of JSON Schema.
		functions = append(functions, wire.Object{"name": tool.Name, "description": tool.Doc, "parametersJsonSchema": tool.Schema})
	}
	if functions != nil {
		fields["tools"] = []wire.Object{{"functionDeclarations": functions}}
	}
	if req.System != "" {
		fields["systemInstruction"] = wire.Object{"parts": []wire.Object{{"text": req.System}}}
	}
	return [][]byte{wire.JSON(fields)}
}

// seal is the Opaque of any block.
type seal struct {
	Signature string `json:"signature,omitempty"`
	HasID     bool   `json:"hasID,omitempty"` // the call's id is the service's; Vertex refuses others
}

// sealOf returns what may go back with a block of msg.
func (m *model) sealOf(msg *llm.Message, b llm.Block) (s seal) {
	if msg.Origin == m.Origin {
		_ = json.Unmarshal(b.Opaque, &s) // with none, nothing goes back
	}
	s.HasID = s.HasID && m.Dialect != Vertex
	return s
}

func (m *model) encode(msg, before *llm.Message) []byte {
	content := func(role string, parts []wire.Object) wire.Object { return wire.Object{"role": role, "parts": parts} }
	if msg.Role == llm.Assistant {
		return wire.JSON(content("model", m.assistant(msg)))
	}
	hasID := map[string]bool{}
	for _, b := range before.Blocks {
		hasID[b.CallID] = b.Kind == llm.Call && m.sealOf(before, b).HasID
	}
	var results, parts []wire.Object
	for _, b := range msg.Blocks {
		if b.Kind == llm.Result {
			results = append(results, result(b, hasID[b.CallID]))
		} else if !wire.IsBlank(b.Text) {
			parts = append(parts, wire.Object{"text": b.Text})
		}
		for _, image := range b.Images {
			parts = append(parts, wire.Object{"inlineData": wire.Object{"mimeType": image.MIME, "data": image.Data}})
		}
	}
	switch {
	case results != nil && parts != nil: // the turn after the calls must have exactly one part for each
		return wire.Join([]wire.Object{content("user", results), content("user", append([]wire.Object{{"text": wire.ResultImages}}, parts...))})
	case results != nil:
		parts = results
	case parts == nil:
		parts = []wire.Object{{"text": wire.Blank}}
	}
	return wire.JSON(content("user", parts))
}

func result(b llm.Block, hasID bool) wire.Object {
	outcome := "output"
	if b.Failed {
		outcome = "error"
	}
	response := wire.Object{"name": functionName(b.Tool), "response": wire.Object{outcome: b.Text}}
	if hasID {
		response["id"] = b.CallID
	}
	return wire.Object{"functionResponse": response}
}

// functionName adds Gemini's rule that a name starts with a letter or an underscore.
func functionName(tool string) string {
	if tool = wire.ToolName(tool); tool[0] <= '9' {
		return wire.ToolName("_" + tool)
	}
	return tool
}

func (m *model) assistant(msg *llm.Message) []wire.Object {
	var parts []wire.Object
	firstCall := true
	for _, b := range msg.Blocks {
		s := m.sealOf(msg, b)
		part := wire.Object{"text": b.Text}
		switch {
		case b.Kind == llm.Call:
			call := wire.Object{"name": functionName(b.Tool), "args": b.Args}
			if s.HasID {
				call["id"] = b.CallID
			}
			if firstCall && s.Signature == "" && !m.isOld() {
				s.Signature = wire.Unsigned
			}
			part, firstCall = wire.Object{"functionCall": call}, false
		case b.Kind == llm.Reasoning && msg.Origin == m.Origin:
			part["thought"] = true
		case b.Kind == llm.Reasoning || b.Text == "" && s.Signature == "":
			continue
		}
		if s.Signature != "" {
			part["thoughtSignature"] = s.Signature
		}
		parts = append(parts, part)
	}
	if !wire.Speaks(msg) {
		parts = append(parts, wire.Object{"text": wire.Blank})
	}
	return parts
}
