package migrate

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/config/jsonc"
)

// settingsFiles deals with Kilo 5's own files of modes and MCP servers. In the usual folders they
// are part of the configuration, and need no copy.
func (m *migration) settingsFiles(dir string) {
	modes, servers := filepath.Join(dir, "custom_modes.yaml"), filepath.Join(dir, "mcp_settings.json")
	for _, path := range []string{modes, servers} {
		if !exists(path) {
			continue
		}
		if slices.Contains(m.Config.Sources(), path) {
			m.report("file", filepath.Base(path), Present, "kilogo reads it where it is")
			continue
		}
		data, err := os.ReadFile(path)
		var file *jsonc.Node
		if err == nil && path == modes {
			file, err = jsonc.ParseYAML(path, data)
		} else if err == nil {
			file, err = jsonc.Parse(path, data, func(string, jsonc.Pos) {})
		}
		if err != nil {
			m.report("file", filepath.Base(path), Failed, "%v", err)
			continue
		}
		m.modes(file.Get("customModes"))
		for name, entry := range file.Get("mcpServers").Members() {
			m.server(name, entry)
		}
	}
}

func (m *migration) server(name string, entry *jsonc.Node) {
	const kind = "MCP server"
	_, present := m.Config.MCP[name]
	switch written := entry.String(); {
	case present || m.claimed["mcp."+name]:
		m.report(kind, name, Present, "")
	case !entry.Get("command").Given() && !entry.Get("url").Given():
		m.report(kind, name, LeftOut, "it has neither command nor url")
	case strings.Contains(written, "${workspaceFolder}"):
		m.report(kind, name, LeftOut, "${workspaceFolder} works only in Kilo 5's own files; copy mcp_settings.json to %s",
			filepath.Join(m.Config.Kilo5Stores()[0], "settings"))
	case hasReference(strings.ReplaceAll(written, "${env:", "")):
		m.report(kind, name, LeftOut, wouldBeFilledIn)
	default:
		m.store(kind, name, json.RawMessage(config.ServerOfKilo5(entry, "").String()), "mcp", name)
	}
}

func (m *migration) exportedModes(modes json.RawMessage) {
	parsed, err := jsonc.Parse("customModes", modes, func(string, jsonc.Pos) {})
	if err != nil {
		m.report("setting", "customModes", Failed, "%v", err)
	}
	m.modes(parsed)
}

func (m *migration) modes(modes *jsonc.Node) {
	agents, err := config.AgentsOfModes(modes)
	if err != nil {
		m.report("setting", "customModes", Failed, "%v", err)
	}
	for name, agent := range agents.Members() {
		_, present := m.Config.Agent[name]
		m.set("mode", name, present, json.RawMessage(agent.Indented()), "agent", name)
	}
}
