package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/config"
)

const defaultAgent = "code"

// role is the agent that a turn runs as.
type role struct {
	config.Agent
	name     string
	readOnly bool
}

var builtinRoles = map[string]role{
	defaultAgent: {},
	"debug": {Agent: config.Agent{Prompt: "Find the fault before you fix it. Reproduce it, list the likely causes, and rule them out " +
		"with evidence. Then make the smallest fix, and remove any logging that you added."}},
	"plan": {readOnly: true, Agent: config.Agent{Prompt: "Study the code and answer with a plan: the files to change, the steps in order, " +
		"the risks, and how to verify the result."}},
	"ask": {readOnly: true, Agent: config.Agent{Prompt: "Answer the question from the code, citing files and lines."}},
}

var renamedRoles = map[string]string{"build": defaultAgent, "architect": "plan"}

// findRole returns the agent called name, with the user's settings over the built-in ones.
func findRole(cfg *config.Config, name string) (role, bool) {
	if _, own := cfg.Agent[name]; !own {
		name = cmp.Or(renamedRoles[name], name)
	}
	found, builtin := builtinRoles[name]
	settings, configured := cfg.Agent[name]
	settings.Prompt = cmp.Or(settings.Prompt, found.Prompt)
	found.Agent, found.name = settings, name
	return found, (builtin || configured) && !settings.Disable && settings.Mode != "subagent"
}

// chooseRole falls back to the default agent with a warning, as Kilo does.
func (l *live) chooseRole(name string) (role, error) {
	cfg := l.engine.Config
	name = cmp.Or(name, l.lastRequest().Agent, cfg.DefaultAgent)
	if found, ok := findRole(cfg, name); ok {
		return found, nil
	}
	names := slices.Concat(slices.Collect(maps.Keys(builtinRoles)), slices.Collect(maps.Keys(cfg.Agent)))
	names = slices.DeleteFunc(names, func(name string) bool { _, ok := findRole(cfg, name); return !ok })
	slices.Sort(names)
	problem := fmt.Sprintf("there is no agent %q to run (the agents are %s)", name, strings.Join(slices.Compact(names), ", "))
	fallback, ok := findRole(cfg, cfg.DefaultAgent)
	if !ok {
		return role{}, fmt.Errorf("%s; choose one with --agent", problem)
	}
	l.warn(fmt.Sprintf("%s, so %s is used", problem, fallback.name))
	return fallback, nil
}

// briefing tells the model of its role. It goes with the user's message and not in the system
// prompt, so that a change of agent keeps the provider's cache.
func (r role) briefing(previous string, readOnly bool) string {
	text := r.Prompt
	if readOnly {
		text += " The workspace is read-only for this request: change nothing."
	}
	if previous != "" && previous != r.name {
		text = fmt.Sprintf("You are now the %s agent; what you were told as the %s agent no longer applies. %s", r.name, previous, text)
	}
	return strings.TrimSpace(text)
}

func (r role) modelOptions() map[string]any {
	options := map[string]any{}
	maps.Copy(options, r.Options)
	if r.Temperature != nil {
		options["temperature"] = *r.Temperature
	}
	if r.TopP != nil {
		options["topP"] = *r.TopP
	}
	return options
}
