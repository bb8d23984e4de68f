package gitrepo

import (
	"path/filepath"
	"slices"
)

// Excludes returns the user's global ignore patterns and then those of the repository at top, which
// outrank them. Outside a repository there are none.
func Excludes(top, home string, getenv func(string) string) []byte {
	repo := Open(top)
	if repo == nil {
		return nil
	}
	own, _ := readFile(filepath.Join(repo.Common, "info", "exclude"), maxConfigBytes) // as in git, unreadable is empty
	return slices.Concat(LoadUser(home, getenv, repo).Ignores(), []byte("\n"), own)
}
