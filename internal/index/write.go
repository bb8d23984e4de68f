package index

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"kilogo/internal/atomicfile"
	"kilogo/internal/index/segment"
)

const (
	unfinishedSuffix = ".unfinished"
	maxSmall         = 12
)

// writer adds and removes segments for the holder of the lock.
type writer struct {
	index  *Index
	number atomic.Uint64 // of the newest segment
}

func (x *Index) newWriter() *writer {
	x.mu.Lock()
	defer x.mu.Unlock()
	w := &writer{index: x}
	if len(x.parts) > 0 {
		digits, _, _ := strings.Cut(x.parts[len(x.parts)-1].name, "-")
		number, _ := strconv.ParseUint(digits, 10, 64) // write has made the name
		w.number.Store(number)
	}
	return w
}

// write empties builder into a new segment. It does not wait for the disk: the checksum tells a
// segment that a power cut has damaged.
func (w *writer) write(builder *segment.Builder) error {
	if builder.Empty() {
		return nil
	}
	// A name is never used twice, so a process that has a segment of that name open has this one.
	path := filepath.Join(w.index.dir, fmt.Sprintf("%012d-%s", w.number.Add(1), rand.Text()[:8]))
	err := os.WriteFile(path+unfinishedSuffix, builder.Finish(edition()), 0o600)
	if err == nil {
		err = os.Rename(path+unfinishedSuffix, path+segmentSuffix)
	}
	if err != nil {
		_ = os.Remove(path + unfinishedSuffix) // it may be what fills the disk; else the next Sync tries again
		return w.index.failed(err)
	}
	return nil
}

func (w *writer) remove(names ...string) error {
	for _, name := range names {
		if err := os.Remove(filepath.Join(w.index.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return w.index.failed(err)
		}
	}
	return nil
}

// tidy rewrites the segments that know any version of a file that is gone, those that are mostly
// out of date, and the small ones if there are many.
func (x *Index) tidy(out *writer, gone map[string]bool) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if _, err := x.load(); err != nil {
		return err
	}
	small := 0
	for _, p := range x.parts {
		if p.small() {
			small++
		}
	}
	var builder segment.Builder
	var replaced []string
	for _, p := range x.parts {
		keep, kept, tainted := slices.Clone(p.live), 0, false
		for i, file := range p.Files {
			if gone[file.Path] {
				keep[i], tainted = false, true
			} else if keep[i] {
				kept++
			}
		}
		if !tainted && 2*kept >= len(p.Files) && (small <= maxSmall || !p.small()) {
			continue
		}
		builder.Copy(p.Segment, keep)
		if replaced = append(replaced, p.name); builder.Full() {
			if err := out.write(&builder); err != nil {
				return err
			}
		}
	}
	if len(replaced) == 0 {
		return nil
	}
	if err := out.write(&builder); err != nil {
		return err
	}
	if err := out.remove(replaced...); err != nil {
		return err
	}
	_, err := x.load()
	return err
}

// small reports whether a segment is far from full, as that of one edit is.
func (p *part) small() bool { return p.Bytes < 200<<10 && len(p.Files) < 500 }

// register notes which project a new index is of, and removes the indexes of projects that are no more.
func (x *Index) register() error {
	const note = "project"
	if _, err := os.Stat(filepath.Join(x.dir, note)); err == nil {
		return nil
	}
	all := filepath.Dir(x.dir)
	others, err := os.ReadDir(all)
	for _, other := range others {
		if root, _ := os.ReadFile(filepath.Join(all, other.Name(), note)); len(root) > 0 {
			if _, gone := os.Stat(string(root)); errors.Is(gone, fs.ErrNotExist) {
				_ = os.RemoveAll(filepath.Join(all, other.Name())) // no reason to do without this index
			}
		}
	}
	return errors.Join(err, atomicfile.Write(filepath.Join(x.dir, note), []byte(x.root)))
}
