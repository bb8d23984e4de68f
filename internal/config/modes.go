package config

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/policy"
)

// AccountFile returns where the Kilo account of an auth profile is kept, with its organization's modes.
func (d Dirs) AccountFile(authProfile string) string {
	return filepath.Join(d.Data, "kilo-account", url.QueryEscape(cmp.Or(authProfile, "default"))+".json")
}

// Kilo5Stores returns the folders in which Kilo 5 may keep its settings and tasks, weakest first.
func (c *Config) Kilo5Stores() []string {
	home, editors := c.Dirs.Home, filepath.Dir(c.Dirs.Config)
	switch runtime.GOOS {
	case "darwin":
		editors = filepath.Join(home, "Library", "Application Support")
	case "windows":
		editors = cmp.Or(c.Getenv("APPDATA"), filepath.Join(home, "AppData", "Roaming"))
	}
	stores := []string{filepath.Join(home, ".kilocode", "cli", "global")}
	for _, editor := range append(joinAll(editors, "VSCodium", "Cursor", "Code - Insiders", "Code"), filepath.Join(home, ".vscode-server", "data")) {
		stores = append(stores, filepath.Join(editor, "User", "globalStorage", "kilocode.kilo-code"))
	}
	return stores
}

// findModes adds Kilo 5's files of modes.
func (l *loader) findModes() {
	for _, store := range l.Kilo5Stores() {
		l.addDocument(filepath.Join(store, "settings", "custom_modes.yaml"), "", modesFormat)
	}
	if l.Root != l.Dirs.Home {
		l.addDocument(filepath.Join(l.Dirs.Home, ".kilocodemodes"), "", modesFormat)
	}
	if !l.ReadsProject() {
		return
	}
	// Kilo 5's project is the folder that the editor has open, which may lie below the repository's top.
	for _, dir := range l.Ancestry() {
		if !l.addDocument(filepath.Join(dir, ".kilocodemodes"), l.Root, modesFormat) {
			l.addDocument(filepath.Join(dir, ".roomodes"), l.Root, modesFormat)
		}
	}
}

func modesFormat(s *source) (*jsonc.Node, error) {
	s.modes = true
	// YAML takes most JSON, but neither its comments nor its tabs.
	file, err := jsonc.Parse(s.name, s.data, func(string, jsonc.Pos) {})
	if err != nil {
		if file, err = jsonc.ParseYAML(s.name, s.data); err != nil {
			return nil, err
		}
	}
	if !file.Given() || file.Empty() {
		return nil, nil
	}
	if file.Get("customModes") == nil {
		return nil, file.Pos.Errorf("the modes must be listed under customModes")
	}
	agents, err := AgentsOfModes(file.Get("customModes"))
	if err != nil || agents.Empty() {
		return nil, err
	}
	return agents.Wrap("agent"), nil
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
		// The user cannot mend these, so one that is broken must not stop every run.
		if name, agent, err := agentOfMode(mode); err != nil {
			l.warnings.add(named("a mode of your Kilo organization is left out"), "%v", err)
		} else if !l.fromModeFile[name] {
			settings = jsonc.Merge(settings, agent.Wrap("agent", name))
		}
	}
	return settings
}

// AgentsOfModes translates a list of Kilo 5's modes into a value for the agent setting.
func AgentsOfModes(modes *jsonc.Node) (*jsonc.Node, error) {
	agents := &jsonc.Node{Kind: jsonc.Object}
	if !modes.Given() {
		return agents, nil
	}
	if agents.Pos = modes.Pos; !modes.Is(jsonc.Array) {
		return nil, modes.Pos.Errorf("customModes must be a list")
	}
	for _, mode := range modes.Items {
		name, agent, err := agentOfMode(mode)
		if err != nil {
			return nil, err
		}
		if agents.Get(name) != nil {
			return nil, mode.Pos.Errorf("there are two modes for the agent %s; rename one", path{name})
		}
		agents.Set(name, agent)
	}
	return agents, nil
}

// formerNames are the built-in agents that Kilo has had under another name.
var formerNames = map[string]string{"build": "code", "architect": "plan"}

// CurrentAgentName returns what a built-in agent is called now, and any other name as it is.
func CurrentAgentName(name string) string { return cmp.Or(formerNames[name], name) }

// Slugs returns the names that an agent has in the names of Kilo 5's files.
func Slugs(agent string) []string {
	for former, current := range formerNames {
		if current == agent {
			return []string{agent, former}
		}
	}
	return []string{agent}
}

// groupPermissions lists what each of Kilo 5's tool groups stands for.
var groupPermissions = [][]string{
	{"read", "read", "grep", "glob", "lsp", "semantic_search"}, {"edit", "edit"}, {"command", "bash"},
	{"browser", "browser", "webfetch", "websearch"}, {"mcp", "mcp"}, {"modes"},
}

// agentOfMode translates a mode of Kilo 5. Its groups only take tools away, so that the user's own
// rules hold for the rest.
func agentOfMode(mode *jsonc.Node) (name string, agent *jsonc.Node, err error) {
	if err := refuseSlips(mode, "roleDefinition", "customInstructions", "whenToUse", "groups"); err != nil {
		return "", nil, err
	}
	name = strings.TrimSpace(mode.Get("slug").Str())
	if isBuiltinAgent(strings.ToLower(name)) {
		name = CurrentAgentName(strings.ToLower(name))
	}
	if name == "" {
		return "", nil, mode.Pos.Errorf("each mode needs a slug")
	}
	groups, err := groupsOf(mode)
	if err != nil {
		return "", nil, err
	}
	agent = &jsonc.Node{Kind: jsonc.Object, Pos: mode.Pos}
	field := func(key string) string { return strings.TrimSpace(mode.Get(key).Str()) }
	set := func(value string, at ...string) {
		if value != "" {
			jsonc.Merge(agent, textNode(value, mode.Pos).Wrap(at...))
		}
	}
	prompt := []string{field("roleDefinition"), field("customInstructions")}
	for _, file := range mode.Get("rulesFiles").List() {
		prompt = append(prompt, strings.TrimSpace(file.Get("content").Str()))
	}
	set(field("name"), "displayName")
	set(cmp.Or(field("whenToUse"), field("description")), "description")
	set(strings.Join(slices.DeleteFunc(prompt, func(text string) bool { return text == "" }), "\n\n"), "prompt")
	if !isBuiltinAgent(name) {
		set("all", "mode") // in Kilo 5 a task can be handed to any mode
	}
	_, edits := groups["edit"]
	_, runs := groups["command"]
	if name == "orchestrator" && !edits && !runs {
		return name, agent, nil // denials would pass to its subagents, and its built-in limits do not
	}
	for _, group := range groupPermissions {
		fileRegex, has := groups[group[0]]
		for _, permission := range group[1:] {
			if !has {
				set("deny", "permission", permission)
			} else if fileRegex != "" && permission == "edit" {
				set("deny", "permission", permission, policy.NotRegexPrefix+fileRegex)
			}
		}
	}
	if name == "orchestrator" || edits && slices.Contains([]string{"plan", "ask", "review", "explore"}, name) {
		agent.Set("lift_limits", &jsonc.Node{Kind: jsonc.Bool, Text: "true", Pos: mode.Pos})
	}
	return name, agent, nil
}

// groupsOf returns a mode's groups, each with its fileRegex.
func groupsOf(mode *jsonc.Node) (map[string]string, error) {
	if listed := mode.Get("groups"); listed.Given() && !listed.Is(jsonc.Array) {
		return nil, listed.Pos.Errorf("groups must be a list")
	}
	groups := map[string]string{}
	for _, entry := range mode.Get("groups").List() {
		var options *jsonc.Node
		if len(entry.Items) == 2 {
			options = entry.Items[1]
		}
		if len(entry.Items) == 1 || len(entry.Items) == 2 {
			entry = entry.Items[0]
		}
		name := strings.ToLower(strings.TrimSpace(entry.Text))
		if _, repeated := groups[name]; repeated || !slices.ContainsFunc(groupPermissions, func(group []string) bool { return group[0] == name }) {
			return nil, entry.Pos.Errorf("a group is read, edit, command, browser, mcp or modes, or [edit, {fileRegex: ...}], and is given once")
		}
		if options.Given() && !options.Is(jsonc.Object) {
			return nil, options.Pos.Errorf("a group's options must be written as {fileRegex: ...}")
		}
		// Passed over, a slip here would let the mode edit every file.
		for key, value := range options.Members() {
			if key != "description" && (key != "fileRegex" || !value.Is(jsonc.String)) {
				return nil, value.Pos.Errorf("a group's options are fileRegex, in quotes, and description")
			}
		}
		groups[name] = options.Get("fileRegex").Str()
		if err := (policy.Rule{Pattern: policy.RegexPrefix + groups[name]}).CheckRegex(); err != nil {
			return nil, options.Get("fileRegex").Pos.Errorf("fileRegex is not a valid regular expression: %w", err)
		}
	}
	return groups, nil
}
