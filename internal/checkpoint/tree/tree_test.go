//go:build unix

package tree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/testenv"
)

func newRoots(t testing.TB) Roots {
	root, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	return Roots{Workspace: root}
}

func baseline(t *testing.T, roots Roots, store string) *Tree {
	stored, err := blob.Load(store)
	testenv.Must(t, err)
	blobs := blob.NewWriter(store, 1<<30)
	t.Cleanup(func() { blobs.Close(); stored.Close() })
	tree, err := Load(filepath.Join(store, "cache"), stored, Options{
		Roots: roots, Limits: Limits{1 << 20, 1 << 30, 1 << 20}, Blobs: blobs, Hurry: new(atomic.Bool),
	})
	testenv.Must(t, err)
	t.Cleanup(func() { tree.Close() })
	testenv.Must(t, tree.Baseline(t.Context()))
	return tree
}

func expectChanges(t *testing.T, tree *Tree, want ...string) {
	t.Helper()
	changes, err := tree.Update()
	testenv.Must(t, err)
	var got []string
	for _, c := range changes {
		got = append(got, c.Path)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("changed %q, want %q", got, want)
	}
}

func TestRewritesWithinOneTickAreNoticed(t *testing.T) {
	for _, journaled := range []bool{true, false} {
		roots := newRoots(t)
		tree := baseline(t, roots, t.TempDir())
		if !journaled {
			tree.journal.close()
		}
		for n := range 100 {
			testenv.Must(t, os.WriteFile(filepath.Join(roots.Workspace, "a"), fmt.Appendf(nil, "%3d", n), 0o644))
			expectChanges(t, tree, "a")
			expectChanges(t, tree)
		}
	}
}

func TestAnOverflowingJournalLosesNothing(t *testing.T) {
	roots := newRoots(t)
	tree := baseline(t, roots, t.TempDir())
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	queue, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
	// Equal events in a row count as one, so two files take turns.
	var files []*os.File
	for _, name := range []string{"a", "b"} {
		file, err := os.Create(filepath.Join(roots.Workspace, name))
		testenv.Must(t, err)
		defer file.Close()
		files = append(files, file)
	}
	for n := range min(queue, 1<<20) + 2 {
		_, err := files[n%2].WriteAt([]byte("x"), 0)
		testenv.Must(t, err)
	}
	testenv.Must(t, os.Mkdir(filepath.Join(roots.Workspace, "late"), 0o755))
	expectChanges(t, tree, "a", "b", "late")
	testenv.Must(t, os.WriteFile(filepath.Join(roots.Workspace, "late", "c"), nil, 0o644))
	expectChanges(t, tree, "late/c")
}

func TestTheCacheDoesNotGrowWithoutEnd(t *testing.T) {
	roots, store := newRoots(t), t.TempDir()
	testenv.Must(t, os.Mkdir(filepath.Join(roots.Workspace, "d"), 0o755))
	testenv.Must(t, os.WriteFile(filepath.Join(roots.Workspace, "d", "a"), []byte("a"), 0o644))
	first := baseline(t, roots, store)
	for range 2000 {
		first.cache.add("d/a", first.roots["."].folders["d"].entries["a"])
	}
	testenv.Must(t, first.Save())
	if size := baseline(t, roots, store).cache.Size(); size > 1000 {
		t.Errorf("the cache has %d bytes", size)
	}
	loaded, err := Load(filepath.Join(store, "cache"), &blob.Index{}, Options{Roots: roots})
	if testenv.Must(t, err); loaded.entries.Load() != 3 || !loaded.cache.complete {
		t.Errorf("loaded %d entries, complete: %v", loaded.entries.Load(), loaded.cache.complete)
	}
}

// Each name is swapped between looking at it and opening it.
func TestWhatTookAPathsPlaceIsNotOpened(t *testing.T) {
	roots, outside := newRoots(t), t.TempDir()
	in := func(name string) string { return filepath.Join(roots.Workspace, name) }
	testenv.Must(t, os.WriteFile(filepath.Join(outside, "secret"), []byte("secret"), 0o644))
	testenv.Must(t, os.WriteFile(in("file"), nil, 0o644))
	testenv.Must(t, os.WriteFile(in("other-file"), nil, 0o644))
	testenv.Must(t, os.Mkdir(in("folder"), 0o755))
	testenv.Must(t, os.Mkdir(in("other-folder"), 0o755))
	testenv.Must(t, syscall.Mkfifo(in("pipe"), 0o644))
	swapped := []string{"pipe"}
	for n, target := range []string{outside, filepath.Join(outside, "secret"), "pipe", "other-file", "other-folder"} {
		swapped = append(swapped, fmt.Sprint("link", n))
		testenv.Must(t, os.Symlink(target, in(swapped[n+1])))
	}
	dir, err := os.OpenRoot(roots.Workspace)
	testenv.Must(t, err)
	defer dir.Close()
	file, _ := dir.Lstat("file")
	folder, _ := dir.Lstat("folder")
	for _, name := range swapped {
		if _, _, err := openFile(dir, name, file); err == nil {
			t.Errorf("opened %s as a file", name)
		}
		if _, err := enter(dir.OpenRoot, name, folder); err == nil {
			t.Errorf("entered %s", name)
		}
	}
}

func TestGitDirs(t *testing.T) {
	roots := Roots{Workspace: "/work", GitDirs: []string{"/main/.git"}}
	for path, want := range map[string]string{
		".git": ".git .", "a.git/.git/HEAD": "a.git/.git HEAD", ".github/.gitignore": " ", "x/.git/modules/.git/y": "x/.git modules/.git/y",
		"/main/.git/refs": "/main/.git refs",
	} {
		if dir, rel, _ := roots.GitDir(path); dir+" "+rel != want {
			t.Errorf("%s splits into %q and %q", path, dir, rel)
		}
	}
}
