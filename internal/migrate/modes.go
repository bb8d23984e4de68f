package migrate

import (
	"encoding/json"
	"path/filepath"
)

func (m *migration) modes(modes json.RawMessage) {
	if isOn(modes) {
		m.report("setting", "customModes", LeftOut, "declare them in the agent setting")
	}
}

func (m *migration) settingsFiles(dir string) {
	for _, name := range []string{"custom_modes.yaml", "mcp_settings.json"} {
		if exists(filepath.Join(dir, name)) {
			m.report("file", name, LeftOut, "it is not copied")
		}
	}
}
