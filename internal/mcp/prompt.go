package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/internal/api"
	"kilogo/internal/llm"
)

func commandName(server, prompt string) string {
	return strings.Join(strings.Fields(server+":"+prompt), "_")
}

// Commands returns the prompts that the servers have at the moment.
func (h *Hub) Commands() (commands []api.Command) {
	for _, s := range h.all() {
		for _, prompt := range s.now().catalog.prompts {
			commands = append(commands, api.Command{Name: commandName(s.name, prompt.Name), Description: prompt.Description, Source: "mcp"})
		}
	}
	return commands
}

// Owner returns the server whose prompt a command would be.
func (h *Hub) Owner(command string) (name string, found bool) {
	for _, s := range h.all() {
		if strings.HasPrefix(command, commandName(s.name, "")) {
			name, found = s.name, true
		}
	}
	return name, found
}

// Prompt fetches a server's prompt. Each word of arguments fills one of its parameters, and the
// last takes the rest.
func (h *Hub) Prompt(ctx context.Context, server, command, arguments string, caller Caller) (string, []llm.Image, error) {
	s, err := h.find(server)
	if err != nil {
		return "", nil, err
	}
	reply, _, err := s.request(ctx, caller, func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
		prompts := s.now().catalog.prompts
		i := slices.IndexFunc(prompts, func(each *sdk.Prompt) bool { return commandName(server, each.Name) == command })
		if i < 0 {
			return nil, fmt.Errorf("there is no command %q; `kilogo mcp debug %s` lists that server's prompts", command, server)
		}
		params, rest, err := fill(prompts[i], arguments)
		if err != nil {
			return nil, fmt.Errorf("%s %w", command, err)
		}
		fetched, err := session.GetPrompt(ctx, params)
		if err != nil {
			return nil, err
		}
		whole := &sdk.CallToolResult{}
		for _, message := range fetched.Messages {
			if message != nil {
				whole.Content = append(whole.Content, message.Content)
			}
		}
		whole.Content = append(whole.Content, &sdk.TextContent{Text: rest})
		return whole, nil
	})
	if err != nil {
		return "", nil, err
	}
	text, images := render(reply)
	return strings.TrimSpace(text), images, nil
}

func fill(prompt *sdk.Prompt, arguments string) (params *sdk.GetPromptParams, rest string, err error) {
	params, rest = &sdk.GetPromptParams{Name: prompt.Name, Arguments: map[string]string{}}, strings.TrimSpace(arguments)
	for i, parameter := range prompt.Arguments {
		end := strings.IndexFunc(rest, unicode.IsSpace)
		if end < 0 || i == len(prompt.Arguments)-1 {
			end = len(rest)
		}
		switch {
		case parameter == nil:
		case end > 0:
			params.Arguments[parameter.Name], rest = rest[:end], strings.TrimSpace(rest[end:])
		case parameter.Required:
			return nil, "", fmt.Errorf("needs a value for %s", parameter.Name)
		}
	}
	return params, rest, nil
}
