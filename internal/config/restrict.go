package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/ignore"
	"kilogo/internal/policy"
)

// restriction keeps, of a project's settings, those that leave the user no worse off. A setting's
// `project` tag says what those are:
//
//	free       any value
//	new        any value, for an agent or command of the project's own
//	each       whatever its members' own tags allow
//	tighten    as each, and trust does not lift it
//	never      nothing, and trust does not lift it
//	model      a model of the provider that the user chose
//	true       true
//	lower      a lower limit; steps, one that is also within max_steps
//	network    a stricter mode
//	union      more entries; intersect, fewer; denials, more policies that deny
//	inside     instructions from the project's own files
//	rules      nothing here: loader.tightenRules keeps them apart
type restriction struct {
	*loader
	own *jsonc.Node // the user's settings
}

func isBuiltinAgent(name string) bool {
	return slices.Contains(strings.Fields("code build debug plan architect ask review orchestrator general explore scout title summary compaction"), name)
}

// members filters an object of the project's. base is the value so far, and late the part of it
// from the user's sources that outrank the project.
func (r restriction) members(s *shape, n, base, late *jsonc.Node, at path) *jsonc.Node {
	return n.Map(func(key string, value *jsonc.Node) *jsonc.Node {
		member, rule := s.child(key), "each"
		if s.fields != nil {
			rule = member.project
		}
		return r.value(member, rule, value, base.Get(key), late.Get(key), at.to(key))
	})
}

func (r restriction) value(s *shape, rule string, n, base, late *jsonc.Node, at path) *jsonc.Node {
	why := ""
	switch {
	case (rule == "each" || rule == "tighten") && n.Given():
		return r.members(s, n, base, late, at)
	case n.String() == base.String():
		// It changes nothing, but a project's "deny" goes further than the user's: see closeNetwork.
		if rule == "network" {
			return n
		}
		return nil
	case !n.Given():
		why = "it would remove your own value"
	case (rule == "free" || rule == "model") && late.Given():
		return nil
	case rule == "never":
		r.warnings.add(n.Pos, "%s is ignored: only your own configuration can set it", at)
		return nil
	case rule == "free", rule == "true" && n.Text == "true":
		return n
	case rule == "new":
		// Made a subagent or hidden, a read-only agent would give way to the default one.
		if !r.own.Get(at[:2]...).Given() && (at[0] != "agent" || !isBuiltinAgent(at[1])) {
			return n
		}
		why = "it changes a built-in " + at[0] + " or one of yours"
	case rule == "model":
		if r.userChose(n.Text, base) {
			return n
		}
		why = "it names a provider that you did not choose for it"
	case rule == "lower" || rule == "steps":
		if lower(n, base) && (rule == "lower" || lower(n, r.own.Get("max_steps"))) {
			return n
		}
		why = "it would raise a limit"
	case rule == "network":
		if slices.Index(s.enum, n.Text) > slices.Index(s.enum, base.Str()) {
			return n
		}
	case rule == "union":
		return union(base, n)
	case rule == "intersect":
		return r.intersect(n, base, at)
	case rule == "denials":
		return r.denials(n, base, at)
	case rule == "inside":
		return union(base, n.Map(func(_ string, item *jsonc.Node) *jsonc.Node { return r.instruction(item, at) }))
	case (n.Empty() || n.Text == "false") && !base.Given():
		return nil
	}
	r.ignore(n.Pos, at, why)
	return nil
}

// ignore tells the user of a setting that a project may not make.
func (l *loader) ignore(pos jsonc.Pos, at path, why string) {
	switch {
	case at[0] == "sandbox":
		l.warnings.add(pos, "%s is ignored: only your own configuration or a flag can widen the sandbox", at)
	case at[0] == "retention":
		l.warnings.add(pos, "%s is ignored: only your own configuration can have sessions deleted", at)
	case why == "":
		l.warnings.add(pos, "%s is ignored until you approve this project with `kilogo trust`", at)
	default:
		l.warnings.add(pos, "%s is ignored until you approve this project with `kilogo trust`: %s", at, why)
	}
}

// lower reports whether n is a limit within base. Zero and absence are no limit.
func lower(n, base *jsonc.Node) bool {
	return n.Float() > 0 && (base.Float() == 0 || n.Float() <= base.Float())
}

// userChose reports whether the user chose model's provider for the setting whose value is base.
func (r restriction) userChose(model string, base *jsonc.Node) bool {
	provider, _, _ := strings.Cut(model, "/")
	for _, chosen := range []*jsonc.Node{base, r.own.Get("model")} {
		if chosen.Str() != "" {
			return strings.HasPrefix(chosen.Text, provider+"/")
		}
	}
	return r.own.Get("provider", provider).Given()
}

func (r restriction) intersect(n, base *jsonc.Node, at path) *jsonc.Node {
	return n.Map(func(_ string, item *jsonc.Node) *jsonc.Node {
		if base.Given() && !slices.ContainsFunc(base.Items, func(own *jsonc.Node) bool { return own.Text == item.Text }) {
			r.ignore(item.Pos, at.to(item.Text), "you have not enabled this provider")
			return nil
		}
		return item
	})
}

func (r restriction) denials(n, base *jsonc.Node, at path) *jsonc.Node {
	denials := n.Map(func(_ string, item *jsonc.Node) *jsonc.Node {
		if item.Get("effect").Str() != "deny" {
			r.ignore(item.Pos, at.to("effect"), "it would allow a provider")
			return nil
		}
		return item
	})
	denials.Items = slices.Concat(base.List(), denials.Items)
	return denials
}

func (r restriction) instruction(item *jsonc.Node, at path) *jsonc.Node {
	outside := !inProject(item.Text)
	for _, dir := range []string{r.Root, r.Dir} {
		file := filepath.Join(dir, item.Text)
		rel, err := locate(r.Root, file)
		outside = outside || errors.Is(err, errOutside) || err == nil && r.hidden(r.Root, rel)
	}
	if outside {
		r.ignore(item.Pos, at, "this entry is a URL, a hidden file or outside the project")
		return nil
	}
	return item
}

// inProject reports whether an entry of `instructions` is written as a path in the project.
func inProject(entry string) bool {
	return filepath.IsLocal(entry) && !strings.HasPrefix(entry, "~") && !strings.Contains(entry, "://")
}

// hidden reports whether the file at rel is one that the model is not to see.
func (c *Config) hidden(root, rel string) bool {
	file, slashed := filepath.Join(root, rel), filepath.ToSlash(rel)
	holds := func(dir string) bool { return within(root, dir) && within(dir, file) }
	// A project that has the user's folders inside it does not own them.
	return slices.ContainsFunc(c.userDirs(), holds) ||
		ignore.EnvFile(filepath.Base(rel)) || c.project.ignoreList(root).Covers(slashed, false) ||
		slices.Contains(strings.Split(strings.ToLower(slashed), "/"), ".git")
}

// readReferenced reads the target of a {file:} reference in s.
func (l *loader) readReferenced(s *source, target string) ([]byte, error) {
	file := l.Dirs.resolve(target, s.dir)
	if data, approved := l.project.pulled[file]; approved && s.scope == trusted {
		return data, nil
	}
	if s.scope != untrusted {
		return readFile(os.OpenFile, file)
	}
	switch rel, err := locate(s.root, file); {
	case errors.Is(err, errOutside):
		return nil, refusal("it reads a file outside the project")
	case err == nil && (l.hidden(s.root, rel) || l.readRules().Withholds(filepath.Join(l.Root, rel), false)):
		return nil, refusal("it reads a file that is hidden from the model")
	}
	return readInside(s.root, file)
}

// tightenRules moves a project's rules to where they can only make a verdict stricter.
func (l *loader) tightenRules(tree *jsonc.Node) {
	taken := takeRules(tree)
	warn := func(permission *jsonc.Node, at path) {
		// After a rule that asks or denies, "allow" is an exception to it, and acts as one.
		restricted := map[string]bool{}
		eachRule(permission, func(rule policy.Rule, pos jsonc.Pos) {
			if rule.Action != policy.Allow {
				restricted[rule.Permission] = true
			} else if !restricted[rule.Permission] && !restricted["*"] {
				l.ignore(pos, at.to(rule.Permission).to(rule.Pattern), "it could loosen your permissions")
			}
		})
	}
	warn(taken.Get("permission"), path{"permission"})
	for name, agent := range taken.Get("agent").Members() {
		warn(agent.Get("permission"), path{"agent", name, "permission"})
	}
	l.tighten = merge(l.tighten, taken)
	l.projectDenied = append(l.projectDenied, tree.Take("deniedCommands").List()...)
}

// closeNetwork makes a project's "deny" mean no host at all, as it does in Kilo.
func closeNetwork(tree *jsonc.Node) {
	if network := tree.Get("sandbox", "network"); network.Str() == string(NetworkDeny) {
		tree.Get("sandbox").Set("allowed_hosts", &jsonc.Node{Kind: jsonc.Array, Pos: network.Pos})
	}
}
