package diffview

import (
	"strings"
	"testing"

	"kilogo/internal/tui/style"
)

// show marks changed words with «».
func show(d Diff) string {
	rows, _ := d.Rows(&style.Theme{AddedWord: "7", RemovedWord: "7"}, 60, 100)
	var out strings.Builder
	for _, row := range rows {
		out.WriteString(strings.NewReplacer("\x1b[7m", "«", "\x1b[m", "»").Replace(string(row)) + "\n")
	}
	return out.String()
}

func TestPatches(t *testing.T) {
	for patch, want := range map[string]string{
		"--- a/x\n+++ b/x\n@@ -9,2 +9,2 @@\n same\n-retry(3, wait)\n+retry(10, wait)\n@@ -40 +40 @@\n-old\n+entirely other\n\\ No newline at end of file\n": " 9   same\n10 - retry(«3», wait)\n10 + retry(«10», wait)\n ⋮\n40 - old\n40 + entirely other\nNo newline at end of file\n",
		// Lines of content can look like a file's heading.
		"--- a/q.sql\n+++ /dev/null\n@@ -1 +0,0 @@\n--- note\n--- /dev/null\n+++ b/y\n@@ -0,0 +1 @@\n+++ i\n": "q.sql\n1 - -- note\ny\n1 + ++ i\n",
		"*** Begin Patch\n*** Delete File: gone\n*** Update File: a\n@@\n-x = 1\n+x = 2\n*** End Patch":       "Delete gone\nUpdate a\n- x = «1»\n+ x = «2»\n",
		"diff --git a/p b/p\nBinary files a/p and b/p differ\n":                                               "Binary files a/p and b/p differ\n",
	} {
		if got := show(Parse(patch)); got != want {
			t.Errorf("%q is shown as\n%swant\n%s", patch, got, want)
		}
	}
}

func TestReplacement(t *testing.T) {
	if got, want := show(Replacement("f", "a\nb is here\nc", "a\nb was here\nnew\nc")), "  a\n- b «is» here\n+ b «was» here\n+ new\n  c\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestALongDiffIsHighlightedAtItsStart(t *testing.T) {
	diff := Parse("--- a/x.py\n+++ b/x.py\n@@ -1,2000 +1,2000 @@\n" + strings.Repeat(" return\n", 2000))
	theme := style.Colored(style.Dark, false)
	rows, _ := diff.Rows(&theme, 60, 3000)
	keyword := string(theme.Keyword.Paint("return"))
	if first, last := rows[0], rows[len(rows)-1]; len(rows) != 2000 || !strings.Contains(string(first), keyword) || strings.Contains(string(last), keyword) {
		t.Errorf("%d rows, from %q to %q", len(rows), first, last)
	}
}

func FuzzAnyPatchIsText(f *testing.F) {
	f.Add("@@ -1 +1 @@\n-\x1b[2J a\n+\x1b[2J b\n")
	f.Add("***: x\n@@ - + @@\n")
	f.Fuzz(func(t *testing.T, patch string) {
		if shown := show(Parse(patch)); strings.Contains(shown, "\x1b") {
			t.Fatalf("%q", shown)
		}
	})
}
