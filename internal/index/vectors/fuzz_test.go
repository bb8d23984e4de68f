package vectors

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"kilogo/internal/testenv"
)

// FuzzFile checks that whatever a crash left in the file, it can be cleared and used again.
func FuzzFile(f *testing.F) {
	f.Add(append([]byte(magic+"\x02\x00\x00\x0012345678"), encode(7, []float32{1, 2})...))
	f.Add([]byte(magic + "\x00\x00\x00\x0012345678 and a torn record"))
	path := filepath.Join(f.TempDir(), "vectors")
	f.Fuzz(func(t *testing.T, data []byte) {
		testenv.Must(t, os.WriteFile(path, data, 0o600))
		file, vector := &File{Path: path}, []float32{1, 2}
		if matches, _ := file.Nearest(t.Context(), vector, 3, nil); len(matches) > 3 {
			t.Errorf("%d matches", len(matches))
		}
		testenv.Must(t, file.Clear(t.Context()))
		testenv.Must(t, file.Add(t.Context(), []uint64{9}, [][]float32{vector}))
		if keys, err := file.Keys(t.Context()); !slices.Equal(keys, []uint64{9}) {
			t.Errorf("got %v, %v", keys, err)
		}
	})
}
