package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
)

// Key describes one setting, for the reference.
type Key struct {
	Path    string // with NAME for a key of the user's choice, and [] for a list's item
	Type    string
	Values  []string // all that it can take, if they are few
	Default string   // in JSON
	Project string   // the rule for a project's files: see restriction. "never" also holds after trust
	Doc     string
	Like    string // the Path of a setting whose members it shares
	Foreign bool   // Kilo's key, with no field in Settings
}

// Keys returns every setting, each followed by its members.
func Keys() ([]Key, error) {
	fallback, err := jsonc.Parse(defaultsName, []byte(defaults), nil)
	if err != nil {
		return nil, err
	}
	var keys []Key
	described := map[string]string{} // a struct's name -> its first path
	var walk func(s *shape, prefix string, fallback *jsonc.Node, inherited, unset string)
	walk = func(s *shape, prefix string, fallback *jsonc.Node, inherited, unset string) {
		names := slices.SortedFunc(maps.Keys(s.fields), func(a, b string) int {
			return cmp.Or(cmp.Compare(s.fields[a].index, s.fields[b].index), cmp.Compare(a, b))
		})
		for _, name := range names {
			field, value := s.fields[name], fallback.Get(name)
			key := Key{Path: prefix + name, Type: field.typeName(), Values: field.enum, Doc: field.doc, Foreign: field.index < 0}
			key.Project = cmp.Or(inherited, field.project, unset)
			if value.Given() && !value.Is(jsonc.Object) {
				key.Default = value.String()
			}
			inner, at := field, key.Path
			for ; inner.fields == nil && inner.elem != nil; inner = inner.elem {
				if inner.form == list {
					at += "[]"
				} else {
					at += ".NAME"
				}
			}
			key.Like = described[inner.name]
			if keys = append(keys, key); key.Foreign || key.Like != "" || inner.fields == nil {
				continue
			}
			if inner.name != "" {
				described[inner.name] = at
			}
			switch key.Project {
			case "each":
				walk(inner, at+".", value, "", unset)
			case "tighten":
				walk(inner, at+".", value, "", "never")
			default:
				walk(inner, at+".", value, key.Project, unset)
			}
		}
	}
	walk(settingsShape(), "", fallback, "", "trust")
	return keys, nil
}

func (s *shape) typeName() string {
	name := [...]string{
		anything: "any", text: "string", boolean: "boolean", count: "integer", number: "number", timeout: "integer or false",
		list: "list", record: "object", rules: "rules", flagOrRecord: "boolean or object",
	}[s.form]
	if s.form == list && !strings.Contains(s.elem.typeName(), " ") && s.elem.form != anything {
		name += " of " + s.elem.typeName() + "s"
	}
	return name
}
