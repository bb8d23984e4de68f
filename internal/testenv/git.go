package testenv

import (
	"os/exec"
	"testing"
)

// ReftableGit returns the path of a git that can keep refs in a reftable. Where the system's is too
// old, .ci/install supplies one as newgit.
func ReftableGit(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"git", "newgit"} {
		if path, err := exec.LookPath(name); err == nil && exec.Command(path, "init", "--ref-format=reftable", t.TempDir()).Run() == nil {
			return path
		}
	}
	Need(t, false, "git 2.45 or later on PATH")
	return ""
}
