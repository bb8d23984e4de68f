//go:build unix

package e2e

import (
	"fmt"
	"testing"

	"kilogo/e2e/rig"
)

func TestGitAndWhatItStartsAreNotTheProjects(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Write(".gitattributes", "*.txt filter=large\n")
	r.Write("SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n")
	r.Git("add", ".")
	r.Git("commit", "-qm", "More")
	r.Git("config", "filter.large.smudge", "git-large")
	r.Git("clone", "-q", "--bare", ".", "../greet.git")
	r.Plant("git", "git-large")
	r.Program(r.Base+"/bin/git-large", "tr a-z A-Z")
	if got := r.Read(worktreeCreate(r, "w") + "/greeting.txt"); got != "HELLO\n" {
		t.Errorf("the user's own filter made %q", got)
	}
	r.Run("skill", "add", "file://"+r.Base+"/greet.git").OK("greet")
}

func TestTheUsersMCPServerIsNotTheProjects(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Plant("containers")
	r.Program(r.Base+"/bin/containers", "echo the real one >&2")
	for _, confined := range []bool{false, true} {
		r.Config(fmt.Sprintf(`{"mcp": {"c": {"type": "local", "command": ["containers"], "sandbox": {"enabled": %t}}}}`, confined))
		r.Run("mcp", "debug", "c").Fails("the real one")
	}
}
