package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
)

// A workspace's store is collected when it has grown by this much, or nears the limit.
const (
	collectAfterBytes = 256 << 20
	collectAfterFiles = 256
	sweepEvery        = time.Hour
)

// Forget deletes the checkpoints of sessions, in whichever workspaces they ran. Where another turn is
// running, the content that they saved goes at the next collection instead of now.
func Forget(dataDir string, sessionIDs ...string) error {
	sessions := map[string]bool{}
	for _, id := range sessionIDs {
		sessions[id] = true
	}
	base := filepath.Join(dataDir, folderName)
	entries, err := os.ReadDir(base)
	err = unless(err, fs.ErrNotExist)
	for _, entry := range entries {
		if entry.IsDir() {
			s := &Store{base: base, dir: filepath.Join(base, entry.Name()), maxBytes: math.MaxInt64}
			err = errors.Join(err, s.forget(sessions))
		}
	}
	return err
}

func (s *Store) forget(sessions map[string]bool) error {
	lock, err := s.share()
	if err != nil {
		return err
	}
	defer lock.Close()
	// A marker names its turn's session, and that of a killed turn would bring its log back.
	for _, slot := range s.slots() {
		if info, _, _ := s.readMarker(slot); sessions[info.Session] {
			err = errors.Join(err, s.markIdle(slot), s.eraseMarker(slot))
		}
	}
	for session := range sessions {
		err = errors.Join(err, unless(os.Remove(s.ReviewFile(session)), fs.ErrNotExist))
	}
	turns, listErr := s.headings()
	found := false
	for _, info := range turns {
		if sessions[info.Session] {
			found, err = true, errors.Join(err, os.Remove(s.logPath(info.ID)))
		}
	}
	if err = errors.Join(err, listErr, lock.Unlock()); err != nil || !found {
		return err
	}
	return unless(s.collect(), ErrBusy)
}

func (s *Store) collectIfDue() error {
	size, files, err := blob.Usage(s.blobDir())
	var lastSize int64
	var lastFiles int
	data, _ := os.ReadFile(s.collectedFile())
	_, unknown := fmt.Sscan(string(data), &lastSize, &lastFiles)
	due := size > lastSize && size > s.maxBytes/4*3 || size > 2*lastSize+collectAfterBytes || files > lastFiles+collectAfterFiles
	if unknown != nil && size <= s.maxBytes/4*3 {
		err = errors.Join(err, s.noteCollected()) // a first turn leaves nothing to collect
	} else if due {
		err = errors.Join(err, unless(s.collect(), ErrBusy))
	}
	stamp := filepath.Join(s.base, "swept")
	if info, statErr := os.Stat(stamp); due || statErr != nil || time.Since(info.ModTime()).Abs() > sweepEvery {
		err = errors.Join(err, os.WriteFile(stamp, nil, 0o600), s.sweep())
	}
	if err != nil {
		return fmt.Errorf("cannot delete old checkpoints: %w", err)
	}
	return nil
}

// collect keeps the newest turns that fit in half the limit, and deletes the content that neither
// they nor the next baseline need.
func (s *Store) collect() error {
	lock, err := seize(s.dir, "lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	turns, err := s.headings()
	if err != nil {
		return err
	}
	live, used := map[blob.ID]bool{}, int64(0)
	if err := s.collectSlots(func(state tree.State) {
		if !live[state.ID] {
			live[state.ID], used = true, used+state.Size
		}
	}); err != nil {
		return err
	}
	for age, info := range slices.Backward(turns) {
		needs := map[blob.ID]bool{}
		// A damaged log keeps what can be read of it.
		_, size, _ := readLog(s.logPath(info.ID), func(l line) {
			for _, state := range []*tree.State{l.Before, l.After} {
				if state != nil && state.HasBlob() && !live[state.ID] && !needs[state.ID] {
					needs[state.ID], used = true, used+state.Size
				}
			}
		})
		if used += size; used > s.maxBytes/2 && age < len(turns)-1 {
			err = errors.Join(err, os.Remove(s.logPath(info.ID)))
			continue
		}
		for id := range needs {
			live[id] = true
		}
	}
	if err != nil {
		return err
	}
	if err := blob.Compact(s.blobDir(), live); err != nil {
		return err
	}
	return s.noteCollected()
}

func (s *Store) collectedFile() string { return filepath.Join(s.dir, "collected") }

func (s *Store) noteCollected() error {
	size, files, err := blob.Usage(s.blobDir())
	return errors.Join(err, os.WriteFile(s.collectedFile(), fmt.Appendln(nil, size, files), 0o600))
}

// collectSlots visits the files of the first tree and of those of killed turns, and deletes the rest,
// which turns that ran side by side have left.
func (s *Store) collectSlots(visit func(tree.State)) error {
	for _, slot := range s.slots() {
		info, _, killed := s.readMarker(slot)
		var err error
		if name := s.slotFile(slot, ".tree"); slot == firstSlot || killed {
			err = tree.EachSaved(name, tree.Roots{GitDirs: info.GitDirs}, visit)
		} else {
			err = unless(os.Remove(name), fs.ErrNotExist)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sweep empties the stores of other workspaces, longest unused first, until all fit in the limit.
func (s *Store) sweep() error {
	type usage struct {
		dir  string
		size int64
		used time.Time
	}
	entries, err := os.ReadDir(s.base)
	if err != nil || len(entries) <= 2 { // this store and the stamp
		return err
	}
	var stores []usage
	var total int64
	for _, entry := range entries {
		u := usage{dir: filepath.Join(s.base, entry.Name())}
		_ = filepath.Walk(u.dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() { // else it is being deleted
				if u.size += info.Size(); info.ModTime().After(u.used) {
					u.used = info.ModTime()
				}
			}
			return nil
		})
		if total += u.size; entry.IsDir() && u.dir != s.dir && u.size > 0 {
			stores = append(stores, u)
		}
	}
	slices.SortFunc(stores, func(a, b usage) int { return a.used.Compare(b.used) })
	for _, u := range stores {
		if total <= s.maxBytes {
			break
		}
		if err := emptyStore(u.dir); err == nil {
			total -= u.size
		} else if !errors.Is(err, ErrBusy) {
			return err
		}
	}
	return nil
}

func emptyStore(dir string) error {
	lock, err := seize(dir, "lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	// The lock's file stays, since another process may be waiting on it.
	for _, name := range []string{"trees", "turns", "blobs", "collected"} {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
