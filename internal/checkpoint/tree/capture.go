package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"kilogo/internal/checkpoint/blob"
)

// A Saver names content, and may keep it. [*blob.Writer] is one.
type Saver interface {
	Put(data []byte) (blob.ID, error)
	PutLarge(r io.Reader, size int64) (blob.ID, error)
}

// Hasher is a Saver that keeps nothing.
type Hasher struct{}

// Put implements Saver.
func (Hasher) Put(data []byte) (blob.ID, error) { return blob.Sum(data), nil }

// PutLarge implements Saver.
func (Hasher) PutLarge(r io.Reader, size int64) (blob.ID, error) {
	h := blob.NewHash(size)
	_, err := io.CopyN(h, r, size)
	return blob.ID(h.Sum(nil)), err
}

// Files above commonSize are rare, and take turns at one buffer. One each would double a scan's memory.
const commonSize = 64 << 10

var (
	commonBuffers = sync.Pool{New: func() any { return new([commonSize]byte) }}
	rareBuffers   = sync.Pool{New: func() any { return new([blob.MaxSmall]byte) }}
	rareTurn      sync.Mutex
)

// Look returns the state of path, and gives a file of up to limit bytes, or a link, to saver.
// An error is the saver's, or means that the path is out of reach.
func (c *Cursor) Look(path string, saver Saver, limit int64) (Sighting, error) {
	dir, name, err := c.parent(path)
	var info fs.FileInfo
	if err == nil {
		info, err = dir.Lstat(name)
	}
	if absent(err) {
		return Sighting{}, nil
	}
	if err != nil {
		return Sighting{}, err
	}
	state := unsaved(info, TooLarge)
	if !info.Mode().IsRegular() || info.Size() <= limit {
		state, info, err = capture(context.Background(), dir, name, info, saver)
	}
	if state.Gap == Unreadable && state.Kind == File && c.Access != 0 && dir.Chmod(name, info.Mode()|0o400) == nil {
		mode := state.Mode
		state, _, err = capture(context.Background(), dir, name, info, saver)
		state.Mode, err = mode, errors.Join(err, dir.Chmod(name, info.Mode()))
		if after, err := dir.Lstat(name); err == nil {
			info = after
		}
	}
	return Sighting{state, inodeOf(info).changed, fingerprintOf(info), stampOf(info)}, err
}

// capture saves what info describes. It returns the info from before the content was read, so a
// change during the reading shows in the next stamp. An error is the saver's or the context's, and
// comes with a usable state.
func capture(ctx context.Context, dir *os.Root, name string, info fs.FileInfo, saver Saver) (State, fs.FileInfo, error) {
	for range 3 {
		state, opened, err := captureOnce(ctx, dir, name, info, saver)
		var unread readError
		switch {
		case err == nil:
			return state, opened, nil
		case errors.Is(err, blob.ErrFull):
			return unsaved(info, NoRoom), info, nil
		case !errors.As(err, &unread):
			return unsaved(info, NoRoom), info, err
		}
		now, err := dir.Lstat(name)
		if absent(err) {
			return State{}, info, nil
		}
		if now == nil || stampOf(now) == stampOf(info) {
			break
		}
		info = now
	}
	return unsaved(info, Unreadable), info, nil
}

// readError tells a failure to read the workspace from a failure to write the store.
type readError struct{ error }

func captureOnce(ctx context.Context, dir *os.Root, name string, info fs.FileInfo, saver Saver) (State, fs.FileInfo, error) {
	state := outline(info)
	switch state.Kind {
	case Link:
		target, err := dir.Readlink(name)
		if err != nil {
			return state, nil, readError{err}
		}
		state.ID, err = saver.Put([]byte(target))
		return state, info, err
	case File:
		file, opened, err := openFile(dir, name, info)
		if err != nil {
			return state, nil, readError{err}
		}
		defer file.Close()
		state = outline(opened)
		state.ID, err = save(source{ctx, file}, state.Size, saver)
		return state, opened, err
	}
	return state, info, nil
}

func save(in io.Reader, size int64, saver Saver) (blob.ID, error) {
	if size > blob.MaxSmall {
		return saver.PutLarge(in, size)
	}
	var data []byte
	if size <= commonSize {
		buffer := commonBuffers.Get().(*[commonSize]byte)
		defer commonBuffers.Put(buffer)
		data = buffer[:size]
	} else {
		rareTurn.Lock()
		defer rareTurn.Unlock()
		buffer := rareBuffers.Get().(*[blob.MaxSmall]byte)
		defer rareBuffers.Put(buffer)
		data = buffer[:size]
	}
	if _, err := io.ReadFull(in, data); err != nil {
		return blob.ID{}, err
	}
	return saver.Put(data)
}

// source reads a file whose size is known, so that its end too is an error.
type source struct {
	ctx  context.Context
	file *os.File
}

func (s source) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.file.Read(p)
	if err != nil {
		return n, readError{err}
	}
	return n, nil
}
