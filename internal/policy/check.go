package policy

import (
	"slices"
	"strings"
)

type matcher func(*rule) bool

// check is one question to the rules. An access may need several: a shell line has many commands,
// and a link has two names.
type check struct {
	permission string
	subject    string
	matches    matcher
	// aliases are other spellings of the subject. They can restrict it and never allow it.
	aliases []matcher
	// might is set if the subject is not fully known, and reports the rules that could match it.
	might matcher
	// asks is why the user is asked when no rule matches. Empty allows.
	asks string
	// guarded subjects are not covered by a blanket allow.
	guarded bool
	// scratch subjects are not restricted by a blanket rule.
	scratch bool
	// always lists the patterns that could be saved for the subject, widest first.
	always []string
}

// verdict is what a list of rules says of a check.
type verdict struct {
	action Action
	rule   *rule // nil if no rule had a say
	unsure bool  // the rule might match
}

func (v verdict) stricter(other verdict) verdict {
	if other.action.strictness() > v.action.strictness() {
		return other
	}
	return v
}

// last returns the index of the last rule that matches, or -1.
func (c *check) last(rules []rule, matches matcher) int {
	for i := len(rules) - 1; i >= 0; i-- {
		r := &rules[i]
		if c.scratch && (r.blanket || r.Negated()) && r.Action != Allow {
			continue
		}
		if r.governs(c.permission) && (r.blanket || matches(r)) {
			return i
		}
	}
	return -1
}

// consult returns the verdict of rules, which is otherwise if none of them matches.
func (c *check) consult(rules []rule, otherwise verdict) verdict {
	v := otherwise
	i := c.last(rules, c.matches)
	if i >= 0 && (!c.guarded || !rules[i].blanket || rules[i].Action != Allow) {
		v = verdict{action: rules[i].Action, rule: &rules[i]}
	}
	later := rules[i+1:]
	for _, alias := range c.aliases {
		if j := c.last(later, alias); j >= 0 {
			v = v.stricter(verdict{action: later[j].Action, rule: &later[j]})
		}
	}
	for j := 0; c.might != nil && v.action != Deny && j < len(later); j++ {
		r := &later[j]
		if r.Action != Allow && (v.action == Allow || r.Action == Deny) && r.governs(c.permission) && c.might(r) {
			v = verdict{action: Ask, rule: r, unsure: true}
		}
	}
	return v
}

// ruleset is never changed once it is in use.
type ruleset struct {
	user    []rule
	tighten [][]rule
	managed []rule
}

// judge returns the verdict of all rules, and whether a further rule of the user's could lift it.
func (s *ruleset) judge(c *check) (v verdict, liftable bool) {
	allowed := verdict{action: Allow}
	v = allowed
	if c.asks != "" {
		v.action = Ask
	}
	v = c.consult(s.user, v)
	imposed := allowed
	for _, rules := range s.tighten {
		imposed = imposed.stricter(c.consult(rules, allowed))
	}
	// Of two questions, the one that stands in for a denial must not be lost.
	if v = v.stricter(imposed); v.action == Ask && imposed.unsure && imposed.rule.Action == Deny {
		v = imposed
	}
	liftable = imposed.action == Allow && c.consult(s.managed, allowed).action == Allow
	return c.consult(s.managed, v), liftable
}

// restricts reports whether some subject of the permission would ask or be denied by a rule.
func (s *ruleset) restricts(permission string) bool {
	in := func(rules []rule) bool {
		for i := len(rules) - 1; i >= 0; i-- {
			if r := &rules[i]; r.governs(permission) && (r.Action != Allow || r.blanket) {
				return r.Action != Allow
			}
		}
		return false
	}
	return in(s.user) || in(s.managed) || slices.ContainsFunc(s.tighten, in)
}

// savable returns the widest of the check's patterns that, saved as the user's last rule, would
// override none of their restrictions but the one that is asking.
func (s *ruleset) savable(c *check, asking *rule) (string, bool) {
	for _, pattern := range c.always {
		shape := strings.ReplaceAll(pattern, "*", hole)
		bare := strings.TrimSuffix(pattern, " *")
		overrides := false
		for i := range s.user {
			r := &s.user[i]
			if r != asking && r.Action != Allow && !r.blanket && r.governs(c.permission) {
				overrides = overrides || r.fits(mightMatch, shape, bare)
			}
		}
		// A rule that asks about one use of a command is not lifted for all its uses.
		if asking != nil && !asking.blanket && !asking.fits(match, pattern) {
			overrides = true
		}
		if !overrides || !hasWildcard(pattern) {
			return pattern, true
		}
	}
	return "", false
}

// exactly returns text as a pattern for itself alone. Patterns have no escapes, so there may be none.
func exactly(text string) []string {
	if text == "" || hasWildcard(text) {
		return nil
	}
	return []string{text}
}
