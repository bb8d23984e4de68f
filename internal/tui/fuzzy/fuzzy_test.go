package fuzzy

import (
	"slices"
	"testing"
)

func TestRanking(t *testing.T) {
	names := []string{"docs/main/readme.md", "internal/domain.go", "cmd/app/main.go", "mail/index.go", "Übung/Größe.txt", "other"}
	for query, want := range map[string][]int{
		"main": {2, 1, 0}, "MAIN go": {2, 1, 3}, "übgrö": {4}, "cam": {2}, "zz": nil, "": {0, 1, 2},
	} {
		if got := New(names).Find(query, 3); !slices.Equal(got[:min(len(got), max(len(want), 1))], want) {
			t.Errorf("%q finds %v, want %v first", query, got, want)
		}
	}
}
