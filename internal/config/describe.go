package config

import (
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/secret"
)

// Entry is one value of the configuration. Its text may come from a project.
type Entry struct {
	Key    string // such as provider.lab.options.baseURL
	Value  string // as JSON
	Source string // a file with line and column, a variable, a flag or "default"
}

// Entries lists the settings in force, with secrets masked and references as they are written.
func (c *Config) Entries() []Entry {
	var entries []Entry
	list := func(tree *jsonc.Node, note string) {
		eachLeaf(tree, nil, func(n *jsonc.Node, at path) {
			if n.Given() {
				entries = append(entries, Entry{Key: at.String(), Value: n.String(), Source: sourcesOf(n) + note})
			}
		})
	}
	list(c.shown(), "")
	list(c.tighten, ", only where stricter")
	list(c.managed, ", above all other rules")
	return entries
}

// JSON returns the merged settings, masked as in Entries, less the rules that are kept apart.
func (c *Config) JSON() string { return c.shown().Indented() }

// Sources names the files and variables that were read, weakest first.
func (c *Config) Sources() []string { return slices.Clone(c.sourceNames) }

func (c *Config) shown() *jsonc.Node { return c.masked(c.tree) }

func (c *Config) masked(tree *jsonc.Node) *jsonc.Node {
	var masker secret.Masker
	masker.Add(c.secrets...)
	return mapText(tree, nil, func(n *jsonc.Node, at path, previous string) *jsonc.Node {
		text := n.Text
		if n.Written != "" {
			text = n.Written
		}
		for _, value := range literalSecrets(text, at, previous) {
			text = strings.ReplaceAll(text, value, secret.Placeholder)
		}
		return textNode(masker.Mask(text), n.Pos)
	})
}

// literalSecrets returns what must not be shown or exported of a string as it is written. Any
// header or variable may be a credential, whatever it is called.
func literalSecrets(text string, at path, previous string) []string {
	found := secretsIn(text, at, previous)
	if len(at) > 2 && slices.Contains([]string{"headers", "environment", "env"}, at[len(at)-2]) {
		found = []string{text}
	}
	return slices.DeleteFunc(found, func(value string) bool { return value == "" || hasReference(value) })
}

func hasReference(text string) bool {
	for range references(text) {
		return true
	}
	return false
}

// eachLeaf visits every value that is not an object with members.
func eachLeaf(n *jsonc.Node, at path, visit func(*jsonc.Node, path)) {
	for key, value := range n.Members() {
		if value.Is(jsonc.Object) && !value.Empty() {
			eachLeaf(value, at.to(key), visit)
		} else {
			visit(value, at.to(key))
		}
	}
}

// sourcesOf names where a value is from; the items of a list may be from several places.
func sourcesOf(n *jsonc.Node) string {
	if n.Pos.Source.Name == defaultsName {
		return defaultsName
	}
	var earlier []string
	for _, item := range n.Items {
		if name := item.Pos.Source.Name; name != n.Pos.Source.Name && !slices.Contains(earlier, name) {
			earlier = append(earlier, name)
		}
	}
	return strings.Join(append(earlier, n.Pos.String()), ", ")
}

// String returns the entry in one line.
func (e Entry) String() string {
	if e.Value == "" {
		return e.Key + "  # " + e.Source
	}
	return e.Key + " = " + e.Value + "  # " + e.Source
}
