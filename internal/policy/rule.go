package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Action is what a Rule says of an access.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// strictness orders the actions. One that is not known is the strictest, so a slip fails closed.
func (a Action) strictness() int {
	switch a {
	case Allow:
		return 0
	case Ask:
		return 1
	}
	return 2
}

// Rule gives the action for the accesses whose permission and subject match its wildcards.
type Rule struct {
	Permission string `json:"permission"`
	Pattern    string `json:"pattern"`
	Action     Action `json:"action"`
}

// String returns the rule as it stands in a configuration file.
func (r Rule) String() string {
	return fmt.Sprintf("%q: {%q: %q}", r.Permission, r.Pattern, r.Action)
}

// rule is a Rule made ready for matching.
type rule struct {
	Rule
	origin   string   // whose rule it is, for messages
	blanket  bool     // matches every subject
	foldCase bool     // texts are in lower case
	texts    []string // the pattern as written and, if it differs, with the home folder filled in
	paths    []pathPattern
	test     func(path string) bool // in place of texts and paths, for a regular expression
}

func (o *Options) compile(origin string, rules []Rule) []rule {
	compiled := make([]rule, len(rules))
	for i, r := range rules {
		expanded := expandHome(r.Pattern, o.Home)
		if r.Action != Allow && r.Action != Ask {
			r.Action = Deny
		}
		if r.IsRegex() {
			compiled[i] = rule{Rule: r, origin: origin, test: r.pathTest()}
			continue
		}
		compiled[i] = rule{
			Rule:    r,
			origin:  origin,
			blanket: r.Pattern == "**/*" || r.Pattern != "" && strings.Trim(r.Pattern, "*") == "",
			texts:   slices.Compact([]string{r.Pattern, expanded}),
			paths:   pathPatterns(expanded, r.Action),
		}
	}
	return compiled
}

func expandHome(text, home string) string {
	for _, prefix := range []string{"~", "$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(text, prefix); ok && home != "" && (rest == "" || slashed(rest[0]) == '/') {
			return home + rest
		}
	}
	return text
}

// commandLists turns Kilo 5's two lists of prefixes into rules. There the longest prefix wins and a
// tie denies, so that is the order.
func commandLists(allowed, denied []string) []rule {
	var rules []rule
	add := func(origin string, prefixes []string, action Action) {
		for _, prefix := range prefixes {
			if strings.TrimSpace(prefix) == "" {
				continue
			}
			rules = append(rules, rule{
				Rule:     Rule{Permission: permBash, Pattern: prefix, Action: action},
				origin:   origin,
				blanket:  prefix == "*",
				foldCase: true,
				texts:    []string{strings.ToLower(prefix) + "*"},
			})
		}
	}
	add("allowedCommands", allowed, Allow)
	add("deniedCommands", denied, Deny)
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(len(a.Pattern), len(b.Pattern)) })
	return rules
}

func (r *rule) governs(permission string) bool { return matchWhole(r.Permission, permission) }

// fits applies a matching function to each spelling of the rule's pattern and each of the texts.
func (r *rule) fits(matches func(pattern, text string) bool, texts ...string) bool {
	for _, text := range texts {
		if r.foldCase {
			text = strings.ToLower(text)
		}
		if slices.ContainsFunc(r.texts, func(pattern string) bool { return matches(pattern, text) }) {
			return true
		}
	}
	return false
}
