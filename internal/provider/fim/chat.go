package fim

import (
	"context"
	"fmt"
	"strings"

	"kilogo/internal/llm"
)

const (
	chatPrompt = "You complete code in an editor. The user's file has <cursor/> where they are typing. " +
		"Answer with exactly the text that belongs there, white space included, between <insert> and </insert>, and with nothing else. " +
		"Repeat nothing from before or after the cursor. Stop at the end of the statement or block; if nothing belongs there, answer <insert></insert>."
	// reasoningTokens is the room for a model that cannot be kept from thinking first.
	reasoningTokens = 2048
)

func (m *Model) chat(ctx context.Context, req Request) (Result, error) {
	var question strings.Builder
	for _, snippet := range req.Snippets {
		fmt.Fprintf(&question, "<related path=%q>\n%s\n</related>\n", snippet.Name, snippet.Text)
	}
	fmt.Fprintf(&question, "<file path=%q language=%.40q>\n%s<cursor/>%s\n</file>", req.Name, req.Language, req.Prefix, req.Suffix)
	e := m.Endpoint
	if e.MaxOutput = req.MaxTokens; e.Reasons && e.Effort != "none" {
		e.MaxOutput += reasoningTokens
	}
	reply, err := m.Meter(m.Chat(e)).Stream(ctx, llm.Ask(chatPrompt, question.String()), func(llm.Event) {})
	result := resultOf(reply)
	result.Text = unwrap(result.Text, req.Prefix)
	return result, err
}

// unwrap returns the code in a reply. One with neither tags nor a fence may be talk, which is
// never to be typed into the user's file.
func unwrap(reply, prefix string) string {
	_, code, tagged := strings.Cut(reply, "<insert>")
	if code, _, _ = strings.Cut(code, "</insert>"); !tagged {
		_, code, _ = strings.Cut(reply, "```")
		_, code, _ = strings.Cut(code, "\n")
		code, _, _ = strings.Cut(code, "\n```")
	}
	code = strings.ReplaceAll(code, "<cursor/>", "")
	// Chat models like to start the line again.
	line := prefix[strings.LastIndexByte(prefix, '\n')+1:]
	if typed := strings.TrimLeft(line, " \t"); len(typed) > 1 {
		if rest, repeats := strings.CutPrefix(strings.TrimLeft(code, " \t"), typed); repeats {
			return rest
		}
	} else if typed == "" {
		return strings.TrimPrefix(code, line)
	}
	return code
}
