package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/ignore"
	"kilogo/internal/subtree"
	"kilogo/internal/testenv"
	"kilogo/internal/workspace"
)

func TestNothingGoesUnaskedFromBesideAnOversizedIgnoreList(t *testing.T) {
	root := subtree.Real(t.TempDir())
	testenv.Must(t, os.Mkdir(filepath.Join(root, "d"), 0o700))
	testenv.Must(t, os.WriteFile(filepath.Join(root, "d/.gitignore"), []byte(strings.Repeat("\n", ignore.MaxFile)+"private.go"), 0o600))
	screen, err := workspace.New(workspace.Options{Root: root, Dir: root, Readable: func(string) bool { return true }}).Screen()
	testenv.Must(t, err)
	for file, want := range map[string]bool{"a.go": true, "d/private.go": false, "d/below/private.go": false} {
		if _, shown := screen.ShowsUnasked(file); shown != want {
			t.Errorf("%s is shown: %v", file, shown)
		}
	}
}
