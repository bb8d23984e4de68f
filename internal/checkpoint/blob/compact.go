package blob

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// Compact deletes what is not live from dir, and joins small segments. Nobody else may use dir
// meanwhile. It can be killed at any point: a blob is copied before its old place is deleted.
func Compact(dir string, live map[ID]bool) error {
	x, err := Load(dir)
	if err != nil {
		return err
	}
	defer x.Close()
	keep := map[string]bool{}
	for id := range live {
		if path := x.large[id]; path != "" {
			keep[path] = true
		} else if !x.hasCopy(id) {
			if p := x.packOf(id); p != nil {
				keep[p.path] = true
			}
		}
	}
	wanted := make([][]place, len(x.segments))
	for i, p := range x.small {
		if live[p.id] && (i == 0 || x.small[i-1].id != p.id) {
			wanted[p.segment] = append(wanted[p.segment], p)
		}
	}
	var moving []place
	sources := map[string]bool{}
	for segment, path := range x.segments {
		var useful int64
		for _, p := range wanted[segment] {
			useful += int64(p.size)
		}
		if size := x.sizes[filepath.Base(path)+".data"]; size > MaxSmall && useful > size/10*9 {
			keep[path] = true
		} else if len(wanted[segment]) > 0 {
			moving, sources[path] = append(moving, wanted[segment]...), true
		}
	}
	// Deleting first makes room for the copies on a full disk.
	if err := x.remove(func(path string) bool { return !keep[path] && !sources[path] }); err != nil {
		return err
	}
	if err := x.rewrite(moving); err != nil {
		return err
	}
	return x.remove(func(path string) bool { return sources[path] })
}

func (x *Index) rewrite(places []place) error {
	w := NewWriter(x.dir, math.MaxInt64)
	defer w.Close()
	for _, p := range places {
		if data, ok := x.readSmall(p.id); ok {
			if _, err := w.Put(data); err != nil {
				return err
			}
		}
	}
	return w.Sync()
}

// remove deletes the files whose path, without the extension, is doomed.
func (x *Index) remove(doomed func(path string) bool) (err error) {
	x.Close() // Windows deletes no open file
	for name := range x.sizes {
		if stem, _, _ := strings.Cut(name, "."); doomed(filepath.Join(x.dir, stem)) {
			err = errors.Join(err, os.Remove(filepath.Join(x.dir, name)))
		}
	}
	return err
}
