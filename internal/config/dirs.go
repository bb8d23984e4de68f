package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
)

// Dirs are the user's folders. They are absolute, and need not exist.
type Dirs struct {
	Home                 string
	Config, Data, Cache  string // kilogo's own
	KiloConfig, KiloData string // only ever read
}

func findDirs(getenv func(string) string) (Dirs, error) {
	home := getenv("HOME")
	if runtime.GOOS == "windows" {
		home = cmp.Or(getenv("USERPROFILE"), home)
	}
	if home == "" {
		if account, err := user.Current(); err == nil {
			home = account.HomeDir
		}
	}
	if !filepath.IsAbs(home) {
		return Dirs{}, errors.New("the home folder is unknown; set HOME to an absolute path")
	}
	// The XDG specification has relative values ignored: they would point into the project.
	base := func(variable, fallback string) string {
		if dir := getenv(variable); filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(home, fallback)
	}
	config, data := base("XDG_CONFIG_HOME", ".config"), base("XDG_DATA_HOME", ".local/share")
	dirs := Dirs{
		Home:       filepath.Clean(home),
		Config:     filepath.Join(config, "kilogo"),
		Data:       filepath.Join(data, "kilogo"),
		Cache:      filepath.Join(base("XDG_CACHE_HOME", ".cache"), "kilogo"),
		KiloConfig: filepath.Join(config, "kilo"),
		KiloData:   filepath.Join(data, "kilo"),
	}
	if moved := dirs.expand(getenv("KILOGO_DATA_DIR")); moved != "" {
		if !filepath.IsAbs(moved) {
			return Dirs{}, fmt.Errorf("KILOGO_DATA_DIR is %q; set it to an absolute path", moved)
		}
		dirs.Data = filepath.Clean(moved)
	}
	return dirs, nil
}

func (d Dirs) resolved() (dirs []string) {
	for _, dir := range []string{d.Home, d.Config, d.Data, d.KiloConfig, d.KiloData} {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dirs = append(dirs, target)
		}
	}
	return dirs
}

// expand replaces a leading ~ with the home folder.
func (d Dirs) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		return filepath.Join(d.Home, rest)
	}
	return path
}

// resolve makes path absolute, reading a relative one from dir.
func (d Dirs) resolve(path, dir string) string {
	if path = d.expand(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// findWorkspace returns the real path of dir, and the top of its git work tree.
func findWorkspace(dir, home string) (resolved, root string, err error) {
	if resolved, err = filepath.Abs(dir); err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return "", "", fmt.Errorf("cannot work in %s: %w", cmp.Or(dir, "the current folder"), err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", "", fmt.Errorf("cannot work in %s: it is not a folder", dir)
	}
	for top := resolved; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			if tooWide(top, home) {
				break
			}
			return resolved, top, nil
		}
	}
	return resolved, resolved, nil
}

// entrance returns the path by which the user got to root, if it has a link: dir, or a folder above it.
func entrance(dir, root string) string {
	path, err := filepath.Abs(dir) // it keeps the links in $PWD
	if err != nil || within(root, path) {
		return ""
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if resolved, _ := filepath.EvalSymlinks(path); resolved == root {
			return path
		}
	}
	return ""
}

// tooWide reports whether a repository at top is not the project of the folders below it: one that
// keeps the home folder's dotfiles, or one that anybody could have put in a folder such as /tmp.
func tooWide(top, home string) bool {
	if resolved, err := filepath.EvalSymlinks(home); err == nil && within(top, resolved) {
		return true
	}
	info, err := os.Stat(top)
	return err != nil || info.Mode()&os.ModeSticky != 0
}

func sameVariable(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}
