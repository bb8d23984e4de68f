package sandbox

import (
	"maps"
	"path/filepath"
	"runtime"
	"strings"
)

// ruleIndex finds the rule for a path that has no links. It is never changed once made.
type ruleIndex map[string]Access

// with returns the index with more rules. Of two rules for one path the later wins.
func (x ruleIndex) with(rules []Rule) ruleIndex {
	next := make(ruleIndex, len(x)+len(rules))
	maps.Copy(next, x)
	for _, r := range rules {
		// A rule for a link covers the link and what it leads to.
		for _, form := range []func(string) (string, error){resolveParent, resolve} {
			if path, err := form(filepath.Clean(r.Path)); err == nil {
				next[indexKey(path)] = r.Access
			}
		}
	}
	return next
}

// find returns the access of the deepest rule at or above path.
func (x ruleIndex) find(path string) (Access, bool) {
	for path = indexKey(path); ; path = filepath.Dir(path) {
		if access, ok := x[path]; ok || path == filepath.Dir(path) {
			return access, ok
		}
	}
}

// indexKey folds case where file systems usually do, or ".ENV" would get around a rule for ".env".
func indexKey(path string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(path)
	}
	return path
}
