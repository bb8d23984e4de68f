package atomicfile

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestReadTellsMissingDamagedAndNewerFilesApart(t *testing.T) {
	format, path := Format{Version: 1, Loss: "nothing is lost"}, filepath.Join(t.TempDir(), "stored.json")
	value := struct{ Name string }{"unset"}
	if err := format.Read(path, &value); err != nil || value.Name != "unset" {
		t.Fatalf("a missing file gave %v, %v", value, err)
	}
	for content, want := range map[string]string{
		`{"version": 1, "name": "a"`: "without that file, nothing is lost",
		`{"version": 1, "name": []}`: "without that file, nothing is lost",
		`{"version": 2, "name": []}`: "newer kilogo",
	} {
		if err := Write(path, []byte(content)); err != nil {
			t.Fatal(err)
		}
		if err := format.Read(path, &value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", content, err, want)
		}
	}
}
