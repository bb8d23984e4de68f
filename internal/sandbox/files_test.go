//go:build linux

package sandbox_test

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

var refusals = []error{fs.ErrPermission, syscall.EROFS, fs.ErrNotExist}

func TestWriteFileKeepsWhatTheFileWas(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		w.start()
		for _, mode := range []fs.FileMode{0o755, 0o600, 0o664} {
			testenv.Must(t, os.Chmod(w.path("main.go"), mode))
			testenv.Must(t, w.WriteFile(w.path("main.go"), []byte("new")))
			if info, _ := os.Stat(w.path("main.go")); info.Mode() != mode {
				t.Errorf("mode %v became %v", mode, info.Mode())
			}
		}
		if unix.Setxattr(w.path("main.go"), "user.note", []byte("kept"), 0) == nil {
			testenv.Must(t, w.WriteFile(w.path("main.go"), []byte("new")))
			_, err := unix.Getxattr(w.path("main.go"), "user.note", nil)
			testenv.Must(t, err)
		}

		w.link("main.go", "alias")
		w.link("made/later", "dangling")
		testenv.Must(t, w.WriteFile(w.path("alias"), []byte("through")))
		testenv.Must(t, w.WriteFile(w.path("dangling"), []byte("made")))
		w.holds("main.go", "through")
		w.holds("made/later", "made")

		testenv.Must(t, os.Link(w.path("main.go"), w.base+"/store"))
		testenv.Must(t, w.WriteFile(w.path("main.go"), []byte("alone")))
		w.holds(w.base+"/store", "through")

		testenv.Must(t, os.Chmod(w.path("main.go"), 0o444))
		fails(t, w.WriteFile(w.path("main.go"), nil), fs.ErrPermission)
		fails(t, w.WriteFile(w.path("made"), nil), syscall.EISDIR)
		w.prints("ls -A", "alias\ndangling\nmade\nmain.go")
	})
}

func TestWriteFileKeepsAnotherOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		return // only root can make such a file
	}
	eachMode(t, allModes, func(t *testing.T, w *world) {
		testenv.Must(t, os.Chmod(w.path("main.go"), 0o666))
		if os.Chown(w.path("main.go"), 4321, 4321) != nil {
			t.Skip("this user namespace has no other user")
		}
		testenv.Must(t, w.start().WriteFile(w.path("main.go"), []byte("x")))
		w.holds("main.go", "x")
		if info, _ := os.Stat(w.path("main.go")); info.Sys().(*syscall.Stat_t).Uid != 4321 {
			t.Error("the owner changed")
		}
	})
}

func TestReadersNeverSeeHalfAWrite(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		const size = 1 << 20 // larger than a socket's buffer
		name := "not-utf8-\xff"
		w.write(name, strings.Repeat("a", size))
		w.start()
		var all sync.WaitGroup
		for _, letter := range []string{"b", "c", "d"} {
			all.Go(func() {
				for range 3 {
					err := w.WriteFile(w.path(name), []byte(strings.Repeat(letter, size)))
					if got, _ := w.read(name); err != nil || len(got) != size || strings.Trim(got, got[:1]) != "" {
						t.Errorf("read %d mixed bytes (%v)", len(got), err)
					}
				}
			})
		}
		all.Wait()
	})
}

func TestRenameRemoveResolve(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		w.write("taken", "mine")
		w.link("a/b", "short")
		w.start()
		fails(t, w.Rename(w.path("main.go"), w.path("taken")), fs.ErrExist)
		testenv.Must(t, w.Rename(w.path("main.go"), w.path("a/b/c.go")))
		w.holds("a/b/c.go", "package main")
		if got, err := w.Resolve(w.work + "/short/../x/y"); got != w.path("a/x/y") {
			t.Errorf("resolved to %q (%v)", got, err)
		}
		fails(t, w.Remove(w.path("a")), syscall.EISDIR)
		testenv.Must(t, w.Remove(w.path("short")))
		w.holds("a/b/c.go", "package main")
		if err := w.Remove(w.path("short")); !os.IsNotExist(err) {
			t.Errorf("removing twice: %v", err)
		}
		fails(t, w.WriteFile(w.path("p/q/"+strings.Repeat("n", 300)), nil), syscall.ENAMETOOLONG)
		w.lacks("p")
		w.link("loop", "loop")
		_, err := w.read("loop")
		fails(t, err, syscall.ELOOP)
	})
}

func TestFilesRefuseWhatIsNotAFile(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		testenv.Must(t, unix.Mkfifo(w.path("fifo"), 0o644))
		w.start()
		for _, name := range []string{"fifo", "/dev/zero"} {
			_, err := w.read(name)
			fails(t, err, sandbox.ErrNotRegular)
			fails(t, w.WriteFile(w.path(name), nil), sandbox.ErrNotRegular, fs.ErrPermission)
		}
		for _, name := range []string{"/proc/self/environ", "/proc/self/mem", "/proc/self/fd"} {
			_, err := w.read(name)
			fails(t, err, refusals...)
		}
	})
}

func TestFilesHonourProtectionInEveryMode(t *testing.T) {
	eachMode(t, allModes, func(t *testing.T, w *world) {
		w.write(".env", "secret")
		w.write(".git/hooks/keep", "hook")
		w.link(".env", "to-env")
		w.link(".git/hooks", "to-hooks")
		w.link(".env", "settings.json")
		w.rule(sandbox.Hide, ".env").rule(sandbox.Read, ".git/hooks", "missing/tasks.json", "settings.json").start()
		for _, name := range []string{".env", "to-env", "settings.json"} {
			_, err := w.read(name)
			fails(t, err, fs.ErrPermission)
		}
		for _, name := range []string{".env", "to-env", ".git/hooks/keep", "to-hooks/new", "missing/tasks.json"} {
			fails(t, w.WriteFile(w.path(name), nil), fs.ErrPermission)
		}
		for _, name := range []string{".env", "to-hooks/keep", "settings.json"} {
			fails(t, w.Remove(w.path(name)), fs.ErrPermission)
			fails(t, w.Rename(w.path(name), w.path("out")), fs.ErrPermission)
		}
		fails(t, w.Rename(w.path("main.go"), w.path("to-hooks/new")), fs.ErrPermission)
		w.lacks("missing")
		w.extend(sandbox.Write, ".env")
		testenv.Must(t, w.WriteFile(w.path(".env"), []byte("granted")))
		w.holds(".env", "granted")
	})
}

func TestFilesStayInside(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		key := w.home + "/.ssh/key"
		w.link(key, "key")
		w.start()
		names := []string{key, "key", "/proc/1/root" + key, "/proc/self/root" + key}
		fails(t, w.Rename(key, w.path("stolen")), refusals...)
		for _, name := range names {
			_, err := w.read(name)
			fails(t, err, refusals...)
		}
		for _, name := range names {
			_ = w.WriteFile(w.path(name), []byte("changed")) // may land in the private home
		}
		w.holds(key, "secret")
	})
}

func TestSingleWritableFile(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		notes := w.base + "/notes/todo"
		w.write(notes, "a longer text")
		w.rule(sandbox.Write, notes).start()
		testenv.Must(t, w.WriteFile(notes, []byte("short")))
		w.holds(notes, "short")

		w.write(notes+".new", "saved by an editor")
		testenv.Must(t, os.Rename(notes+".new", notes))
		testenv.Must(t, w.WriteFile(notes, []byte("and then by the agent")))
		w.holds(notes, "and then by the agent")
		w.prints("cat "+notes, "and then by the agent")
	})
}
