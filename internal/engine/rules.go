package engine

import (
	"path/filepath"
	"slices"

	"kilogo/internal/confine"
	"kilogo/internal/policy"
)

// rules are what one agent may do in one turn.
type rules struct {
	policies []*policy.Policy // its own, then its ancestors'; the strictest answer counts
	bequest  []*policy.Policy // what binds its subagents
	// offering leaves out a built-in agent's limits, so that plan and code are shown the same tools
	// and share a cache.
	offering []*policy.Policy

	filesReadOnly, commandsReadOnly bool
}

func (t *turn) newRules() *rules {
	limits := t.role.Limits
	if !confine.Enforced(t.cfg) && len(limits) > 0 {
		// With no kernel to keep commands from writing, no reading of a command line can.
		limits = append(slices.Clip(limits), policy.Rule{Permission: "bash", Pattern: "*", Action: policy.Deny})
	} else if !confine.Enforced(t.cfg) && t.editsOnlySome(t.role.Name, nil) && !t.editsOnlySome("", nil) {
		limits = askedCommands(t.role.Permission)
	}
	own, unlimited := t.policy(t.role.Name, limits, t.here.Resolve), t.policy(t.role.Name, nil, t.here.Resolve)
	r := &rules{policies: []*policy.Policy{own}, bequest: []*policy.Policy{own}, offering: []*policy.Policy{unlimited}}
	if t.role.Delegates {
		r.bequest, limits = []*policy.Policy{unlimited}, nil
	}
	r.filesReadOnly = !r.bequest[0].Offers("edit")
	r.commandsReadOnly = r.filesReadOnly || t.editsOnlySome(t.role.Name, limits) && !t.editsOnlySome("", nil)
	if t.parent != nil {
		inherited := t.parent.rules
		r.policies, r.bequest = slices.Concat(r.policies, inherited.bequest), slices.Concat(r.bequest, inherited.bequest)
		r.offering = slices.Concat(r.offering, inherited.offering)
		r.filesReadOnly = r.filesReadOnly || inherited.filesReadOnly
		r.commandsReadOnly = r.commandsReadOnly || inherited.commandsReadOnly
	}
	t.narrow(r)
	return r
}

// askedCommands returns limits under which each command asks, except those that an agent's own rules name.
func askedCommands(own []policy.Rule) []policy.Rule {
	named := slices.DeleteFunc(slices.Clone(own), func(rule policy.Rule) bool { return rule.Permission != "bash" || rule.Pattern == "*" })
	return slices.Insert(named, 0, policy.Rule{Permission: "bash", Pattern: "*", Action: policy.Ask})
}

// editsOnlySome reports whether an agent is denied a file whose name no rule would mention.
func (t *turn) editsOnlySome(agent string, limits []policy.Rule) bool {
	user, tighten, managed := t.cfg.Rules(agent)
	allButSome := func(rule policy.Rule) bool {
		return rule.Permission == "edit" && rule.Action == policy.Deny && rule.Negated()
	}
	unnamed := policy.Write(filepath.Join(t.cfg.Root, "\x01"))
	return slices.ContainsFunc(slices.Concat(user, tighten, managed), allButSome) || t.policy(agent, limits, nil).Decide([]policy.Access{unnamed}).Action == policy.Deny
}

func (t *turn) policy(agent string, limits []policy.Rule, resolve func(string) (string, error)) *policy.Policy {
	cfg := t.cfg
	user, tighten, managed := cfg.Rules(agent)
	return policy.New(policy.Options{
		Rules: append(user, t.engine.approvals.of(agent)...), Tighten: tighten, Limits: limits, Managed: managed,
		AllowedCommands: cfg.AllowedCommands, DeniedCommands: cfg.DeniedCommands,
		Root: cfg.Root, Dir: cfg.Dir, Home: cfg.Dirs.Home, ConfigDirs: []string{cfg.Dirs.Config, cfg.Dirs.KiloConfig},
		Sandboxed: confine.Enforced(cfg), Resolve: resolve,
	})
}

// decide returns the strictest of the policies' decisions. If several ask, it has all their parts.
func (r *rules) decide(needs ...policy.Access) policy.Decision {
	decision := policy.Decision{Action: policy.Allow}
	for _, each := range r.policies {
		switch next := each.Decide(needs); {
		case next.Action == policy.Deny:
			return next
		case decision.Action == policy.Allow:
			decision = next
		case next.Action == policy.Ask:
			decision.NeedsPerson = decision.NeedsPerson || next.NeedsPerson
			for _, part := range next.Parts {
				if !slices.ContainsFunc(decision.Parts, func(known policy.Part) bool { return known.Subject == part.Subject }) {
					decision.Parts = append(decision.Parts, part)
				}
			}
		}
	}
	return decision
}

func (r *rules) offers(permission string) bool {
	return !slices.ContainsFunc(r.offering, func(each *policy.Policy) bool { return !each.Offers(permission) })
}

func (r *rules) readable(path string) bool {
	return !slices.ContainsFunc(r.policies, func(each *policy.Policy) bool { return !each.Readable(path) })
}
