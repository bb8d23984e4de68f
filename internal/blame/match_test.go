package blame

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestMatchKeepsOrderAndText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func() (list []string) {
		for range random.IntN(40) {
			list = append(list, []string{"", "}", "+++ ", "@@ -1,1", fmt.Sprint(random.IntN(30))}[min(random.IntN(12), 4)])
		}
		return list
	}
	for range 2000 {
		before, after, last := lines(), lines(), -1
		for i, origin := range match(before, after) {
			if origin >= 0 && (origin <= last || before[origin] != after[i]) {
				t.Fatalf("line %d of %q is not line %d of %q", i, after, origin, before)
			}
			last = max(last, origin)
		}
	}
}

func TestMatchFindsEachOfManyChanges(t *testing.T) {
	var before, after []string
	for n := range 5000 {
		before = append(before, fmt.Sprint("func ", n), "old", "}", "old", "")
		after = append(after, fmt.Sprint("func ", n), "new", "new", "}", "new", "")
	}
	for i, origin := range match(before, after) {
		if (origin < 0) != (after[i] == "new") {
			t.Fatalf("line %d, %q, has origin %d", i, after[i], origin)
		}
	}
}
