package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/policy"
)

// loader holds what Load needs while it fills in a Config.
type loader struct {
	*Config
	warnings      warnings
	err           error // the first in finding the sources
	sources       []*source
	lateFrom      int // the first of the sources that outrank the project's
	followed      int // references
	pulled        int // bytes that they have pulled in
	projectDenied []*jsonc.Node
	fromModeFile  map[string]bool // agents
}

// Load reads and merges every source of configuration.
func Load(opts Options) (*Config, error) {
	c, err := Locate(opts)
	if err != nil {
		return nil, err
	}
	l := &loader{Config: c, fromModeFile: map[string]bool{}}
	if err := l.findSources(opts); err != nil {
		return nil, err
	}
	l.findTrust()
	l.inheritTrust(opts)
	if err := l.combine(opts.Flags); err != nil {
		return nil, err
	}
	if err := l.finish(); err != nil {
		return nil, err
	}
	return l.Config, nil
}

// Locate returns a Config with its folders and no settings. It works when a file is broken.
func Locate(opts Options) (c *Config, err error) {
	c = &Config{Env: opts.Env, project: &project{}}
	if c.Dirs, err = findDirs(c.Getenv); err != nil {
		return nil, err
	}
	c.userDirs = sync.OnceValue(c.Dirs.resolved)
	if c.Dir, c.Root, err = findWorkspace(opts.Dir, c.Dirs.Home); err == nil {
		c.Entrance = cmp.Or(entrance(opts.Dir, c.Root), entrance(c.Getenv("PWD"), c.Root))
	}
	return c, err
}

// settingsOf returns what a source says: filled in, checked and in the current spelling.
func (l *loader) settingsOf(s *source) (*jsonc.Node, error) {
	if s.raw == nil {
		return &jsonc.Node{Kind: jsonc.Object}, nil
	}
	filler := substituter{loader: l, source: s}
	tree := s.raw.Clone()
	if s.translate == nil && !s.literal {
		tree = filler.value(s.raw, nil)
	}
	if filler.err != nil {
		return nil, filler.err
	}
	// A project could name any text as a secret, and so hide it from the user.
	if s.scope != untrusted {
		l.noteSecrets(tree)
	}
	tree, err := check(tree, &l.warnings)
	if err != nil {
		return nil, err
	}
	return respell(tree), nil
}

// combine merges the sources: first all that speaks for the user, then what a project may add to
// that, then the flags, and last the administrator's.
func (l *loader) combine(flags Flags) error {
	l.tree = &jsonc.Node{Kind: jsonc.Object}
	var late, admin *jsonc.Node
	var restricted []*jsonc.Node
	for i, s := range l.sources {
		tree, err := l.settingsOf(s)
		if err != nil {
			return err
		}
		if l.checkWebSearch(tree); s.scope != untrusted {
			l.layServers(s, tree)
		}
		switch s.scope {
		case managed:
			admin = merge(admin, tree)
			continue
		case untrusted:
			l.tightenRules(tree)
			restricted = append(restricted, tree)
			continue
		case trusted:
			restricted = append(restricted, takeAll(tree, "sandbox", "retention"), takePersonal(settingsShape(), tree))
		case inline:
			restricted = append(restricted, takeAll(tree, "sandbox"))
		case personal:
		}
		// One mode replaces another of its slug whole. Nothing but modes has been merged so far.
		for name := range tree.Get("agent").Members() {
			if s.modes {
				l.tree.Get("agent").Take(name)
				l.fromModeFile[name] = true
			}
		}
		if l.tree = merge(l.tree, tree); i >= l.lateFrom {
			late = merge(late, tree)
		}
	}
	profile, err := l.chosenProfile(flags.Profile, admin)
	if err != nil {
		return err
	}
	variables, err := l.fromVariables()
	if err != nil {
		return err
	}
	fallback, err := jsonc.Parse(defaultsName, []byte(defaults), nil)
	if err != nil {
		return err
	}
	l.tree, late = merge(merge(l.tree, profile), variables), merge(late, profile)
	if agents := l.organizationAgents(cmp.Or(admin.Get("auth_profile").Str(), l.tree.Get("auth_profile").Str())); agents != nil {
		l.tree = merge(agents, l.tree)
	}
	fillIn(l.tree, fallback)

	limits := restriction{loader: l, own: l.tree.Clone()}
	for _, tree := range restricted {
		tree = limits.members(settingsShape(), tree, l.tree, late, nil)
		closeNetwork(tree)
		l.tree = merge(l.tree, tree)
	}
	if err := l.applyFlags(flags); err != nil {
		return err
	}
	l.applyManaged(admin)
	fillIn(l.tree, fallback)
	return nil
}

const defaultsName = "default"

func fillIn(tree, fallback *jsonc.Node) {
	for key, value := range fallback.Members() {
		if own := tree.Get(key); own.Given() {
			fillIn(own, value)
		} else {
			tree.Set(key, value.Clone())
		}
	}
}

func takeAll(tree *jsonc.Node, keys ...string) *jsonc.Node {
	taken := &jsonc.Node{Kind: jsonc.Object}
	for _, key := range keys {
		if value := tree.Take(key); value != nil {
			taken.Set(key, value)
		}
	}
	return taken
}

// takePersonal takes out the settings that no project may make.
func takePersonal(s *shape, tree *jsonc.Node) *jsonc.Node {
	taken := &jsonc.Node{Kind: jsonc.Object}
	for _, key := range slices.Sorted(maps.Keys(s.fields)) {
		switch member := s.fields[key]; {
		case tree.Get(key) == nil:
		case member.project == "never":
			taken.Set(key, tree.Take(key))
		case member.project == "each":
			if inner := takePersonal(member, tree.Get(key)); !inner.Empty() {
				taken.Set(key, inner)
			}
		}
	}
	return taken
}

// finish turns the merged tree into the Config's fields.
func (l *loader) finish() error {
	decode(settingsShape(), l.tree, reflect.ValueOf(&l.Settings).Elem())
	for _, paths := range [][]string{l.Sandbox.WritablePaths, l.Sandbox.ReadablePaths} {
		for i, path := range paths {
			paths[i] = l.Dirs.resolve(path, l.Dir)
		}
	}
	for i, entry := range l.tree.Get("instructions").List() {
		l.Instructions[i] = Instruction{Path: l.Dirs.expand(entry.Text), Confined: l.projectSource(entry) != nil && inProject(entry.Text)}
	}
	l.finishServers()
	l.managedRules, l.projectRules = rulesIn(l.managed), rulesIn(l.tighten)
	for _, prefix := range l.projectDenied {
		if text := strings.TrimSpace(prefix.Text); text != "" {
			l.projectRules.top = append(l.projectRules.top, policy.Rule{Permission: "bash", Pattern: text + "*", Action: policy.Deny})
		}
	}
	for key, value := range l.tree.Members() {
		inUse := value.Given() && !value.Empty() && value.Text != "false" && value.Get("enabled").Str() != "false"
		if missing := settingsShape().fields[key].unbuilt; missing != "" && inUse {
			l.warnings.add(value.Pos, "%s has no effect: kilogo does not have %s yet", key, missing)
		}
	}
	err := l.finishExtensions()
	slices.Sort(l.secrets)
	l.secrets, l.Warnings = slices.Compact(l.secrets), l.warnings.list()
	return err
}
