package e2e

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"kilogo/e2e/rig"
)

func savedAsUTF16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text) // all of UTF-8 fits
	return encoded
}

func TestSavedFilesReadTheSameFromEveryEditor(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"Notepad":    func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"PowerShell": func(text string) string { return savedAsUTF16(strings.ReplaceAll(text, "\n", "\r\n")) },
		"lone CR":    func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			for path, text := range map[string]string{
				"AGENTS.md":                             "Rule é.\nRule two.\n",
				".kilocode/rules/a.md":                  "More é.\nMore two.\n",
				".kilocode/workflows/flow.md":           "---\nFlow é.\nFlow two.\n",
				".kilo/command/c.md":                    "---\nagent: scribe\n---\nCommand é.\nCommand two.\n",
				".kilo/skills/s/SKILL.md":               "---\ndescription: Skill é\n---\nBody.\n",
				".kilocodemodes":                        "customModes:\n- slug: scribe\n  roleDefinition: Mode é.\n  groups: [read]\n",
				".kilocodeignore":                       "# private\ncafé\n",
				".kilo/setup-script":                    "#!/bin/sh\ntest é = \"$(printf '\\303\\251')\"\ngit rev-parse\n",
				r.Home + "/.local/share/kilo/auth.json": "{\n\"openai\": {\"type\": \"API \", \"key\": \"dummy-key-91c4e7a2\"}\n}\n",
			} {
				r.Write(path, save(text))
			}
			r.Write("cafe\u0301/private", "Not for the model.")
			r.Script(`
expect-anywhere "Rule é.\nRule two."
expect-anywhere "More é.\nMore two."
expect-anywhere "Command é.\nCommand two."
expect-anywhere Mode é.
call read {"filePath": "cafe\u0301/private"}
expect .kilocodeignore
say Done.
expect "Flow é.\nFlow two."
say Done.`)
			r.Run("run", "/c").OK("Done.")
			r.Run("run", "/flow.md").OK("Done.")
			r.Run("skill", "list").OK("Skill é")
			r.Run("auth", "list").OK("openai")
			r.Git("init", "-q")
			r.Git("commit", "-qm", "Start", "--allow-empty")
			r.Run("worktree", "create", "w").OK()
		})
	}
}

func TestSavedYAMLWithUnseenSpaceSaysWhere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".kilocodemodes", "customModes:\n\t- slug: scribe\n")
	r.Run("config", "check").Fails("line 2 is indented with a tab")
	r.Write(".kilocodemodes", "customModes:\n  - slug:\u00a0scribe\n    name: Scribe\n")
	r.Run("config", "check").Fails("line 2 has a no-break space")
}
