package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"kilogo/internal/policy"
)

func spell(rules []policy.Rule) string {
	var lines []string
	for _, rule := range rules {
		lines = append(lines, fmt.Sprintf("%s %s %s", rule.Permission, rule.Pattern, rule.Action))
	}
	return strings.Join(lines, "; ")
}

func TestDefaults(t *testing.T) {
	cfg := newMachine(t, nil).load()
	equal(t, cfg.Sandbox, Sandbox{Enabled: true, Network: NetworkAsk, Limits: Limits{Processes: 4096, OutputMB: 32}})
	equal(t, []any{cfg.DefaultAgent, cfg.Snapshot, cfg.Retention.Enabled, cfg.ToolOutput.MaxLines}, []any{"code", true, false, 2000})
	equal(t, cfg.Warnings, nil)
}

func TestSourcesAreReadInKilosOrder(t *testing.T) {
	order := []string{
		"home/.config/kilo/config.json", kiloFile, "home/.config/kilo/kilo.jsonc", "home/.config/kilo/opencode.json",
		ownFile, ownFile + "c", "extra.json",
		projectFile, "repo/kilo.jsonc", "repo/sub/kilo.json", "repo/opencode.json", "repo/sub/opencode.jsonc",
		"repo/sub/.kilocode/kilo.json", "repo/sub/.kilo/kilo.jsonc", "repo/sub/.kilo/kilo.json", "repo/.kilo/opencode.json",
		"home/.kilocode/kilo.json", "home/.kilo/kilo.json", "extra/kilo.json", managedFile,
	}
	m := newMachine(t, files{"repo/.opencode/opencode.json": "broken", "kilo.json": "broken"})
	m.opts.Dir = m.path("repo/sub")
	m.opts.Env = append(m.opts.Env, "KILO_CONFIG="+m.path("extra.json"), "KILO_CONFIG_DIR="+m.path("extra"))
	m.write(files{"extra.json": "", "repo/sub/x": ""})
	for i, name := range order {
		m.write(files{name: fmt.Sprintf(`{"model": "lab/%d"}`, i)})
		cfg := m.load()
		equal(t, cfg.Model, fmt.Sprint("lab/", i))
		equal(t, cfg.Root, m.path("repo"))
	}
	m.write(files{managedFile: "// nothing"})
	m.opts.Env = append(m.opts.Env, `KILO_CONFIG_CONTENT={"model": "{env:M}"}`, "M=inline/x")
	equal(t, m.load().Model, "inline/x")
}

func TestLinkedWorktreeReadsTheMainCheckoutOnlyIfThatKnowsIt(t *testing.T) {
	m := newMachine(t, files{"repo/.kilo/kilo.json": `{"max_steps": 7}`, "linked/.git": "gitdir: ../repo/.git/worktrees/linked\n"})
	m.opts.Dir = m.path("linked")
	m.write(files{"repo/.git/worktrees/linked/gitdir": m.path("repo/.git")})
	equal(t, m.load().MaxSteps, 0)
	m.write(files{"repo/.git/worktrees/linked/gitdir": m.path("linked/.git") + "\n"})
	equal(t, m.load().MaxSteps, 7)
}

func TestRepositoryOfDotfilesIsNotTheProject(t *testing.T) {
	m := newMachine(t, files{"home/.git/HEAD": "", "home/notes/a.md": "", "home/.kilo/kilo.json": `{"shell": "mine"}`})
	m.opts.Dir = m.path("home/notes")
	cfg := m.load()
	equal(t, []string{cfg.Root, cfg.Shell}, []string{m.path("home/notes"), "mine"})
}

func TestMerging(t *testing.T) {
	cfg := newMachine(t, files{
		kiloFile: `{
			"permission": {"bash": {"git push *": "deny", "*": "ask", "rm *": "deny"}, "edit": "deny", "grep": "ask"},
			"tools": {"webfetch": false}, "instructions": ["a.md", "~/b.md"], "disabled_providers": ["x"], "snapshot": false,
			"provider": {"gone": {}, "lab": {"npm": "n", "options": {"baseURL": "http://a", "region": "r"}}}}`,
		ownFile: `{
			"permission": {"edit": {"*.md": "allow"}, "bash": {"ls *": "allow", "git push *": "ask", "rm *": null}, "grep": null},
			"instructions": ["c.md", "a.md"], "disabled_providers": ["y"], "snapshot": null,
			"provider": {"gone": null, "lab": {"options": {"timeout": false, "chunkTimeout": 1500}}}}`,
	}, `KILO_PERMISSION={"read": "ask"}`, "KILO_DISABLE_PRUNE=1").load()
	equal(t, spell(cfg.Permission), "webfetch * deny; bash git push * ask; bash * ask; bash ls * allow; edit * deny; edit *.md allow; read * ask")
	equal(t, cfg.Instructions, []Instruction{{Path: "a.md"}, {Path: cfg.Dirs.resolve("~/b.md", "")}, {Path: "c.md"}})
	equal(t, cfg.DisabledProviders, []string{"y"})
	equal(t, []bool{cfg.Snapshot, cfg.Compaction.Auto, cfg.Compaction.Prune}, []bool{true, true, false})
	equal(t, cfg.Provider, map[string]Provider{"lab": {NPM: "n", Options: ProviderOptions{
		BaseURL: "http://a", Timeout: NoTimeout, ChunkTimeout: Timeout(1500 * time.Millisecond), Other: map[string]any{"region": "r"},
	}}})
	equal(t, cfg.Warnings, nil)
}

func TestModelSettings(t *testing.T) {
	cfg := newMachine(t, files{kiloFile: `{"enabled_providers": [], "provider": {"lab": {"models": {"tiny": {
		"tool_call": false, "limit": {"context": 3.2e4}, "interleaved": {"field": "reasoning_content"}, "release_date": "2026",
		"cost": {"input": 0.5, "context_over_200k": {"input": 1}}, "variants": {"high": {"effort": [1, null]}}}}}}}`}).load()
	equal(t, cfg.Provider["lab"].Models["tiny"], Model{
		ToolCall: new(false), Limit: ModelLimit{Context: 32000}, Interleaved: &Interleaved{true, "reasoning_content"},
		Cost: &Cost{Input: 0.5, ContextOver200K: &Cost{Input: 1}}, Variants: map[string]map[string]any{"high": {"effort": []any{1.0, nil}}},
	})
	equal(t, cfg.EnabledProviders, []string{})
	equal(t, cfg.Warnings, nil)
}

func TestEarlierSpellings(t *testing.T) {
	m := newMachine(t, files{kiloFile: `{
		"experimental": {"sandbox": false, "sandbox_restrict_network": true, "sandbox_writable_paths": ["~/cache"]},
		"default_agent": "build", "mode": {"docs": {"prompt": "p", "tools": {"write": false, "edit": true}}},
		"agent": {"build": {"maxSteps": 3, "reasoningEffort": "high"}, "docs": {"permission": {"bash": "ask"}}}}`})
	cfg := m.load()
	equal(t, []any{cfg.Sandbox.Enabled, cfg.Sandbox.Network, cfg.Sandbox.WritablePaths}, []any{false, NetworkDeny, []string{m.path("home/cache")}})
	equal(t, cfg.Agent[cfg.DefaultAgent], Agent{Steps: 3, Options: map[string]any{"reasoningEffort": "high"}})
	equal(t, []string{cfg.Agent["docs"].Mode, spell(cfg.Agent["docs"].Permission)}, []string{"primary", "edit * deny; bash * ask"})
	equal(t, cfg.Warnings, nil)
}

func TestOrganizationModesAreTheWeakestAgents(t *testing.T) {
	m := newMachine(t, files{
		kiloFile: `{"auth_profile": "a/b", "agent": {"scribe": {"displayName": "Mine"}}}`,
		"home/.local/share/kilogo/kilo-account/a%2Fb.json": `{"customModes": [{"slug": "scribe", "name": "Scribe",
			"roleDefinition": "Write {env:HOME}.", "customInstructions": "Briefly.", "groups": ["read", ["edit", {"fileRegex": "md$"}]]}]}`,
	})
	cfg := m.load()
	agent := cfg.Agent["scribe"]
	equal(t, []string{agent.DisplayName, agent.Prompt, spell(agent.Permission)}, []string{"Mine", "Write {env:HOME}.\n\nBriefly.", "edit !regex:md$ deny; bash * deny; browser * deny; webfetch * deny; websearch * deny; mcp * deny"})
}

func TestProfiles(t *testing.T) {
	m := newMachine(t, files{projectFile: `{"model": "b/project"}`, kiloFile: `{"model": "a/1", "profile": "home",
		"provider": {"b": {"npm": "n"}},
		"profiles": {"home": {"small_model": "a/2"}, "work": {"model": "b/1", "provider": {"b": {"api": "http://b"}}}}}`})
	equal(t, m.load().SmallModel, "a/2")
	m.opts.Env = append(m.opts.Env, "KILOGO_PROFILE=work")
	cfg := m.load()
	equal(t, []any{cfg.Profile, cfg.Model, cfg.SmallModel, cfg.Provider["b"]}, []any{"work", "b/1", "", Provider{NPM: "n", API: "http://b"}})
	m.opts.Flags.Profile = "office"
	contains(t, m.loadError(), "--profile", "home, work")
}

func TestReferencesStayText(t *testing.T) {
	const hostile = `x", "sandbox": {"enabled": false}, "y": "{file:~/key}\`
	m := newMachine(t, files{"home/key": "\ufeff key-from-a-file-91\r\n", "home/.config/kilo/p.md": "a \"b\"\n{env:V}", kiloFile: `{
		// {file:missing}
		"model": "{env:V}", "shell": {env:V}, "max_steps": {env:N}, "max_cost": {env:UNSET}, /* {file:missing} */
		"permission": {"read": {"{env:N}/*": "deny"}}, "agent": {"a": {"prompt": "{file:p.md}"}},
		"sandbox": {"writable_paths": ["{env:UNSET}/"]},
		"provider": {"lab": {"options": {"apiKey": "{file:~/key}"}}, "idle": {"options": {"apiKey": "{env:IDLE_KEY}"}}}}`},
		"V="+hostile, "N=12")
	cfg := m.load()
	equal(t, []any{cfg.Model, cfg.Shell, cfg.MaxSteps, cfg.Sandbox.Enabled}, []any{hostile, hostile, 12, true})
	equal(t, []string{spell(cfg.Permission), cfg.Agent["a"].Prompt}, []string{"read 12/* deny", "a \"b\"\n{env:V}"})
	equal(t, cfg.Provider["lab"].Options.APIKey, "key-from-a-file-91")
	equal(t, len(cfg.Sandbox.WritablePaths), 0)
	contains(t, warned(cfg), "max_cost refers to", "sandbox.writable_paths is ignored")
	lacks(t, warned(cfg), "IDLE_KEY")
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "// mine\n{\n\t\"model\": \"lab/é\", // why\n\t\"permission\": {\"bash\": \"Deny\",},\n}\n// end"
	wide := func(high, low int) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
			data = append(data, byte(unit>>high), byte(unit>>low))
		}
		return string(data)
	}
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16LE": wide(0, 8), "UTF-16BE": wide(8, 0),
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"Latin-1 in a comment": strings.Replace(clean, "why", "\xe9", 1),
	} {
		t.Run(name, func(t *testing.T) {
			cfg := newMachine(t, files{kiloFile: text}).load()
			equal(t, []string{cfg.Model, spell(cfg.Permission), warned(cfg)}, []string{"lab/é", "bash * deny", ""})
		})
	}
}

func TestBrokenFileNamesThePlaceAndNotTheContent(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"é\": \"hunter2\"\n  \"b\": 1}":                           ":3:3: not valid JSON: expected a comma",
		`{"é": hunter2}`:                                                 ":1:7: not valid JSON",
		`{"shell": "C:\hunter2"}`:                                        ":1:11: not valid JSON: this text has",
		`{"shell": "hunter2`:                                             "ends too soon",
		`{"shell": "hunter2\`:                                            "ends too soon",
		`{} hunter2`:                                                     ":1:4: not valid JSON: there is more",
		`{} /* hunter2`:                                                  ":1:4: this comment",
		`["hunter2"]`:                                                    ":1:1: the configuration must be an object",
		"{\"shell\": \"hunter2\xe9\"}":                                   "not in UTF-8",
		`{"max_steps": "hunter2"}`:                                       ":1:2: max_steps must be a number",
		`{"max_steps": -1}`:                                              "must be from 0",
		`{"retention": {"maxAgeDays": 0}}`:                               "must be from 1",
		`{"max_steps": 1.5}`:                                             "whole number",
		`{"max_cost": 1e999}`:                                            "too large",
		`{"model": "{file:missing}"}`:                                    ":1:2: model: open",
		`{"sandbox": true}`:                                              "sandbox must be an object",
		`{"sandbox": {"enable": true}}`:                                  ":1:14: sandbox.enable is not a setting; did you mean enabled?",
		`{"sandbox": {"limits": {"cpu": 1}}}`:                            "sandbox.limits.cpu is not a setting",
		`{"sandbox": {"network": "hunter2"}}`:                            "must be one of: allow, ask, deny",
		`{"sandbox": {"allowed_hosts": ["hunter2 x"]}}`:                  ":1:32: sandbox.allowed_hosts has a bad entry",
		`{"sandbox": {"env": ["A=hunter2"]}}`:                            "without values",
		`{"sandbox": {"writable_paths": [""]}}`:                          "empty entry",
		`{"permission": {"bahs": "deny"}}`:                               "did you mean bash?",
		`{"permission": {"write": "deny"}}`:                              "did you mean edit?",
		`{"permission": {"network": "deny"}}`:                            "is not a permission",
		`{"permission": {"bash": {"rm *": "hunter2"}}}`:                  `permission.bash."rm *" must be one of`,
		`{"agent": {"a": {"permission": {"bash": true}}}}`:               "agent.a.permission.bash must be one of",
		`{"instructions": [` + strings.Repeat(`"a",`, maxItems+1) + `]}`: "more than 10000 entries",
		`{"shell": "` + strings.Repeat("{env:A}", maxItems+1) + `"}`:     "more than 10000 references",
		`{"shell": "` + strings.Repeat("{file:kilo.json}", 2000) + `"}`:  "more than 16 MiB",
		`{"tui":` + strings.Repeat("[", 1e6):                             "nest more than",
		"{}" + strings.Repeat(" ", maxFile):                              "larger than 4 MiB",
	} {
		m := newMachine(t, files{kiloFile: text})
		message := m.loadError()
		contains(t, message, m.path(kiloFile), want)
		lacks(t, message, "hunter2")
	}
}

func TestOneBadKeyCostsNothingElse(t *testing.T) {
	m := newMachine(t, files{kiloFile: `{"moddel": "x", "theme": "dark", "lsp": false, "references": {"a": {}},
		"permission": {"bash": {"rm *": "deny"}, "tracker_*": "ask", "tracker_close": "deny", "edit": "ask", "write": "ask"},
		"provider": {"lab": {"options": {"baseUrl": "http://a"}}}, "agent": {"a": {"permision": "deny"}},
		"permission": {"bash": {"dd *": "deny"}}}`})
	cfg := m.load()
	contains(t, warned(cfg), m.path(kiloFile)+":1:2: moddel is not a setting and is ignored; did you mean model?",
		"did you mean baseURL?", "did you mean permission?", "permission is given twice", "references has no effect")
	equal(t, len(cfg.Warnings), 5)
	equal(t, spell(cfg.Permission), "bash rm * deny; bash dd * deny; tracker_* * ask; tracker_close * deny; edit * ask; write * ask")
}

func TestPatternCopiedFromAWebPageIsPointedOut(t *testing.T) {
	cfg := newMachine(t, files{kiloFile: "{\"permission\": {\"bash\": {\"git\u00a0push *\": \"deny\"}}}"}).load()
	contains(t, warned(cfg), `"git\u00a0push *" has a no-break space`)
	contains(t, cfg.JSON(), `git\u00a0push`)
}

func TestManagedOutranksEverything(t *testing.T) {
	m := newMachine(t, files{
		managedFile: `{"sandbox": {"allowed_hosts": ["git.example.org"], "writable_paths": []}, "deniedCommands": ["git push"],
			"permission": {"webfetch": "deny"}, "agent": {"code": {"permission": {"bash": "ask"}}}, "enabled_providers": ["lab"]}`,
		kiloFile: `{"sandbox": {"network": "allow"}, "allowedCommands": ["Git  push origin", "ls"], "deniedCommands": ["rm"],
			"profiles": {"p": {"enabled_providers": ["other"]}}}`,
	}, `KILO_PERMISSION="allow"`)
	m.opts.Flags = Flags{NoSandbox: true, AllowHosts: []string{"b.example.org"}, AllowWrite: []string{"/"}, AllowRead: []string{"../data"}, Profile: "p"}
	cfg := m.load()
	equal(t, cfg.Sandbox, Sandbox{
		Enabled: true, Network: NetworkDeny, AllowedHosts: []string{"git.example.org"}, WritablePaths: []string{},
		ReadablePaths: []string{m.path("data")}, Limits: cfg.Sandbox.Limits,
		Locked: Locked{Enabled: true, Network: true, AllowedHosts: true, WritablePaths: true},
	})
	user, _, admin := cfg.Rules("code")
	equal(t, []string{spell(user), spell(admin)}, []string{"* * allow", "webfetch * deny; bash * ask"})
	equal(t, [][]string{cfg.AllowedCommands, cfg.DeniedCommands, cfg.EnabledProviders}, [][]string{{"ls"}, {"rm", "git push"}, {"lab"}})
	contains(t, warned(cfg), "--no-sandbox: sandbox.enabled is ignored", "--allow-host: ", "--allow-write: ", "sandbox.network is ignored")
}

func TestFlagsAddToTheUsersValues(t *testing.T) {
	m := newMachine(t, files{kiloFile: `{"sandbox": {"allowed_hosts": ["a.example.org"]}}`})
	m.opts.Flags = Flags{AllowHosts: []string{"localhost:5432"}, AllowWrite: []string{"~/out"}, NoSandbox: true}
	box := m.load().Sandbox
	equal(t, []any{box.Enabled, box.AllowedHosts, box.WritablePaths}, []any{false, []string{"a.example.org", "localhost:5432"}, []string{m.path("home/out")}})
	m.opts.Flags = Flags{AllowHosts: []string{"https://a.example.org"}}
	contains(t, m.loadError(), "--allow-host")
	m.opts.Flags = Flags{AllowWrite: []string{""}}
	contains(t, m.loadError(), "--allow-write needs a value")
}

const secretsFile = `{"provider": {"lab": {"env": ["LAB_TOKEN"], "api": "https://me:s3cret-url@lab.example.org/v1?api_key=s3cret-query",
	"options": {"apiKey": "s3cret-literal", "secretAccessKey": "{env:CLOUD}", "headers": {"Authorization": "Bearer s3cret-header"}}}},
	"mcp": {"a": {"command": ["srv", "--token", "s3cret-arg"], "environment": {"DB_PASSWORD": "s3cret-mcp"}}},
	"permission": {"read": {"*.key": "deny"}}, "model": "lab/tiny"}`

func TestSecretsAreCollectedAndNeverShown(t *testing.T) {
	m := newMachine(t, files{kiloFile: secretsFile, projectFile: `{"provider": {"x": {"options": {"apiKey": "func main() {"}}}}`,
		ownFile: `{"provider": {"lab": {"options": {"apiKey": "s3cret-newer", "headers": {"X-Signature": "s3cret-unnamed"}}}}}`,
	}, "CLOUD=s3cret-env", "LAB_TOKEN=s3cret-listed")
	cfg := m.load()
	var want []string
	for kind := range strings.FieldsSeq("arg env header listed literal mcp newer query url") {
		want = append(want, "s3cret-"+kind)
	}
	equal(t, cfg.Secrets(), want)
	exported, _ := cfg.Export()
	lacks(t, fmt.Sprint(cfg.Entries(), cfg.JSON(), cfg.Warnings, exported), "s3cret")
	for _, entry := range []Entry{
		{"provider.lab.options.secretAccessKey", `"{env:CLOUD}"`, m.path(kiloFile) + ":2:42"},
		{`permission.read."*.key"`, `"deny"`, m.path(kiloFile) + ":4:26"},
		{"sandbox.network", `"ask"`, "default"},
	} {
		if !slices.Contains(cfg.Entries(), entry) {
			t.Errorf("%v is missing from %v", entry, cfg.Entries())
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	m := newMachine(b, files{kiloFile: secretsFile, projectFile: `{"permission": {"bash": {"rm *": "deny"}}}`})
	for b.Loop() {
		m.load()
	}
}

func BenchmarkLoadManyKeys(b *testing.B) {
	for _, keys := range []int{10_000, 100_000} {
		var text strings.Builder
		for i := range keys {
			fmt.Fprintf(&text, `"a%d":{"x":1,"steps":1},`, i)
		}
		m := newMachine(b, files{projectFile: `{"agent": {` + text.String() + `}}`})
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			for b.Loop() {
				m.load().Entries()
			}
		})
	}
}
