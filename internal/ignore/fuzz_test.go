package ignore

import (
	"io/fs"
	"path"
	"strings"
	"testing"
)

// FuzzList holds a list to its definition: of its lines, each matched as a glob, the last that fits decides.
func FuzzList(f *testing.F) {
	f.Add("a\n!/a\nb/\n*.c\n!d/e.c", "d/e.c", false)
	f.Add("a/b\n!b/\n**/[!x]\n//a", "a/b", true)
	f.Fuzz(func(t *testing.T, text, file string, isDir bool) {
		if !fs.ValidPath(file) || strings.ContainsAny(text, " \t\r#") {
			return
		}
		want := false
		for line := range strings.SplitSeq(text, "\n") {
			line, negated := strings.CutPrefix(line, "!")
			line, dirOnly := strings.CutSuffix(line, "/")
			if glob := compile(line); line != "" && (isDir || !dirOnly) && glob.match(file, path.Base(file)) {
				want = !negated
			}
		}
		if got := (&List{rules: parseRules(text)}).Match(file, isDir); got != want {
			t.Errorf("%q matches %q: %v", text, file, got)
		}
	})
}
