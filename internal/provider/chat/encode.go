package chat

import (
	"cmp"
	"encoding/json"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

type message struct {
	Role             string          `json:"role"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ReasoningContent any             `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []wire.Object   `json:"tool_calls,omitempty"`
	Content          any             `json:"content"` // last, for wire.Body.MarkedItem
}

// thought is the Opaque of a reasoning block. A call's Opaque is its extra_content.
type thought struct {
	Field     string          `json:"field,omitempty"` // where the text came, if not in reasoning_content
	Details   json.RawMessage `json:"details,omitempty"`
	Signature string          `json:"signature,omitempty"` // Mistral's
	Blocks    []signedBlock   `json:"blocks,omitempty"`    // SAP's
}

// preamble returns the tools and the system message.
func (m *model) preamble(req llm.Request) [][]byte {
	if m.IsModel("kimi", "moonshot") {
		req.Tools = forMoonshot(req.Tools)
	}
	encoded := [][]byte{wire.FunctionTools(req.Tools), nil}
	if req.System != "" {
		encoded[1] = wire.JSON(message{Role: "system", Content: m.content(req.System, nil)})
	}
	return encoded
}

func (m *model) encode(msg, before *llm.Message) []byte {
	if msg.Role == llm.Assistant {
		return wire.JSON(m.assistant(msg))
	}
	var out []message
	var images []llm.Image
	text := wire.TextOf(msg, llm.Text)
	for _, block := range msg.Blocks {
		images = append(images, block.Images...)
		if block.Kind == llm.Result {
			out = append(out, message{Role: "tool", ToolCallID: m.callID(before, block.CallID), Content: m.content(block.Text, nil)})
			text = wire.ResultImages
		}
	}
	if msg.Role == llm.Tool && images == nil {
		return wire.Join(out)
	}
	if m.Dialect == Mistral && (msg.Role == llm.Tool || endsInResult(before)) {
		out = append(out, message{Role: "assistant", Content: wire.Blank})
	}
	return wire.Join(append(out, message{Role: "user", Content: m.content(text, images)}))
}

func endsInResult(msg *llm.Message) bool {
	for _, block := range msg.Blocks {
		if len(block.Images) > 0 {
			return false
		}
	}
	return msg.Role == llm.Tool
}

// content is a plain string where it can be, as some servers take nothing else.
func (m *model) content(text string, images []llm.Image) any {
	if images == nil && !m.marks {
		return wire.OrBlank(text)
	}
	var parts []wire.Object
	if images == nil || !wire.IsBlank(text) {
		parts = append(parts, wire.Object{"type": "text", "text": wire.OrBlank(text)})
	}
	for _, image := range images {
		parts = append(parts, wire.Object{"type": "image_url", "image_url": wire.Object{"url": wire.DataURL(image)}})
	}
	return parts
}

func (m *model) assistant(msg *llm.Message) message {
	out := message{Role: "assistant"}
	own := msg.Origin == m.Origin
	var parts []wire.Object
	var reasoning string
	for _, block := range msg.Blocks {
		switch {
		case block.Kind == llm.Call:
			call := wire.Object{
				"id": m.callID(msg, block.CallID), "type": "function",
				"function": wire.Object{"name": wire.ToolName(block.Tool), "arguments": string(block.Args)},
			}
			if own && block.Opaque != nil {
				call["extra_content"] = block.Opaque
			} else if !own && out.ToolCalls == nil && (m.Dialect == "" || m.Dialect == Vercel || m.Dialect == SAP) && m.IsModel("gemini-3") {
				call["extra_content"] = wire.Object{"google": wire.Object{"thought_signature": wire.Unsigned}}
			}
			out.ToolCalls = append(out.ToolCalls, call)
		case block.Kind == llm.Reasoning && own:
			var t thought
			_ = json.Unmarshal(block.Opaque, &t) // with none, the defaults hold
			switch {
			case m.Dialect == Mistral:
				parts = append(parts, thinkingPart(block.Text, t.Signature))
			case t.Blocks != nil:
				out.ReasoningContent = t.Blocks
			case m.Dialect == SAP: // it takes no other form
			case t.Field == "reasoning":
				out.Reasoning, out.ReasoningDetails = out.Reasoning+block.Text, t.Details
			default:
				reasoning, out.ReasoningDetails = reasoning+block.Text, t.Details
			}
		}
	}
	if reasoning != "" || m.Dialect == DeepSeek {
		out.ReasoningContent = cmp.Or(reasoning, " ")
	}
	text := wire.TextOf(msg, llm.Text)
	if out.ToolCalls == nil {
		text = wire.OrBlank(text)
	} else if wire.IsBlank(text) {
		text = "" // not null, on which chat templates of local servers fail
	}
	if out.Content = text; parts != nil {
		if text != "" {
			parts = append(parts, wire.Object{"type": "text", "text": text})
		}
		out.Content = parts
	}
	return out
}

func thinkingPart(text, signature string) wire.Object {
	part := wire.Object{"type": "thinking", "thinking": []wire.Object{{"type": "text", "text": text}}, "closed": true}
	if signature != "" {
		part["signature"] = signature
	}
	return part
}

func (m *model) callID(caller *llm.Message, id string) string {
	// Other hosts of Mistral's models apply its rule too, and their own ids are known to pass.
	if m.Dialect == Mistral || caller.Origin != m.Origin && m.IsModel("stral", "xtral") {
		return wire.MistralCallID(id)
	}
	return m.CallID(caller, id)
}
