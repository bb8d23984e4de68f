package programs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/subtree"
)

// Outside finds and starts the programs that the agent must have no hand in, above all those that run
// outside the sandbox. An active virtual environment is enough to put a folder of the project on PATH.
type Outside struct {
	Getenv func(string) string
	Env    []string // nil for this process's
	// Writable are the folders that the agent can write, without links.
	Writable subtree.Set
}

func (o Outside) untouched(path string) bool {
	target, steered := o.Writable.Resolve(path)
	return filepath.IsAbs(path) && !steered && !o.Writable.Has(target)
}

// Find is Program.Find, but passes over what the agent could have written or linked.
func (o Outside) Find(p Program) (string, error) { return p.find(o.Getenv, o.untouched) }

// Environ returns the environment less such folders of PATH, since programs start others by name.
func (o Outside) Environ() []string {
	env := o.Env
	if env == nil {
		env = os.Environ()
	}
	folders := slices.DeleteFunc(filepath.SplitList(o.Getenv("PATH")), func(dir string) bool { return !o.untouched(dir) })
	if len(folders) == 0 {
		folders = []string{os.DevNull} // an empty PATH means the working folder
	}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	return append(env, "PATH="+strings.Join(folders, string(filepath.ListSeparator)))
}

// Command prepares a program to run in its own folder, where it finds no data or library of the project's.
func (o Outside) Command(ctx context.Context, p Program, args ...string) (*exec.Cmd, error) {
	path, err := o.Find(p)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = filepath.Dir(path), o.Environ()
	return cmd, nil
}

// Named returns a program of which only the command is known.
func Named(command, purpose string) Program {
	return Program{Name: command, For: purpose, Commands: []string{command}}
}
