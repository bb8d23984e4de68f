//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

func TestAnUntrustedProjectsCommandRunsNoLineUnseen(t *testing.T) {
	t.Parallel()
	for file, content := range map[string]string{
		".kilo/command/review.md":       "Review this. !`touch ran`",
		".kilocode/workflows/review.md": "---\nsubtask: true\n---\nReview this. !`touch ran`",
		"kilo.json":                     `{"command": {"review": {"template": "{file:text.md}"}}}`,
	} {
		r := rig.New(t)
		r.Write(file, content)
		r.Write("text.md", "Review this. !`touch ran`")
		r.Script("")
		r.Run("run", "--auto", "/review").Fails("touch ran", "kilogo trust")
		if _, err := os.Stat(r.Path("ran")); err == nil {
			t.Errorf("the line in %s ran", file)
		}
	}
}

func TestAProjectsShellLineRunsOnceItHasBeenSeen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".kilo/command/sum.md", "It is !`expr 40 + 2`.")
	r.Script("expect It is 42.\nsay Approved.\nexpect It is 42.\nsay Trusted.")
	user := interactiveStart(t, r, "--auto", "/sum")
	if shown := user.answer("[n]o: ", "n"); !strings.Contains(shown, "expr 40 + 2") {
		t.Errorf("the prompt does not show the line:\n%s", shown)
	}
	user.answer("\n> ", "/sum")
	user.answer("[n]o: ", "y")
	user.answer("Approved.", "/exit")
	r.Run("trust", "--yes").OK("expr 40 + 2")
	r.Run("run", "/sum").OK("Trusted.")
	r.Write(".kilo/command/sum.md", "It is !`expr 1 + 1`.")
	r.Run("run", "/sum").Fails("not trusted")
}
