// Package roles knows the agents that a turn can run as: the built-in ones, and the user's.
package roles

import (
	"cmp"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/config"
	"kilogo/internal/policy"
)

// The agents that the program itself refers to.
const (
	Code = "code"
	Plan = "plan"
)

const primary, subagent = "primary", "subagent"

// Role is an agent, with the user's settings over the built-in ones.
type Role struct {
	config.Agent
	Name string
	// Limits hold whatever the general permission rules allow.
	Limits []policy.Rule
	// Delegates says that Limits are a division of labor, and do not bind its subagents.
	Delegates bool
}

//go:embed prompts/*.md
var prompts embed.FS

var builtins = sync.OnceValue(func() map[string]Role {
	rule := func(permission, pattern string, action policy.Action) policy.Rule {
		return policy.Rule{Permission: permission, Pattern: pattern, Action: action}
	}
	readOnly := []policy.Rule{rule("edit", "*", policy.Deny)}
	plansOnly := slices.Clone(readOnly)
	for _, folder := range []string{".kilo/plans", "plans", ".plans", ".opencode/plans"} {
		plansOnly = append(plansOnly, rule("edit", folder+"/*.md", policy.Allow))
	}
	role := func(mode, description string, limits []policy.Rule) Role {
		return Role{Agent: config.Agent{Mode: mode, Description: description}, Limits: limits}
	}
	orchestrator := role(primary, "Splits a large task among subagents", append(slices.Clone(readOnly), rule("bash", "*", policy.Deny)))
	orchestrator.Delegates = true
	return map[string]Role{
		Code:           role(primary, "Writes and changes code", nil),
		Plan:           role(primary, "Studies the code and proposes a plan, changing nothing else", plansOnly),
		"ask":          role(primary, "Answers questions, changing nothing", readOnly),
		"debug":        role(primary, "Finds the cause of a fault, then fixes it", nil),
		"review":       role(primary, "Reviews changes, changing nothing", readOnly),
		"orchestrator": orchestrator,
		"general":      role(subagent, "Any task, with all your tools", nil),
		"explore":      role(subagent, "Read-only search of the code", readOnly),
	}
})

// Kilo configures its internal jobs as agents. Nobody can choose those.
var jobs = []string{"title", "summary", "compaction"}

// Find returns the agent called name, unless there is none or it is disabled.
func Find(cfg *config.Config, name string) (Role, bool) {
	name = spelling(cfg, name)
	found, builtin := builtins()[name]
	settings, configured := cfg.Agent[name]
	if builtin {
		prompt, _ := prompts.ReadFile("prompts/" + name + ".md") // the code agent needs none
		settings.Prompt = cmp.Or(settings.Prompt, strings.TrimSpace(string(prompt)))
	} else {
		// Whoever chooses a project's "Plan" counts on the limits of plan.
		namesake := builtins()[config.CurrentAgentName(strings.ToLower(name))]
		found.Limits, found.Delegates = namesake.Limits, namesake.Delegates
	}
	settings.Mode, settings.Description = cmp.Or(settings.Mode, found.Mode), cmp.Or(settings.Description, found.Description)
	// Only a rule that the user wrote for this very agent, about editing, replaces its limits.
	if settings.LiftLimits || slices.ContainsFunc(settings.Permission, func(rule policy.Rule) bool { return rule.Permission == "edit" && rule.Action != policy.Deny }) {
		found.Limits, found.Delegates = nil, found.Delegates && !settings.LiftLimits
	}
	found.Agent, found.Name = settings, name
	return found, (builtin || configured) && !settings.Disable && !slices.Contains(jobs, name)
}

// FindPrimary returns the agent called name, if the user can talk to it.
func FindPrimary(cfg *config.Config, name string) (Role, error) {
	if found, ok := Find(cfg, name); ok && found.Primary() {
		return found, nil
	}
	var names []string
	for _, each := range All(cfg) {
		if each.Primary() {
			names = append(names, each.Name)
		}
	}
	return Role{}, fmt.Errorf("there is no agent %q to talk to (the agents are %s)", name, strings.Join(names, ", "))
}

// spelling returns the name of the agent that name means. Letter case does not count.
func spelling(cfg *config.Config, name string) string {
	if _, own := cfg.Agent[name]; own {
		return name
	}
	current := config.CurrentAgentName(strings.ToLower(name))
	if _, builtin := builtins()[current]; builtin {
		return current
	}
	for _, own := range slices.Sorted(maps.Keys(cfg.Agent)) {
		if strings.EqualFold(own, name) {
			return own
		}
	}
	return name
}

// All returns the agents by name.
func All(cfg *config.Config) []Role {
	names := slices.AppendSeq(slices.Collect(maps.Keys(builtins())), maps.Keys(cfg.Agent))
	slices.Sort(names)
	var all []Role
	for _, name := range slices.Compact(names) {
		if role, ok := Find(cfg, name); ok {
			all = append(all, role)
		}
	}
	return all
}

// NoLooser reports whether the agent next can be shown to have no permission that current lacks.
func NoLooser(cfg *config.Config, next, current Role) bool {
	user, tighten, managed := cfg.Rules(current.Name)
	general, generalTighten, generalManaged := cfg.Rules("")
	bound := len(current.Limits) > 0 || len(user)+len(tighten)+len(managed) > len(general)+len(generalTighten)+len(generalManaged)
	grants := slices.ContainsFunc(next.Permission, func(rule policy.Rule) bool { return rule.Action != policy.Deny })
	return next.Name == current.Name || !bound && !grants
}

// Primary reports whether the user can talk to the agent.
func (r Role) Primary() bool { return r.Mode != subagent }

// Subagent reports whether another agent can hand it work.
func (r Role) Subagent() bool { return r.Mode != primary }

// Briefing tells the model of its role, after a request that went to the agent called previous.
// It goes with the user's message, not in the system prompt, so a change of agent keeps the cache.
func (r Role) Briefing(previous string) string {
	if previous == "" || previous == r.Name {
		return r.Prompt
	}
	return strings.TrimSpace(fmt.Sprintf("You are now the %s agent; what you were told as the %s agent no longer applies.\n%s", r.Name, previous, r.Prompt))
}

// ModelOptions returns the agent's options for a model's requests.
func (r Role) ModelOptions() map[string]any {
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
