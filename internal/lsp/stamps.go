package lsp

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxEntries bounds one look at the disk.
const (
	maxEntries     = 500_000
	tooManyEntries = "only the first 500,000 files and folders are looked at"
)

// stamps are the files that concern a server, by path, as it last heard of them. They are taken past
// the sandbox, but only to compare.
type stamps map[string]stamp

type stamp struct{ size, modified int64 }

func (d definition) watches(name string) bool {
	return d.serves(name) || slices.Contains(d.markers, name)
}

// scan passes over what it cannot list. It does not heed .gitignore, since generated code is often
// ignored and yet compiled.
func scan(ctx context.Context, root string, wanted func(name string) bool) (found stamps, whole bool) {
	found = stamps{}
	entries := 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		switch entries++; {
		case entries > maxEntries || ctx.Err() != nil:
			return fs.ErrInvalid
		case entry == nil: // the root is gone
		case entry.IsDir():
			if name := entry.Name(); path != root && (strings.HasPrefix(name, ".") || name == "node_modules" || name == "site-packages") {
				return fs.SkipDir
			}
		case entry.Type().IsRegular() && wanted(entry.Name()):
			found.take(path)
		}
		return nil
	})
	return found, err == nil
}

// update returns the changes below root, apart from those to files that are held.
func (s stamps) update(ctx context.Context, root string, wanted, held func(string) bool) map[string]int {
	now, whole := scan(ctx, root, wanted)
	events := map[string]int{}
	for path, is := range now {
		if was, known := s[path]; held(path) || known && was == is {
			continue
		} else if events[path] = changed; !known {
			events[path] = created
		}
		s[path] = is
	}
	for path := range s {
		if _, there := now[path]; whole && !there && !held(path) {
			// One that was edited in a folder that is not scanned is still there.
			if _, err := os.Lstat(path); err != nil {
				events[path] = deleted
				delete(s, path)
			}
		}
	}
	return events
}

// take notes a file's present state.
func (s stamps) take(path string) {
	delete(s, path)
	if info, err := os.Lstat(path); err == nil {
		s[path] = stamp{info.Size(), info.ModTime().UnixNano()}
	}
}
