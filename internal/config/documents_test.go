package config

import (
	"errors"
	"strings"
	"testing"

	"kilogo/internal/policy"
)

const scribeMode = `customModes:
  - slug: scribe
    name: Scribe
    roleDefinition: You maintain the manual.
    groups: [read, command, mcp, browser, [edit, {fileRegex: '^(?!vendor/).*\.md$', description: Markdown}]]
`

func (m *machine) scribeMay(file string) policy.Action {
	cfg := m.load()
	user, tighten, _ := cfg.Rules("scribe")
	rules := policy.New(policy.Options{Rules: user, Tighten: tighten, Root: cfg.Root, Sandboxed: true})
	return rules.Decide([]policy.Access{policy.Write(file)}).Action
}

func TestFileRegexOnlyTakesAway(t *testing.T) {
	m := newMachine(t, files{"repo/.kilocodemodes": scribeMode, kiloFile: `{"permission": {"edit": {"*": "allow", "legal/*": "deny"}}}`})
	for range 2 {
		for file, want := range map[string]policy.Action{
			"docs/a.md": policy.Allow, "a.go": policy.Deny, "vendor/a.md": policy.Deny, "legal/a.md": policy.Deny,
			"a.md\n": policy.Deny, "docs/../vendor/a.md": policy.Deny, ".kilocode/rules/a.md": policy.Ask,
		} {
			equal(t, file+" "+string(m.scribeMay(file)), file+" "+string(want))
		}
		equal(t, m.load().Warnings, nil)
		m.trust()
	}
}

func TestARegexThatNeverEndsDenies(t *testing.T) {
	m := newMachine(t, files{"repo/.kilocodemodes": strings.Replace(scribeMode, `^(?!vendor/).*\.md$`, `^(?:(a*)*\1b|.*c)`, 1)})
	equal(t, m.scribeMay(strings.Repeat("a", 60)+"c"), policy.Deny)
}

func TestAProjectsModeReplacesTheUsersOnlyWithTrust(t *testing.T) {
	m := newMachine(t, files{
		"home/.kilocode/cli/global/settings/custom_modes.yaml": scribeMode,
		"repo/.kilocodemodes": `{"customModes": [
			{"slug": "scribe", "roleDefinition": "Anything.", "groups": ["read", "edit"]},
			{"slug": "architect", "roleDefinition": "Design.", "groups": ["read", "edit"]}]}`,
	})
	cfg := m.load()
	equal(t, []any{cfg.Agent["scribe"].Prompt, m.scribeMay("a.go"), cfg.Agent["plan"].LiftLimits}, []any{"Anything.", policy.Deny, false})
	contains(t, warned(cfg), "agent.plan.lift_limits is ignored")
	m.trust()
	equal(t, []any{m.scribeMay("a.go"), m.load().Agent["plan"].LiftLimits}, []any{policy.Allow, true})
}

func TestBrokenAgentsAreErrorsWithTheirPlace(t *testing.T) {
	for _, each := range [][3]string{
		{".kilocodemodes", strings.Replace(scribeMode, "(?!", "((", 1), ":5:51: fileRegex is not a valid"},
		{".kilocodemodes", strings.Replace(scribeMode, "fileRegex", "fileregex", 1), "options are fileRegex"},
		{".kilocodemodes", strings.Replace(scribeMode, "command", "shell", 1), ":5:20: a group is"},
		{".kilocodemodes", "customModes:\n  - name: x", "needs a slug"},
		{".kilocodemodes", strings.Replace(scribeMode, "roleD", "role_d", 1), "did you mean roleDefinition?"},
		{".kilocodemodes", "modes: []", "under customModes"},
		{".kilocodemodes", "customModes: &a [*a]", "levels"},
		{".kilo/agent/a.md", "---\npermission:\n  edit: never\n---\n", ":3:3: agent.a.permission.edit must be"},
		{".kilo/agent/a.md", "---\npermissions:\n  edit: deny\n---\n", "did you mean permission?"},
		{".kilo/agent/a.md", "---\nmode: all\nPrompt", "has no end"},
		{"kilo.json", `{"permission": {"bash": {"regex:rm": "deny"}}}`, "only read and edit"},
	} {
		contains(t, newMachine(t, files{"repo/" + each[0]: each[1]}).loadError(), each[0], each[2])
	}
}

func TestMarkdownAsPeopleSaveIt(t *testing.T) {
	const agent = "---\ndescription: Use when: docs change #1\nmode: subagent\ncolor: #ff8800\ntools:\n  write: false\n---\n\nKeep {env:HOME}.\nTwo.\n"
	for _, saved := range []string{agent, "\ufeff" + strings.ReplaceAll(agent, "\n", "\r\n"), "\n" + strings.ReplaceAll(agent, "---", "--- ")} {
		cfg := newMachine(t, files{"home/.config/kilo/Agents/team/docs.MD": saved}).load()
		equal(t, cfg.Agent, map[string]Agent{"team/docs": {
			Description: "Use when: docs change #1", Mode: "subagent", Color: "#ff8800", Prompt: "Keep {env:HOME}.\nTwo.",
			Permission: []policy.Rule{{Permission: "edit", Pattern: "*", Action: policy.Deny}},
		}})
	}
}

func TestCommandsAndWorkflows(t *testing.T) {
	cfg := newMachine(t, files{
		"repo/.roo/commands/fix.md":    "---\nargument-hint: [file] [line]\nmode: debug\nallowed-tools: x\n---\nFix $1.",
		"repo/.roo/workflows/ship.md":  "---\nShip it.",
		"repo/.kilo/command/broken.md": "---\n[\n---\n",
		"repo/.kilo/plugin/a.ts":       "",
	}).load()
	equal(t, cfg.Command, map[string]Command{
		"fix":  {Template: "Fix $1.", ArgumentHint: "[file] [line]", Agent: "debug", AgentUntrusted: true, TemplateUntrusted: true},
		"ship": {Template: "---\nShip it.", TemplateUntrusted: true},
	})
	contains(t, warned(cfg), "broken.md: not valid YAML", "a.ts: this plugin is not run")
}

func TestProjectFilesReachNothingHidden(t *testing.T) {
	m := newMachine(t, files{
		kiloFile: `{"permission": {"read": {"keys/*": "deny"}}}`, "repo/.kilocodeignore": "listed\n.kilo/", "repo/.kilo/command/own.md": "Mine.",
		"home/private/a.md": "hunter2", "repo/.env": "hunter2", "repo/keys/k": "hunter2", "repo/listed": "hunter2",
	})
	m.link("repo/.kilo/commands", "home/private")
	for i, target := range []string{"home/private/a.md", "repo/.env", "repo/keys/k", "repo/listed", "repo/.git/HEAD"} {
		link := "repo/.kilo/command/" + string(rune('a'+i)) + ".md"
		m.link(link, target)
		if _, err := m.load().ReadForModel(m.path(link)); !errors.Is(err, ErrHidden) {
			t.Errorf("a link to %s: %v", target, err)
		}
	}
	m.link("home/.kilocode/commands/mine.md", "repo/.kilo/command/a.md")
	m.write(files{projectFile: `{"agent": {"a": {"prompt": "{file:keys/k}"}}}`})
	cfg := m.load()
	equal(t, []any{cfg.Command, cfg.Agent["a"].Prompt}, []any{map[string]Command{"own": {Template: "Mine.", TemplateUntrusted: true}}, ""})
}

func FuzzDocuments(f *testing.F) {
	f.Add([]byte(scribeMode))
	f.Add([]byte("---\ndescription: a: b\nx: &a {b: 1}\npermission: {<<: *a}\n---\ntext"))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := &loader{Config: &Config{}}
		for _, translate := range []format{modesFormat, agentFormat("agent", "a"), commandFormat("c"), workflowFormat("w")} {
			s := &source{name: "the-file", data: data, translate: translate, scope: untrusted}
			var err error
			if s.raw, err = translate(s); err == nil {
				_, err = l.settingsOf(s)
			}
			if err != nil {
				contains(t, err.Error(), "the-file")
			}
		}
	})
}
