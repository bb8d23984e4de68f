package config

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kilogo/internal/config/jsonc"
)

// findServers adds Kilo 5's files of MCP servers.
func (l *loader) findServers() {
	for _, store := range l.Kilo5Stores() {
		l.addServers(filepath.Join(store, "settings", "mcp_settings.json"), personal, "")
	}
	if !l.ReadsProject() {
		return
	}
	for _, dir := range slices.Compact([]string{l.Root, l.Dir}) {
		found := false
		for _, name := range []string{".kilocode/mcp.json", ".kilo/mcp.json", ".roo/mcp.json", ".cursor/mcp.json", ".mcp.json"} {
			file := filepath.Join(dir, name)
			if _, err := os.Lstat(file); !absent(err) && (!found || name == ".kilo/mcp.json") {
				found = true
				l.addServers(file, untrusted, l.Root)
			}
		}
	}
}

// addServers only warns of a broken file or entry: it may be another program's, and without its
// servers nothing is less safe.
func (l *loader) addServers(file string, scope scope, root string) {
	if l.err != nil {
		return
	}
	before := len(l.sources)
	l.addFile(file, scope, root)
	if l.err != nil {
		l.warnings.add(named(file), "its MCP servers are left out: %v", l.err)
		l.sources, l.err = l.sources[:before], nil
	}
	if len(l.sources) == before || l.sources[before].raw == nil {
		return
	}
	s := l.sources[before]
	entries := s.raw.Get("mcpServers")
	if !entries.Is(jsonc.Object) && !s.raw.Empty() {
		l.warnings.add(s.raw.Pos, `there is no "mcpServers" object, so this file names no server`)
	}
	s.raw, s.servers = &jsonc.Node{Kind: jsonc.Object, Pos: s.raw.Pos}, true
	for name, entry := range entries.Members() {
		server := ServerOfKilo5(entry, l.Root).Wrap("mcp", name)
		switch _, err := check(server.Clone(), &l.warnings); {
		case err != nil:
			l.warnings.add(named(file), "the server %q is left out: %v", name, err)
		case !entry.Get("command").Given() && !entry.Get("url").Given():
			l.warnings.add(entry.Pos, "the server %q is left out: it has neither command nor url", name)
		default:
			jsonc.Merge(s.raw, server)
		}
	}
}

// ServerOfKilo5 translates an entry of Kilo 5's mcpServers, for the project at root, into one of mcp.
func ServerOfKilo5(entry *jsonc.Node, root string) *jsonc.Node {
	server := &jsonc.Node{Kind: jsonc.Object, Pos: entry.Pos}
	carry := func(from *jsonc.Node, to ...string) {
		if from.Given() {
			jsonc.Merge(server, from.Wrap(to...))
		}
	}
	for _, key := range []string{"cwd", "url", "headers", "alwaysAllow", "disabledTools", "watchPaths"} {
		carry(entry.Get(key), key)
	}
	if command, args := entry.Get("command"), entry.Get("args"); command.Given() {
		argv := &jsonc.Node{Kind: jsonc.Array, Pos: command.Pos, Items: append([]*jsonc.Node{command}, args.List()...)}
		if args.Given() && !args.Is(jsonc.Array) {
			argv = args // the check refuses it
		}
		carry(scalarsAsText(argv), "command")
	}
	carry(scalarsAsText(entry.Get("env")), "environment")
	switch kind := entry.Get("type"); strings.ToLower(strings.TrimSpace(kind.Str())) {
	case "", "stdio":
	case "http", "streamablehttp":
		carry(textNode("streamable-http", kind.Pos), "transport")
	default:
		carry(kind, "transport")
	}
	disabled := entry.Get("disabled")
	if disabled.Is(jsonc.Bool) {
		disabled = flagNode(disabled.Text == "false", disabled.Pos)
	} else if disabled.Given() {
		disabled = textNode(disabled.Text, disabled.Pos)
	}
	carry(disabled, "enabled")
	timeout := entry.Get("timeout")
	if timeout.Is(jsonc.Number) {
		const longest = 3600 // seconds
		timeout = &jsonc.Node{Kind: jsonc.Number, Pos: timeout.Pos, Text: strconv.Itoa(int(min(timeout.Float(), longest) * 1000))}
	}
	carry(timeout, "timeout")
	for _, key := range []string{"clientId", "clientSecret", "disabled"} {
		carry(entry.Get("oauth", key), "oauth", key)
	}
	var scopes []string
	for _, scope := range entry.Get("oauth", "scopes").List() {
		scopes = append(scopes, scope.Text)
	}
	if scopes != nil {
		carry(textNode(strings.Join(scopes, " "), entry.Pos), "oauth", "scope")
	}
	variables := strings.NewReplacer("${env:", "{env:", "${workspaceFolder}", root)
	return mapText(server, nil, func(n *jsonc.Node, _ path, _ string) *jsonc.Node { return textNode(variables.Replace(n.Text), n.Pos) })
}

// scalarsAsText lets a port or a switch be written without quotes.
func scalarsAsText(n *jsonc.Node) *jsonc.Node {
	if n == nil {
		return nil
	}
	return n.Map(func(_ string, value *jsonc.Node) *jsonc.Node {
		if value.Is(jsonc.Number) || value.Is(jsonc.Bool) {
			return textNode(value.Text, value.Pos)
		}
		return value
	})
}
