package tree

import (
	"os"
	"path/filepath"
	"testing"

	"kilogo/internal/testenv"
)

// FuzzCache checks that a cache which is cut back to its sound part reads the same, as a new session does with it.
func FuzzCache(f *testing.F) {
	path := filepath.Join(f.TempDir(), "cache")
	seed := newCache(path, 0)
	seed.add("a/b", entry{State{Kind: File, Size: 3}, 1})
	seed.markComplete()
	testenv.Must(f, seed.Flush())
	testenv.Must(f, seed.Close())
	data, err := os.ReadFile(path)
	testenv.Must(f, err)
	f.Add(data)
	read := func(t *testing.T, data []byte) (sound int64, records int) {
		testenv.Must(t, os.WriteFile(path, data, 0o600))
		sound, err := readCache(path, func(string, entry) { records++ })
		testenv.Must(t, err)
		return sound, records
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sound, records := read(t, data)
		if soundAgain, again := read(t, data[:sound]); soundAgain != sound || again != records {
			t.Errorf("%d records in %d bytes, then %d in %d", records, sound, again, soundAgain)
		}
	})
}
