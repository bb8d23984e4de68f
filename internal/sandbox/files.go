package sandbox

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrNotRegular refuses a FIFO, socket or device: reading one can block, or never end.
var ErrNotRegular = errors.New("not a regular file")

// files implements Files with the rights of the calling thread. It also applies the rules that take
// access away, which the kernel cannot do in every mode. Each operation resolves its path, checks
// the result, and then follows no link, so a link that is swapped in meanwhile leads nowhere.
type files struct{ rules layout }

func (f files) Resolve(path string) (string, error) {
	resolved, err := resolve(path)
	return resolved, pathError("resolve", path, err)
}

func (f files) Open(path string) (*os.File, error) {
	file, err := f.open(path)
	return file, pathError("open", path, err)
}

func (f files) WriteFile(path string, data []byte) error {
	return pathError("write", path, f.write(path, data))
}

func (f files) Rename(from, to string) error {
	return renameError(from, to, f.rename(from, to))
}

func (f files) Remove(path string) error {
	entry, err := f.entry(path)
	if err == nil {
		err = removeExact(entry)
	} else if errors.Is(err, syscall.EISDIR) && removeExact(entry) == nil { // it was empty
		err = nil
	}
	return pathError("remove", path, err)
}

func (f files) open(path string) (*os.File, error) {
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	if f.rules.hides(path) {
		return nil, syscall.EACCES
	}
	file, _, err := openPlain(path, os.O_RDONLY)
	return file, err
}

// openPlain opens a regular file or a folder. It looks first because merely opening a device or a
// FIFO has effects, and again afterwards because the name may have changed hands.
func openPlain(path string, flag int) (*os.File, fs.FileInfo, error) {
	plain := func(info fs.FileInfo, err error) (fs.FileInfo, error) {
		if err == nil && info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
			err = ErrNotRegular
		}
		return info, err
	}
	if _, err := plain(os.Lstat(path)); err != nil {
		return nil, nil, err
	}
	file, err := openExact(path, flag, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := plain(file.Stat())
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func (f files) mayChange(path string) error {
	if _, ok := f.rules.find(path); ok && !f.rules.allowsWrite(path) {
		return syscall.EACCES
	}
	return nil
}

// entry returns the real name of a file or link that may be moved or removed.
func (f files) entry(path string) (string, error) {
	path, err := resolveParent(path)
	if err != nil {
		return "", err
	}
	if err := f.mayChange(path); err != nil {
		return "", err
	}
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() {
		err = syscall.EISDIR
	}
	return path, err
}

func (f files) rename(from, to string) error {
	from, err := f.entry(from)
	if err != nil {
		return err
	}
	if to, err = resolveParent(to); err != nil {
		return err
	}
	return f.create(to, func() error { return moveExact(from, to) })
}

// create runs do, which makes path, after making the folders for it. A failure leaves none of them.
func (f files) create(path string, do func() error) error {
	if err := f.mayChange(path); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == path {
		return do()
	}
	if f.rules.names(path) {
		f = files{} // a grant for a missing path covers the folders that lead to it
	}
	return f.create(dir, func() error {
		if err := mkdirExact(dir); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		err := do()
		if err != nil {
			_ = rmdirExact(dir) // stays if someone else has used it since
		}
		return err
	})
}

func (f files) write(path string, data []byte) error {
	path, err := resolve(path)
	if err != nil {
		return err
	}
	if err := f.mayChange(path); err != nil {
		return err
	}
	// A rename needs only the folder's permission. Opening asks for the file's own.
	old, info, err := openPlain(path, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return f.create(path, func() error { return replace(path, data, nil) })
	}
	if err != nil {
		return err
	}
	defer old.Close()
	if info.Mode().Perm()&0o222 == 0 { // root is let through, but the intent is the same
		return syscall.EACCES
	}
	err = replace(path, data, old)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EBUSY) {
		// The file is writable but not replaceable: it was granted alone, or has another owner.
		return overwrite(path, data)
	}
	return err
}

// replace gives path new content in one step, with the attributes of old if there is one. Other
// hard links keep the old content: package managers link their shared stores into projects.
// It does not wait for the disk, which would cost more than all the rest of an edit.
func replace(path string, data []byte, old *os.File) error {
	perm := fs.FileMode(0o666)
	if old != nil {
		perm = 0o600
	}
	name := filepath.Join(filepath.Dir(path), ".kilogo-"+rand.Text()[:12]+".tmp")
	temp, err := openExact(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err == nil && old != nil {
		err = copyAttributes(temp, old)
		old.Close() // Windows replaces no open file
	}
	if closeErr := temp.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = replaceExact(name, path)
	}
	if err != nil {
		_ = removeExact(name) // the first error says more
	}
	return err
}

// overwrite changes a file in place. It grows the file first, so a full disk leaves it as it was.
func overwrite(path string, data []byte) error {
	file, _, err := openPlain(path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	shared := min(size, int64(len(data)))
	if _, err := file.Write(data[shared:]); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	if _, err := file.WriteAt(data[:shared], 0); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(data))); err != nil {
		return err
	}
	return file.Close()
}
