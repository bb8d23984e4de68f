// Package unsaved keeps every kilogo process of the user's from writing a file that has unsaved
// changes in an editor. A list counts while its lock is held, so none outlives its server.
package unsaved

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"kilogo/internal/api"
	"kilogo/internal/atomicfile"
	"kilogo/internal/subtree"
)

const listSuffix, lockSuffix = ".json", ".lock"

// Lists is the folder that holds what each editor has reported.
type Lists string

// In returns the lists of a data folder.
func In(dataDir string) Lists { return Lists(filepath.Join(dataDir, "unsaved")) }

// Hold protects files until release is called or the process ends.
func (l Lists) Hold(paths []string) (release func(), err error) {
	held := map[string]string{}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return nil, api.Errorf(fs.ErrInvalid, "%.200q is not an absolute path", path)
		}
		held[key(path)] = stamp(path)
	}
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return nil, err
	}
	name := filepath.Join(string(l), rand.Text())
	lock := flock.New(name + lockSuffix)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	release = func() { discard(name, lock) }
	data, _ := json.Marshal(held) // such a map always encodes
	if err := atomicfile.Write(name+listSuffix, data); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// discard ignores failures, since a list without a lock does not count.
func discard(name string, lock *flock.Flock) {
	_ = os.Remove(name + listSuffix)
	_ = lock.Close()
	_ = os.Remove(name + lockSuffix)
}

// Check returns an api.ErrUnsaved if any of the absolute paths is protected.
func (l Lists) Check(paths ...string) error {
	held, err := l.read()
	if err != nil {
		return fmt.Errorf("cannot tell which files are unsaved in an editor: %w", err)
	}
	for _, path := range paths {
		if len(held) > 0 && held[key(path)] != "" {
			return api.Errorf(api.ErrUnsaved, "%s has unsaved changes in the editor, so nothing was changed; "+
				"the user must save or revert it there first", path)
		}
	}
	return nil
}

// Watch returns a function that names the protected files which have changed on disk since, as a
// command can make them. One that the user saved is not among them, since its editor reports anew.
func (l Lists) Watch() (changed func() []string) {
	before, _ := l.read() // Check reports a list that cannot be read
	for path := range before {
		before[path] = stamp(path)
	}
	return func() (paths []string) {
		held, _ := l.read()
		for path, reported := range held {
			if now := stamp(path); now != reported && now != before[path] {
				paths = append(paths, path)
			}
		}
		slices.Sort(paths)
		return paths
	}
}

// stamp changes when a file is written, replaced or deleted.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "absent"
	}
	return fmt.Sprint(info.ModTime().UnixNano(), " ", info.Size())
}

// read returns the protected files, each with its stamp from when it was reported.
func (l Lists) read() (map[string]string, error) {
	entries, err := os.ReadDir(string(l))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	held := map[string]string{}
	for _, entry := range entries {
		name, isList := strings.CutSuffix(filepath.Join(string(l), entry.Name()), listSuffix)
		if !isList {
			continue
		}
		lock := flock.New(name + lockSuffix)
		if lapsed, _ := lock.TryRLock(); lapsed {
			discard(name, lock)
			continue
		}
		data, err := os.ReadFile(name + listSuffix)
		if errors.Is(err, fs.ErrNotExist) {
			return l.read() // its successor may be newer than the listing
		} else if err == nil {
			err = json.Unmarshal(data, &held)
		}
		if err != nil {
			return nil, err
		}
	}
	return held, err
}

// key is the same for every name of a file, which need not exist yet.
func key(path string) string {
	path = subtree.Real(filepath.Clean(path))
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(path)
	}
	return path
}
