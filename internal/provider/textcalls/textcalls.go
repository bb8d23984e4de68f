// Package textcalls lets a model without native tool calls use tools, by writing them as text.
package textcalls

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// Open models are most often trained on these tags.
const (
	openCall    = "<tool_call>"
	closeCall   = "</tool_call>"
	openResult  = "<tool_response"
	closeResult = "</tool_response>"
)

const instructions = `

# Tools

To use a tool, write exactly this, with valid JSON:

` + openCall + `
{"name": "TOOL", "arguments": {"PARAMETER": "VALUE"}}
` + closeCall + `

You may write several calls in a row. Then stop: the results come in the next message. Never write a result yourself.
When no tool is needed, answer in plain text. The tools, each with the JSON Schema of its arguments:
`

// New wraps inner, which is then sent no tools, calls or results, only text.
func New(inner llm.Model) llm.Model { return &model{inner: inner} }

type model struct {
	inner llm.Model
	// turns keeps the rewritten messages, by their first source, as inner encodes each address once.
	turns map[*llm.Message]turn
}

type turn struct {
	sources []*llm.Message
	message *llm.Message
}

func (m *model) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	plain := llm.Request{SessionID: req.SessionID, System: system(req), Messages: m.rewrite(req.Messages)}
	if len(req.Tools) == 0 {
		return m.inner.Stream(ctx, plain, emit)
	}
	shown := screen{emit: emit}
	reply, err := m.inner.Stream(ctx, plain, shown.event)
	if err != nil {
		return reply, err
	}
	prose, calls := parse(wire.TextOf(reply.Message, llm.Text), reply.Finish == llm.Length)
	shown.finish(prose)
	if calls == nil {
		return reply, nil
	}
	blocks := slices.DeleteFunc(slices.Clone(reply.Message.Blocks), func(b llm.Block) bool { return b.Kind == llm.Text })
	if !wire.IsBlank(prose) {
		blocks = append(blocks, llm.Block{Kind: llm.Text, Text: prose})
	}
	reply.Message = &llm.Message{Role: llm.Assistant, Origin: reply.Message.Origin, Blocks: append(blocks, calls...)}
	if reply.Finish == llm.Stop {
		reply.Finish = llm.Calls
	}
	return reply, nil
}

func system(req llm.Request) string {
	if len(req.Tools) == 0 {
		return req.System
	}
	var text strings.Builder
	text.WriteString(req.System + instructions)
	for _, tool := range req.Tools {
		fmt.Fprintf(&text, "\n## %s\n%s\n%s\n", tool.Name, tool.Doc, tool.Schema)
	}
	return text.String()
}

// rewrite also joins neighbouring user messages: the chat templates of such models often insist
// that roles alternate.
func (m *model) rewrite(messages []*llm.Message) []*llm.Message {
	turns := make(map[*llm.Message]turn, len(messages))
	rewritten := make([]*llm.Message, 0, len(messages))
	for len(messages) > 0 {
		n := 1
		for messages[0].Role != llm.Assistant && n < len(messages) && messages[n].Role != llm.Assistant {
			n++
		}
		t := m.turns[messages[0]]
		if !slices.Equal(t.sources, messages[:n]) {
			t = turn{slices.Clone(messages[:n]), asText(messages[:n])}
		}
		turns[messages[0]], rewritten, messages = t, append(rewritten, t.message), messages[n:]
	}
	m.turns = turns
	return rewritten
}

func asText(sources []*llm.Message) *llm.Message {
	out := &llm.Message{Role: llm.User, Origin: sources[0].Origin}
	if sources[0].Role == llm.Assistant {
		out.Role = llm.Assistant
	}
	for _, source := range sources {
		for _, b := range source.Blocks {
			switch b.Kind {
			case llm.Call:
				text := fmt.Sprintf("%s\n{\"name\": %s, \"arguments\": %s}\n%s", openCall, wire.JSON(b.Tool), b.Args, closeCall)
				out.Blocks = append(out.Blocks, llm.Block{Kind: llm.Text, Text: text})
			case llm.Result:
				// A file that holds the closing tag must not be able to pose as the user.
				content := strings.ReplaceAll(b.Text, closeResult, `<\/tool_response>`)
				text := fmt.Sprintf("%s name=%q>\n%s\n%s", openResult, wire.ToolName(b.Tool), content, closeResult)
				out.Blocks = append(out.Blocks, llm.Block{Kind: llm.Text, Text: text})
				if b.Images != nil {
					out.Blocks = append(out.Blocks, llm.Block{Kind: llm.Picture, Images: b.Images})
				}
			default:
				out.Blocks = append(out.Blocks, b)
			}
		}
	}
	return out
}
