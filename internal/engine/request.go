package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/conversation"
	"kilogo/internal/tools/files"
)

const compactCommand = "compact"

// resolveCommand turns a prompt that names a command, by flag or as "/name", into what it stands
// for. Only the compact command is left in Command. Other text that starts with "/" may be a path.
func resolveCommand(cfg *config.Config, prompt api.Prompt) (api.Prompt, error) {
	if word, rest, _ := strings.Cut(prompt.Text, " "); prompt.Command == "" && !prompt.Shell && strings.HasPrefix(word, "/") {
		name := strings.TrimSpace(word[1:])
		if _, defined := cfg.Command[name]; defined || name == compactCommand {
			prompt.Command, prompt.Text = name, rest
		}
	}
	if prompt.Command == "" || prompt.Command == compactCommand {
		return prompt, nil
	}
	command, defined := cfg.Command[prompt.Command]
	if !defined {
		names := append(slices.Sorted(maps.Keys(cfg.Command)), compactCommand)
		return prompt, fmt.Errorf("there is no command %q; the commands are %s", prompt.Command, strings.Join(names, ", "))
	}
	prompt.Command, prompt.Text = "", fillTemplate(command.Template, prompt.Text)
	prompt.Agent, prompt.Model = cmp.Or(command.Agent, prompt.Agent), cmp.Or(command.Model, prompt.Model)
	prompt.Variant = cmp.Or(command.Variant, prompt.Variant)
	return prompt, nil
}

// fillTemplate replaces $ARGUMENTS, and $1 to $N, of which the highest takes the remaining words.
func fillTemplate(template, arguments string) string {
	placeholder := regexp.MustCompile(`\$(ARGUMENTS|[1-9]\d?)`)
	found := placeholder.FindAllStringSubmatch(template, -1)
	if len(found) == 0 {
		return strings.TrimSpace(template + "\n\n" + arguments)
	}
	highest := 0
	for _, match := range found {
		n, _ := strconv.Atoi(match[1])
		highest = max(highest, n)
	}
	words := strings.Fields(arguments)
	return placeholder.ReplaceAllStringFunc(template, func(name string) string {
		switch n, err := strconv.Atoi(name[1:]); {
		case err != nil:
			return arguments
		case n > len(words):
			return ""
		case n == highest:
			return strings.Join(words[n-1:], " ")
		default:
			return words[n-1]
		}
	})
}

// requestParts returns the user's message. Credentials are masked in it too: piped logs and
// attached files hold them more often than their sender thinks.
func (t *turn) requestParts(context.Context) ([]api.Part, error) {
	prompt, mask := t.request, t.engine.masker.Mask
	if prompt.Shell {
		return []api.Part{{Type: api.TextPart, Text: "!" + mask(prompt.Text)}}, nil
	}
	var parts []api.Part
	briefing := t.role.Briefing(t.lastRequest().Agent)
	if t.rules.commandsReadOnly {
		briefing += "\nCommands cannot change the workspace during this request."
	}
	if briefing != "" {
		parts = append(parts, conversation.Note(mask(strings.TrimSpace(briefing))))
	}
	for _, file := range prompt.Files {
		if text, ok := clip.Text(file.Data); ok {
			quoted := fmt.Sprintf("<file path=%q>\n%s\n</file>", file.Name, mask(text))
			parts = append(parts, api.Part{Type: api.TextPart, Synthetic: true, Text: quoted})
			continue
		}
		image, err := files.Image(file.Data)
		if err != nil {
			return nil, fmt.Errorf("cannot attach %s: %w", file.Name, err)
		}
		parts = append(parts, conversation.ImagePart(file.Name, image))
	}
	if prompt.Check != "" {
		parts = append(parts, conversation.Note("The task is finished only when this command passes: "+mask(prompt.Check)))
	}
	return append(parts, api.Part{Type: api.TextPart, Text: strings.ToValidUTF8(mask(prompt.Text), "\uFFFD")}), nil
}
