// Package fuzzy finds the names that hold the letters of a query in order.
package fuzzy

import (
	"slices"
	"strings"
)

// Index is a list of names, ready to be searched.
type Index struct{ folded []string }

// New indexes names.
func New(names []string) Index {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = strings.ToLower(name)
	}
	return Index{folded}
}

// Find returns the positions of the best limit matches, the best first. Each word of the query
// must match. Equal matches keep their order, as all do for an empty query.
func (x Index) Find(query string, limit int) []int {
	terms := strings.Fields(strings.ToLower(query))
	var positions, scores []int
names:
	for position, name := range x.folded {
		total := 0
		for _, term := range terms {
			points, matches := score(name, term)
			if !matches {
				continue names
			}
			total += points
		}
		rank, _ := slices.BinarySearchFunc(scores, total, func(known, total int) int {
			if known >= total {
				return -1
			}
			return 1
		})
		if rank < limit {
			kept := min(len(scores), limit-1)
			positions, scores = slices.Insert(positions[:kept], rank, position), slices.Insert(scores[:kept], rank, total)
		}
	}
	return positions
}

// score prefers an unbroken match, in the last element of a path, at the start of a word, in a short name.
func score(name, term string) (points int, matches bool) {
	base := strings.LastIndexByte(strings.TrimSuffix(name, "/"), '/') + 1
	if at := strings.Index(name[base:], term); at >= 0 {
		return 3000 + startBonus(name[base:], at) - len(name), true
	}
	if at := strings.Index(name, term); at >= 0 {
		return 2000 + startBonus(name, at) - len(name), true
	}
	points, matches = scattered(name, term)
	if matches && base > 0 {
		if inBase, ok := scattered(name[base:], term); ok {
			points = max(points, inBase+200)
		}
	}
	return points - len(name), matches
}

func scattered(name, term string) (points int, matches bool) {
	from := 0
	for _, letter := range term {
		gap := strings.IndexRune(name[from:], letter)
		switch {
		case gap < 0:
			return 0, false
		case gap == 0:
			points += 12
		case startBonus(name, from+gap) > 0:
			points += 10
		}
		from += gap + 1
	}
	return points, true
}

func startBonus(name string, at int) int {
	switch {
	case at == 0:
		return 400
	case strings.IndexByte("/_-. ", name[at-1]) >= 0:
		return 200
	}
	return 0
}
