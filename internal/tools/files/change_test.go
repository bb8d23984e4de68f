package files

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/secret"
	"kilogo/internal/workspace/workspacetest"
)

func patch(lines ...string) args {
	return args{"patchText": "*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch\n"}
}

func wantFiles(t *testing.T, b *workspacetest.Bench, want map[string]string) {
	t.Helper()
	if got := b.Files(); !maps.Equal(got, want) {
		t.Errorf("the files are %q\nwant %q", got, want)
	}
}

func TestOverwritingNeedsTheCurrentContentRead(t *testing.T) {
	b := workspacetest.New(t, "", map[string]string{"f": "one\n"})
	read, write, edit := Read(b.Dir, clip.Limits{}, &Media{}), Write(b.Dir), Edit(b.Dir)
	b.Refuses(write, args{"filePath": "f", "content": "x"}, "have not read it")
	b.Refuses(ApplyPatch(b.Dir), patch("*** Add File: f", "+x"), "have not read it")
	b.Call(read, args{"filePath": "f"})
	b.Check(os.Chtimes(b.Abs("f"), time.Time{}, time.Unix(1, 0)))
	diff := b.Call(edit, args{"filePath": "f", "oldString": "one", "newString": "two"}).Metadata["diff"]
	if diff != "--- f\n+++ f\n@@ -1 +1 @@\n-one\n+two\n" {
		t.Errorf("the diff is %q", diff)
	}
	b.Expect(write, args{"filePath": "f", "content": "three\n"}, "Wrote f")

	b.Put("f", "three\nby the user\n")
	b.Refuses(write, args{"filePath": "f", "content": "x"}, "read it again")
	b.Refuses(edit, args{"filePath": "f", "oldString": "three", "newString": "x"}, "read it again")
	b.Refuses(ApplyPatch(b.Dir), patch("*** Delete File: f"), "read it again")
	b.Call(read, args{"filePath": "f"})
	b.Call(write, args{"filePath": "f", "content": "four\n"})
	b.Call(edit, args{"filePath": "new/g", "oldString": "", "newString": "made"})
	b.Refuses(edit, args{"filePath": "new/h", "oldString": "a", "newString": "b"}, "does not exist")
	b.Refuses(write, args{"filePath": "new", "content": ""}, "is a folder")
	b.Refuses(write, args{"filePath": "locked/x", "content": ""}, "locked/x: the sandbox protects it")
	wantFiles(t, b, map[string]string{"f": "four\n", "new/g": "made"})
}

func TestMaskedCredentialIsNeverWritten(t *testing.T) {
	files := map[string]string{"conf": "key=dummy-value\n"}
	b := workspacetest.New(t, "", files)
	b.Call(Read(b.Dir, clip.Limits{}, &Media{}), args{"filePath": "conf"})
	masked := "key=" + secret.Placeholder
	b.Refuses(Write(b.Dir), args{"filePath": "conf", "content": masked + "\nport=1\n"}, "would lose the real one")
	b.Refuses(Edit(b.Dir), args{"filePath": "conf", "oldString": masked, "newString": masked + "\nport=1"}, "match only text beside it")
	b.Refuses(ApplyPatch(b.Dir), patch("*** Delete File: conf", "*** Add File: other", "+"+masked), "would lose the real one")
	wantFiles(t, b, files)
}

func TestPatchOfSeveralFiles(t *testing.T) {
	b := workspacetest.New(t, "", map[string]string{"a": "1\n2\n", "b": "old\n", "c": "\x00", "target": "kept\n"})
	b.Check(os.Symlink("target", b.Abs("link")))
	b.Check(os.Symlink("nowhere", b.Abs("broken")))
	b.Expect(ApplyPatch(b.Dir), patch(
		"*** Update File: a", "-1", "+x", "*** Update File: a", "*** Move to: sub/a", "-2", "+y", "*** Add File: a", "+again",
		"*** Delete File: b", "*** Update File: c", "*** Move to: b",
		"*** Delete File: link", "*** Add File: link", "+file", "*** Delete File: broken",
	), "Updated a\nMoved a to sub/a\nAdded a\nDeleted b\nMoved c to b\nDeleted link\nAdded link\nDeleted broken")
	wantFiles(t, b, map[string]string{"a": "again\n", "sub/a": "x\ny\n", "b": "\x00", "link": "file\n", "target": "kept\n"})
}

func TestPatchIsAllOrNothing(t *testing.T) {
	files := map[string]string{"a": "1\n", "b": "2\n", "c": "3\n", "twice": "x\nx\n", "locked/f": "4\n"}
	b := workspacetest.New(t, "", files)
	good := []string{"*** Update File: a", "-1", "+x", "*** Delete File: b", "*** Update File: c", "*** Move to: d", "*** Add File: e", "+5"}
	for bad, why := range map[string]string{
		"*** Update File: twice\n-x":                    "no file was changed. twice: hunk 1: its lines occur at lines [1 2]",
		"*** Delete File: b":                            "does not exist",
		"*** Update File: twice\n*** Move to: a":        "exists already",
		"*** Update File: locked/f\n-4":                 "locked/f: the sandbox protects it",
		"*** Delete File: locked/f":                     "locked/f: the sandbox protects it",
		"*** Update File: twice\n*** Move to: locked/g": "locked/g: the sandbox protects it",
		"*** Add File: e/below\n+6":                     "e/below",
	} {
		b.Refuses(ApplyPatch(b.Dir), patch(append(good, bad)...), why)
		wantFiles(t, b, files)
	}
}

func TestPatchDeclaresEveryPath(t *testing.T) {
	b := workspacetest.New(t, "", nil)
	call, err := ApplyPatch(b.Dir).Prepare([]byte(
		`{"patchText": "*** Begin Patch\n*** Delete File: a\n*** Update File: b\n*** Move to: ../c\n*** End Patch"}`))
	want := []policy.Access{policy.Write(b.Abs("a")), policy.Write(b.Abs("b")), policy.Read(b.Abs("b")), policy.Write(b.Abs("../c"))}
	if err != nil || !slices.Equal(call.Needs, want) {
		t.Errorf("got %v, %v", call.Needs, err)
	}
}

type recorder struct {
	events []string
	before func() error
}

func (r *recorder) note(event, path string) {
	content, _ := os.ReadFile(path)
	r.events = append(r.events, event+" "+filepath.Base(path)+"="+string(content))
}

func (r *recorder) BeforeWrite(path string) error       { r.note("before", path); return r.before() }
func (r *recorder) AfterWrite(path string) error        { r.note("after", path); return nil }
func (r *recorder) BeforeCommand(context.Context) error { return nil }
func (r *recorder) AfterCommand() error                 { return nil }

func TestRecorderSeesChanges(t *testing.T) {
	b := workspacetest.New(t, "", map[string]string{"real": "1"})
	b.Check(os.Symlink("real", b.Abs("link")))
	r := &recorder{before: func() error { return nil }}
	b.Record(r)
	b.Call(Edit(b.Dir), args{"filePath": "link", "oldString": "1", "newString": "2"})
	if want := []string{"before real=1", "after real=2"}; !slices.Equal(r.events, want) {
		t.Errorf("got %q", r.events)
	}
	r.before = func() error { return errors.New("disk full") }
	b.Refuses(Write(b.Dir), args{"filePath": "real", "content": "3"}, "no checkpoint could be saved: disk full")
	r.before = func() error { b.Put("real", "saved meanwhile"); return nil }
	b.Refuses(Write(b.Dir), args{"filePath": "real", "content": "3"}, "read it again")
	wantFiles(t, b, map[string]string{"real": "saved meanwhile", "link": "-> real"})
}

func BenchmarkFileTools(b *testing.B) {
	bench := workspacetest.New(b, "", map[string]string{"f": strings.Repeat("a line of ordinary length, as source code has them\n", 200) + "state 0\n"})
	read, edit := Read(bench.Dir, clip.Limits{}, &Media{}), Edit(bench.Dir)
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			bench.Call(read, args{"filePath": "f"})
		}
	})
	states := []string{"state 0", "state 1"}
	b.Run("edit", func(b *testing.B) {
		for b.Loop() {
			bench.Call(edit, args{"filePath": "f", "oldString": states[0], "newString": states[1]})
			slices.Reverse(states)
		}
	})
}

func TestFailedPatchLeavesNoFolder(t *testing.T) {
	b := workspacetest.New(t, "", map[string]string{"a": "1\n", "locked/f": "4\n"})
	b.Check(os.Mkdir(b.Abs("empty"), 0o777))
	b.Refuses(ApplyPatch(b.Dir), patch("*** Add File: empty/new/deep/x", "+1", "*** Update File: a", "*** Move to: empty/moved/a",
		"*** Delete File: locked/f"), "the sandbox protects it")
	if left, err := os.ReadDir(b.Abs("empty")); err != nil || len(left) > 0 {
		t.Errorf("the folder that was empty holds %v: %v", left, err)
	}
}
