package config

import (
	"fmt"
	"io"
	"path/filepath"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/secret"
)

// Export returns the user's own settings, from Kilo's files and kilogo's, as one configuration
// file. References stay as they are written. Values that hold a secret are left out, and named.
func (c *Config) Export() (file string, leftOut []string) {
	var masker secret.Masker
	masker.Add(c.secrets...)
	all := &jsonc.Node{Kind: jsonc.Object}
	for _, s := range c.personal {
		all = merge(all, mapText(s.raw, nil, func(n *jsonc.Node, _ path, _ string) *jsonc.Node {
			portable := *n
			portable.Text = c.portable(n.Text, s.dir)
			return &portable
		}))
	}
	all.Take("$schema")
	var clean func(n *jsonc.Node, at path) *jsonc.Node
	clean = func(n *jsonc.Node, at path) *jsonc.Node {
		if n.Is(jsonc.Object) {
			return n.Map(func(key string, value *jsonc.Node) *jsonc.Node { return clean(value, at.to(key)) })
		}
		// A list goes as a whole: a command line that lacks one argument means something else.
		tainted := false
		mapText(n.Wrap(at...), nil, func(n *jsonc.Node, at path, previous string) *jsonc.Node {
			tainted = tainted || len(literalSecrets(n.Text, at, previous)) > 0 || masker.Mask(n.Text) != n.Text
			return nil
		})
		if tainted {
			leftOut = append(leftOut, at.String())
			return nil
		}
		return n
	}
	return clean(all, nil).Indented() + "\n", leftOut
}

// portable spells the {file:} paths in text so that they do not depend on the folder of their
// configuration file, or on the name of the home folder.
func (c *Config) portable(text, dir string) string {
	spelled, done := "", 0
	for ref := range references(text) {
		if ref.kind != "file" {
			continue
		}
		file := c.Dirs.resolve(ref.target, dir)
		if rel, err := filepath.Rel(c.Dirs.Home, file); err == nil && filepath.IsLocal(rel) {
			file = "~/" + rel
		}
		spelled += text[done:ref.start] + "{file:" + filepath.ToSlash(file) + "}"
		done = ref.end
	}
	return spelled + text[done:]
}

// Import merges the configuration file in r into kilogo's own, and returns the keys that it set.
func Import(dirs Dirs, name string, r io.Reader) (keys, notes []string, err error) {
	data, err := readLimited(name, r)
	if err != nil {
		return nil, nil, err
	}
	patch, err := parse(name, data, &warnings{})
	if err != nil {
		return nil, nil, err
	}
	if patch == nil {
		return nil, nil, fmt.Errorf("%s is empty", name)
	}
	if patch.Get("providerProfiles") != nil {
		return nil, nil, fmt.Errorf("%s is a settings export of Kilo 5, not a configuration file", name)
	}
	eachLeaf(patch, nil, func(_ *jsonc.Node, at path) { keys = append(keys, at.String()) })
	notes, err = apply(dirs, patch)
	return keys, notes, err
}
