// Package subtree answers whether a path lies in a folder. Paths are absolute and clean.
package subtree

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Has reports whether path is dir or lies below it.
func Has(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// Rel returns path relative to dir, with slashes, if dir has it.
func Rel(dir, path string) (rel string, inside bool) {
	if !Has(dir, path) {
		return "", false
	}
	return cmp.Or(strings.TrimPrefix(filepath.ToSlash(path[len(dir):]), "/"), "."), true
}

// Caseless says whether file systems here usually ignore letter case.
const Caseless = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

// Set is a list of folders.
type Set []string

// Has reports whether path is or lies below one of the folders.
func (s Set) Has(path string) bool {
	return slices.ContainsFunc(s, func(dir string) bool { return Has(dir, path) })
}

// Resolve returns path without symbolic links; its last elements need not exist. It also reports
// whether a link on the way lies in s, so that whoever can write there has chosen the result.
func (s Set) Resolve(path string) (resolved string, steered bool) { return Links(nil).Resolve(s, path) }

// Links remembers the target of each path, or "" if it is no link, for a survey of many paths in
// the same folders. A nil one remembers nothing.
type Links map[string]string

func (l Links) target(path string) string {
	target, known := l[path]
	if !known {
		if target, _ = os.Readlink(path); l != nil {
			l[path] = target
		}
	}
	return target
}

// Resolve is like s.Resolve.
func (l Links) Resolve(s Set, path string) (resolved string, steered bool) {
	const maxLinks = 40
	separator := string(filepath.Separator)
	resolved = filepath.VolumeName(path) + separator
	rest := path[len(filepath.VolumeName(path)):]
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(resolved, name)
		target := l.target(next)
		if target == "" {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			return path, true
		}
		steered = steered || s.Has(next)
		if filepath.IsAbs(target) {
			volume := filepath.VolumeName(target)
			resolved, target = volume+separator, target[len(volume):]
		}
		rest = target + separator + rest
	}
	return resolved, steered
}

// Real returns path without symbolic links; its last elements need not exist.
func Real(path string) string {
	resolved, _ := Set(nil).Resolve(path)
	return resolved
}
