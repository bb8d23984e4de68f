package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/config/jsonc"
)

// path names a setting by its keys.
type path []string

func (p path) to(key string) path { return append(slices.Clip(p), key) }

// String joins the keys with dots, and quotes those that are not plain words.
func (p path) String() string {
	const longest = 200
	parts := make([]string, len(p))
	for i, key := range p {
		if len(key) > longest {
			key = clip.Start(key, longest) + "..."
		}
		if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || r == '.' || r == '"' }) {
			key = strconv.Quote(key)
		}
		parts[i] = key
	}
	return strings.Join(parts, ".")
}

// warnings collects messages, up to a number that a person would still read.
type warnings struct {
	shown   []string
	skipped int
}

func (w *warnings) full() bool { return len(w.shown) >= 50 }

func (w *warnings) add(at jsonc.Pos, format string, args ...any) {
	if w.full() {
		w.skipped++
		return
	}
	w.shown = append(w.shown, at.String()+": "+fmt.Sprintf(format, args...))
}

func (w *warnings) list() []string {
	if w.skipped == 0 {
		return w.shown
	}
	return append(w.shown, fmt.Sprintf("and %d more warnings about the configuration", w.skipped))
}

// didYouMean returns a clause that names the key of parent that was probably meant, or "".
func didYouMean(key string, parent *shape) string {
	// Of two names that are as near, the first wins, so earlier spellings and idle keys go last.
	names := slices.Sorted(maps.Keys(parent.fields))
	slices.SortStableFunc(names, func(a, b string) int { return min(parent.fields[b].index, 0) - min(parent.fields[a].index, 0) })
	if near := nearest(key, names); near != "" {
		return "; did you mean " + near + "?"
	}
	return ""
}

// nearest returns the name that word is most likely a slip for, or "".
func nearest(word string, names []string) string {
	plain := func(s string) string {
		return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(s), "_", ""), "-", "")
	}
	word = plain(word)
	best, limit := "", min(1+len(word)/8, 2)
	for _, name := range names {
		candidate := plain(name)
		if max(len(word)-len(candidate), len(candidate)-len(word)) > limit {
			continue
		}
		if d := distance(word, candidate); d <= limit {
			best, limit = name, d-1
		}
	}
	return best
}

// distance counts the letters to add, drop, change or swap to make a into b.
func distance(a, b string) int {
	rows := make([][]int, len(a)+1)
	for i := range rows {
		rows[i] = make([]int, len(b)+1)
		for j := range rows[i] {
			switch {
			case i == 0 || j == 0:
				rows[i][j] = i + j
			case a[i-1] == b[j-1]:
				rows[i][j] = rows[i-1][j-1]
			default:
				rows[i][j] = 1 + min(rows[i-1][j-1], rows[i-1][j], rows[i][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					rows[i][j] = min(rows[i][j], 1+rows[i-2][j-2])
				}
			}
		}
	}
	return rows[len(a)][len(b)]
}
