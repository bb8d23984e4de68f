package config

import (
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/secret"
)

// PersonalJSON returns what kilogo's own file holds, and what all of the user's files hold
// together, masked as in Entries.
func (c *Config) PersonalJSON() (own, all string) {
	ownTree, allTree := &jsonc.Node{Kind: jsonc.Object}, &jsonc.Node{Kind: jsonc.Object}
	for _, s := range c.personal {
		if !s.raw.Is(jsonc.Object) {
			continue
		}
		allTree = merge(allTree, s.raw.Clone())
		if slices.Contains(ownFiles(c.Dirs), s.name) {
			ownTree = merge(ownTree, s.raw.Clone())
		}
	}
	return c.masked(ownTree).String(), c.masked(allTree).String()
}

// Merge lays a JSON object over kilogo's own file. A client may send back what it was shown, so a
// masked value that is unchanged is passed over.
func (c *Config) Merge(data []byte) error {
	patch, err := parse("the request", data, &warnings{})
	if err != nil || patch == nil {
		return err
	}
	var prune func(n, shown *jsonc.Node) *jsonc.Node
	prune = func(n, shown *jsonc.Node) *jsonc.Node {
		switch {
		case !holdsMask(n):
			return n
		case shown != nil && n.String() == shown.String():
			return nil
		case n.Is(jsonc.Object):
			return n.Map(func(key string, value *jsonc.Node) *jsonc.Node { return prune(value, shown.Get(key)) })
		}
		return n
	}
	if patch = prune(patch, c.shown()); patch != nil {
		_, err = apply(c.Dirs, patch)
	}
	return err
}

func holdsMask(n *jsonc.Node) bool { return strings.Contains(n.String(), secret.Placeholder) }

// refuseMasks keeps the placeholder from being saved over the secret for which it stands.
func refuseMasks(patch *jsonc.Node) (err error) {
	eachLeaf(patch, nil, func(n *jsonc.Node, at path) {
		if holdsMask(n) {
			err = fmt.Errorf("%s holds %q; give the real value, or leave the setting out", at, secret.Placeholder)
		}
	})
	return err
}
