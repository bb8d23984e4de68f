package autocomplete

import (
	"iter"
	"math/bits"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/provider/fim"
)

const (
	mostEdits, mostOpenFiles = 3, 8
	searchedBytes            = 16 << 10 // of each open file
	searchedNames, mostNames = 6, 64    // the latter are the bits of a word
	passageLines             = 20
	nearbyBytes              = 600 // before the cursor, whose names say what is relevant
)

// gather returns passages of other places, the most useful last: recent edits, then what shares
// most names with the lines at the cursor.
func (c *Completer) gather(setup Setup, cursor api.Cursor, req fim.Request, room int) (snippets []fim.Snippet) {
	names, around, limit := nearbyNames(req.Prefix), req.Prefix+req.Suffix, room/3
	add := func(excerpt api.Excerpt, choose func(string) string) {
		if room < limit/4 {
			return
		}
		name, shown := setup.Shows(excerpt.Path)
		if !shown {
			return
		}
		text := head(setup.Mask(plain(excerpt.Text[:min(len(excerpt.Text), searchedBytes+margin)])), searchedBytes)
		text = strings.TrimSpace(head(choose(strings.TrimPrefix(text, "\uFEFF")), min(limit, room)))
		known := func(s fim.Snippet) bool { return strings.Contains(s.Text, text) }
		if text != "" && !slices.ContainsFunc(snippets, known) && !strings.Contains(around, text) {
			snippets, room = append(snippets, fim.Snippet{Name: name, Text: text}), room-len(name)-len(text)
		}
	}
	whole := func(text string) string { return text }
	for _, edit := range cursor.RecentEdits[:min(len(cursor.RecentEdits), mostEdits)] {
		// An earlier state of the very lines that are being typed would only mislead.
		if first, _, _ := strings.Cut(strings.TrimSpace(plain(edit.Text)), "\n"); edit.Path != cursor.Path || !strings.Contains(req.Prefix, first) {
			add(edit, whole)
		}
	}
	for _, excerpt := range c.ahead.related(setup.Search, req.Name, names[:min(len(names), searchedNames)]) {
		if name, _ := setup.Shows(excerpt.Path); name != req.Name {
			add(excerpt, whole)
		}
	}
	for _, file := range cursor.OpenFiles[:min(len(cursor.OpenFiles), mostOpenFiles)] {
		if file.Path != cursor.Path {
			add(file, func(text string) string { return bestPassage(text, names) })
		}
	}
	slices.Reverse(snippets)
	return snippets
}

// nearbyNames returns the names before the cursor, the nearest first.
func nearbyNames(prefix string) (names []string) {
	for _, name := range slices.Backward(slices.Collect(identifiers(tail(prefix, nearbyBytes)))) {
		if len(names) < mostNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// bestPassage returns the lines that hold most of names, of which the first weigh most, or "" if none holds any.
func bestPassage(text string, names []string) (best string) {
	// Sets of names are bits. Their first and last letters rule out most words without a comparison.
	var starting, ending [256]uint64
	for i, name := range names {
		starting[name[0]] |= 1 << i
		ending[name[len(name)-1]] |= 1 << i
	}
	var earlier uint64 // the names in the half of a passage before this one
	for from, middle, most := 0, 0, 0; middle < len(text); {
		end, later := middle+linesSize(text[middle:], passageLines/2), uint64(0)
		for word := range identifiers(text[middle:end]) {
			for left := starting[word[0]] & ending[word[len(word)-1]] &^ later; left != 0; left &= left - 1 {
				if i := bits.TrailingZeros64(left); names[i] == word {
					later |= 1 << i
				}
			}
		}
		score := 0
		for left := earlier | later; left != 0; left &= left - 1 {
			score += max(8-bits.TrailingZeros64(left), 1)
		}
		if score > most && (middle > 0 || end == len(text)) {
			best, most = text[from:end], score
		}
		from, middle, earlier = middle, end, later
	}
	return best
}

// linesSize returns the bytes in the first count lines of text.
func linesSize(text string, count int) (size int) {
	for line := range strings.Lines(text) {
		if size, count = size+len(line), count-1; count == 0 {
			break
		}
	}
	return size
}

// identifiers returns the words that are long enough to tell one place from another.
func identifiers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && inName(text[i]) {
				continue
			}
			if i-start >= 4 && !yield(text[start:i]) {
				return
			}
			start = i + 1
		}
	}
}

func inName(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
