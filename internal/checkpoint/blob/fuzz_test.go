package blob

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"kilogo/internal/testenv"
)

// FuzzDamagedStore checks that no damage to a segment or its list makes a blob read as other bytes.
func FuzzDamagedStore(f *testing.F) {
	dir, content := f.TempDir(), []byte("what a file held")
	writer := NewWriter(dir, 1<<20)
	id, err := writer.Put(content)
	testenv.Must(f, err)
	testenv.Must(f, writer.Flush())
	testenv.Must(f, writer.Close())
	paths, _ := filepath.Glob(filepath.Join(dir, "*")) // the data, then the list
	data, dataErr := os.ReadFile(paths[0])
	list, listErr := os.ReadFile(paths[1])
	testenv.Must(f, errors.Join(dataErr, listErr))
	f.Add(data, list)
	f.Fuzz(func(t *testing.T, newData, newList []byte) {
		testenv.Must(t, errors.Join(os.WriteFile(paths[0], newData, 0o600), os.WriteFile(paths[1], newList, 0o600)))
		var got []byte
		index, err := Load(dir)
		if err == nil {
			defer index.Close()
			got, err = index.Read(id)
		}
		if sound := bytes.Equal(newData, data) && bytes.Equal(newList, list); (sound || err == nil) && !bytes.Equal(got, content) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
