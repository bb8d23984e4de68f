package config

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"kilogo/internal/config/jsonc"
)

// AccountFile returns where the Kilo account of an auth profile is kept, with its organization's modes.
func (d Dirs) AccountFile(authProfile string) string {
	return filepath.Join(d.Data, "kilo-account", url.QueryEscape(cmp.Or(authProfile, "default"))+".json")
}

// organizationAgents returns the modes of the user's Kilo organization as settings, or nil. They
// come from a server, so references in them stay plain text.
func (l *loader) organizationAgents(authProfile string) *jsonc.Node {
	file := l.Dirs.AccountFile(authProfile)
	data, err := readFile(os.OpenFile, file)
	if absent(err) {
		return nil
	}
	var account *jsonc.Node
	if err == nil {
		account, err = parse(file, data, &l.warnings)
	}
	if err != nil {
		l.warnings.add(named("your Kilo organization's modes"), "%v; sign in again to fetch them", err)
		return nil
	}
	var settings *jsonc.Node
	for _, mode := range account.Get("customModes").List() {
		if slug := mode.Get("slug").Str(); slug != "" {
			settings = jsonc.Merge(settings, agentOfMode(mode).Wrap("agent", slug))
		}
	}
	return settings
}

// agentOfMode translates a mode of Kilo 5. Its groups only take tools away, so that the user's own
// rules hold for the rest.
func agentOfMode(mode *jsonc.Node) *jsonc.Node {
	field := func(key string) string { return mode.Get(key).Str() }
	agent := textNode("primary", mode.Pos).Wrap("mode")
	agent.Set("displayName", textNode(field("name"), mode.Pos))
	agent.Set("description", textNode(cmp.Or(field("description"), field("whenToUse")), mode.Pos))
	agent.Set("prompt", textNode(strings.TrimSpace(field("roleDefinition")+"\n\n"+field("customInstructions")), mode.Pos))

	// A group that is limited by a fileRegex is a list, and counts as absent: rules have no such patterns.
	has := map[string]bool{}
	for _, group := range mode.Get("groups").List() {
		has[group.Text] = true
	}
	for _, tool := range [][2]string{{"read", "read"}, {"grep", "read"}, {"glob", "read"}, {"edit", "edit"}, {"bash", "command"}} {
		if !has[tool[1]] {
			jsonc.Merge(agent, textNode("deny", mode.Pos).Wrap("permission", tool[0]))
		}
	}
	return agent
}

// warnOfUnread tells of agents and commands in files of their own, which Kilo would read from the
// configuration folders: their limits do not hold here.
func (l *loader) warnOfUnread(folders []string) {
	candidates := []string{filepath.Join(l.Root, ".kilocodemodes")}
	for _, folder := range folders {
		if _, err := os.Lstat(folder); err == nil {
			candidates = append(candidates, joinAll(folder, "agent", "agents", "mode", "modes", "command", "commands")...)
		}
	}
	var found []string
	for _, candidate := range candidates {
		if _, err := os.Lstat(candidate); err == nil {
			found = append(found, candidate)
		}
	}
	if len(found) > 0 {
		l.warnings.add(named(strings.Join(found, ", ")), "not read: kilogo takes agents and commands only from the agent and command settings so far")
	}
}
