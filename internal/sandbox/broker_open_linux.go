package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func (c *call) open(arg pathArg, flags int, mode uint32) error {
	at, err := c.locate(arg, false)
	if err != nil {
		return err
	}
	creates := flags&unix.O_CREAT != 0
	exclusive := creates && flags&unix.O_EXCL != 0
	for range maxLinks {
		if !exclusive {
			h, err := c.reach(at, flags&unix.O_NOFOLLOW)
			if err == nil {
				return c.reopen(h, flags)
			}
			if !creates || !errors.Is(err, unix.ENOENT) {
				return err
			}
		}
		e, err := c.entryAt(at)
		if err != nil {
			return err
		}
		if err := c.openNew(e, flags, mode); exclusive || !errors.Is(err, unix.EEXIST) {
			return err
		}
		// Someone was quicker, or the name is a link to the file that is to be made.
		if target, err := os.Readlink(handlePath(e.dir) + "/" + e.name); err == nil && flags&unix.O_NOFOLLOW == 0 {
			at = place{e.dir, target}
		}
	}
	return unix.ELOOP
}

func (c *call) openNew(e entry, flags int, mode uint32) error {
	if !c.paths.mayName(e.path) {
		if e.exists() {
			return unix.EEXIST
		}
		return unix.EACCES
	}
	var fd int
	err := c.create(e, mode, func(mode uint32) (err error) {
		fd, err = c.hold(unix.Openat(e.dir, e.name, flags&^unix.O_DIRECTORY|unix.O_EXCL|unix.O_CLOEXEC, mode))
		return err
	})
	if err != nil {
		return err
	}
	return c.give(fd, flags&unix.O_CLOEXEC != 0)
}

func (c *call) reopen(h handle, flags int) error {
	if h.is(unix.S_IFLNK) {
		return unix.ELOOP
	}
	if !c.mayOpen(h, flags&unix.O_ACCMODE) {
		return unix.EACCES
	}
	source := h.self()
	if h.path == "/dev/tty" { // the supervisor has none
		terminal, ok := c.terminal()
		if !ok {
			return unix.ENXIO
		}
		source = handlePath(terminal)
	}
	do := func(c *call) error {
		const settled = unix.O_CREAT | unix.O_NOFOLLOW
		for {
			fd, err := c.hold(unix.Open(source, flags&^settled|unix.O_CLOEXEC|unix.O_NOCTTY, 0))
			if err == nil && h.is(unix.S_IFREG) && flags&unix.O_ACCMODE == unix.O_RDONLY { // most opens
				return cmp.Or(c.ReturnFile(fd, flags&unix.O_CLOEXEC != 0), errAnswered)
			}
			if err == nil {
				return c.give(fd, flags&unix.O_CLOEXEC != 0)
			}
			if !errors.Is(err, unix.EINTR) {
				return err
			}
		}
	}
	if h.is(unix.S_IFIFO) { // it waits for the other end
		return c.inBackground(do)
	}
	return do(c)
}

func (c *call) mayOpen(h handle, access int) bool {
	if h.path == "" {
		return true
	}
	for _, stream := range c.streams {
		var stat unix.Stat_t
		flags, err := unix.FcntlInt(uintptr(stream), unix.F_GETFL, 0)
		if err == nil && unix.Fstat(stream, &stat) == nil && stat.Dev == h.stat.Dev && stat.Ino == h.stat.Ino &&
			(flags&unix.O_ACCMODE == access || flags&unix.O_ACCMODE == unix.O_RDWR) {
			return true
		}
	}
	if refuseKernelFile(h.fd) != nil && !isOthersProcFile(h.path) {
		return false
	}
	if access == unix.O_RDONLY {
		return c.paths.mayRead(h.path)
	}
	return c.paths.mayWrite(h.path)
}

// isOthersProcFile reports whether a file of procfs tells nothing of the supervisor, to which the
// kernel would show its own. /proc/mounts and /proc/net lead there, but are the same for all.
func isOthersProcFile(path string) bool {
	rest, ok := strings.CutPrefix(path, "/proc/")
	first, rest, _ := strings.Cut(rest, "/")
	thread, err := strconv.Atoi(first)
	return ok && (err != nil || !isOwnThread(thread) || rest == "mounts" || filepath.Dir(rest) == "net")
}

// terminal returns the stream that is the caller's controlling terminal.
func (c *call) terminal() (int, bool) {
	p, _ := readProcess(c.Thread)
	for _, stream := range c.streams {
		var stat unix.Stat_t
		if unix.Fstat(stream, &stat) == nil && p.terminal != 0 && stat.Rdev == uint64(p.terminal) {
			return stream, true
		}
	}
	return 0, false
}
