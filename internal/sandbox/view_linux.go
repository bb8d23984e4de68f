package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"kilogo/internal/subtree"
)

const (
	readWrite = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly  = readWrite | unix.MOUNT_ATTR_RDONLY
	// A device can be written on a read-only mount, but its mode and owner cannot.
	device = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
)

const (
	// stage is a private tmpfs that holds the root and all else that is mounted. It covers a folder of the box's
	// own /proc, which the host cannot remove, and which need not be removed: that would wait for the kernel.
	stage  = "/proc/fs"
	blanks = stage + "/blanks" // a tmpfs for the empty folders that the view shows read-only
	memory = stage + "/memory" // one for those that commands can write, within their limit
)

// node is something that the view shows at a path.
type node struct {
	rule   Rule
	source string // in the supervisor's own view; for Hide and Cache, chosen when first mounted
	attr   uint64
	own    bool   // source is a folder of the box, in which mount points may be made
	fixed  bool   // it is part of every box, and comes from no rule
	parent *node  // the nearest one above that is in force
	shown  bool   // it is in force, by a mount or because its parent is just the same
	mount  uint64 // the kernel's number for its mount
}

// view is the file system that commands see: an empty root with the rules mounted on it.
type view struct {
	scratch string
	root    int
	builtin []*node
	links   map[string]string
	nodes   []*node // each after those above it
	pinned  map[[2]uint64]bool
	locks   []*os.File // on the stores of caches
	serial  int
	sockets int  // how many were mounted
	live    bool // commands may be looking
	draft   *draft
}

// draft is a mount that waits on the stage until the rules below it are in force too. Running
// commands would otherwise see, for a moment, what those hide.
type draft struct {
	path        string
	tree, point int
}

func newView(plan Plan, private, inside privateFolders) (*view, error) {
	v := &view{scratch: plan.Scratch, pinned: map[[2]uint64]bool{}}
	limited := "mode=700"
	if plan.Limits.MemoryBytes > 0 {
		limited += ",size=" + strconv.FormatInt(plan.Limits.MemoryBytes, 10)
	}
	for _, m := range []struct{ kind, at, options string }{
		{"proc", "/proc", ""},
		{"tmpfs", stage, "mode=700"},
		{"tmpfs", blanks, "mode=700"},
		{"tmpfs", memory, limited},
		{"devpts", stage + "/pts", "newinstance,ptmxmode=666,mode=620"},
	} {
		if err := os.MkdirAll(m.at, 0o700); err != nil {
			return nil, err
		}
		if err := unix.Mount(m.kind, m.at, m.kind, unix.MS_NOSUID, m.options); err != nil {
			return nil, fmt.Errorf("mount %s: %w", m.kind, err)
		}
	}
	// The view's /proc must not bring the stage along.
	if err := unix.Mount("", stage, "", unix.MS_UNBINDABLE, ""); err != nil {
		return nil, fmt.Errorf("make a mount private: %w", err)
	}
	if err := v.addBuiltins(plan, private, inside); err != nil {
		return nil, err
	}
	var err error
	if v.root, err = v.newHandle(); err != nil {
		return nil, err
	}
	return v, v.show(layout{})
}

func (v *view) addBuiltins(plan Plan, private, inside privateFolders) error {
	v.links = map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/ptmx": "pts/ptmx",
		"/dev/stdin": "/proc/self/fd/0", "/dev/stdout": "/proc/self/fd/1", "/dev/stderr": "/proc/self/fd/2",
	}
	add := func(path, source string, attr uint64, own bool) {
		if resolved, links, err := trace(path); err == nil && own {
			path = resolved
			for _, k := range links {
				v.links[k.path] = k.target
			}
		}
		v.builtin = append(v.builtin, &node{rule: Rule{Path: path}, source: source, attr: attr, own: own, fixed: true})
	}
	for _, path := range []string{"/", "/dev"} {
		blank, err := v.newFolder(blanks)
		if err != nil {
			return err
		}
		add(path, blank, readOnly, true)
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		add("/dev/"+name, "/dev/"+name, device, false)
	}
	add("/dev/pts", stage+"/pts", unix.MOUNT_ATTR_NOSUID, false)
	const shm, inHome = memory + "/shm", memory + "/home"
	if err := errors.Join(os.Mkdir(shm, 0o700), unix.Chmod(shm, 0o1777), os.Mkdir(inHome, 0o755)); err != nil {
		return err
	}
	add("/dev/shm", shm, readWrite, true)
	if os.Geteuid() == 0 { // who owns /proc/sys, and needs no capability to write there
		add("/proc", "/proc", readOnly, false)
	} else {
		add("/proc", "/proc", readWrite, false)
	}
	add(inside.temp, private.temp, readWrite, true)
	add(inside.home, private.home, readWrite, true)
	if plan.InMemory != inside.home && subtree.Has(inside.home, plan.InMemory) {
		add(plan.InMemory, inHome, readWrite, true)
		v.builtin[len(v.builtin)-1].rule.Access = Write // which pins the folders above it, for writable paths below
	}
	return nil
}

// show makes the view match rules. It adds only what is new, so running commands are undisturbed.
func (v *view) show(rules layout) error {
	byPath, known := map[string]*node{}, map[Rule]*node{}
	for _, n := range v.builtin {
		byPath[n.rule.Path] = n
	}
	for _, n := range v.nodes {
		if !n.fixed {
			known[n.rule] = n
		}
	}
	for path, r := range rules.rules {
		if subtree.Has("/proc", path) && r.Access != Hide { // the host's processes stay out
			continue
		}
		if byPath[path] = known[r]; known[r] == nil {
			byPath[path] = newNode(r)
			if r.Access == Write && v.live {
				v.uncover(path)
			}
		}
	}
	v.nodes = v.nodes[:0]
	for _, path := range slices.SortedFunc(maps.Keys(byPath), treeOrder) {
		v.nodes = append(v.nodes, byPath[path])
	}
	if err := v.mountNodes(func(*node) bool { return true }); err != nil {
		return err
	}
	for _, links := range []map[string]string{v.links, rules.links} {
		for path, target := range links {
			if parent := above(byPath, path); parent.own {
				// If the name is taken, by this link or a command's file, the real path still works.
				_ = parent.makeEntry(path, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) })
			}
		}
	}
	return nil
}

// treeOrder puts what is beneath a path right after it.
func treeOrder(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}

// uncover takes the mounts of earlier rules off a file, so that it can be replaced by a rename.
func (v *view) uncover(path string) {
	for {
		stat, err := v.stat(path)
		if err != nil || stat.Mode&unix.S_IFMT == unix.S_IFDIR || v.unmount(path) != nil {
			return
		}
	}
}

func newNode(r Rule) *node {
	n := &node{rule: r, attr: readOnly}
	if r.Access == Write || r.Access == Cache {
		n.attr = readWrite
	}
	if r.Access == Read || r.Access == Write {
		n.source = r.Path
	}
	if r.Access == Write && subtree.Has("/dev", r.Path) { // a GPU, say
		n.attr &^= unix.MOUNT_ATTR_NODEV
	}
	return n
}

// repair mounts again what protects or can be written, where the host has replaced or created it.
func (v *view) repair() error {
	return v.mountNodes(func(n *node) bool {
		guards := n.rule.Access == Read && n.parent != nil && !n.parent.own && n.parent.writable()
		return !n.fixed && (guards || n.rule.Access == Hide || n.rule.Access == Write)
	})
}

// mountNodes brings the chosen nodes into force, and all that a new mount has covered.
func (v *view) mountNodes(chosen func(*node) bool) error {
	byPath := make(map[string]*node, len(v.nodes))
	changed := false
	defer v.dropDraft()
	for _, n := range v.nodes {
		if v.draft != nil && !subtree.Has(v.draft.path, n.rule.Path) {
			if err := v.publishDraft(); err != nil {
				return err
			}
		}
		if changed || chosen(n) {
			before := n.mount
			n.parent = above(byPath, n.rule.Path)
			if err := v.bringIn(n); err != nil {
				return fmt.Errorf("mount %s in the sandbox: %w", n.rule.Path, err)
			}
			changed = changed || n.mount != before
		}
		byPath[n.rule.Path] = n
	}
	return v.publishDraft()
}

// above returns the nearest node in force above path, which is nil only for the root.
func above(byPath map[string]*node, path string) *node {
	for path != "/" {
		path = filepath.Dir(path)
		if n := byPath[path]; n != nil && n.shown {
			return n
		}
	}
	return nil
}

func (n *node) writable() bool { return n.attr&unix.MOUNT_ATTR_RDONLY == 0 }

// mirrorsHost reports whether n shows the host's files of the same path.
func (n *node) mirrorsHost() bool { return n != nil && !n.fixed && n.source == n.rule.Path }

func (v *view) bringIn(n *node) error {
	n.shown = false
	inView, viewErr := v.stat(n.rule.Path)
	mounted := viewErr == nil && inView.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
	switch {
	case mounted && inView.Mnt_id == n.mount:
		if !n.mirrorsHost() || sameFile(inView, n.source) {
			n.shown = true
			return nil
		}
		// The host has replaced the source. Nothing can be mounted over a deleted file.
		if err := v.unmount(n.rule.Path); err != nil {
			return err
		}
	case n.rule.Access == Hide && (viewErr != nil || n.parent != nil && n.parent.own && !mounted):
		return ignoreAbsent(viewErr) // the host's is out of sight already
	case viewErr == nil && !mounted && n.mirrorsHost() && n.parent.mirrorsHost() && n.parent.attr == n.attr:
		// A mount would only make moves across it fail.
		if n.shown = true; !n.writable() {
			return nil
		}
		return v.pinFolders(n.parent, n.rule.Path)
	}
	n.shown, n.mount = false, 0
	if err := v.chooseSource(n, inView); err != nil {
		return err
	}
	return v.attach(n)
}

func (v *view) chooseSource(n *node, inView *unix.Statx_t) (err error) {
	switch {
	case n.rule.Access == Cache && n.source == "":
		n.source, err = v.mountCache(n.rule)
	case n.rule.Access != Hide:
	case inView.Mode&unix.S_IFMT == unix.S_IFDIR:
		n.own = true
		n.source, err = v.newFolder(blanks)
	default:
		// A device that cannot be opened. Reading it is refused, while a program that loads a file
		// only if it is a regular one, as most do with .env, carries on without.
		n.source, n.own = os.DevNull, false
	}
	return err
}

// newFolder makes a folder with an unused name in parent.
func (v *view) newFolder(parent string) (string, error) {
	v.serial++
	path := parent + "/" + strconv.Itoa(v.serial)
	return path, os.Mkdir(path, 0o755)
}

// newHandle returns a new mount point on the stage.
func (v *view) newHandle() (int, error) {
	path, err := v.newFolder(stage)
	if err != nil {
		return 0, err
	}
	return openat2(path, unix.O_PATH, 0)
}

func ignoreAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}
