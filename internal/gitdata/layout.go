package gitdata

import (
	"path"
	"slices"
	"strings"
)

// Role is what a path inside a git folder is for.
type Role int

// The roles.
const (
	State   Role = iota // HEAD, refs, logs, configuration: they only make sense together
	Index               // the staging area, which is also a cache
	Object              // content that never changes, and its folders
	Catalog             // a list of objects, which git rebuilds
	Scratch             // left over from the last fetch or commit
	Lock                // a sign that git is at work
)

// RoleOf classifies a slash-separated path that is relative to a git folder.
func RoleOf(rel string) Role {
	parts := strings.Split(rel, "/")
	name := parts[len(parts)-1]
	if strings.HasSuffix(name, ".lock") || name == "gc.pid" {
		return Lock
	}
	// A submodule's git folder lies below "modules", under a name with any number of parts.
	if len(parts) > 2 && (parts[0] == "modules" || parts[0] == "worktrees") {
		top := slices.IndexFunc(parts[2:], func(part string) bool {
			return slices.Contains([]string{"objects", "lfs", "refs", "logs"}, part)
		})
		if top < 0 {
			top = len(parts) - 3
		}
		parts = parts[top+2:]
	}
	switch {
	case len(parts) == 1 && name == "index":
		return Index
	case len(parts) == 1 && (name == "FETCH_HEAD" || name == "COMMIT_EDITMSG"):
		return Scratch
	case parts[0] != "objects" && parts[0] != "lfs":
		return State
	case path.Base(path.Dir(rel)) == "info" && name == "alternates":
		return State
	case len(parts) > 2 && (parts[1] == "info" || strings.HasPrefix(parts[2], "multi-pack-index")):
		return Catalog
	}
	return Object
}
