package provider

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// suggest returns a remark that names the candidates nearest to name, or "" if none is near.
func suggest(name string, candidates []string) string {
	name = strings.TrimSuffix(strings.ToLower(name[:min(len(name), 200)]), ":latest")
	distances := map[string]int{}
	var near []string
	for _, candidate := range candidates {
		lower := strings.TrimSuffix(strings.ToLower(candidate), ":latest")
		distances[candidate] = editDistance(name, lower)
		if distances[candidate] <= max(1, len(name)/3) || len(name) > 2 && strings.Contains(lower, name) {
			near = append(near, candidate)
		}
	}
	if len(near) == 0 {
		return ""
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
	return " (nearest: " + strings.Join(near[:min(len(near), 3)], ", ") + ")"
}

// misspells reports whether name is known but for punctuation, case and, if it is long, one letter.
// Another number makes it another model.
func misspells(name, known string) bool {
	only := func(text string, keep func(rune) bool) string {
		return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !keep(r) }), "")
	}
	const long = 10
	letters := only(name, unicode.IsLetter)
	return only(name, unicode.IsDigit) == only(known, unicode.IsDigit) &&
		editDistance(letters, only(known, unicode.IsLetter)) <= min(len(letters)/long, 1)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
