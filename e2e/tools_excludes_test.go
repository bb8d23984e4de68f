package e2e

import (
	"testing"

	"kilogo/e2e/rig"
)

func TestToolsSearchLeavesOutWhatGitDoes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Git("init", "-q")
	r.Git("commit", "-q", "--allow-empty", "-m", "start")
	r.Git("worktree", "add", "-q", "../linked")
	r.Write(r.Home+"/.config/git/ignore", "*.swp\n")
	r.Write(".git/info/exclude", "scratch.*\n!kept.swp\n")
	for _, dir := range []string{r.Dir, r.Base + "/linked"} {
		for _, name := range []string{"a.go", "a.swp", "scratch.go", "kept.swp"} {
			r.Write(dir+"/"+name, "needle")
		}
		r.Script(`
			call grep {"pattern": "needle"}
			expect a.go
			expect kept.swp
			reject a.swp
			reject scratch.go
			say Found.`)
		r.Run("run", "--dir", dir, "search").OK()
	}
}
