package autocomplete

import (
	"iter"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/provider/fim"
)

const (
	mostEdits, mostOpenFiles = 3, 8
	searchedBytes            = 16 << 10 // of each open file
	searchedNames            = 6
	passageLines             = 20
	nearbyBytes              = 600 // before the cursor, whose names say what is relevant
)

// gather returns passages of other places, the most useful last: recent edits, then what shares
// most names with the lines at the cursor.
func (c *Completer) gather(setup Setup, cursor api.Cursor, req fim.Request, room int) (snippets []fim.Snippet) {
	weights, names := nearbyNames(req.Prefix)
	limit := room / 3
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
		if text != "" && !slices.ContainsFunc(snippets, known) && !strings.Contains(req.Prefix+req.Suffix, text) {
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
			add(file, func(text string) string { return bestPassage(text, weights) })
		}
	}
	slices.Reverse(snippets)
	return snippets
}

// nearbyNames returns the names before the cursor, the nearest first and weighing most.
func nearbyNames(prefix string) (weights map[string]int, names []string) {
	weights = map[string]int{}
	for _, name := range slices.Backward(slices.Collect(identifiers(tail(prefix, nearbyBytes)))) {
		if weights[name] == 0 {
			weights[name], names = max(8-len(names), 1), append(names, name)
		}
	}
	return weights, names
}

// bestPassage returns the lines that hold most of the weighed names, or "" if none holds any.
func bestPassage(text string, weights map[string]int) (best string) {
	lines, most := strings.SplitAfter(text, "\n"), 0
	found := make([][]string, len(lines))
	for i, line := range lines {
		for name := range identifiers(line) {
			if weights[name] > 0 {
				found[i] = append(found[i], name)
			}
		}
	}
	seen := map[string]bool{}
	for start := 0; start < len(lines); start += passageLines / 2 {
		end, score := min(start+passageLines, len(lines)), 0
		clear(seen)
		for _, name := range slices.Concat(found[start:end]...) {
			if !seen[name] {
				seen[name], score = true, score+weights[name]
			}
		}
		if score > most {
			best, most = strings.Join(lines[start:end], ""), score
		}
	}
	return best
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
