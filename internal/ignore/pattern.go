package ignore

import (
	"path"
	"strings"
)

// pattern is one line's glob. Most are an extension, and need no glob matching.
type pattern struct {
	elements []string // between slashes, in the syntax of path.Match
	anchored bool     // matched against the whole path rather than its last element
	suffix   string   // the literal end, which rules out nearly every path
}

func compile(glob string) pattern {
	p := pattern{anchored: strings.Contains(glob, "/")}
	glob = strings.TrimPrefix(glob, "/")
	p.suffix = glob[strings.LastIndexAny(glob, `*?]\/`)+1:]
	if strings.Contains(glob, "[!") {
		glob = strings.NewReplacer(`\[`, `\[`, "[!", "[^").Replace(glob)
	}
	p.elements = strings.Split(glob, "/")
	if last := len(p.elements) - 1; p.anchored && p.elements[last] == "**" {
		// "a/**" is what lies inside a, not a itself.
		p.elements = append(p.elements, "*")
	}
	return p
}

func (p *pattern) match(rel, name string) bool {
	switch {
	case !strings.HasSuffix(name, p.suffix):
		return false
	case p.anchored:
		return matchElements(p.elements, rel)
	default:
		return matchElement(p.elements[0], name)
	}
}

func matchElement(glob, name string) bool {
	matched, _ := path.Match(glob, name) // as in git, a malformed pattern matches nothing
	return matched
}

// matchElements backtracks only to the latest "**", which keeps a hostile list from taking
// exponential time.
func matchElements(globs []string, rel string) bool {
	next, retry, retryRel := 0, -1, ""
	for rel != "" {
		name, rest, _ := strings.Cut(rel, "/")
		switch {
		case next < len(globs) && globs[next] == "**":
			next++
			retry, retryRel = next, rel
		case next < len(globs) && matchElement(globs[next], name):
			next, rel = next+1, rest
		case retry >= 0:
			_, retryRel, _ = strings.Cut(retryRel, "/")
			next, rel = retry, retryRel
		default:
			return false
		}
	}
	return next == len(globs)
}
