package clip

import (
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func FuzzLineReader(f *testing.F) {
	f.Add("a\r\n\nb\xffé"+strings.Repeat("é", 40), uint8(9))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		reader := NewLineReader(iotest.HalfReader(strings.NewReader(text)), int(limit)+1)
		for want := range strings.Lines(text) {
			want = strings.TrimSuffix(want, "\n")
			got, err := reader.Next()
			if whole := len(want) <= int(limit) && utf8.ValidString(want) && !strings.HasSuffix(want, "\r"); err != nil || !utf8.ValidString(got) || whole && got != want {
				t.Fatalf("%q is read as %q, %v", want, got, err)
			}
		}
		if got, err := reader.Next(); err == nil {
			t.Errorf("%q comes after the end", got)
		}
	})
}
