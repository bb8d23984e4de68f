package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"kilogo/internal/agent"
	"kilogo/internal/api"
	"kilogo/internal/confine"
	"kilogo/internal/conversation"
	"kilogo/internal/llm"
	"kilogo/internal/policy"
	"kilogo/internal/prompt"
	"kilogo/internal/provider"
	"kilogo/internal/tool"
)

// Prompt implements api.Engine.
func (e *Engine) Prompt(caller context.Context, sessionID string, request api.Prompt) error {
	l, err := e.session(sessionID)
	if err != nil {
		return err
	}
	if !l.busy.TryLock() {
		return fmt.Errorf("session %s is in the middle of a turn; wait for it, or stop it", sessionID)
	}
	defer l.busy.Unlock()
	// The turn has a context of its own, whose cause tells an interruption from a failed sandbox.
	ctx, stop := context.WithCancelCause(context.WithoutCancel(caller))
	defer stop(nil)
	defer context.AfterFunc(caller, func() { stop(context.Canceled) })()

	t := &turn{live: l}
	if err = t.prepare(ctx, request, stop); err == nil {
		err = t.run(ctx)
	}
	return e.report(err)
}

// report names a turn's error as Kilo would.
func (e *Engine) report(err error) error {
	if err == nil {
		return nil
	}
	failure := *api.AsError(err)
	if cause, ok := errors.AsType[*llm.Error](err); ok && cause.Failure == llm.Auth {
		failure.Name = api.AuthError
	} else if errors.Is(err, agent.ErrCutOff) {
		failure.Name = api.LengthError
	} else if errors.Is(err, agent.ErrFiltered) {
		failure.Name = api.FilterError
	}
	failure.Data.Message = e.masker.Mask(failure.Data.Message)
	return &failure
}

// turn is one request in a live session.
type turn struct {
	*live
	request api.Prompt
	role    role
	setup   conversation.Setup
	tools   *tool.Runner
}

// prepare does all that can fail before anything is stored. It calls fail if the sandbox, which
// starts in the background while the model thinks, turns out not to start.
func (t *turn) prepare(ctx context.Context, request api.Prompt, fail context.CancelCauseFunc) (err error) {
	cfg := t.engine.Config
	if t.request, err = resolveCommand(cfg, request); err != nil {
		return err
	}
	if t.role, err = t.chooseRole(t.request.Agent); err != nil {
		return err
	}
	if err := t.enter(t.role); err != nil {
		return err
	}
	go func(site *site) {
		if err := site.sandbox.Ready(); err != nil {
			fail(err)
		}
	}(t.site)

	t.setup = conversation.Setup{
		Agent: t.role.name, Path: api.Path{Cwd: cfg.Dir, Root: cfg.Root}, Compaction: cfg.Compaction,
		OpenSummarizer: t.openSummarizer, CostLimited: t.budget().MaxCost > 0,
	}
	if t.setup.Model, t.setup.Info, err = t.engine.providers.Open(ctx, t.modelChoice()); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	system, warnings, err := prompt.System(cfg, time.UnixMilli(t.info.Time.Created), confine.Enforced(cfg))
	for _, warning := range warnings {
		t.warn(warning)
	}
	offered := t.rules(t.role.name, nil, nil)
	t.tools = &tool.Runner{Tools: t.site.tools(t.setup.Info, offered), Admit: t.admit, Mask: t.engine.masker.Mask}
	t.setup.System, t.setup.Tools = t.engine.masker.Mask(system), t.tools.Specs()
	return err
}

// modelChoice prefers what was asked for now, then the agent's model, then the session's last.
func (t *turn) modelChoice() provider.Choice {
	choice := provider.Choice{
		Model: cmp.Or(t.request.Model, t.role.Model), Variant: t.request.Variant, Options: t.role.modelOptions(),
	}
	if t.request.Model == "" {
		choice.Variant = cmp.Or(choice.Variant, t.role.Variant)
	}
	last := t.lastRequest()
	chosenByAgent := last.Agent != t.role.name && t.engine.Config.Agent[last.Agent].Model != ""
	if choice.Model == "" && last.Model != nil && !chosenByAgent {
		choice.Model = last.Model.ProviderID + "/" + last.Model.ModelID
		choice.Variant = cmp.Or(choice.Variant, last.Model.Variant)
	}
	return choice
}

func (t *turn) openSummarizer(ctx context.Context) (llm.Model, llm.Info, error) {
	cfg := t.engine.Config
	if name := cmp.Or(cfg.Agent["compaction"].Model, cfg.SmallModel); name != "" {
		return t.engine.providers.Open(ctx, provider.Choice{Model: name})
	}
	return t.setup.Model, t.setup.Info, nil
}

func (t *turn) budget() *agent.Budget {
	cfg := t.engine.Config
	steps := cmp.Or(cfg.MaxSteps, t.role.Steps)
	return &agent.Budget{
		MaxSteps: cmp.Or(t.request.MaxSteps, min(steps, cmp.Or(t.role.Steps, steps))),
		MaxCost:  cmp.Or(t.request.MaxCost, cfg.MaxCost),
	}
}

func (t *turn) run(ctx context.Context) error {
	if t.request.Command == compactCommand {
		if t.log == nil {
			return errors.New("there is no conversation to compact; add --continue or --session ID")
		}
		return t.conversation.Turn(t.setup).Compact(ctx, t.request.Text)
	}
	parts, err := t.requestParts(t.request, t.role.briefing(t.lastRequest().Agent, t.site.readOnly))
	if err != nil {
		return err
	}
	if !t.setup.Info.Images && slices.ContainsFunc(parts, func(part api.Part) bool { return part.Type == api.FilePart }) {
		return fmt.Errorf(`%s is not known to take images; choose another model, or if it does, set "attachment": true for it`, t.setup.Info.Ref())
	}
	if err := t.store(parts[len(parts)-1].Text); err != nil {
		return err
	}
	talk := t.conversation.Turn(t.setup)
	if _, err := talk.Say(parts...); err != nil {
		return err
	}
	repeats := t.site.rules.Load().Decide([]policy.Access{policy.Repeat("*")})
	loop := agent.Loop{Conversation: talk, Tools: t.tools, Budget: t.budget(), AllowRepeats: repeats.Action == policy.Allow}
	if t.request.Check != "" {
		loop.Check = t.check
	}
	err = loop.Run(ctx)
	return cmp.Or(t.site.sandbox.Ready(), err, t.log.Touch())
}

// check runs the user's own command, so no permission rule applies. The sandbox does.
func (t *turn) check(ctx context.Context) (complaint string, err error) {
	const timeout = time.Hour
	args, _ := json.Marshal(map[string]any{"command": t.request.Check, "timeout": timeout.Milliseconds()})
	runner := tool.Runner{
		Tools: []tool.Tool{t.site.bash(t.setup.Info)}, Mask: t.engine.masker.Mask,
		Admit: func(context.Context, []policy.Access) error { return nil },
	}
	calls := []llm.Block{{Kind: llm.Call, Tool: runner.Tools[0].Name, Args: args}}
	outcomes, _ := runner.Run(ctx, calls, func(int, tool.Outcome) error { return nil })
	switch outcome := outcomes[0]; {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case outcome.Err != nil:
		return "", fmt.Errorf("cannot run the check: %w", outcome.Err)
	case outcome.Succeeded():
		t.notify("The check passed: " + t.request.Check)
		return "", nil
	default:
		t.notify("The check failed, so the work goes on: " + t.request.Check)
		return fmt.Sprintf("The task is not finished: `%s` fails. Fix the cause.\n\n%s", runner.Mask(t.request.Check), outcome.Text), nil
	}
}
