package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxLinks = 40 // as in Linux

// resolve returns an absolute path without its symbolic links. Unlike filepath.EvalSymlinks it
// accepts missing elements, also at the end of a link.
func resolve(path string) (string, error) {
	resolved, _, err := trace(path)
	return resolved, err
}

// link is a symbolic link, at a path that has no other.
type link struct{ path, target string }

// trace is resolve that also returns the links that it followed.
func trace(path string) (string, []link, error) {
	if !filepath.IsAbs(path) {
		return "", nil, errors.New("the path is not absolute")
	}
	if hasNoLinks(path) {
		return filepath.Clean(path), nil, nil
	}
	var links []link
	done, rest := splitRoot(path)
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, string(filepath.Separator))
		next := filepath.Join(done, name)
		info, err := os.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", nil, cause(err)
		}
		// Windows reports a junction as irregular.
		if err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
			done = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil { // it is no link, or no longer: the exact open that follows decides
			done = next
			continue
		}
		if links = append(links, link{next, target}); len(links) > maxLinks {
			return "", nil, syscall.ELOOP
		}
		if filepath.IsAbs(target) {
			done, target = splitRoot(target)
		}
		rest = filepath.FromSlash(target) + string(filepath.Separator) + rest
	}
	return done, links, nil
}

func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), filepath.FromSlash(path[len(volume):])
}

// resolveParent resolves all but the last element, so that a link stands for itself.
func resolveParent(path string) (string, error) {
	dir, name := filepath.Split(path)
	dir, err := resolve(dir)
	return filepath.Join(dir, name), err
}

// cause strips the path from an error, since the caller names the one that it was asked for.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: cause(err)}
}

func renameError(from, to string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: "rename", Old: from, New: to, Err: cause(err)}
}
