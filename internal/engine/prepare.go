package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"kilogo/internal/agent"
	"kilogo/internal/api"
	"kilogo/internal/confine"
	"kilogo/internal/conversation"
	"kilogo/internal/llm"
	"kilogo/internal/prompt"
	"kilogo/internal/provider"
	"kilogo/internal/roles"
	"kilogo/internal/skills"
)

// prepare does all that can fail before anything is stored. It calls fail if the sandbox, which
// starts in the background while the model thinks, turns out not to start.
func (t *turn) prepare(ctx context.Context, fail context.CancelCauseFunc) (err error) {
	if t.parent == nil {
		if t.view, err = t.engine.refresh(); err != nil {
			return err
		}
		t.warnAll(skills.Refresh(ctx, t.cfg))
		go t.skills() // while the model is opened and the instructions are read
		if err := t.startServers(ctx); err != nil {
			return err
		}
	}
	if err := t.applyTerms(); err != nil {
		return err
	}
	if err := t.resolveCommand(); err != nil {
		return err
	}
	t.nested.Config, t.nested.Warn = t.cfg, t.warn
	if t.role, err = t.chooseRole(); err != nil {
		return err
	}
	if err := t.enter(); err != nil {
		return err
	}
	go func() {
		if err := t.here.ready(); err != nil {
			fail(err)
		}
	}()
	t.budget = t.newBudget()
	t.setup = conversation.Setup{
		Agent: t.role.Name, Afterwards: t.afterwards, Path: api.Path{Cwd: t.cfg.Dir, Root: t.cfg.Root}, Compaction: t.cfg.Compaction,
		OpenSummarizer: t.openSummarizer, CostLimited: t.budget.LimitsCost(),
	}
	choice := t.modelChoice()
	if t.setup.Model, t.setup.Info, err = t.providers.Open(ctx, choice); err != nil {
		// The default model is no substitute: the session may have been kept off it on purpose.
		if t.parent == nil && choice.Model != "" && t.request.Model+t.role.Model == "" {
			return fmt.Errorf("this session last used %s; to go on with another model, choose it with --model. %w", choice.Model, err)
		}
		return err
	}
	t.publish(api.Event{Model: &api.Model{Ref: t.setup.Info.Ref(), Context: t.setup.Info.Context}})
	system, warnings, err := prompt.System(ctx, t.cfg, t.role.Name, time.UnixMilli(t.info.Time.Created), confine.Enforced(t.cfg))
	t.warnAll(warnings)
	t.tools = t.newRunner(ctx)
	t.setup.System, t.setup.Tools = t.engine.masker.Mask(system), t.tools.Specs()
	return err
}

// chooseRole refuses an unknown agent, since the default one may do more than the one that was meant.
// Only a session whose own agent is gone goes on with the default.
func (t *turn) chooseRole() (roles.Role, error) {
	name := cmp.Or(t.request.Agent, t.lastRequest().Standing().Agent, t.cfg.DefaultAgent)
	if found, ok := roles.Find(t.cfg, name); ok && t.parentID != "" {
		return found, nil
	}
	found, problem := roles.FindPrimary(t.cfg, name)
	if problem == nil {
		return found, nil
	}
	fallback, ok := roles.Find(t.cfg, t.cfg.DefaultAgent)
	if !ok || t.request.Agent != "" {
		return fallback, fmt.Errorf("%w; choose one with --agent", problem)
	}
	t.warn(fmt.Sprintf("%s, so %s is used", problem, fallback.Name))
	return fallback, nil
}

// modelChoice prefers what was asked for now, then the agent's model, then the one in use.
func (t *turn) modelChoice() provider.Choice {
	choice := provider.Choice{Model: cmp.Or(t.request.Model, t.role.Model), Variant: t.request.Variant, Options: t.role.ModelOptions()}
	if t.request.Model == "" {
		choice.Variant = cmp.Or(choice.Variant, t.role.Variant)
	}
	last := t.lastRequest().Standing()
	chosenByLastAgent := last.Agent != t.role.Name && t.cfg.Agent[last.Agent].Model != ""
	switch {
	case choice.Model != "":
	case t.parent != nil && t.cfg.SubagentModel != "":
		choice.Model, choice.Variant = t.cfg.SubagentModel, cmp.Or(choice.Variant, t.cfg.SubagentVariant)
	case t.parent != nil:
		choice.Model, choice.Variant = t.parent.setup.Info.Ref(), cmp.Or(choice.Variant, t.cfg.SubagentVariant, t.parent.setup.Info.Variant)
	case last.Model != nil && last.Model.ModelID != "" && !chosenByLastAgent:
		choice.Model, choice.Variant = last.Model.ProviderID+"/"+last.Model.ModelID, cmp.Or(choice.Variant, last.Model.Variant)
	}
	return choice
}

func (t *turn) openSummarizer(ctx context.Context) (llm.Model, llm.Info, error) {
	if name := cmp.Or(t.cfg.Agent["compaction"].Model, t.cfg.SmallModel); name != "" {
		return t.providers.Open(ctx, provider.Choice{Model: name})
	}
	return t.setup.Model, t.setup.Info, nil
}

func (t *turn) newBudget() *agent.Budget {
	if t.parent != nil {
		return &agent.Budget{MaxSteps: t.role.Steps, Parent: t.parent.budget}
	}
	steps := cmp.Or(t.cfg.MaxSteps, t.role.Steps)
	return &agent.Budget{
		MaxSteps: cmp.Or(t.request.MaxSteps, min(steps, cmp.Or(t.role.Steps, steps))),
		MaxCost:  cmp.Or(t.request.MaxCost, t.cfg.MaxCost),
	}
}
