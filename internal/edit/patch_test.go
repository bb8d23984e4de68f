package edit

import (
	"reflect"
	"strings"
	"testing"
)

func update(src, hunks string) (string, error) {
	files, err := ParsePatch("*** Begin Patch\n*** Update File: f\n" + hunks + "*** End Patch")
	if err != nil {
		return "", err
	}
	return files[0].Apply(src)
}

func TestApply(t *testing.T) {
	const twins = "def a():\n    return 1\n\ndef b():\n    return 1\n"
	const classes = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n"
	for name, c := range map[string]struct{ src, hunks, want string }{
		"two hunks":             {"a\nb\nc\nd\n", "@@\n-a\n+x\n b\n\n@@\n b\n c\n-d\n", "x\nb\nc\n"},
		"second match":          {twins, "@@\n-    return 1\n+    return 2\n", "!hunk 1: its lines occur at lines [2 5]"},
		"anchor":                {twins, "@@ def a():\n-    return 1\n+    return 2\n", strings.Replace(twins, "1", "2", 1)},
		"start of an anchor":    {twins, "@@ def b\n-    return 1\n+    pass\n", "def a():\n    return 1\n\ndef b():\n    pass\n"},
		"anchor as context":     {twins, "@@ def b():\n-def b():\n+def c():\n", strings.Replace(twins, "b(", "c(", 1)},
		"anchor twice":          {"f {\n a\n b\n}\n", "@@ f {\n- a\n@@ f {\n- b\n", "f {\n}\n"},
		"nested anchors":        {classes, "@@ class A:\n@@ def f():\n-    x\n+    y\n", strings.Replace(classes, "x", "y", 1)},
		"ambiguous anchor":      {classes, "@@ def f():\n-    x\n+    y\n", "!lines [3 6]"},
		"missing anchor":        {twins, "@@ def c():\n-    return 1\n", "!its @@ text"},
		"insertion at anchor":   {"a\nb\n", "@@ a\n+x\n", "a\nx\nb\n"},
		"insertion at either":   {"a\na\n", "@@ a\n+x\n", "!one place"},
		"append":                {"a", "@@\n+x\n", "a\nx"},
		"into an empty file":    {"", "+x\n", "x\n"},
		"end of file":           {"x\ny\nx\n", "-x\n+z\n*** End of File\n", "x\ny\nz\n"},
		"not at the end":        {"x\ny\n", "-x\n*** End of File\n", "!line 2 or later"},
		"out of order":          {"a\nb\n", "@@\n-b\n@@\n-a\n", "!hunk 2: its lines are at lines [1]"},
		"bare empty context":    {"a\n\nb\n", " a\n\n-b\n", "a\n\n"},
		"unified header":        {"a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", "a\nc\n"},
		"CRLF":                  {"a\r\nb", " a\n-b\n+c\n+d\n", "a\r\nc\r\nd"},
		"spaces for tabs":       {"if a:\n\tb\n", " if a:\n     b\n+    c\n", "if a:\n\tb\n\tc\n"},
		"only added lines true": {"if a:\n        b\n", "     b\n+        c\n", "!other indentation"},
		"missing lines":         {twins, " def b():\n-    return 3\n", "!closest lines:\n4: def b():"},
		"no change":             {"a\n", " a\n", `!no line after it starts with "+"`},
		"stray line":            {"a\n", "-a\nb\n", `!line 4 of the patch, "b"`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := update(c.src, c.hunks)
			check(t, got, err, c.want)
		})
	}
}

const samplePatch = "*** Begin Patch\n*** Add File: a b.txt\n+1\n\n+*** End Patch\n\n*** Delete File: c\n" +
	"*** Update File: d\n*** Move to: e\n*** End Patch\n"

func TestParsePatch(t *testing.T) {
	want := []FilePatch{
		{Action: Add, Path: "a b.txt", Content: "1\n\n*** End Patch\n"},
		{Action: Delete, Path: "c"},
		{Action: Update, Path: "d", MoveTo: "e"},
	}
	for _, text := range []string{samplePatch, strings.ReplaceAll(samplePatch, "\n", "\r\n"), "apply_patch <<'X'\n" + samplePatch + "X\n"} {
		if got, err := ParsePatch(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for text, message := range map[string]string{
		"":                                 "must start",
		samplePatch[:40]:                   "cut off",
		samplePatch + samplePatch:          "between one",
		"*** Begin Patch\n*** End Patch\n": "no file",
		strings.Replace(samplePatch, "+1", "1", 1):       `line 3 of the patch, "1"`,
		strings.Replace(samplePatch, ": c", ":", 1):      "and a path",
		strings.Replace(samplePatch, "c\n", "c\n-\n", 1): "takes no lines",
	} {
		_, err := ParsePatch(text)
		check(t, "", err, "!"+message)
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("a\r\n\tb\nc", "@@ a\n   b\n+  x\n\n@@\n-c\n*** End of File\n")
	f.Add("a\na\n", "*** Move to: g\n@@ -1 +1 @@ a\n+x\n*** Add File: h\n+y\n")
	f.Fuzz(func(t *testing.T, src, hunks string) {
		files, err := ParsePatch("*** Begin Patch\n*** Update File: f\n" + hunks + "\n*** End Patch")
		if err != nil {
			return
		}
		got, err := files[0].Apply(src)
		if err != nil || Text(src) != src || Text(got) != got || !strings.HasSuffix(src, "\n") {
			return
		}
		want := strings.Count(src, "\n")
		for _, h := range files[0].hunks {
			want += len(h.after) - len(h.before)
		}
		if strings.Count(got, "\n") != want {
			t.Errorf("got %q, want %d lines", got, want)
		}
	})
}
