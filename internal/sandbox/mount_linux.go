package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"kilogo/internal/subtree"
)

// Commands can change the tree while it is being mounted on. So every step goes by descriptor, and
// none follows a link.

// open returns a handle on path in the view.
func (v *view) open(path string) (int, error) {
	if v.draft != nil && subtree.Has(v.draft.path, path) {
		return openBeneath(v.draft.tree, path[len(v.draft.path):])
	}
	return openBeneath(v.root, path)
}

func openBeneath(dir int, path string) (int, error) {
	return unix.Openat2(dir, "./"+path, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

func (v *view) stat(path string) (*unix.Statx_t, error) {
	fd, err := v.open(path)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return statHandle(fd)
}

func statHandle(fd int) (*unix.Statx_t, error) {
	var stat unix.Statx_t
	return &stat, unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_MNT_ID, &stat)
}

func identity(stat *unix.Statx_t) [2]uint64 {
	return [2]uint64{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino}
}

func sameFile(stat *unix.Statx_t, path string) bool {
	var other unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO, &other)
	return err == nil && identity(&other) == identity(stat)
}

func handlePath(fd int) string { return ownDescriptors + "/" + strconv.Itoa(fd) }

func cloneTree(fd int, flags uint) (int, error) {
	return unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|flags)
}

func moveMount(tree, onto int) error {
	return unix.MoveMount(tree, "", onto, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// attach mounts the source of n at its path, unless either is missing.
func (v *view) attach(n *node) error {
	source, err := openat2(n.source, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return ignoreAbsent(err)
	}
	defer unix.Close(source)
	tree, err := cloneTree(source, unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	// Private, or what the host mounts there later would arrive without these attributes.
	attr := unix.MountAttr{Attr_set: n.attr, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err != nil {
		return err
	}
	stat, err := statHandle(tree)
	if err != nil {
		return err
	}
	if n.parent == nil {
		v.root, err = v.putOnStage(tree) // an old handle stays open, so the number tells of the change
	} else {
		err = v.mountBelowParent(n, tree, stat.Mode&unix.S_IFMT == unix.S_IFDIR)
	}
	if errors.Is(err, unix.ENOENT) { // deleted meanwhile
		return nil
	}
	if err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFSOCK {
		v.sockets++
	}
	n.shown, n.mount = true, stat.Mnt_id
	return nil
}

// putOnStage mounts tree out of sight, and returns another handle on it.
func (v *view) putOnStage(tree int) (int, error) {
	point, err := v.newHandle()
	if err != nil {
		return 0, err
	}
	defer unix.Close(point)
	if err := moveMount(tree, point); err != nil {
		return 0, err
	}
	return duplicate(tree)
}

func duplicate(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }

func (v *view) publishDraft() error {
	if v.draft == nil {
		return nil
	}
	defer v.dropDraft()
	return pathError("mount", v.draft.path, moveMount(v.draft.tree, v.draft.point))
}

func (v *view) dropDraft() {
	if v.draft != nil {
		unix.Close(v.draft.tree)
		unix.Close(v.draft.point)
		v.draft = nil
	}
}

func (v *view) mountBelowParent(n *node, tree int, isFolder bool) error {
	path := n.rule.Path
	point, err := v.open(path)
	if errors.Is(err, unix.ENOENT) && (n.parent.own || n.parent.rule.Access == Cache) {
		err = n.parent.makeEntry(path, func(dir int, name string) error {
			if isFolder {
				return unix.Mkdirat(dir, name, 0o755)
			}
			return unix.Mknodat(dir, name, unix.S_IFREG|0o644, 0)
		})
		if err == nil {
			point, err = v.open(path)
		}
	}
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		return errors.New("a command has put something else in its place")
	}
	if err != nil {
		return err
	}
	defer unix.Close(point)
	// What a command moves within the box's own folders is its own loss, unless edits would follow.
	if n.parent.writable() && (!n.parent.own || n.rule.Access == Write) {
		if err := v.pinFolders(n.parent, filepath.Dir(path)); err != nil {
			return err
		}
	}
	if !v.live || !isFolder || v.draft != nil {
		return moveMount(tree, point)
	}
	d := &draft{path: path}
	if d.tree, err = v.putOnStage(tree); err != nil {
		return err
	}
	v.draft = d
	d.point, err = duplicate(point)
	return err
}

// makeEntry makes the folders that lead to path in the source of n, and has create make the rest.
func (n *node) makeEntry(path string, create func(dir int, name string) error) error {
	dir, err := openat2(n.source, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer func() { unix.Close(dir) }()
	names := strings.Split(strings.TrimPrefix(path[len(n.rule.Path):], "/"), "/")
	for _, name := range names[:len(names)-1] {
		next, err := openBeneath(dir, name)
		if errors.Is(err, unix.ENOENT) {
			if err = unix.Mkdirat(dir, name, 0o755); err == nil || errors.Is(err, unix.EEXIST) {
				next, err = openBeneath(dir, name)
			}
		}
		if err != nil {
			return err
		}
		unix.Close(dir)
		dir = next
	}
	return create(dir, names[len(names)-1])
}

// pinFolders keeps path, and the folders between top and it, from being renamed or removed.
func (v *view) pinFolders(top *node, path string) error {
	for ; len(path) > len(top.rule.Path); path = filepath.Dir(path) {
		if err := v.pin(path); ignoreAbsent(err) != nil {
			return err
		}
	}
	return nil
}

// pin makes a folder a mount point, which the kernel lets nobody in this namespace rename. The mount
// is made on the stage: in the view it would keep files from being moved in or out.
func (v *view) pin(path string) error {
	folder, err := v.open(path)
	if err != nil {
		return err
	}
	defer unix.Close(folder)
	stat, err := statHandle(folder)
	if err != nil || v.pinned[identity(stat)] || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return err
	}
	point, err := v.newHandle()
	if err != nil {
		return err
	}
	defer unix.Close(point)
	for range 2 { // the second is mounted on the first, and thus on the folder
		tree, err := cloneTree(folder, 0)
		if errors.Is(err, unix.EINVAL) { // the host has mounts below it, which may not be left out
			tree, err = cloneTree(folder, unix.AT_RECURSIVE)
		}
		if err != nil {
			return err
		}
		err = moveMount(tree, point)
		unix.Close(tree)
		if err != nil {
			return err
		}
	}
	v.pinned[identity(stat)] = true
	return nil
}

func (v *view) unmount(path string) error {
	fd, err := v.open(path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Unmount(handlePath(fd), unix.MNT_DETACH)
}

// mountCache returns a folder that shows the rule's path and keeps changes in its store. If that
// cannot be had, commands still get a cache: one for this session, or one that starts empty.
func (v *view) mountCache(r Rule) (string, error) {
	store, err := v.lockStore(r.Store)
	if err != nil {
		if store, err = os.MkdirTemp(v.scratch, "cache"); err != nil {
			return "", err
		}
	}
	upper, work := store+"/"+CacheChanges, store+"/work"
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o700)); err != nil {
		return "", err
	}
	merged, err := v.newFolder(stage)
	if err != nil {
		return "", err
	}
	if mountOverlay(merged, r.Path, upper, work) == nil {
		return merged, nil
	}
	return upper, nil
}

// lockStore claims a store until the supervisor ends. Two overlays on one upper folder raise no
// error, and corrupt it.
func (v *view) lockStore(path string) (string, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	path, err := resolve(path)
	if err != nil {
		return "", err
	}
	fd, err := openat2(path, unix.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	v.locks = append(v.locks, os.NewFile(uintptr(fd), path))
	return path, unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
}

func mountOverlay(at, lower, upper, work string) error {
	// Unless it is volatile, unmounting waits until the whole disk is synced. Such a mount leaves a
	// mark that refuses the next.
	if err := os.RemoveAll(work + "/work/incompat"); err != nil {
		return err
	}
	options := "userxattr,volatile"
	for name, path := range map[string]string{"lowerdir": lower, "upperdir": upper, "workdir": work} {
		fd, err := openat2(path, unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		options += "," + name + "=" + handlePath(fd) // a path could hold commas and colons
	}
	if err := unix.Mount("overlay", at, "overlay", 0, options); err != nil {
		return err
	}
	// On some file systems the kernel settles for a read-only overlay.
	return unix.Faccessat2(unix.AT_FDCWD, at, unix.W_OK, unix.AT_EACCESS)
}
