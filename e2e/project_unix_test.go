//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

func TestProjectFilesApplyWithoutARestart(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script(`reject-anywhere tool: skill
		say one
		expect-anywhere A new rule.
		expect A new agent.
		expect A new command.
		call skill {"name": "fresh"}
		expect The body of fresh.
		say two`)
	user := interactiveStart(t, r, "hi")
	user.answer("\n> ", "")
	r.Write(".kilo/rules/a.md", "A new rule.")
	r.Write(".kilo/agent/novice.md", "A new agent.")
	r.Write(".kilo/command/new.md", "---\nagent: novice\n---\nA new command.")
	r.Write(".kilo/skills/fresh/SKILL.md", skillFile("fresh", "New"))
	user.answer("\n> ", "/new")
	if shown := user.answer("\n> ", "/exit"); !strings.Contains(shown, "two") {
		t.Errorf("the second turn shows:\n%s", shown)
	}
}

func TestAProjectsPatternSearchesNeitherOutsideNorForEver(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("../outside/deep/private-name.md", "dummy-secret-value")
	r.Write("docs/rule.md", "The project's rule.")
	if err := os.Symlink("../outside", r.Path("link")); err != nil {
		t.Fatal(err)
	}
	r.Write("kilo.json", `{"instructions": ["*/**/*.md", "link/**", "`+strings.Repeat("{a,b}", 40)+`"]}`)
	r.Script("expect-anywhere The project's rule.\nreject-anywhere dummy-secret-value\nsay ok")
	if result := r.Run("run", "hi").OK("narrow them"); strings.Contains(result.Stderr, "private-name") {
		t.Errorf("the search left the project:\n%s", result)
	}
}
