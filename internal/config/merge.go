package config

import (
	"slices"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/policy"
)

// merge lays the settings of over on those of base, which it may change.
func merge(base, over *jsonc.Node) *jsonc.Node { return mergeAs(settingsShape(), base, over) }

func mergeAs(s *shape, base, over *jsonc.Node) *jsonc.Node {
	switch {
	case s != nil && s.form == rules:
		return mergeRules(base, over)
	case s == nil || !base.Is(jsonc.Object) || !over.Is(jsonc.Object):
		return jsonc.Merge(base, over)
	}
	for key, value := range over.Members() {
		if s == settingsShape() && (key == "instructions" || key == "plugin") && value.Is(jsonc.Array) {
			base.Set(key, union(base.Get(key), value))
		} else {
			base.Set(key, mergeAs(s.child(key), base.Get(key), value))
		}
	}
	return base
}

// union returns a list of the items of base, followed by those of over that it lacks.
func union(base, over *jsonc.Node) *jsonc.Node {
	all := &jsonc.Node{Kind: jsonc.Array, Pos: over.Pos, Items: slices.Concat(base.List(), over.Items)}
	seen := map[string]bool{}
	return all.Map(func(_ string, item *jsonc.Node) *jsonc.Node {
		id := item.String()
		if seen[id] {
			return nil
		}
		seen[id] = true
		return item
	})
}

// mergeRules is jsonc.Merge, except that an action under newer patterns goes on holding for all
// that they do not name: "deny" and then {"*.md": "allow"} is not to lose the denial.
func mergeRules(base, over *jsonc.Node) *jsonc.Node {
	if !base.Given() || !over.Is(jsonc.Object) {
		return jsonc.Merge(base, over)
	}
	if base.Is(jsonc.String) {
		base = base.Wrap("*")
	}
	for key, value := range over.Members() {
		base.Set(key, mergeRules(base.Get(key), value))
	}
	return base
}

// flatten returns the rules of a `permission` value in document order.
func flatten(permission *jsonc.Node) []policy.Rule {
	var flat []policy.Rule
	eachRule(permission, func(rule policy.Rule, _ jsonc.Pos) { flat = append(flat, rule) })
	return flat
}

func eachRule(permission *jsonc.Node, visit func(policy.Rule, jsonc.Pos)) {
	if permission.Is(jsonc.String) {
		permission = permission.Wrap("*")
	}
	for name, patterns := range permission.Members() {
		if patterns.Is(jsonc.String) {
			patterns = patterns.Wrap("*")
		}
		for pattern, action := range patterns.Members() {
			if action.Given() {
				visit(policy.Rule{Permission: name, Pattern: pattern, Action: policy.Action(action.Text)}, action.Pos)
			}
		}
	}
}

// ruleSet holds the rules of sources that are kept apart from the user's.
type ruleSet struct {
	top     []policy.Rule
	byAgent map[string][]policy.Rule
}

func rulesIn(tree *jsonc.Node) ruleSet {
	set := ruleSet{top: flatten(tree.Get("permission")), byAgent: map[string][]policy.Rule{}}
	for name, agent := range tree.Get("agent").Members() {
		set.byAgent[name] = flatten(agent.Get("permission"))
	}
	return set
}

func (r ruleSet) of(agent string) []policy.Rule { return slices.Concat(r.top, r.byAgent[agent]) }

// takeRules moves the rules out of tree, into a tree of their own.
func takeRules(tree *jsonc.Node) *jsonc.Node {
	taken := &jsonc.Node{Kind: jsonc.Object}
	if permission := tree.Take("permission"); permission != nil {
		taken.Set("permission", permission)
	}
	for name, agent := range tree.Get("agent").Members() {
		if permission := agent.Take("permission"); permission != nil {
			jsonc.Merge(taken, permission.Wrap("agent", name, "permission"))
		}
	}
	return taken
}
