// Package workspace is how tools reach files and commands: through the sandbox, past the
// project's ignore list, and with a memory of what the model has read.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"kilogo/internal/ignore"
	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// Sandbox confines what the tools do, and can say why it refused something.
type Sandbox interface {
	sandbox.Files
	Spawn(cmd sandbox.Command) (sandbox.Process, error)
	Dial(ctx context.Context, port int) (net.Conn, error)
	// AfterCommand tidies up after a command and returns notes for the model on what was denied.
	AfterCommand(dir, output string, exitCode int) []string
	// Explain says how policy blocks path and how to ask for it, or returns "" if it does not.
	Explain(path string, write bool) string
}

// Recorder is told of each change, so that it can be undone. Its paths have no links. An error
// from a Before method stops the change.
type Recorder interface {
	BeforeWrite(path string) error
	AfterWrite(path string) error
	BeforeCommand(ctx context.Context) error
	AfterCommand() error
}

// Options describes a workspace. Paths are absolute and have no links.
type Options struct {
	Root    string // the project's top folder
	Dir     string // where relative paths and commands start
	Home    string // what "~" stands for
	Shell   string // the user's setting; empty for the default
	Sandbox Sandbox
	// Readable reports whether the user's rules allow reading a file without asking. A search
	// shows the content of no other.
	Readable func(path string) bool
	// Hides, if set, reports whether the sandbox would refuse to open a file, without trying.
	Hides func(path string) bool
	// Excludes, if set, returns the patterns that git applies besides those in .gitignore files.
	Excludes func() ([]byte, error)
	// Unsaved, if set, refuses files that have unsaved changes in an editor.
	Unsaved func(paths ...string) error
}

// Dir is the workspace of one conversation. It is safe for concurrent use.
type Dir struct {
	opts Options
	seed maphash.Seed

	mu         sync.Mutex
	seen       map[string]uint64 // by resolved path, the hash of the content that the model knows
	recorder   Recorder
	hiddenText string
	hidden     *ignore.List
}

// New returns a workspace. It touches nothing yet.
func New(opts Options) *Dir {
	return &Dir{opts: opts, seed: maphash.MakeSeed(), seen: map[string]uint64{}}
}

// Record reports later changes to r, or to nobody if r is nil.
func (d *Dir) Record(r Recorder) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recorder = r
}

func (d *Dir) currentRecorder() Recorder {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.recorder
}

// Abs returns the absolute form of a path that the model gave.
func (d *Dir) Abs(path string) string {
	switch {
	case d.opts.Home != "" && (path == "~" || strings.HasPrefix(path, "~/")):
		return filepath.Join(d.opts.Home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	default:
		return filepath.Join(d.opts.Dir, path)
	}
}

// Name returns the form of path to show: relative if it lies below the working folder.
func (d *Dir) Name(path string) string {
	path = d.Abs(path)
	if rel, ok := below(d.opts.Dir, path); ok && !strings.HasPrefix(rel, "~") {
		return rel
	}
	return path
}

// below is subtree.Rel for a path that the model spelled, perhaps in another letter case.
func below(dir, path string) (string, bool) {
	if subtree.Caseless && len(path) >= len(dir) && strings.EqualFold(path[:len(dir)], dir) {
		dir = path[:len(dir)]
	}
	return subtree.Rel(dir, path)
}

// explain turns the failure of a file operation into an error that says what to do next.
func (d *Dir) explain(path string, write bool, err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrNotExist) {
		if why := d.opts.Sandbox.Explain(path, write); why != "" {
			return fmt.Errorf("%s: %s", d.Name(path), why)
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) && !write {
		return fmt.Errorf("%s: %w%s", d.Name(path), fs.ErrNotExist, d.suggest(path))
	}
	return fmt.Errorf("%s: %w", d.Name(path), err)
}
