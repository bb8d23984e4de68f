// Package programs knows the outside programs that kilogo can use: how to find each, and what to
// tell the user who lacks it.
package programs

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Program is an outside program.
type Program struct {
	Name string
	For  string // what needs it, as in "reading PDF files"
	// Commands are the alternatives, best first: names on PATH, or absolute paths, in which
	// $NAME stands for a variable.
	Commands []string
	Install  Install
}

// Install holds the command that installs a program on each system. Anywhere serves for those
// that are empty.
type Install struct{ Linux, MacOS, Windows, Anywhere string }

// Here returns the command for this system, or "" if none is known.
func (i Install) Here() string {
	return cmp.Or(map[string]string{"linux": i.Linux, "darwin": i.MacOS, "windows": i.Windows}[runtime.GOOS], i.Anywhere)
}

// MissingError says that a program is not installed. It matches exec.ErrNotFound.
type MissingError struct{ Program Program }

func (e *MissingError) Error() string {
	message := fmt.Sprintf("%s needs %s, which was not found", e.Program.For, e.Program.Name)
	if how := e.Program.Install.Here(); how != "" {
		return message + "; install it with: " + how
	}
	return message + "; install it, and put it on PATH"
}

func (e *MissingError) Unwrap() error { return exec.ErrNotFound }

// Find returns the absolute path of the first alternative that is installed, or a *MissingError.
// It runs nothing.
func (p Program) Find(getenv func(string) string) (string, error) {
	return p.find(getenv, func(string) bool { return true })
}

func (p Program) find(getenv func(string) string, accept func(path string) bool) (string, error) {
	for _, command := range p.Commands {
		for _, candidate := range candidates(command, getenv) {
			// A relative entry of PATH would find a repository's own file.
			if path, err := exec.LookPath(candidate); err == nil && filepath.IsAbs(path) && !emptyProxy(path, getenv) && accept(path) {
				return path, nil
			}
		}
	}
	return "", &MissingError{p}
}

func candidates(command string, getenv func(string) string) (paths []string) {
	unset := false
	command = os.Expand(command, func(name string) string {
		unset = unset || getenv(name) == ""
		return getenv(name)
	})
	switch {
	case unset:
		return nil
	case filepath.Base(command) != command:
		return []string{filepath.FromSlash(command)}
	}
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if filepath.IsAbs(dir) {
			paths = append(paths, filepath.Join(dir, command))
		}
	}
	return paths
}
