package tree

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"kilogo/internal/checkpoint/blob"
)

// tempName is fixed, so that the next restore finds what a killed one left.
const tempName = ".kilogo-restore"

// Unchanged reports whether path is as it was when it was seen. A folder only has to be a folder.
func (c *Cursor) Unchanged(path string, seen Sighting) bool {
	dir, name, err := c.parent(path)
	var info fs.FileInfo
	if err == nil {
		info, err = dir.Lstat(name)
	}
	switch {
	case err != nil:
		return absent(err) && seen.Kind == Absent
	case info.IsDir():
		return seen.Kind == Folder
	}
	// Replacing one name of a file moves the change time of its other names, so that is left out.
	now := outline(info)
	return now.Kind == seen.Kind && now.Mode == seen.Mode && fingerprintOf(info) == seen.fingerprint
}

// Remove deletes a file, a link or an empty folder, if there is one.
func (c *Cursor) Remove(path string) error {
	dir, name, err := c.parent(path)
	if err == nil {
		err = dir.Remove(name)
	}
	if absent(err) {
		return nil
	}
	return err
}

// RemoveTemp deletes what a killed Put of target may have left.
func (c *Cursor) RemoveTemp(target string) error {
	if _, rel := c.Roots.split(target); rel == "." {
		return nil
	}
	return c.Remove(join(path.Dir(target), tempName))
}

// Put makes target a file, a link or a folder, along with any missing folders above it. A file or
// link takes the place of another in one step, and only once its content has been checked. A folder
// stays private until SetMode.
func (c *Cursor) Put(target string, state State, blobs *blob.Index) error {
	dir, name, err := c.makeParent(target)
	if err != nil {
		return err
	}
	if state.Kind == Folder {
		if err := dir.Mkdir(name, 0o700); err != nil {
			return err
		}
		giveAway(dir, name, state)
		return nil
	}
	if state.Kind == Link {
		err = putLink(dir, state, blobs)
	} else {
		err = putFile(dir, state, blobs)
	}
	if err == nil {
		err = dir.Rename(tempName, name)
	}
	if err != nil {
		_ = dir.Remove(tempName) // it may never have been made
	}
	return err
}

func (c *Cursor) makeParent(target string) (*os.Root, string, error) {
	dir, name, err := c.parent(target)
	if _, rel := c.Roots.split(target); !errors.Is(err, fs.ErrNotExist) || path.Dir(rel) == "." {
		return dir, name, err
	}
	if dir, name, err = c.makeParent(path.Dir(target)); err != nil {
		return nil, "", err
	}
	if err := dir.Mkdir(name, 0o777); err != nil {
		return nil, "", err
	}
	return c.parent(target)
}

func putLink(dir *os.Root, state State, blobs *blob.Index) error {
	target, err := blobs.Read(state.ID)
	if err != nil {
		return err
	}
	if err := dir.Symlink(string(target), tempName); err != nil {
		return err
	}
	giveAway(dir, tempName, state)
	return nil
}

func putFile(dir *os.Root, state State, blobs *blob.Index) error {
	file, err := dir.OpenFile(tempName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = blobs.Copy(file, state.ID); err == nil {
		mode := state.fileMode()
		if file.Chown(int(state.UID), int(state.GID)) != nil {
			mode &^= fs.ModeSetuid | fs.ModeSetgid // they would lend our rights, not the owner's
		}
		err = file.Chmod(mode)
	}
	return errors.Join(err, file.Close())
}

// giveAway puts the owner back where the system allows it, as it does for root.
func giveAway(dir *os.Root, name string, state State) {
	_ = dir.Lchown(name, int(state.UID), int(state.GID))
}

// SetMode gives a file or folder the mode of state.
func (c *Cursor) SetMode(path string, state State) error {
	dir, name, err := c.parent(path)
	if err != nil {
		return err
	}
	info, err := dir.Lstat(name)
	if err != nil {
		return err
	}
	if outline(info).Kind != state.Kind {
		return errSwapped
	}
	if name == "." {
		c.open[0].lent = false
	}
	return dir.Chmod(name, state.fileMode())
}
