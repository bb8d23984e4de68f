// Package ignore matches paths against lists in gitignore syntax, and knows the names that are
// left out without a list.
package ignore

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"kilogo/internal/clip"
)

// KiloFile is the list, in the workspace's root, of what the model may not see.
const KiloFile = ".kilocodeignore"

// List is the rules of one folder, on top of those of the folders above it. It is never changed
// once made. A nil List matches nothing. Paths are relative to the root and use slashes.
type List struct {
	parent   *List
	prefix   string // the folder, with a final slash unless it is the root
	rules    rules
	foldCase bool
	rank     int // its index in SearchFiles
}

// Parse returns the list for a file in the root.
func Parse(text []byte) *List { return (*List)(nil).Nest("", text) }

// ParseKilo returns the list for a KiloFile. As in Kilo, it hides itself and letter case does not
// count. Nor does the way an accent is stored: a file system that ignores either must offer no
// second name for a hidden file.
func ParseKilo(text []byte) *List {
	return &List{rules: parseRules(fold(string(clip.DecodeAll(text))) + "\n/" + KiloFile), foldCase: true}
}

// Nest returns l with the rules of a file in dir, which outrank those of l.
func (l *List) Nest(dir string, text []byte) *List { return l.NestFile(dir, SearchFiles[0], text) }

// SearchFiles are the lists that a search obeys, as in ripgrep. Each outranks those before it, in
// whatever folders they are.
var SearchFiles = [...]string{".gitignore", ".ignore", ".rgignore"}

// NestFile is Nest for one of the SearchFiles.
func (l *List) NestFile(dir, name string, text []byte) *List {
	rules := parseRules(string(clip.DecodeAll(text)))
	if rules.count == 0 {
		return l
	}
	if dir != "" {
		dir += "/"
	}
	return l.insert(List{prefix: dir, rules: rules, rank: slices.Index(SearchFiles[:], name)})
}

func (l *List) insert(added List) *List {
	if l == nil || l.rank <= added.rank {
		added.parent = l
		return &added
	}
	above := *l
	above.parent = l.parent.insert(added)
	return &above
}

// Match reports whether the rules exclude this very entry. It suits a walk, which never enters an
// excluded folder; for a lone path use Covers.
func (l *List) Match(path string, isDir bool) bool {
	for ; l != nil; l = l.parent {
		rel, ok := strings.CutPrefix(path, l.prefix)
		if !ok {
			continue
		}
		if l.foldCase {
			rel = fold(rel)
		}
		if last := l.rules.last(rel, isDir); last.number > 0 {
			return !last.negated
		}
	}
	return false
}

// Covers reports whether the rules exclude path or a folder above it.
func (l *List) Covers(path string, isDir bool) bool {
	for i := range len(path) {
		if path[i] == '/' && l.Match(path[:i], true) {
			return true
		}
	}
	return l.Match(path, isDir)
}

func fold(text string) string { return norm.NFC.String(strings.ToLower(text)) }
