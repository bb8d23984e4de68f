//go:build unix

package lsp

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/lsp/lsptest"
	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
	"kilogo/internal/tool"
	"kilogo/internal/workspace/workspacetest"
)

func TestMain(m *testing.M) {
	lsptest.Main()
	os.Exit(testenv.WithoutLeaks(m))
}

type openBox struct{ sandbox.Box }

func (openBox) AfterCommand(string, string, int) []string { return nil }
func (openBox) Explain(string, bool) string               { return "" }
func (openBox) Refresh() error                            { return nil }
func (openBox) PrivateTemp() string                       { return "" }

// rig is a checker on the scripted server, without a sandbox.
type rig struct {
	*workspacetest.Bench
	*testing.T
	checker  *Checker
	warnings sync.Map
}

type setup struct {
	style    string
	wait     int
	patience Patience
	files    map[string]string
}

func newRig(t *testing.T, s setup) *rig {
	t.Parallel()
	r := &rig{Bench: workspacetest.New(t, "", s.files), T: t}
	box, err := sandbox.Start(sandbox.Plan{Mode: sandbox.Off})
	r.Check(err)
	toy := config.LanguageServer{Command: lsptest.Command(cmp.Or(s.style, "push")), Extensions: []string{"toy"}, Wait: cmp.Or(s.wait, 60_000)}
	pool := New(Options{
		Settings: map[string]config.LanguageServer{"toy": toy}, Root: r.Root, Getenv: func(string) string { return "" },
		Sandbox: func() Sandbox { return openBox{box} }, Warn: func(text string) { r.warnings.Store(text, nil) }, Patience: s.patience,
	})
	t.Cleanup(func() {
		if pool.Close(); !box.Idle() {
			t.Error("a server outlived its pool")
		}
		r.Check(box.Close())
	})
	r.checker = r.newChecker(pool)
	return r
}

func (r *rig) newChecker(pool *Pool) *Checker {
	return pool.Checker(Files{Workspace: r.Dir, Readable: func(path string) bool { return !strings.Contains(path, "private") }})
}

const gone = "\x00"

// edit makes one call's changes, given as names and contents, and returns the notes on them.
func (r *rig) edit(changes ...string) string {
	var paths []string
	for change := range slices.Chunk(changes, 2) {
		paths = append(paths, r.Abs(change[0]))
	}
	check := r.checker.Watch(paths)
	for change := range slices.Chunk(changes, 2) {
		if r.Put(change[0], change[1]); change[1] == gone {
			r.Check(os.Remove(r.Abs(change[0])))
		}
	}
	return strings.Join(check(r.Context()), "\n")
}

func (r *rig) is(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("\n got %q\nwant %q", got, want)
	}
}

func (r *rig) holds(got string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			r.Errorf("want %q in %q", part, got)
		}
	}
}

func (r *rig) finish() string { return strings.Join(r.checker.Finish(r.Context()), "\n") }

// late waits for a note that no job announces.
func (r *rig) late() string {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if notes := r.checker.Late(); notes != nil {
			return strings.Join(notes, "\n")
		}
	}
	return "nothing came"
}

func (r *rig) tool() tool.Tool { return r.checker.Tool(clip.Limits{}) }

func at(operation, path string, line, character int) workspacetest.Args {
	return workspacetest.Args{"operation": operation, "filePath": path, "line": line, "character": character}
}
