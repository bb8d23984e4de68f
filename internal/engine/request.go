package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/conversation"
	"kilogo/internal/hooks"
	"kilogo/internal/i18n"
	"kilogo/internal/mentions"
	"kilogo/internal/prompt"
	"kilogo/internal/roles"
	"kilogo/internal/skills"
	"kilogo/internal/tool"
)

// requestParts returns the user's message. Credentials are masked in it too: piped logs and
// attached files hold them more often than their sender thinks.
func (t *turn) requestParts(ctx context.Context) ([]api.Part, error) {
	request, mask := t.request, t.engine.masker.Mask
	if request.Shell {
		return []api.Part{{Type: api.TextPart, Text: "!" + mask(request.Text)}}, nil
	}
	parts, err := t.briefing()
	if err != nil {
		return nil, err
	}
	seen, err := t.editorParts()
	if err != nil {
		return nil, err
	}
	parts = append(parts, seen...)
	for _, file := range request.Files {
		attached, err := t.attach(ctx, file)
		if err != nil {
			return nil, fmt.Errorf("cannot attach %s: %w", file.Name, err)
		}
		parts = append(parts, attached...)
	}
	text, written := joinLines(request.Text, request.Piped), request.Text
	if t.parent != nil {
		written = "" // a model wrote it
	}
	if t.command != nil && t.subtask == "" {
		if text, written, err = t.expandCommand(ctx, &parts); err != nil {
			return nil, err
		}
	} else if t.command != nil {
		text, written = strings.TrimSpace("/"+t.command.Name+" "+joinLines(t.command.Arguments, request.Piped)), ""
	}
	text = strings.ToValidUTF8(mask(text), "\uFFFD")
	for _, passage := range request.Pasted {
		written = strings.ReplaceAll(written, strings.TrimSpace(passage), "")
	}
	added, err := t.promptNotes(ctx, text)
	if err != nil {
		return nil, err
	}
	if added = append(added, t.mentioned(ctx, written)...); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if request.Check != "" {
		added = append(added, conversation.Note("The task is finished only when this command passes: "+mask(request.Check)))
	}
	return slices.Concat(parts, added, []api.Part{{Type: api.TextPart, Text: text}}), nil
}

func joinLines(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n" + second
}

func attachment(text string) api.Part {
	return api.Part{Type: api.TextPart, Synthetic: true, Text: text}
}

// briefing tells the model all that depends on the agent and the language. In the system prompt, that
// would cost the cache at each change of either.
func (t *turn) briefing() ([]api.Part, error) {
	rules, warnings, err := prompt.ModeRules(t.cfg, t.role.Name)
	t.warnAll(warnings)
	text := joinLines(t.role.Briefing(t.lastRequest().Agent), strings.TrimSpace(rules))
	if own := slices.DeleteFunc(t.shelf().Skills, func(skill skills.Skill) bool { return skill.Agent == "" }); len(own) > 0 {
		text += "\nYou have these skills too:" + skills.Listing(own)
	}
	if language := i18n.Describe(t.cfg.Language); language != "" {
		text += "\nAnswer this request in " + language + ", unless it asks for another language. That does not apply to code, commands and files."
	}
	if t.rules.commandsReadOnly {
		text += "\nCommands cannot change the workspace during this request."
	}
	if text == "" || err != nil {
		return nil, err
	}
	return []api.Part{conversation.Note(t.engine.masker.Mask(strings.TrimSpace(text)))}, nil
}

// promptNotes returns what hooks add to a message. Its error is a hook's refusal.
func (t *turn) promptNotes(ctx context.Context, text string) ([]api.Part, error) {
	if t.parent != nil && t.command == nil {
		return nil, nil
	}
	note, err := t.fire(ctx, hooks.Event{On: config.OnPrompt, Prompt: text})
	if note == "" || err != nil {
		return nil, err
	}
	return []api.Part{conversation.Note(note)}, nil
}

// mentioned returns what the written part of a message mentions.
func (t *turn) mentioned(ctx context.Context, written string) (parts []api.Part) {
	resolver := mentions.Resolver{Workspace: t.here.workspace, Root: t.cfg.Root, Call: t.call, Warn: t.warn, Editor: t.editor(), Problems: t.serverProblems}
	for _, each := range roles.All(t.cfg) {
		if each.Subagent() {
			resolver.Subagents = append(resolver.Subagents, each.Name)
		}
	}
	for _, result := range resolver.Resolve(ctx, written) {
		parts = append(parts, attachment(t.engine.masker.Mask(result.Text)))
		for _, image := range result.Images {
			parts = append(parts, conversation.ImagePart(result.Title, image))
		}
	}
	return parts
}

// steeringText returns what the model gets for a message that was sent in the course of the turn.
func (t *turn) steeringText(ctx context.Context, sent string) string {
	text := t.engine.masker.Mask(sent)
	// A message that is sent as the turn is interrupted is kept too, so its hooks must see it.
	parts, err := t.promptNotes(context.WithoutCancel(ctx), text)
	if err != nil {
		t.warn("your message was not sent: " + err.Error())
		return conversation.Note("A hook has kept a message of the user's from you.").Text
	}
	for _, part := range append(parts, t.mentioned(ctx, sent)...) {
		text = joinLines(text, cmp.Or(part.Text, "[Read the image to see it.]"))
	}
	return text
}

// call makes a call for the user's request, under the rules that bind the model's.
func (t *turn) call(ctx context.Context, name string, args map[string]any) tool.Outcome {
	if !slices.ContainsFunc(t.tools.Tools, func(each tool.Tool) bool { return each.Name == name }) {
		err := errors.New("the agent " + t.role.Name + " may not use the " + name + " tool")
		return tool.Outcome{Result: tool.Result{Text: err.Error()}, Err: err}
	}
	return t.tools.Call(ctx, newCall(name, args))
}

func (t *turn) warnAll(warnings []string) {
	for _, warning := range warnings {
		t.warn(warning)
	}
}
