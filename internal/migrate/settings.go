package migrate

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/auth"
	"kilogo/internal/config"
	"kilogo/internal/session"
)

// settingsExport carries the file that Kilo 5's settings page exports.
func (m *migration) settingsExport(path string) error {
	var export struct {
		ProviderProfiles struct {
			Current string                    `json:"currentApiConfigName"`
			Configs map[string]session.Record `json:"apiConfigs"`
			ByMode  map[string]string         `json:"modeApiConfigs"`
		} `json:"providerProfiles"`
		Global session.Record `json:"globalSettings"`
	}
	if _, err := readJSON(path, &export); err != nil {
		return err
	}
	profiles := export.ProviderProfiles
	if profiles.Configs == nil && export.Global == nil {
		return errors.New(`it has neither "providerProfiles" nor "globalSettings"; for an exported session, use ` + "`kilogo import`")
	}
	// Choosing a profile would hide the model and the credentials that the user has.
	stored, err := m.credentials(auth.DefaultProfile).List()
	usable := slices.ContainsFunc(stored, func(entry auth.Entry) bool { return auth.Known(entry.Type) })
	unchosen := err == nil && !usable && m.Config.Model == "" && m.Config.Profile == ""
	for _, name := range slices.Sorted(maps.Keys(profiles.Configs)) {
		if m.profile(name, profiles.Configs[name]) && name == profiles.Current && unchosen {
			m.set("setting", "profile", false, name, "profile")
		}
	}
	if profiles.Current != "" && profiles.Configs[profiles.Current] == nil {
		m.report("setting", "currentApiConfigName", LeftOut, "there is no profile %q", profiles.Current)
	}
	if len(slices.Compact(slices.Sorted(maps.Values(profiles.ByMode)))) > 1 {
		m.report("setting", "modeApiConfigs", LeftOut, "an agent has a model here, not a profile; set agent.NAME.model")
	}
	m.exportedModes(export.Global["customModes"])
	delete(export.Global, "customModes")
	m.globalSettings(export.Global)
	if rest := (fields{export.Global}).rest(); len(rest) > 0 {
		m.report("settings", "of the editor's interface and tools", LeftOut, "%s", strings.Join(rest, ", "))
	}
	return nil
}

// globalSettings carries the settings that have an equal, and takes those it has dealt with out of global.
func (m *migration) globalSettings(global session.Record) {
	cfg := m.Config
	if !isOn(global["alwaysAllowExecute"]) || !isOn(global["autoApprovalEnabled"]) {
		delete(global, "allowedCommands") // the list was not in force
	}
	for _, setting := range []struct {
		from, to string
		present  bool
	}{
		{"allowedCommands", "allowedCommands", len(cfg.AllowedCommands) > 0},
		{"allowedMaxRequests", "max_steps", cfg.MaxSteps > 0},
		{"allowedMaxCost", "max_cost", cfg.MaxCost > 0},
		{"language", "language", cfg.Language != ""},
	} {
		if value := global[setting.from]; isOn(value) {
			m.set("setting", setting.to, setting.present, value, setting.to)
		}
		delete(global, setting.from)
	}
	m.deniedCommands(global["deniedCommands"])
	delete(global, "deniedCommands")
	if isOn(global["customInstructions"]) {
		m.report("setting", "customInstructions", LeftOut, "put the text in a file, and name that in the instructions setting")
	}
	delete(global, "customInstructions")
	var approvals []string
	for _, name := range (fields{global}).rest() {
		if strings.HasPrefix(name, "alwaysAllow") || name == "yoloMode" || name == "autoApprovalEnabled" {
			approvals = append(approvals, name)
			delete(global, name)
		}
	}
	if len(approvals) > 0 {
		m.report("settings", strings.Join(approvals, ", "), LeftOut, "kilogo does not ask for what stays inside its sandbox; the permission setting makes it ask")
	}
}

// deniedCommands adds to the user's list. Leaving a denial out because there are others would allow it.
func (m *migration) deniedCommands(value json.RawMessage) {
	var denied []string
	if !isOn(value) {
		return
	} else if json.Unmarshal(value, &denied) != nil {
		m.report("setting", "deniedCommands", Failed, "it is not a list of texts")
		return
	}
	before := len(m.denied)
	for _, prefix := range denied {
		if !slices.Contains(m.denied, prefix) {
			m.denied = append(m.denied, prefix)
		}
	}
	delete(m.claimed, "deniedCommands")
	m.set("setting", "deniedCommands", len(m.denied) == before, m.denied, "deniedCommands")
}

const wouldBeFilledIn = "it holds {file:...} or {env:...}, which was plain text in Kilo 5 and would be filled in here"

func hasReference(text string) bool {
	return strings.Contains(text, "{file:") || strings.Contains(text, "{env:")
}

// set stores a setting unless the user has one, and reports whether it did.
func (m *migration) set(kind, name string, present bool, value any, keys ...string) bool {
	data, _ := json.Marshal([]any{keys, value}) // store reports a value that does not encode
	switch {
	case present || m.claimed[strings.Join(keys, ".")]:
		m.report(kind, name, Present, "")
	case hasReference(string(data)):
		m.report(kind, name, LeftOut, wouldBeFilledIn)
	default:
		return m.store(kind, name, value, keys...)
	}
	return false
}

func (m *migration) store(kind, name string, value any, keys ...string) bool {
	var err error
	switch {
	case m.DryRun:
	case keys[0] == "mcp" || keys[0] == "profiles":
		err = config.SetStowed(m.Config.Dirs, keys, value)
	default:
		_, err = config.Set(m.Config.Dirs, keys, value)
	}
	if err != nil {
		m.report(kind, name, Failed, "%v", err)
		return false
	}
	m.claimed[strings.Join(keys, ".")] = true
	m.report(kind, name, Carried, "")
	return true
}
