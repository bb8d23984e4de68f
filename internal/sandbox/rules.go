package sandbox

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// layout is a set of rules whose paths have no links. It is never changed once made.
type layout struct {
	rules map[string]Rule   // by ruleKey
	links map[string]string // the links that led to the rules' paths, and their targets
}

// with returns the layout with more rules. Of two rules for one path the later wins.
//
// A link that commands could have made widens nothing. Otherwise a repository would get at any
// secret by shipping a link to it under a protected name, which is a Read rule.
func (l layout) with(rules []Rule) layout {
	next := layout{rules: map[string]Rule{}, links: map[string]string{}}
	maps.Copy(next.rules, l.rules)
	maps.Copy(next.links, l.links)
	type traced struct {
		Rule
		links []link
	}
	var all, planted []traced
	writable := layout{rules: map[string]Rule{}}
	for _, r := range rules {
		path, links, err := trace(filepath.Clean(r.Path))
		if err != nil { // a loop, or a folder that may not be searched: commands get no further
			path = filepath.Clean(r.Path)
		}
		r.Path = path
		all = append(all, traced{r, links})
		if r.Access == Write {
			writable.set(r)
		}
	}
	for _, r := range l.rules {
		if r.Access == Write {
			writable.set(r)
		}
	}
	isPlanted := func(k link) bool { _, ok := writable.find(k.path); return ok }
	for _, t := range all {
		if slices.ContainsFunc(t.links, isPlanted) {
			planted = append(planted, t)
			continue
		}
		next.set(t.Rule)
		for _, k := range t.links {
			next.links[k.path] = k.target
		}
	}
	for _, t := range planted {
		if t.Access != Read && t.Access != Hide {
			continue
		}
		if t.Access == Hide || next.allowsWrite(t.Path) {
			next.set(t.Rule)
		}
		for _, k := range t.links {
			if next.allowsWrite(k.path) { // or the link could be replaced
				next.set(Rule{Path: k.path, Access: Read})
			}
		}
	}
	return next
}

func (l layout) set(r Rule) { l.rules[ruleKey(r.Path)] = r }

// find returns the deepest rule at or above path.
func (l layout) find(path string) (Rule, bool) {
	for path = ruleKey(path); ; path = filepath.Dir(path) {
		if r, ok := l.rules[path]; ok || path == filepath.Dir(path) {
			return r, ok
		}
	}
}

func (l layout) names(path string) bool {
	_, ok := l.rules[ruleKey(path)]
	return ok
}

func (l layout) hides(path string) bool {
	r, _ := l.find(path)
	return r.Access == Hide
}

func (l layout) allowsWrite(path string) bool {
	r, _ := l.find(path)
	return r.Access == Write || r.Access == Cache
}

// ruleKey folds case where file systems usually do, or ".ENV" would get around a rule for ".env".
func ruleKey(path string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(path)
	}
	return path
}
