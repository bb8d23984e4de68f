package edit

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAnIndexFindsWhatAScanDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pool := []string{"a", "a ", " a", "\ta", "ab", "b", "", " ", "c\xff", "c\uFFFD", "d", "e", "f", "g"}
	pick := func(count int) (lines []string) {
		for variety := 1 + random.IntN(len(pool)); len(lines) < count; {
			lines = append(lines, pool[random.IntN(variety)])
		}
		return lines
	}
	for range 5000 {
		doc := &document{text: strings.Join(pick(1+random.IntN(60)), "\n") + "\n"}
		plain, indexed := doc.lines(), doc.lines()
		indexed.indexed = true
		want, from := pick(1+random.IntN(3)), random.IntN(len(plain.lines)+1)
		if got, scanned := indexed.find(want, from), plain.find(want, from); !slices.Equal(got, scanned) {
			t.Fatalf("%q from line %d of %q: got %v, want %v", want, from, doc.text, got, scanned)
		}
		anchor, end := strings.Trim(want[0], blanks), random.IntN(len(plain.lines)+1)
		if got, scanned := indexed.named(anchor, from, end), plain.named(anchor, from, end); !slices.Equal(got, scanned) {
			t.Fatalf("@@ %q in lines %d to %d of %q: got %v, want %v", anchor, from, end, doc.text, got, scanned)
		}
	}
}
