package lsp

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzPositionsAndURIs(f *testing.F) {
	f.Add("a😀é/b %20#?.go", uint8(3))
	f.Fuzz(func(t *testing.T, text string, at uint8) {
		column := int(at)%(utf8.RuneCountInString(text)+1) + 1
		if back := columnAt(text, unitsBefore(text, column)); back != column {
			t.Errorf("column %d of %q comes back as %d", column, text, back)
		}
		path := filepath.Clean("/d/" + text)
		if back, ok := toPath(toURI(path)); !strings.Contains(text, ":") && (!ok || back != path) {
			t.Errorf("%q comes back as %q", path, back)
		}
	})
}
