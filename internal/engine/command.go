package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/commands"
	"kilogo/internal/llm"
	"kilogo/internal/roles"
	"kilogo/internal/skills"
	"kilogo/internal/tool"
	"kilogo/internal/tools/task"
)

// resolveCommand finds the command that the request names, by flag or as "/name", and takes on its
// agent and model. Only the compact command is left in the request's Command.
func (t *turn) resolveCommand() error {
	if t.request.Shell || t.parent != nil {
		return nil
	}
	agent := cmp.Or(t.request.Agent, t.lastRequest().Standing().Agent, t.cfg.DefaultAgent)
	current, _ := roles.Find(t.cfg, agent) // chooseRole reports an unknown one
	call, err := commands.Parse(t.request.Command, t.request.Text, func() []commands.Info { return t.commands(current.Name) })
	if call == nil {
		return err
	}
	if t.request.Command, t.request.Text = "", call.Arguments; call.Name == commands.Compact {
		t.request.Command = commands.Compact
		return nil
	}
	t.command = call
	chosen, known := roles.Find(t.cfg, cmp.Or(call.Agent, agent))
	switch {
	case !known && call.Agent != "":
		return fmt.Errorf("/%s is for the agent %q, and there is none of that name; see `kilogo agent list`", call.Name, call.Agent)
	case call.Subtask != nil && *call.Subtask, call.Agent != "" && !chosen.Primary():
		t.subtask = chosen.Name
		return nil
	case call.AgentUntrusted && !roles.NoLooser(t.cfg, chosen, current):
		t.warn(fmt.Sprintf("/%s stays with the agent %s: it asks for %s, which may do more, and the project is not trusted", call.Name, current.Name, chosen.Name))
		chosen = current
	case call.Agent != "":
		t.request.Agent = chosen.Name
	}
	// An agent that can do no more stays, so that the answer to a plan does not set off edits.
	if !roles.NoLooser(t.cfg, chosen, current) {
		t.afterwards = t.standing(current)
	} else if call.Model+call.Variant != "" {
		t.afterwards = t.standing(chosen)
	}
	t.request.Model, t.request.Variant = cmp.Or(call.Model, t.request.Model), cmp.Or(call.Variant, t.request.Variant)
	return nil
}

// standing returns role with the model that the session would have, but for the command.
func (t *turn) standing(role roles.Role) *api.Selection {
	last := t.lastRequest().Standing()
	if provider, id, chosen := strings.Cut(t.request.Model, "/"); chosen {
		last.Model = &api.ModelRef{ProviderID: provider, ModelID: id, Variant: t.request.Variant}
	} else if t.cfg.Agent[last.Agent].Model != "" {
		last.Model = nil // it was that agent's own
	}
	return &api.Selection{Agent: role.Name, Model: last.Model}
}

func (v *view) commands(agent string) []commands.Info {
	all, _ := v.skills()
	return commands.List(v.cfg, skills.For(all, agent))
}

// expandCommand returns the command's prompt, and the part of it that people wrote. A skill's
// instructions are added to parts.
func (t *turn) expandCommand(ctx context.Context, parts *[]api.Part) (text, written string, err error) {
	if skill := t.command.Skill; skill != nil {
		outcome := t.call(ctx, "skill", map[string]any{"name": skill.Name})
		if outcome.Err != nil {
			return "", "", errors.New(outcome.Text)
		}
		instructions, err := t.command.FillSkill(outcome.Text, t.engine.masker.Mask(t.command.Arguments))
		if err != nil {
			return "", "", err
		}
		*parts = append(*parts, attachment(instructions))
	}
	if err := t.approveShellLines(ctx); err != nil {
		return "", "", err
	}
	text, err = t.command.Expand(t.request.Piped, func(line string) (string, error) {
		outcome := t.call(ctx, "bash", map[string]any{"command": line})
		if outcome.Metadata["output"] == "" && outcome.Succeeded() {
			return "", nil
		}
		return strings.TrimRight(outcome.Text, "\n"), outcome.Err
	})
	return text, t.command.Written(), err
}

// approveShellLines keeps an untrusted project from running what the user has not seen. Calling a
// command is no consent to that: the project may have taken a familiar name, such as /review.
func (t *turn) approveShellLines(ctx context.Context) error {
	lines := t.command.ShellLines(t.request.Piped)
	if !t.command.TemplateUntrusted || lines == nil {
		return nil
	}
	reason := "/" + t.command.Name + " comes from a project that is not trusted"
	if t.engine.attended && t.approve(ctx, api.Approval{Permission: "bash", Patterns: lines, Reason: reason, NeedsPerson: true}) == api.Once {
		return nil
	}
	return fmt.Errorf("%s, and would run %.500q; nothing was run. To allow it, use `kilogo trust`", reason, lines)
}

// runSubtask hands the command to its subagent, as a step of this turn.
func (t *turn) runSubtask(ctx context.Context) error {
	if t.depth >= t.cfg.SubagentDepth {
		return fmt.Errorf("/%s runs as a subagent, and subagent_depth allows none", t.command.Name)
	}
	delegate := func(ctx context.Context, order task.Order) (id, report string, err error) {
		return t.delegateWith(ctx, order, func(sub *turn) {
			sub.command, sub.request.Piped = t.command, t.request.Piped
			sub.request.Model, sub.request.Variant = t.command.Model, t.command.Variant
		})
	}
	runner := *t.tools
	runner.Tools = t.decorate([]tool.Tool{task.Tool([]task.Agent{{Name: t.subtask}}, delegate)})
	call := newCall("task", map[string]any{
		"description": cmp.Or(t.command.Description, t.command.Name), "subagent_type": t.subtask,
		"prompt": t.engine.masker.Mask("/" + t.command.Name + " " + t.command.Arguments),
	})
	if err := t.talk.Perform(call); err != nil {
		return err
	}
	outcomes, err := runner.Run(ctx, []llm.Block{call}, t.talk.Record)
	if err != nil {
		return err
	}
	if err := cmp.Or(context.Cause(ctx), outcomes[0].Err); err != nil {
		return err
	}
	return t.talk.Tell("The user's command has run as a subagent. Pass on its result.")
}
