//go:build linux

package sandbox_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "probe" {
		probe(os.Args[2], os.Args[3:])
	}
	os.Exit(testenv.WithoutLeaks(m))
}

var (
	confinedModes = []sandbox.Mode{sandbox.Full, sandbox.Reduced}
	allModes      = []sandbox.Mode{sandbox.Full, sandbox.Reduced, sandbox.Off}
)

// world is a made-up machine: a home with a secret, and a workspace inside it.
type world struct {
	sandbox.Box
	t                testing.TB
	plan             sandbox.Plan
	base, home, work string
}

func newWorld(t testing.TB, mode sandbox.Mode) *world {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	t.Cleanup(func() { // an overlay leaves a folder with no permissions
		_ = filepath.WalkDir(base, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
	})
	w := &world{t: t, base: base, home: base + "/home", work: base + "/home/code/work"}
	w.write(w.home+"/.ssh/key", "secret")
	w.write("main.go", "package main")
	self, err := os.Executable()
	testenv.Must(t, err)
	w.plan = sandbox.Plan{
		Mode: mode, Scratch: base + "/scratch", Home: w.home,
		Env: []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "SELF=" + self, "BASE=" + base, "REAL_HOME=" + w.home},
	}
	for _, path := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", self} {
		w.rule(sandbox.Read, path)
	}
	return w.rule(sandbox.Write, w.work)
}

func eachMode(t *testing.T, modes []sandbox.Mode, test func(*testing.T, *world)) {
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) { test(t, newWorld(t, mode)) })
	}
}

// path places a relative name in the workspace.
func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.work, name)
}

func (w *world) rule(access sandbox.Access, names ...string) *world {
	for _, name := range names {
		w.plan.Rules = append(w.plan.Rules, sandbox.Rule{Path: w.path(name), Access: access})
	}
	return w
}

func (w *world) extend(access sandbox.Access, name string) {
	w.t.Helper()
	testenv.Must(w.t, w.Extend(sandbox.Rule{Path: w.path(name), Access: access}))
}

func (w *world) start() *world {
	w.t.Helper()
	box, err := sandbox.Start(w.plan)
	if errors.Is(err, sandbox.ErrUnavailable) {
		testenv.Need(w.t, false, "a sandbox: "+err.Error())
	}
	testenv.Must(w.t, err)
	w.Box = box
	w.t.Cleanup(func() { box.Close() })
	return w
}

// write, link and content act on the host.
func (w *world) write(name, content string) {
	w.t.Helper()
	testenv.Must(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	testenv.Must(w.t, os.WriteFile(w.path(name), []byte(content), 0o644))
}

func (w *world) link(target, name string) {
	w.t.Helper()
	testenv.Must(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	testenv.Must(w.t, os.Symlink(target, w.path(name)))
}

func (w *world) holds(name, want string) {
	w.t.Helper()
	if got, err := os.ReadFile(w.path(name)); err != nil || string(got) != want {
		w.t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (w *world) lacks(name string) {
	w.t.Helper()
	if _, err := os.Lstat(w.path(name)); !errors.Is(err, fs.ErrNotExist) {
		w.t.Errorf("%s exists (%v)", name, err)
	}
}

// read goes through the box.
func (w *world) read(name string) (string, error) {
	file, err := w.Open(w.path(name))
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

// job is a running script with pipes to it.
type job struct {
	sandbox.Process
	in, out *os.File
}

func (w *world) spawn(script string) job {
	w.t.Helper()
	theirIn, in, err := os.Pipe()
	testenv.Must(w.t, err)
	out, theirOut, err := os.Pipe()
	testenv.Must(w.t, err)
	defer theirIn.Close()
	defer theirOut.Close()
	w.t.Cleanup(func() { in.Close(); out.Close() })
	p, err := w.Spawn(sandbox.Command{
		Argv: []string{"sh", "-c", script}, Dir: w.work, Stdin: theirIn, Stdout: theirOut, Stderr: theirOut,
	})
	testenv.Must(w.t, err)
	w.t.Cleanup(func() { _ = p.Kill(); _, _ = p.Wait() }) // it may have ended already
	return job{p, in, out}
}

func (j job) line() string {
	var line []byte
	for b := make([]byte, 1); ; line = append(line, b[0]) {
		if n, _ := j.out.Read(b); n == 0 || b[0] == '\n' {
			return string(line)
		}
	}
}

// rest returns once every process that has the output has ended.
func (j job) rest() string {
	out, _ := io.ReadAll(j.out)
	return strings.TrimSpace(string(out))
}

func (w *world) run(script string) (string, int) {
	w.t.Helper()
	j := w.spawn(script)
	j.in.Close()
	out := j.rest()
	code, err := j.Wait()
	testenv.Must(w.t, err)
	return out, code
}

func (w *world) prints(script, want string) {
	w.t.Helper()
	if out, code := w.run(script); code != 0 || out != want {
		w.t.Errorf("%s: exit %d with %q, want %q", script, code, out, want)
	}
}

func (w *world) refuses(scripts ...string) {
	w.t.Helper()
	for _, script := range scripts {
		const notFound = 127
		if out, code := w.run(script); code == 0 || code == notFound {
			w.t.Errorf("%s: exit %d with %q, want a refusal", script, code, out)
		}
	}
}

func fails(t testing.TB, err error, kinds ...error) {
	t.Helper()
	for _, kind := range kinds {
		if errors.Is(err, kind) {
			return
		}
	}
	t.Errorf("got error %v, want one of %v", err, kinds)
}
