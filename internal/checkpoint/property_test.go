//go:build unix

package checkpoint

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// mutate makes a random change among so few names that changes collide. One that fails is as good as any.
func mutate(random *rand.Rand, root string) {
	pick := func() string {
		name := root
		for range 1 + random.IntN(3) {
			name = filepath.Join(name, string(rune('a'+random.IntN(3))))
		}
		return name
	}
	name, text := pick(), fmt.Appendf(nil, "%d\r\n\x00", random.IntN(50))
	switch random.IntN(10) {
	case 0, 1:
		_ = os.MkdirAll(filepath.Dir(name), 0o755)
		_ = os.WriteFile(name, text, 0o644)
	case 2:
		_ = os.RemoveAll(name)
	case 3:
		_ = os.MkdirAll(name, 0o750)
	case 4:
		_ = os.Rename(name, pick())
	case 5:
		_ = os.Symlink(filepath.Base(pick()), name)
	case 6:
		_ = os.Chmod(name, 0o500|fs.FileMode(random.IntN(0o1000)))
	case 7:
		_ = os.Link(name, pick())
	case 8:
		_ = os.Truncate(name, int64(random.IntN(3)))
	case 9:
		_ = os.RemoveAll(name)
		_ = os.WriteFile(name, text, 0o600)
	}
}

func TestRandomChangesAreUndoneAndRedoneByteForByte(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, random := newRig(t, Options{}), rand.New(rand.NewPCG(seed, 1))
			for range 30 {
				mutate(random, r.root)
			}
			pictures := []picture{r.picture()}
			for n := range 4 {
				turn := r.begin()
				r.write(turn, "turn", fmt.Sprint(n))
				for range 1 + random.IntN(4) {
					r.must(turn.BeforeCommand(t.Context()))
					for range random.IntN(15) {
						mutate(random, r.root)
					}
					r.must(turn.AfterCommand())
				}
				r.end(turn)
				pictures = append(pictures, r.picture())
				if random.IntN(3) == 0 {
					r.must(r.collect())
				}
			}
			for _, want := range slices.Backward(pictures[:4]) {
				r.undo()
				r.matches(want)
			}
			for _, want := range pictures[1:] {
				r.redo()
				r.matches(want)
			}
		})
	}
}
