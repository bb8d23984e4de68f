package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/egress"
)

const permissionVariable = "KILO_PERMISSION"

func (c *Config) switchedOn(variable string) bool {
	value := strings.ToLower(c.Getenv(variable))
	return value == "1" || value == "true"
}

// fromVariables returns the settings that single variables make.
func (l *loader) fromVariables() (*jsonc.Node, error) {
	tree := &jsonc.Node{Kind: jsonc.Object}
	if value := l.Getenv(permissionVariable); value != "" {
		permission, err := parse(permissionVariable, []byte(value), &l.warnings)
		if err != nil {
			return nil, err
		}
		if permission != nil {
			tree.Set("permission", permission)
		}
	}
	for _, off := range [][2]string{{"KILO_DISABLE_AUTOCOMPACT", "auto"}, {"KILO_DISABLE_PRUNE", "prune"}} {
		if l.switchedOn(off[0]) {
			jsonc.Merge(tree, flagNode(false, named(off[0])).Wrap("compaction", off[1]))
		}
	}
	return check(tree, &l.warnings)
}

func flagNode(on bool, at jsonc.Pos) *jsonc.Node {
	return &jsonc.Node{Kind: jsonc.Bool, Text: fmt.Sprint(on), Pos: at}
}

// chosenProfile returns the settings of the profile in use, with its name, or nil.
func (l *loader) chosenProfile(flag string, admin *jsonc.Node) (*jsonc.Node, error) {
	name := l.tree.Get("profile")
	if value := l.Getenv("KILOGO_PROFILE"); value != "" {
		name = textNode(value, named("KILOGO_PROFILE"))
	}
	if flag != "" {
		name = textNode(flag, named("--profile"))
	}
	if fixed := admin.Get("profile"); fixed.Given() {
		if name.Str() != "" && name.Text != fixed.Text {
			l.warnings.add(name.Pos, "profile is ignored: %s fixes it", fixed.Pos.Source.Name)
		}
		name = fixed
	}
	if name.Str() == "" {
		return nil, nil
	}
	profiles := jsonc.Merge(l.tree.Get("profiles").Clone(), admin.Get("profiles"))
	profile := profiles.Get(name.Text)
	if !profile.Given() {
		var names []string
		for key, value := range profiles.Members() {
			if value.Given() {
				names = append(names, key)
			}
		}
		return nil, name.Pos.Errorf("there is no such entry in profiles; it has %s. To make one, run `kilogo auth login PROVIDER --profile NAME`, "+
			"or `kilogo config set profiles.NAME.model PROVIDER/MODEL`", cmp.Or(strings.Join(names, ", "), "none"))
	}
	profile.Set("profile", name)
	return profile, nil
}

// applyFlags adds the flags for one run to the sandbox's settings.
func (l *loader) applyFlags(flags Flags) error {
	for _, host := range flags.AllowHosts {
		if _, err := egress.ParseHost(host); err != nil {
			return fmt.Errorf("--allow-host: %w", err)
		}
	}
	sandbox := l.tree.Get("sandbox")
	for _, flag := range []struct {
		name, key string
		values    []string
	}{
		{"--allow-host", "allowed_hosts", flags.AllowHosts},
		{"--allow-write", "writable_paths", flags.AllowWrite},
		{"--allow-read", "readable_paths", flags.AllowRead},
	} {
		if slices.Contains(flag.values, "") {
			return fmt.Errorf("%s needs a value", flag.name)
		}
		added := &jsonc.Node{Kind: jsonc.Array, Pos: named(flag.name)}
		for _, value := range flag.values {
			added.Items = append(added.Items, textNode(value, added.Pos))
		}
		if !added.Empty() {
			sandbox.Set(flag.key, union(sandbox.Get(flag.key), added))
		}
	}
	if flags.NoSandbox {
		sandbox.Set("enabled", flagNode(false, named("--no-sandbox")))
	}
	return nil
}
