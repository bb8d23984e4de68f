package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const maxSuggestions = 3

// suggest ends the error for a missing path with names near that of its first missing element.
func (d *Dir) suggest(path string) string {
	h, err := d.hider()
	if err != nil {
		return ""
	}
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		// The user's rules were asked about the path, not about folders outside the project.
		if _, inside := below(d.opts.Root, parent); !inside {
			break
		}
		folder, err := d.open(h, parent)
		if err != nil {
			continue
		}
		names, _ := folder.List() // a hint is optional
		folder.Close()
		names = slices.DeleteFunc(names, func(name string) bool { return !near(filepath.Base(path), name) })
		names = names[:min(len(names), maxSuggestions)]
		for i, name := range names {
			names[i] = d.Name(filepath.Join(parent, name))
		}
		if len(names) > 0 {
			return "; did you mean " + strings.Join(names, " or ") + "?"
		}
		break
	}
	return "; look for it with glob"
}

// near reports whether two names differ only in letter case, extension or a slip of the keys.
func near(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(strings.TrimSuffix(b, "/"))
	stem := func(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
	if stem(a) != "" && stem(a) == stem(b) {
		return true
	}
	distance := 0
	for _, diff := range lcs.DiffRunes([]rune(a), []rune(b)) {
		distance += max(diff.End-diff.Start, diff.ReplEnd-diff.ReplStart)
	}
	return distance <= min(2, len(stem(a))/2)
}
