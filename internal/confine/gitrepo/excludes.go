package gitrepo

import (
	"cmp"
	"path/filepath"
	"slices"

	"kilogo/internal/ignore"
)

// Excludes returns the user's global ignore patterns and then those of the repository at top, which
// outrank them. Outside a repository there are none.
func Excludes(top, home string, getenv func(string) string) ([]byte, error) {
	repo := Open(top)
	if repo == nil {
		return nil, nil
	}
	global, globalErr := ignore.Read(LoadUser(home, getenv, repo).file("core.excludesfile", "ignore"))
	own, err := ignore.Read(filepath.Join(repo.Common, "info", "exclude"))
	return slices.Concat(global, []byte("\n"), own), cmp.Or(globalErr, err)
}
