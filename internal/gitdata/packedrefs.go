package gitdata

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// PackedRefs is the content of a packed-refs file: ids in hexadecimal, by the name of the ref.
type PackedRefs map[string]string

// ParsePackedRefs passes over the heading and the peeled tags, which git can do without.
func ParsePackedRefs(text string) PackedRefs {
	refs := PackedRefs{}
	for line := range strings.Lines(text) {
		if id, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " "); strings.HasPrefix(name, "refs/") {
			refs[name] = id
		}
	}
	return refs
}

// Encode writes no heading, so git does not count on the tags being peeled.
func (refs PackedRefs) Encode() (text []byte) {
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		text = fmt.Appendf(text, "%s %s\n", refs[name], name)
	}
	return text
}
