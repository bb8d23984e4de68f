package term

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzText(f *testing.F) {
	f.Add("a\x1b[2J\x9b\u009b\r\n\t\u202e")
	f.Fuzz(func(t *testing.T, text string) {
		acts := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if got := Text(text); !utf8.ValidString(got) || strings.ContainsFunc(got, acts) || strings.Contains(Line(text), "\n") {
			t.Errorf("%q is shown as %q", text, got)
		}
	})
}
