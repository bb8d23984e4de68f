package tree

import (
	"path/filepath"
	"strings"

	"kilogo/internal/subtree"
)

// Roots are the folders that are covered, as absolute paths without links, none inside another.
//
// Elsewhere in this package a path uses slashes. It is relative in the workspace, which is ".", and
// absolute in GitDirs.
type Roots struct {
	Workspace string
	GitDirs   []string // git folders outside the workspace, such as those of a linked worktree
}

// Path converts an absolute file name, and reports whether the roots hold it.
func (r Roots) Path(name string) (string, bool) {
	if rel, err := filepath.Rel(r.Workspace, name); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel), true
	}
	path := filepath.ToSlash(filepath.Clean(name))
	root, _ := r.split(path)
	return path, root != "."
}

// GitDir splits a path at the outermost git folder that is or holds it, if there is one.
func (r Roots) GitDir(path string) (dir, rel string, ok bool) {
	if root, rel := r.split(path); root != "." {
		return root, rel, true
	}
	for end := 0; ; {
		start := strings.Index(path[end:], ".git")
		if start < 0 {
			return "", "", false
		}
		start, end = end+start, end+start+len(".git")
		if rel, ok := subtree.Rel(path[:end], path); ok && (start == 0 || path[start-1] == '/') {
			return path[:end], rel, true
		}
	}
}

func (r Roots) paths() []string {
	paths := make([]string, 0, len(r.GitDirs)+1)
	for _, dir := range r.GitDirs {
		paths = append(paths, filepath.ToSlash(dir))
	}
	return append(paths, ".")
}

func (r Roots) split(path string) (root, rel string) {
	for _, dir := range r.GitDirs {
		if rel, ok := subtree.Rel(filepath.ToSlash(dir), path); ok {
			return filepath.ToSlash(dir), rel
		}
	}
	return ".", path
}

func (r Roots) fileName(root string) string {
	if root == "." {
		return r.Workspace
	}
	return filepath.FromSlash(root)
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}
