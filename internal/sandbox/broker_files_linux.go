package sandbox

import (
	"errors"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pathCall is a system call on a file, and how the broker carries it out.
type pathCall struct {
	number uintptr
	do     func(*call) error
}

// openCall is a form of open. The mode follows the flags.
type openCall struct {
	number uintptr
	path   pathArg
	flags  int
}

func openCalls() []openCall { return append(olderOpenCalls(), openCall{unix.SYS_OPENAT, byDir(0), 2}) }

// attributeCalls change a file in ways that Landlock does not cover.
func attributeCalls() []pathCall {
	const noFollow = unix.AT_SYMLINK_NOFOLLOW
	return append(olderAttributeCalls(), []pathCall{
		{unix.SYS_FCHMOD, func(c *call) error { return c.chmod(byFile(0), 0, 1) }},
		{unix.SYS_FCHMODAT, func(c *call) error { return c.chmod(byDir(0), 0, 2) }},
		{unix.SYS_FCHMODAT2, func(c *call) error { return c.chmod(byDir(0), c.Int(3), 2) }},
		{unix.SYS_FCHOWN, func(c *call) error { return c.chown(byFile(0), 0, 1) }},
		{unix.SYS_FCHOWNAT, func(c *call) error { return c.chown(byDir(0), c.Int(4), 2) }},
		{unix.SYS_UTIMENSAT, func(c *call) error { return c.setTimes(byDir(0), c.Int(3), 2, 1) }},
		{unix.SYS_SETXATTR, func(c *call) error { return c.setAttribute(byPath(0), 0) }},
		{unix.SYS_LSETXATTR, func(c *call) error { return c.setAttribute(byPath(0), noFollow) }},
		{unix.SYS_FSETXATTR, func(c *call) error { return c.setAttribute(byFile(0), 0) }},
		{unix.SYS_REMOVEXATTR, func(c *call) error { return c.removeAttribute(byPath(0), 0) }},
		{unix.SYS_LREMOVEXATTR, func(c *call) error { return c.removeAttribute(byPath(0), noFollow) }},
		{unix.SYS_FREMOVEXATTR, func(c *call) error { return c.removeAttribute(byFile(0), 0) }},
		{unix.SYS_TRUNCATE, func(c *call) error {
			return c.change(byPath(0), 0, func(h handle) error { return unix.Truncate(h.self(), int64(c.Args[1])) })
		}},
	}...)
}

// nameCalls make, move and remove names.
func nameCalls() []pathCall {
	return append(olderNameCalls(), []pathCall{
		{unix.SYS_MKDIRAT, func(c *call) error { return c.mkdir(byDir(0), 2) }},
		{unix.SYS_MKNODAT, func(c *call) error { return c.mknod(byDir(0), 2) }},
		{unix.SYS_SYMLINKAT, func(c *call) error { return c.symlink(byDir(1)) }},
		{unix.SYS_LINKAT, func(c *call) error { return c.link(byDir(0), byDir(2), c.Int(4)) }},
		{unix.SYS_UNLINKAT, func(c *call) error { return c.unlink(byDir(0), c.Int(2)) }},
		{unix.SYS_RENAMEAT, func(c *call) error { return c.rename(byDir(0), byDir(2), 0) }},
		{unix.SYS_RENAMEAT2, func(c *call) error { return c.rename(byDir(0), byDir(2), c.Int(4)) }},
	}...)
}

// change runs do on a file that the caller may change.
func (c *call) change(arg pathArg, flags int, do func(handle) error) error {
	h, err := c.file(arg, flags)
	if err != nil {
		return err
	}
	if h.path != "" && !c.paths.mayWrite(h.path) || h.is(unix.S_IFCHR) || h.is(unix.S_IFBLK) {
		return unix.EPERM
	}
	return do(h)
}

func (c *call) chmod(arg pathArg, flags, mode int) error {
	return c.change(arg, flags, func(h handle) error { return unix.Chmod(h.self(), uint32(c.Args[mode])) })
}

func (c *call) chown(arg pathArg, flags, owner int) error {
	return c.change(arg, flags, func(h handle) error { return unix.Chown(h.self(), c.Int(owner), c.Int(owner+1)) })
}

// setTimes takes two times, each of seconds and a fraction in units of scale nanoseconds. With
// scale 0 they have no fraction.
func (c *call) setTimes(arg pathArg, flags, times int, scale int64) error {
	if arg.dir != noArg && c.Args[arg.path] == 0 {
		arg = byFile(arg.dir)
	}
	var both []unix.Timespec
	if c.Args[times] != 0 {
		words := 2 + 2*int(min(scale, 1))
		raw, err := c.Bytes(times, 8*words)
		if err != nil {
			return err
		}
		n := unsafe.Slice((*int64)(unsafe.Pointer(&raw[0])), words)
		if both = []unix.Timespec{{Sec: n[0]}, {Sec: n[1]}}; scale != 0 {
			both = []unix.Timespec{{Sec: n[0], Nsec: n[1] * scale}, {Sec: n[2], Nsec: n[3] * scale}}
		}
	}
	return c.change(arg, flags, func(h handle) error { return unix.UtimesNanoAt(unix.AT_FDCWD, h.self(), both, 0) })
}

func (c *call) setAttribute(arg pathArg, flags int) error {
	const maxSize = 64 << 10 // the kernel's
	if c.Args[3] > maxSize {
		return unix.E2BIG
	}
	name, nameErr := c.String(1)
	value, valueErr := c.Bytes(2, c.Int(3))
	if err := errors.Join(nameErr, valueErr); err != nil {
		return err
	}
	return c.change(arg, flags, func(h handle) error { return unix.Setxattr(h.self(), name, value, c.Int(4)) })
}

func (c *call) removeAttribute(arg pathArg, flags int) error {
	name, err := c.String(1)
	if err != nil {
		return err
	}
	return c.change(arg, flags, func(h handle) error { return unix.Removexattr(h.self(), name) })
}

// create makes a file as the caller's umask would. The kernel applies the supervisor's as well, so
// what only that one takes away is given back.
func (c *call) create(e entry, mode uint32, do func(mode uint32) error) error {
	umask, err := c.status("Umask", 8)
	if err != nil {
		return err
	}
	mode &^= uint32(umask)
	if err := do(mode); err != nil || mode&c.umask == 0 {
		return err
	}
	h, err := c.reach(place{e.dir, strings.TrimRight(e.name, "/")}, unix.O_NOFOLLOW)
	if err == nil && h.path == e.path {
		_ = unix.Chmod(h.self(), h.stat.Mode&0o7777|mode&c.umask) // the file is made, either way
	}
	return nil
}

func (c *call) mkdir(arg pathArg, mode int) error {
	e, err := c.newEntry(arg)
	if err != nil {
		return err
	}
	return c.create(e, uint32(c.Args[mode]), func(mode uint32) error { return unix.Mkdirat(e.dir, e.name, mode) })
}

func (c *call) mknod(arg pathArg, mode int) error {
	e, err := c.newEntry(arg)
	if err != nil {
		return err
	}
	if kind := c.Args[mode] & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return unix.EPERM
	}
	return c.create(e, uint32(c.Args[mode]), func(mode uint32) error { return unix.Mknodat(e.dir, e.name, mode, 0) })
}

func (c *call) symlink(arg pathArg) error {
	target, err := c.String(0)
	if err != nil {
		return err
	}
	e, err := c.newEntry(arg)
	if err != nil {
		return err
	}
	return unix.Symlinkat(target, e.dir, e.name)
}

func (c *call) link(from, to pathArg, flags int) error {
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		flags |= unix.AT_SYMLINK_NOFOLLOW
	}
	h, err := c.file(from, flags)
	if err != nil {
		return err
	}
	e, err := c.newEntry(to)
	if err != nil {
		return err
	}
	if !c.paths.mayName(h.path) {
		return unix.EXDEV // as across a mount: programs then try to copy
	}
	return unix.Linkat(unix.AT_FDCWD, h.self(), e.dir, e.name, unix.AT_SYMLINK_FOLLOW)
}

func (c *call) unlink(arg pathArg, flags int) error {
	e, err := c.looseEntry(arg)
	if err == nil {
		return unix.Unlinkat(e.dir, e.name, flags)
	}
	if e.name != "" && !e.exists() { // "rm -f" is content with that
		return unix.ENOENT
	}
	return err
}

func (c *call) rename(from, to pathArg, flags int) error {
	source, err := c.looseEntry(from)
	if err != nil {
		return err
	}
	target, err := c.looseEntry(to)
	if err != nil {
		return err
	}
	return unix.Renameat2(source.dir, source.name, target.dir, target.name, uint(flags))
}
