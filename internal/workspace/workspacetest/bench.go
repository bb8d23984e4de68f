// Package workspacetest sets up an unconfined workspace in a temporary folder, for tests of tools.
package workspacetest

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/sandbox"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

// Args is the arguments of a call.
type Args = map[string]any

// Bench is a workspace under test. By the user's rules, names that end in ".private" are not
// readable; by the sandbox's, the folder "locked" is read-only and the file "unseen" hidden.
type Bench struct {
	*workspace.Dir
	Root string
	t    testing.TB
}

type box struct{ sandbox.Box }

func (box) AfterCommand(_, output string, _ int) []string {
	if strings.Contains(output, "Read-only file system") {
		return []string{"the sandbox denied a write"}
	}
	return nil
}

func (box) Explain(path string, _ bool) string {
	if strings.Contains(path, "locked") {
		return "the sandbox protects it"
	}
	return ""
}

// New returns a workspace with the given files. Its shell is the default one if shell is empty.
func New(t testing.TB, shell string, files map[string]string) *Bench {
	t.Helper()
	b := &Bench{t: t}
	var err error
	b.Root, err = filepath.EvalSymlinks(t.TempDir())
	b.Check(err)
	started, err := sandbox.Start(sandbox.Plan{
		Mode: sandbox.Off,
		Env:  []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()},
		Rules: []sandbox.Rule{
			{Path: filepath.Join(b.Root, "locked"), Access: sandbox.Read},
			{Path: filepath.Join(b.Root, "unseen"), Access: sandbox.Hide},
		},
	})
	b.Check(err)
	t.Cleanup(func() { b.Check(started.Close()) })
	b.Dir = workspace.New(workspace.Options{
		Root: b.Root, Dir: b.Root, Shell: shell, Sandbox: box{started},
		Readable: func(path string) bool { return !strings.HasSuffix(path, ".private") },
		Excludes: func() ([]byte, error) { return gitrepo.Excludes(b.Root, b.Root, func(string) string { return "" }) },
	})
	for name, content := range files {
		b.Put(name, content)
	}
	return b
}

// Check ends the test if err is set.
func (b *Bench) Check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Put saves a file as the user would.
func (b *Bench) Put(name, content string) {
	b.t.Helper()
	b.Check(os.MkdirAll(filepath.Dir(b.Abs(name)), 0o777))
	b.Check(os.WriteFile(b.Abs(name), []byte(content), 0o666))
}

// Files returns the content of every file, and for a link "-> " and its target.
func (b *Bench) Files() map[string]string {
	b.t.Helper()
	files := map[string]string{}
	b.Check(filepath.WalkDir(b.Root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			target, err := os.Readlink(path)
			files[b.Name(path)] = "-> " + target
			return err
		}
		content, err := os.ReadFile(path)
		files[b.Name(path)] = string(content)
		return err
	}))
	return files
}

// Try calls a tool.
func Try(ctx context.Context, t tool.Tool, args Args) (tool.Result, error) {
	raw, err := json.Marshal(args)
	if err != nil {
		return tool.Result{}, err
	}
	invocation, err := t.Prepare(raw)
	if err != nil {
		return tool.Result{}, err
	}
	return invocation.Run(ctx)
}

// Call calls a tool, which must succeed.
func (b *Bench) Call(t tool.Tool, args Args) tool.Result {
	b.t.Helper()
	result, err := Try(b.t.Context(), t, args)
	b.Check(err)
	return result
}

// Expect calls a tool, which must return exactly want.
func (b *Bench) Expect(t tool.Tool, args Args, want string) {
	b.t.Helper()
	if got := b.Call(t, args).Text; got != want {
		b.t.Errorf("%s %.200v:\n got %q\nwant %q", t.Name, args, got, want)
	}
}

// Refuses calls a tool, which must fail with a message that holds why.
func (b *Bench) Refuses(t tool.Tool, args Args, why string) {
	b.t.Helper()
	if result, err := Try(b.t.Context(), t, args); err == nil || !strings.Contains(err.Error(), why) {
		b.t.Errorf("%s %.200v: got %q and error %v, want an error with %q", t.Name, args, result.Text, err, why)
	}
}
