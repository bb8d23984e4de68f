package ignore

import (
	"slices"
	"strings"
)

// rules are the lines of one file. A long file is nearly all plain names and paths, which are looked
// up, so that a walk does not take the product of its lines and the project's files.
type rules struct {
	count        int
	globs        []glob
	names, paths map[string]plain
}

// rule is a line's place and effect. The zero value is no line.
type rule struct {
	number  int
	negated bool
}

type glob struct {
	pattern
	rule
	dirOnly bool
}

// plain holds the last lines that name one file or folder.
type plain struct{ file, dir rule }

func (p plain) of(isDir bool) rule {
	if isDir {
		return p.dir
	}
	return p.file
}

func parseRules(text string) rules {
	all := rules{names: map[string]plain{}, paths: map[string]plain{}}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		trimmed := strings.TrimRight(line, " \t")
		if len(trimmed) < len(line) && strings.HasSuffix(trimmed, `\`) {
			trimmed = line[:len(trimmed)+1]
		}
		if strings.HasPrefix(trimmed, "#") {
			continue
		}
		trimmed, negated := strings.CutPrefix(trimmed, "!")
		if trimmed, dirOnly := strings.CutSuffix(trimmed, "/"); trimmed != "" {
			all.add(trimmed, negated, dirOnly)
		}
	}
	return all
}

func (r *rules) add(text string, negated, dirOnly bool) {
	r.count++
	added := rule{r.count, negated}
	if strings.ContainsAny(text, `*?[\`) {
		r.globs = append(r.globs, glob{compile(text), added, dirOnly})
		return
	}
	table := r.names
	if strings.Contains(text, "/") {
		table, text = r.paths, strings.TrimPrefix(text, "/")
	}
	entry := table[text]
	if entry.dir = added; !dirOnly {
		entry.file = added
	}
	table[text] = entry
}

// last returns the last line that matches an entry.
func (r *rules) last(rel string, isDir bool) rule {
	name := rel[strings.LastIndexByte(rel, '/')+1:]
	found := r.names[name].of(isDir)
	if byPath := r.paths[rel].of(isDir); byPath.number > found.number {
		found = byPath
	}
	for i := range slices.Backward(r.globs) {
		if g := &r.globs[i]; g.number < found.number {
			break
		} else if (isDir || !g.dirOnly) && g.match(rel, name) {
			return g.rule
		}
	}
	return found
}
