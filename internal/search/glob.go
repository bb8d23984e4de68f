package search

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matching tries every combination of alternatives, and every split between two "**".
const maxBraces, maxDoubleStars = 6, 6

// Glob selects files by their path below the tree. A nil Glob selects all.
type Glob struct {
	pattern                        string
	anchored, negated, foldersOnly bool
}

// ParseGlob reads a pattern with *, **, ?, [] and {}. One without a slash is matched against the
// file's name at any depth, and a leading "!" leaves out the files and folders that match.
func ParseGlob(pattern string) (*Glob, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("the glob %q is malformed; close each [ and {, or escape it with \\", pattern)
	}
	if strings.Count(pattern, "{") > maxBraces || strings.Count(pattern, "**") > maxDoubleStars {
		return nil, fmt.Errorf("a glob may have %d {} groups and %d **; use a simpler one", maxBraces, maxDoubleStars)
	}
	pattern, negated := strings.CutPrefix(pattern, "!")
	pattern, foldersOnly := strings.CutSuffix(pattern, "/")
	return &Glob{strings.TrimPrefix(pattern, "./"), strings.Contains(pattern, "/"), negated, foldersOnly}, nil
}

// SplitGlob returns the folders that a pattern starts with, and the pattern for what is below them.
func SplitGlob(pattern string) (dir, rest string) {
	if !strings.Contains(pattern, "/") || strings.HasPrefix(pattern, "!") {
		return "", pattern
	}
	dir, rest = doublestar.SplitPattern(pattern)
	if rest == "" {
		rest = "**"
	}
	return dir, "./" + rest
}

// selects reports whether a file is wanted, or a folder may hold one that is.
func (g *Glob) selects(rel string, isDir bool) bool {
	if g == nil || isDir && !g.negated {
		return true
	}
	if !g.anchored {
		rel = path.Base(rel)
	}
	return ((isDir || !g.foldersOnly) && doublestar.MatchUnvalidated(g.pattern, rel)) != g.negated
}

// Files returns the first limit files that glob selects, and the number of unreadable folders.
func (t Tree) Files(ctx context.Context, glob *Glob, limit int) (paths []string, unreadable int, err error) {
	unreadable, err = t.walk(ctx, glob, func(dir *folder, names []string) bool {
		for _, name := range names[:min(len(names), limit-len(paths))] {
			paths = append(paths, dir.path+"/"+name)
		}
		return len(paths) < limit
	})
	return paths, unreadable, cmp.Or(context.Cause(ctx), err)
}
