package migrate

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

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
		for name := range file.Get("mcpServers").Members() {
			if _, present := m.Config.MCP[name]; present {
				m.report("MCP server", name, Present, "")
				continue
			}
			m.report("MCP server", name, LeftOut, "its file may hold keys, and is not in a folder that kilogo reads; copy it to %s",
				filepath.Join(m.Config.Kilo5Stores()[0], "settings"))
		}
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
