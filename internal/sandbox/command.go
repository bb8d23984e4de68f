package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

var errNoProgram = errors.New("the command names no program")

// environment joins lists of variables. Of two values for one name the later wins.
func environment(lists ...[]string) []string {
	env := []string{}
	index := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		name := variableName(entry)
		if i, seen := index[name]; seen {
			env[i] = entry
			continue
		}
		index[name] = len(env)
		env = append(env, entry)
	}
	return env
}

func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// findProgram looks name up as a shell with that environment and folder would.
func findProgram(name, dir string, env []string) (string, error) {
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	if filepath.Base(name) != name {
		return inDir(name), nil
	}
	search := "/usr/local/bin:/usr/bin:/bin"
	for _, entry := range env {
		if variableName(entry) == "PATH" {
			_, search, _ = strings.Cut(entry, "=")
		}
	}
	for _, folder := range filepath.SplitList(search) {
		if path, err := exec.LookPath(inDir(filepath.Join(folder, name))); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

// prepare returns the program and the whole environment of cmd.
func prepare(cmd Command, base []string) (program string, env []string, err error) {
	if len(cmd.Argv) == 0 {
		return "", nil, errNoProgram
	}
	if cmd.Dir != "" { // a failed start would blame the program
		if _, err := os.Stat(cmd.Dir); err != nil {
			return "", nil, pathError("chdir", cmd.Dir, err)
		}
	}
	env = environment(base, cmd.Env)
	program, err = findProgram(cmd.Argv[0], cmd.Dir, env)
	return program, env, err
}

// streams returns the three standard streams of cmd, with null for those that it lacks.
func streams(cmd Command, null *os.File) []*os.File {
	all := []*os.File{cmd.Stdin, cmd.Stdout, cmd.Stderr}
	for i, file := range all {
		if file == nil {
			all[i] = null
		}
	}
	return all
}
