//go:build unix

package checkpoint

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// FuzzLog checks that a turn's log is refused by name, or reads as its whole lines do and can be shown.
func FuzzLog(f *testing.F) {
	r := newRig(f, Options{})
	r.sh("echo old > a; mkdir d; ln -s a link")
	r.turn("echo new > a; rmdir d; rm link; echo more > b")
	r.undo()
	turns, err := r.Turns()
	testenv.Must(f, err)
	id := turns[0].ID
	seed, err := os.ReadFile(r.logPath(id))
	testenv.Must(f, err)
	f.Add(seed)
	f.Add(seed[:len(seed)/2])
	contents, err := r.Contents()
	testenv.Must(f, err)
	defer contents.Close()
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(data []byte) (*Record, error) {
			testenv.Must(t, os.WriteFile(r.logPath(id), data, 0o600))
			return r.Read(id)
		}
		record, err := read(data)
		if err != nil {
			if !strings.Contains(err.Error(), filepath.Base(r.logPath(id))) {
				t.Errorf("the error does not name the log: %v", err)
			}
			return
		}
		whole, err := read(data[:bytes.LastIndexByte(data, '\n')+1])
		if err != nil || !reflect.DeepEqual(whole.toUndo(), record.toUndo()) || whole.logSize != record.logSize {
			t.Errorf("a line that is cut short counted: %v", err)
		}
		for _, edit := range record.Files() {
			if patch := contents.Patch(edit); !strings.HasPrefix(patch, "diff --git ") {
				t.Errorf("the patch is %q", patch)
			}
		}
	})
}
