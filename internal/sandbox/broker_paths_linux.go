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

// pathPolicy answers for the rules whose paths exist. The broker is not under their Landlock
// ruleset, so it must refuse all that Landlock would, too.
type pathPolicy struct {
	rules layout
	// guarded holds the Read and Hide rules inside Write rules in lower case, and the rules inside
	// those: some file systems ignore case, and report a name as it was asked for.
	guarded     layout
	pinned      map[string]bool // in lower case: what may be neither renamed nor removed
	guardsReads bool
}

func newPathPolicy(rules layout) *pathPolicy {
	p := &pathPolicy{rules: rules, guarded: layout{rules: map[string]Rule{}}, pinned: map[string]bool{}}
	for path, r := range rules.rules {
		if !rules.insideWrite(path) {
			continue
		}
		p.guardsReads = p.guardsReads || r.Access == Hide
		p.guarded.set(Rule{Path: strings.ToLower(path), Access: r.Access})
		if info, err := os.Lstat(path); r.Access == Write && err == nil && !info.IsDir() {
			continue
		}
		for path = strings.ToLower(path); !p.pinned[path]; path = filepath.Dir(path) {
			p.pinned[path] = true
		}
	}
	return p
}

func (p *pathPolicy) mayRead(path string) bool {
	r, ok := p.rules.find(path)
	return ok && r.Access != Hide && !p.guarded.hides(strings.ToLower(path))
}

func (p *pathPolicy) mayWrite(path string) bool {
	r, guarded := p.guarded.find(strings.ToLower(path))
	return p.rules.allowsWrite(path) && (!guarded || r.Access == Write)
}

// mayName reports whether a file may get or keep path as one of its names.
func (p *pathPolicy) mayName(path string) bool {
	return p.mayWrite(path) && p.mayWrite(filepath.Dir(path))
}

// pathArg says which arguments of a call name a file.
type pathArg struct{ dir, path int }

const noArg = -1

func byPath(arg int) pathArg { return pathArg{noArg, arg} }
func byDir(arg int) pathArg  { return pathArg{arg, arg + 1} }
func byFile(arg int) pathArg { return pathArg{arg, noArg} }

// handle is a file that a command has named. Whatever happens to the name, this is what is acted on.
type handle struct {
	fd   int
	path string // without links; empty for a pipe, socket or the like
	stat unix.Stat_t
}

func (h handle) is(kind uint32) bool { return h.stat.Mode&unix.S_IFMT == kind }

// self is a path that leads to the handle itself, even if that is a link.
func (h handle) self() string { return handlePath(h.fd) }

// place is where a path starts, and the rest of it.
type place struct {
	dir  int
	rest string
}

// locate reads a path argument. An empty path stands for the descriptor if emptyOK.
func (c *call) locate(arg pathArg, emptyOK bool) (place, error) {
	path, dir := "", unix.AT_FDCWD
	if arg.dir != noArg {
		dir = c.Int(arg.dir)
	}
	if arg.path != noArg {
		var err error
		if path, err = c.String(arg.path); err != nil {
			return place{}, err
		}
		if path == "" && !emptyOK {
			return place{}, unix.ENOENT
		}
	}
	return c.startOf(dir, path)
}

// startOf opens the folder from which the caller would follow path.
func (c *call) startOf(dir int, path string) (place, error) {
	// Enough of a private /dev/shm for the C library's semaphores and shared memory.
	if name, ok := strings.CutPrefix(path, "/dev/shm/"); ok && !c.paths.mayRead(filepath.Clean(path)) {
		path = c.shm + "/" + name
	}
	start := "cwd"
	if filepath.IsAbs(path) {
		if start, path = c.throughProc(path); start == "" {
			return place{unix.AT_FDCWD, path}, c.Check()
		}
	} else {
		if dir != unix.AT_FDCWD {
			start = "fd/" + strconv.Itoa(dir)
		}
		start = c.procPath(start)
	}
	fd, err := c.hold(unix.Open(start, unix.O_PATH|unix.O_CLOEXEC, 0))
	if err != nil {
		return place{}, err
	}
	return place{fd, path}, c.Check()
}

// throughProc splits a path after the link in /proc that it leads through, if any. It also says
// whose "self" is meant, which here would be the supervisor.
func (c *call) throughProc(path string) (link, rest string) {
	if !strings.HasPrefix(path, "/proc/") && !strings.HasPrefix(path, "/dev/") {
		return "", path
	}
	for _, alias := range [][2]string{
		{"/dev/stdin", "/dev/fd/0"}, {"/dev/stdout", "/dev/fd/1"}, {"/dev/stderr", "/dev/fd/2"},
		{"/dev/fd", "/proc/self/fd"}, {"/proc/thread-self", c.procPath(".")},
	} {
		if subtree.Has(alias[0], path) {
			path = filepath.Clean(alias[1]) + path[len(alias[0]):]
		}
	}
	names := strings.Split(path, "/")
	if len(names) < 4 || names[1] != "proc" {
		return "", path
	}
	if names[2] == "self" {
		process, _ := c.status("Tgid", 10) // there is no process 0
		names[2] = strconv.Itoa(process)
	}
	length := map[string]int{"cwd": 4, "root": 4, "exe": 4, "fd": 5}[names[3]]
	if pid, _ := strconv.Atoi(names[2]); length == 0 || length > len(names) || !c.box.holds(pid) {
		return "", strings.Join(names, "/")
	}
	if last := names[length-1]; last == "" || last[0] == '.' {
		return "", strings.Join(names, "/")
	}
	return strings.Join(names[:length], "/"), strings.TrimLeft(strings.Join(names[length:], "/"), "/")
}

// reach opens what is at a place. It follows no link of /proc: those would be the supervisor's own.
func (c *call) reach(at place, flags int) (handle, error) {
	h := handle{fd: at.dir}
	var err error
	if at.rest != "" {
		how := unix.OpenHow{Flags: uint64(unix.O_PATH | unix.O_CLOEXEC | flags), Resolve: unix.RESOLVE_NO_MAGICLINKS}
		if h.fd, err = c.hold(unix.Openat2(at.dir, at.rest, &how)); err != nil {
			return h, err
		}
	}
	if h.path, err = os.Readlink(h.self()); err != nil {
		return h, err
	}
	if err := unix.Fstat(h.fd, &h.stat); err != nil {
		return h, err
	}
	// Not by the count of links, which is above zero if the file has another name.
	if path, deleted := strings.CutSuffix(h.path, " (deleted)"); deleted && !sameInode(h.path, &h.stat) {
		h.path = path
	}
	if !filepath.IsAbs(h.path) || strings.HasPrefix(h.path, "/memfd:") && h.stat.Nlink == 0 {
		h.path = ""
	}
	return h, nil
}

func sameInode(path string, stat *unix.Stat_t) bool {
	var other unix.Stat_t
	return unix.Lstat(path, &other) == nil && other.Dev == stat.Dev && other.Ino == stat.Ino
}

// file returns the file that an argument names. flags are those of the *at calls.
func (c *call) file(arg pathArg, flags int) (handle, error) {
	at, err := c.locate(arg, flags&unix.AT_EMPTY_PATH != 0)
	if err != nil {
		return handle{}, err
	}
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		return c.reach(at, unix.O_NOFOLLOW)
	}
	return c.reach(at, 0)
}

// entry is a name in a folder, which need not exist.
type entry struct {
	dir        int
	name, path string
}

func (c *call) entryAt(at place) (entry, error) {
	folder, name := filepath.Split(strings.TrimRight(at.rest, "/"))
	if name == "" {
		return entry{}, unix.EEXIST // the root, or a descriptor
	}
	dir, err := c.reach(place{at.dir, folder}, unix.O_DIRECTORY)
	if err != nil {
		return entry{}, err
	}
	return entry{dir.fd, at.rest[len(folder):], filepath.Join(dir.path, name)}, nil
}

func (e entry) exists() bool {
	return !errors.Is(unix.Fstatat(e.dir, e.name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW), unix.ENOENT)
}

// newEntry returns a name that the caller may create.
func (c *call) newEntry(arg pathArg) (entry, error) {
	e, err := c.entry(arg)
	if err == nil && !c.paths.mayName(e.path) {
		if err = unix.EACCES; e.exists() { // "mkdir -p" relies on which error comes first
			err = unix.EEXIST
		}
	}
	return e, err
}

// looseEntry returns a name that the caller may take away or replace.
func (c *call) looseEntry(arg pathArg) (entry, error) {
	e, err := c.entry(arg)
	if err == nil && (!c.paths.mayName(e.path) || c.paths.pinned[strings.ToLower(e.path)]) {
		err = unix.EACCES
	}
	return e, err
}

func (c *call) entry(arg pathArg) (entry, error) {
	at, err := c.locate(arg, false)
	if err != nil {
		return entry{}, err
	}
	return c.entryAt(at)
}
