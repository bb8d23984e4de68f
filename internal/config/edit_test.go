package config

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestSetKeepsCommentsAndReferences(t *testing.T) {
	const before = `// Mine.
{
	"model": "a/1", // for now
	"max_steps": {env:STEPS},
	"permission": {"bash": "ask"},
	"provider": {
		// The key stays in the environment.
		"lab": {"options": {"apiKey": "{env:LAB_KEY}"}},
	} // last
}
`
	const after = `// Mine.
{
	"model": "b/2", // for now
	"max_steps": {env:STEPS},
	"permission": {"bash": {
	    "*": "ask",
	    "rm *": "deny"
	  }},
	"provider": {
		// The key stays in the environment.
		"lab": {"options": {"apiKey": "{env:LAB_KEY}"}},
	}, // last
	"snapshot": false
}
`
	for _, eol := range []string{"\n", "\r\n"} {
		m := newMachine(t, files{"dotfiles/k.json": strings.ReplaceAll(before, "\n", eol), kiloFile: "{}"}, "LAB_KEY=s3cret-value", "STEPS=4")
		m.link(ownFile, "dotfiles/k.json")
		dirs := m.load().Dirs
		_, err := Set(dirs, []string{"model"}, "b/2")
		m.must(err)
		for _, pair := range [][2]string{{`permission.bash."rm *"`, "deny"}, {"shell", "true"}, {"snapshot", "false"}} {
			_, err := SetText(dirs, pair[0], pair[1])
			m.must(err)
		}
		equal(t, m.load().Shell, "true")
		m.must(Unset(dirs, "shell"))
		equal(t, m.read("dotfiles/k.json"), strings.ReplaceAll(after, "\n", eol))
		equal(t, m.read(kiloFile), "{}")
	}
}

func TestBadChangeLeavesTheFileAlone(t *testing.T) {
	const before = `{"model": "a/1"}`
	m := newMachine(t, files{ownFile: before})
	for _, c := range [][3]string{
		{"moddel", "x", "did you mean model?"}, {"sandbox.network", "open", "must be one of"}, {"max_steps", "many", "must be a number"},
		{"sandbox.allowed_hosts", `["a"`, "not valid JSON"}, {"permission.bahs", "deny", "did you mean bash?"},
		{"shell", "{file:missing}", "create that file first"}, {"a..b", "1", "joined by dots"}, {"model.x", "1", "not a setting"},
		{"tui" + strings.Repeat(".a", 99), "1", "was not changed"}, {"shell", "\xff", "UTF-8"},
	} {
		_, err := SetText(m.dirs(), c[0], c[1])
		contains(t, fmt.Sprint(err), c[2])
	}
	contains(t, fmt.Sprint(Unset(m.dirs(), "shell")), "is not in")
	equal(t, m.read(ownFile), before)

	m.write(files{ownFile: `{"model" `})
	_, err := Set(m.dirs(), []string{"model"}, "b/2")
	contains(t, fmt.Sprint(err), "not valid JSON")
	equal(t, m.read(ownFile), `{"model" `)
}

func TestConcurrentChangesAllLand(t *testing.T) {
	m := newMachine(t, nil)
	dirs := m.dirs()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if _, err := Set(dirs, []string{"agent", fmt.Sprint("a", i), "steps"}, i); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	equal(t, len(m.load().Agent), 8)
}

func TestExportAndImportCarrySettings(t *testing.T) {
	from := newMachine(t, files{
		kiloFile: `{"max_steps": {env:N}, "agent": {"a": {"prompt": "{file:p.md}"}}, "permission": {"bash": {"z": "deny", "a": "ask"}},
			"provider": {"lab": {"options": {"apiKey": "s3cret-literal"}}, "b": {"options": {"apiKey": "{env:KEY}"}}}}`,
		"home/.config/kilo/p.md": "p", ownFile: `{"model": "lab/tiny"}`, projectFile: `{"max_cost": 1}`, managedFile: `{"shell": "sh"}`,
	}, "KEY=s3cret-env", "N=3")
	exported, leftOut := from.load().Export()
	equal(t, leftOut, []string{"provider.lab.options.apiKey"})
	lacks(t, exported, "s3cret", "max_cost", "shell", from.top)

	to := newMachine(t, files{ownFile: "// kept\n"}, "KEY=other", "N=5")
	_, _, err := Import(to.dirs(), "export", strings.NewReader(exported))
	contains(t, fmt.Sprint(err), "p.md", "create that file first")
	to.write(files{"home/.config/kilo/p.md": "q"})
	_, _, err = Import(to.dirs(), "export", strings.NewReader(exported))
	to.must(err)
	cfg := to.load()
	equal(t, []any{cfg.Model, cfg.MaxSteps, cfg.Agent["a"].Prompt, cfg.Provider["b"].Options.APIKey, spell(cfg.Permission)},
		[]any{"lab/tiny", 5, "q", "other", "bash z deny; bash a ask"})
	contains(t, to.read(ownFile), "// kept")
}

func TestCommittedSchemaIsCurrentAndAgreesWithLoad(t *testing.T) {
	generated, err := Schema()
	m := newMachine(t, nil)
	m.must(err)
	committed, err := os.ReadFile("../../docs/kilogo.schema.json")
	m.must(err)
	if strings.ReplaceAll(string(committed), "\r\n", "\n") != string(generated) {
		t.Error("the schema is stale; run: make docs")
	}
	var schema jsonschema.Schema
	m.must(json.Unmarshal(generated, &schema))
	resolved, err := schema.Resolve(nil)
	m.must(err)
	for text, valid := range map[string]bool{
		usersFile: true, secretsFile: true, defaults: true, `{"provider": {"a": null, "b": {"options": {"timeout": false}}}}`: true,
		`{"sandbox": {"enable": true}}`: false, `{"permission": {"bash": {"x": "no"}}}`: false, `{"max_steps": 1.5}`: false,
	} {
		var value any
		m.must(json.Unmarshal([]byte(text), &value))
		m.write(files{kiloFile: text})
		_, err := Load(m.opts)
		equal(t, []bool{resolved.Validate(value) == nil, err == nil}, []bool{valid, valid})
	}
}
