package blob

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"kilogo/internal/checkpoint/spool"
	"kilogo/internal/gitdata"
)

const (
	maxSegment = 64 << 20
	flushAt    = 64 << 10
	listEntry  = len(ID{}) + 4
)

// ErrFull means that a blob would take the folder past its limit.
var ErrFull = errors.New("the checkpoint store has reached its size limit")

// Writer adds blobs to a folder. It is safe for concurrent use.
type Writer struct {
	dir string

	mu         sync.Mutex
	room       int64
	known      *Index
	added      map[ID]struct{}
	data, list *spool.File
	files      []string // all that were written
}

// NewWriter returns a Writer that adds at most room bytes to dir. It touches nothing yet.
func NewWriter(dir string, room int64) *Writer {
	w := &Writer{dir: dir, room: room, known: &Index{}, added: map[ID]struct{}{}}
	w.startSegment()
	return w
}

func (w *Writer) startSegment() {
	name := filepath.Join(w.dir, rand.Text())
	w.data, w.list = spool.New(name+".data", 0), spool.New(name+".list", 0)
	w.files = append(w.files, name+".data", name+".list")
}

// Know makes w skip the blobs that x holds, and keep the folder within limit. x must stay open.
func (w *Writer) Know(x *Index, limit int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.known, w.room = x, limit-x.size
}

// Put stores a blob of up to MaxSmall bytes.
func (w *Writer) Put(data []byte) (ID, error) {
	id := Sum(data)
	w.mu.Lock()
	known := w.known
	w.mu.Unlock()
	if known.Has(id) {
		return id, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, ok := w.added[id]; ok {
		return id, nil
	}
	if w.room < int64(len(data)) {
		return id, ErrFull
	}
	if w.data.Pending()+w.list.Pending() > flushAt {
		if err := w.flush(); err != nil {
			return id, err
		}
	}
	w.data.Append(data)
	w.list.Append(binary.LittleEndian.AppendUint32(id[:], uint32(len(data))))
	w.added[id] = struct{}{}
	w.room -= int64(len(data) + listEntry)
	return id, nil
}

// PutLarge stores the first size bytes of r. If r ends sooner, the error is [io.ErrUnexpectedEOF].
func (w *Writer) PutLarge(r io.Reader, size int64) (id ID, err error) {
	h := NewHash(size)
	err = w.addFile(io.TeeReader(r, h), size, func() string {
		h.Sum(id[:0])
		return largeName(id, size) + ".large"
	})
	return id, err
}

// AddPackIndex makes the objects of a git pack count as stored. The pack is a large blob, and
// index is its .idx file. An index in a format that cannot be read is passed over.
func (w *Writer) AddPackIndex(id ID, size int64, index *io.SectionReader) error {
	name := largeName(id, size)
	if _, err := gitdata.OpenPackIndex(index, index.Size()); errors.Is(err, gitdata.ErrFormat) {
		return nil
	}
	if err := w.addFile(index, index.Size(), func() string { return name + ".idx" }); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.known.addPack(filepath.Join(w.dir, name))
}

// addFile copies size bytes to a file, which gets its name only once it is whole.
func (w *Writer) addFile(r io.Reader, size int64, name func() string) (err error) {
	if !w.reserve(size) {
		return ErrFull
	}
	grew := false
	temp := filepath.Join(w.dir, rand.Text()+".tmp")
	defer func() {
		if !grew {
			w.reserve(-size)
			os.Remove(temp)
		}
	}()
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	n, err := io.CopyBuffer(struct{ io.Writer }{file}, io.LimitReader(r, size), make([]byte, flushAt))
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if n < size {
		return io.ErrUnexpectedEOF
	}
	path := filepath.Join(w.dir, name())
	if info, err := os.Stat(path); err != nil || info.Size() != size {
		if err := os.Rename(temp, path); err != nil {
			return err
		}
		grew = true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.files = append(w.files, path)
	return nil
}

func (w *Writer) reserve(size int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if size > 0 && size > w.room {
		return false
	}
	w.room -= size
	return true
}

// Flush makes every blob so far survive the process's death.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flush()
}

func (w *Writer) flush() error {
	// The list goes last, so that it never names bytes that are not there.
	if err := w.data.Flush(); err != nil {
		return err
	}
	if err := w.list.Flush(); err != nil || w.data.Size() < maxSegment {
		return err
	}
	err := errors.Join(w.data.Close(), w.list.Close())
	w.startSegment()
	return err
}

// Sync makes every blob so far survive a loss of power.
func (w *Writer) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.flush(); err != nil {
		return err
	}
	for _, path := range w.files {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if errors.Is(err, os.ErrNotExist) {
			continue // a segment that stayed empty
		}
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close flushes, and releases the files.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(w.flush(), w.data.Close(), w.list.Close())
}
