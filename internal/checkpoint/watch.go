package checkpoint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
)

// A slot is a set of files that one turn at a time uses for its view of the tree: N.lock, the cache
// N.tree, and the marker N.turn. The marker is a flag byte, then the turn's heading. Its time of
// modification is the turn's last sign of life.
const (
	firstSlot = "0"
	running   = '1'
	idle      = '0'
	heartbeat = afterKill / 4
)

// watch is a turn's view of the tree.
type watch struct {
	tree   *tree.Tree
	stored *blob.Index
	slot   *flock.Flock

	mu     sync.Mutex
	marker *os.File
	flag   byte
	pulse  *time.Timer
}

// openWatch takes the first free slot. The caller shares the store's lock.
func (s *Store) openWatch(info Info, blobs *blob.Writer, hurry *atomic.Bool) (_ *watch, err error) {
	w := &watch{flag: idle}
	var slot string
	for n := 0; ; n++ {
		slot = strconv.Itoa(n)
		if w.slot, err = seize(s.treeDir(), slot+".lock"); err == nil {
			break
		} else if !errors.Is(err, ErrBusy) {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.close())
		}
	}()
	if err := errors.Join(s.recoverSlot(slot), s.seedSlot(slot)); err != nil {
		return nil, err
	}
	if w.marker, err = os.OpenFile(s.slotFile(slot, ".turn"), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	size, err := w.marker.Write(append([]byte{idle}, encodeLine(info)...))
	if err := errors.Join(err, w.marker.Truncate(int64(size))); err != nil {
		return nil, err
	}
	w.tree, w.stored, err = s.loadTree(slot, s.roots, blobs, hurry)
	return w, err
}

func (s *Store) slotFile(slot, suffix string) string { return filepath.Join(s.treeDir(), slot+suffix) }

func (s *Store) loadTree(slot string, roots tree.Roots, blobs *blob.Writer, hurry *atomic.Bool) (*tree.Tree, *blob.Index, error) {
	stored, err := blob.Load(s.blobDir())
	if err != nil {
		return nil, nil, err
	}
	blobs.Know(stored, s.maxBytes)
	t, err := tree.Load(s.slotFile(slot, ".tree"), stored, tree.Options{
		Roots: roots, Exclude: s.exclude, Limits: s.limits, Blobs: blobs, Hurry: hurry,
	})
	if err != nil {
		stored.Close()
		return nil, nil, err
	}
	return t, stored, nil
}

// seedSlot starts a new slot from the first one, which spares it reading every file.
func (s *Store) seedSlot(slot string) error {
	if slot == firstSlot {
		return nil
	}
	from, err := os.Open(s.slotFile(firstSlot, ".tree"))
	if err != nil {
		return unless(err, fs.ErrNotExist)
	}
	defer from.Close()
	to, err := os.OpenFile(s.slotFile(slot, ".tree"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return unless(err, fs.ErrExist)
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

func unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// setRunning tells whoever finds the slot abandoned whether a command was running, and until when.
func (w *watch) setRunning(now bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flag = idle; now {
		w.flag = running
	}
	if now && w.pulse == nil {
		w.pulse = time.AfterFunc(heartbeat, w.beat)
	}
	_, err := w.marker.WriteAt([]byte{w.flag}, 0)
	return err
}

func (w *watch) beat() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flag != running {
		w.pulse = nil
		return
	}
	_, _ = w.marker.WriteAt([]byte{running}, 0) // a missed beat only makes an undo more careful
	w.pulse.Reset(heartbeat)
}

func (w *watch) close() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flag = idle
	if w.tree != nil {
		err = w.tree.Close()
		w.stored.Close()
	}
	if w.marker != nil {
		err = errors.Join(err, w.marker.Close())
	}
	return errors.Join(err, w.slot.Unlock())
}

// recoverKilled completes the logs of turns that were killed during a command. The caller holds the
// store's lock in either way.
func (s *Store) recoverKilled() error {
	for _, slot := range s.slots() {
		_, lastSeen, inCommand := s.readMarker(slot)
		if !inCommand {
			continue
		}
		lock, err := seizeSoon(s.treeDir(), slot+".lock", func() bool {
			_, seen, _ := s.readMarker(slot)
			return seen.After(lastSeen)
		})
		if err == nil {
			err = errors.Join(s.recoverSlot(slot), lock.Unlock())
		}
		if unless(err, ErrBusy) != nil {
			return s.saveError(err)
		}
	}
	return nil
}

func (s *Store) slots() (slots []string) {
	entries, _ := os.ReadDir(s.treeDir()) // there may be none yet
	for _, entry := range entries {
		if slot, ok := strings.CutSuffix(entry.Name(), ".turn"); ok {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (s *Store) readMarker(slot string) (info Info, lastSeen time.Time, inCommand bool) {
	data, _ := os.ReadFile(s.slotFile(slot, ".turn"))
	stat, err := os.Stat(s.slotFile(slot, ".turn"))
	if err != nil || len(data) == 0 {
		return info, lastSeen, false
	}
	heading, _, _ := strings.Cut(string(data[1:]), "\n")
	info, err = decodeInfo([]byte(heading))
	return info, stat.ModTime(), err == nil && data[0] == running
}

func (s *Store) markIdle(slot string) error {
	marker, err := os.OpenFile(s.slotFile(slot, ".turn"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = marker.Write([]byte{idle})
	return errors.Join(err, marker.Close())
}

// eraseMarker leaves a busy slot alone: its turn overwrites the marker.
func (s *Store) eraseMarker(slot string) error {
	lock, err := seize(s.treeDir(), slot+".lock")
	if err != nil {
		return unless(err, ErrBusy)
	}
	return errors.Join(os.Truncate(s.slotFile(slot, ".turn"), 0), lock.Unlock())
}

// recoverSlot does what the killed turn's AfterCommand would have done. The caller holds the slot.
func (s *Store) recoverSlot(slot string) error {
	info, lastSeen, killed := s.readMarker(slot)
	if !killed {
		return nil
	}
	written := map[string]tree.State{}
	_, size, err := readLog(s.logPath(info.ID), func(l line) {
		if l.After != nil {
			written[string(l.Path)] = *l.After
		}
	})
	if unless(err, fs.ErrNotExist) != nil {
		// A damaged log must not stop every later turn. Reading it reports the damage.
		return s.markIdle(slot)
	}
	blobs, log := blob.NewWriter(s.blobDir(), s.maxBytes), s.appendLog(info, size)
	defer blobs.Close()
	defer log.Close()
	roots := tree.Roots{Workspace: s.roots.Workspace, GitDirs: info.GitDirs}
	t, stored, err := s.loadTree(slot, roots, blobs, nil)
	if err != nil {
		return err
	}
	defer stored.Close()
	defer t.Close()
	changes, err := t.Update()
	if err != nil {
		return err
	}
	for _, c := range s.newNeighbors(roots, blobs).sift(changes, log) {
		if state, ok := written[c.Path]; !ok || !state.Same(c.After) {
			log.add(changeLine(c.Path, c.Before, c.After, c.Time.After(lastSeen.Add(afterKill))))
		}
	}
	if err := errors.Join(blobs.Flush(), log.Flush()); err != nil {
		return err
	}
	return s.markIdle(slot)
}
