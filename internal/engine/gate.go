package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

// rules returns the policy of an agent. builtin comes after the user's general rules, so that a
// broad allow does not lift it, and before those that they wrote for this very agent.
func (l *live) rules(agent string, builtin []policy.Rule, resolve func(string) (string, error)) *policy.Policy {
	cfg := l.engine.Config
	user, tighten, managed := cfg.Rules(agent)
	user = slices.Concat(user[:len(cfg.Permission)], l.approved, builtin, user[len(cfg.Permission):])
	return policy.New(policy.Options{
		Rules: user, Tighten: tighten, Managed: managed,
		AllowedCommands: cfg.AllowedCommands, DeniedCommands: cfg.DeniedCommands,
		Root: cfg.Root, Dir: cfg.Dir, Home: cfg.Dirs.Home, ConfigDirs: []string{cfg.Dirs.Config, cfg.Dirs.KiloConfig},
		Sandboxed: confine.Enforced(cfg), Resolve: resolve,
	})
}

// readOnlyRules are the rules of an agent that may change nothing. In a sandbox the kernel sees to
// that, so any command may run. Without one, no reading of a command line can.
func readOnlyRules(cfg *config.Config) []policy.Rule {
	rules := []policy.Rule{{Permission: "edit", Pattern: "*", Action: policy.Deny}}
	if !confine.Enforced(cfg) {
		rules = append(rules, policy.Rule{Permission: "bash", Pattern: "*", Action: policy.Deny})
	}
	return rules
}

// admit decides on a tool call, and asks the user if the rules say so.
func (l *live) admit(ctx context.Context, needs []policy.Access) error {
	rules := l.site.rules.Load()
	decision := rules.Decide(needs)
	if decision.Action == policy.Allow {
		return nil
	}
	var reasons []string
	question := api.Question{Permission: decision.Parts[0].Permission, NeedsPerson: decision.NeedsPerson}
	for _, part := range decision.Parts {
		reasons = append(reasons, part.String())
		question.Patterns = append(question.Patterns, part.Subject)
	}
	if decision.Action == policy.Deny {
		return fmt.Errorf("denied by the permission rules: %s. Do not try to get around this", strings.Join(reasons, "; "))
	}
	question.Reason = decision.Parts[0].Reason
	for _, rule := range decision.Always {
		question.Always = append(question.Always, rule.Permission+" "+rule.Pattern)
	}
	switch l.engine.ask(ctx, l.info.ID, question) {
	case api.Once:
	case api.Always:
		rules.Remember(decision.Always...)
		l.save(decision.Always)
	default:
		return l.refusal(needs, decision, reasons)
	}
	return nil
}

func (l *live) refusal(needs []policy.Access, decision policy.Decision, reasons []string) error {
	// The task may be possible without it, so a refused widening leaves the model free to go on.
	if subject := needs[0].Subject; needs[0] == policy.Widen(subject) {
		return &tool.Refusal{Message: fmt.Sprintf("access was not granted. The user can grant it by running again with --allow-%s", subject)}
	}
	message := "not approved: " + strings.Join(reasons, "; ")
	if !l.engine.Attended && decision.NeedsPerson {
		message += ". To approve it, run with --interactive"
	} else if !l.engine.Attended {
		message += ". To approve it, run with --auto or --interactive, or add a permission rule"
	}
	return &tool.Refusal{Message: message, Halts: !l.engine.Config.Experimental.ContinueLoopOnDeny}
}

func (l *live) save(rules []policy.Rule) {
	l.approved = append(l.approved, rules...)
	for _, rule := range rules {
		if _, err := config.Set(l.engine.Config.Dirs, []string{"permission", rule.Permission, rule.Pattern}, string(rule.Action)); err != nil {
			l.warn(fmt.Sprintf("%s holds for this run only, because it could not be saved: %v", rule, err))
		}
	}
}
