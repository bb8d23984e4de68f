package guard

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/subtree"
)

// file is a protected path, at which nothing need exist.
type file struct {
	path     string
	kind     kind
	owner    string // the folder that it configures; once that is gone, so may the file be
	included bool   // in git's configuration, or the user's own
	locked   bool   // by one of the rules
	stamp    stamp
	content  content // as last accepted
	since    time.Time
}

// content is what is at a path. The zero value is nothing, or a folder.
type content struct {
	Mode fs.FileMode `json:"mode"`
	Data []byte      `json:"data"` // of a link, its target
}

const (
	maxFileBytes = 8 << 20
	// present keeps a file with no permissions apart from no file.
	present = fs.ModeAppend
	// opaque is a file that is too large to keep or cannot be read. Its Data only identifies it.
	opaque = fs.ModeIrregular
)

func (c content) exists() bool { return c.Mode != 0 }
func (c content) isLink() bool { return c.Mode.Type() == fs.ModeSymlink }
func (c content) isText() bool { return c.exists() && c.Mode.IsRegular() }

// equal compares what git would: the type, the content and whether it can be run.
func (c content) equal(other content) bool {
	return c.essence() == other.essence() && bytes.Equal(c.Data, other.Data)
}

func (c content) essence() fs.FileMode { return c.Mode & (fs.ModeType | present | 0o100) }

// key names this content under a name.
func (c content) key(name string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%d\x00%s", name, c.essence(), c.Data)))
}

func readContent(root *os.Root, name string) content {
	info, err := root.Lstat(name)
	if err != nil || info.IsDir() {
		return content{}
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, _ := root.Readlink(name)
		return content{present | fs.ModeSymlink, []byte(target)}
	}
	inode, changed := identity(info)
	unread := content{present | opaque, fmt.Append(nil, inode, changed.UnixNano())}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return unread
	}
	opened, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return unread
	}
	defer opened.Close()
	// A command may have swapped in a link to a file that it cannot read itself.
	if now, err := opened.Stat(); err != nil || !os.SameFile(info, now) {
		return unread
	}
	data, err := io.ReadAll(io.LimitReader(opened, maxFileBytes+1))
	if err != nil {
		return unread
	}
	return content{present | info.Mode().Perm(), data}
}

// writeContent replaces what is at name. It never writes through a link, hard or symbolic.
func writeContent(root *os.Root, name string, c content) error {
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !c.isLink() && !c.isText() {
		return nil
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if c.isLink() {
		return root.Symlink(string(c.Data), name)
	}
	created, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, c.Mode.Perm())
	if err != nil {
		return err
	}
	_, err = created.Write(c.Data)
	return errors.Join(err, created.Chmod(c.Mode.Perm()), created.Close())
}

// protect starts to guard a path. Until it is settled, nothing counts as being there.
func (g *Guard) protect(f file) *file {
	if g.files[f.path] == nil {
		g.files[f.path] = &f
		g.queue = append(g.queue, &f)
	}
	return g.files[f.path]
}

// protectTarget protects what a setting or a link names, if commands can reach it.
func (g *Guard) protectTarget(path string) *file {
	g.protectLinks(path)
	if path = subtree.Real(path); !g.roots.Has(filepath.Dir(path)) {
		return nil
	}
	return g.protect(file{path: path, owner: g.opts.Workspace})
}

// protectLinks protects the links on the way to path.
func (g *Guard) protectLinks(path string) {
	for ; g.roots.Has(path); path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil {
			g.protect(file{path: filepath.Join(subtree.Real(filepath.Dir(path)), filepath.Base(path)), owner: g.opts.Workspace})
		}
	}
}

// seal protects all in a folder.
func (g *Guard) seal(path string) {
	if dir := *g.describe(path); dir.sealedFor == "" && g.roots.Has(filepath.Dir(path)) {
		g.sealed[path] = true
		g.poll(&dir)
		g.list(&dir)
	}
}

// settle decides on each queued file that has changed. A decision may bring up more files.
func (g *Guard) settle(git Git) (findings Findings) {
	g.began = time.Now()
	for len(g.queue) > 0 {
		f := g.queue[0]
		g.queue = g.queue[1:]
		now := stampOf(f.path)
		if f.stamp.matches(now) {
			continue
		}
		f.stamp = now
		held, err := g.review(f, git)
		if err != nil {
			f.stamp.unsure = true
			findings.Failed = append(findings.Failed, fmt.Errorf("the change to %s could not be taken back: %w", f.path, err))
		}
		if slices.ContainsFunc(held, func(each Held) bool { return each.Replacement.Mode&opaque != 0 }) {
			findings.Failed = append(findings.Failed, fmt.Errorf(
				"%s could not be put back, as it was over %d MiB or unreadable; restore it from git or a backup", f.path, maxFileBytes>>20))
		}
		findings.Held = append(findings.Held, held...)
		if !f.content.exists() && f.stamp == (stamp{}) && stampOf(f.owner) == (stamp{}) {
			delete(g.files, f.path) // it is found again if it comes back
		}
	}
	slices.SortFunc(findings.Held, func(a, b Held) int { return strings.Compare(a.Path, b.Path) })
	return findings
}

func (g *Guard) review(f *file, git Git) (held []Held, err error) {
	trusted := g.author == User || g.free.Has(f.path) || g.locked && (f.locked || g.lockedDirs.Has(f.path))
	if link := g.linkAbove(f.path); link != "" && !trusted {
		// The file is now somewhere else, where a later change would not be seen.
		if held, err = g.takeBack(link, readContent(g.within(link)), content{}); err != nil {
			return held, err
		}
	}
	now := readContent(g.within(f.path))
	if now.equal(f.content) {
		return held, nil
	}
	g.journal.current = false
	if g.takenBackElsewhere(f, now) {
		delete(g.known, f.content.key(f.path))
		delete(g.known, f.content.key(f.role()))
		trusted = true
	}
	replacement, ok := f.content, trusted || g.familiar(f, now)
	switch {
	case ok:
	case f.kind == gitConfig:
		replacement, ok = g.judgeConfig(f, now)
	case f.kind == pointer:
		ok = g.judgePointer(f, now)
	default:
		ok = g.checkedOut(f, now, git)
	}
	if ok {
		g.accept(f, now, trusted)
		return held, nil
	}
	more, err := g.takeBack(f.path, now, replacement)
	if err == nil {
		f.stamp, f.content = stampOf(f.path), readContent(g.within(f.path))
	}
	return append(held, more...), err
}

// linkAbove returns a symbolic link that has taken the place of a folder above path, or "".
func (g *Guard) linkAbove(path string) (link string) {
	for dir := filepath.Dir(path); g.roots.Has(filepath.Dir(dir)); dir = filepath.Dir(dir) {
		if _, err := os.Readlink(dir); err == nil {
			link = dir
		}
	}
	if known := g.files[link]; known != nil && known.content.isLink() {
		return ""
	}
	return link
}

// familiar reports whether the user has had, or has approved, this version of the file.
func (g *Guard) familiar(f *file, now content) bool {
	if !now.exists() && stampOf(f.owner) == (stamp{}) {
		return true
	}
	// A folder may be moved or copied with its files, as long as they do not come to configure the
	// workspace itself.
	moved := f.kind != pointer && !now.isLink() && f.owner != g.opts.Workspace && (g.describe(f.owner).born || !g.describe(f.owner).gitDir)
	return g.known[now.key(f.path)] || moved && now.exists() && g.known[now.key(f.role())] || isApproved(g.opts.Store, now.key(f.path))
}

// role is the file's name relative to the folder that it configures.
func (f *file) role() string { return "role " + strings.TrimPrefix(f.path, f.owner) }

// accept makes now the content to keep, and guards what it leads to.
func (g *Guard) accept(f *file, now content, trusted bool) {
	if f.content, f.since = now, g.began; !now.exists() {
		f.locked = false // a mount goes with its file
		return
	}
	g.known[now.key(f.path)], g.known[now.key(f.role())] = true, true
	switch target := subtree.Real(f.path); {
	case f.kind == pointer && now.isLink():
		g.addGitDir(target)
	case f.kind == pointer:
		g.addGitDir(subtree.Real(gitrepo.Target(f.path, now.Data)))
	case now.isLink():
		if info, err := os.Stat(target); err == nil && info.IsDir() {
			g.seal(target)
		} else {
			g.protectTarget(target)
		}
	}
	if trusted && (f.kind == gitConfig || f.included) {
		defer func(author Author) { g.author = author }(g.author)
		g.author = User
		for _, r := range g.repos {
			if f.included || f.owner == r.Common || f.owner == r.GitDir {
				g.protectNamed(r)
			}
		}
	}
}

// takeBack holds what is now at path, and puts replacement there.
func (g *Guard) takeBack(path string, now, replacement content) ([]Held, error) {
	root, name := g.within(path)
	g.openUp(filepath.Dir(path))
	held := Held{Path: path, Content: now, Replacement: replacement}
	saveErr := errors.New("not a file that can be copied")
	if now.Mode&opaque == 0 {
		saveErr = held.save(g.opts.Store)
	}
	if saveErr != nil && now.exists() {
		held.RenamedTo = path + unapproved
		if err := root.Rename(name, name+unapproved); err != nil {
			return nil, err
		}
	}
	if info, err := root.Lstat(name); err == nil && info.IsDir() { // in the way of the replacement
		if err := root.Rename(name, name+unapproved); err != nil {
			return nil, err
		}
	}
	return []Held{held}, writeContent(root, name, replacement)
}

// lockable reports whether the kernel can protect a file without breaking git, which has to replace
// tracked files at a checkout, and a submodule's .git file and configuration at every update.
func (g *Guard) lockable(f *file) bool {
	dir := g.describe(filepath.Dir(f.path))
	switch {
	case !f.content.exists() || f.content.isLink():
		return false
	case f.included, f.content.Mode&opaque != 0: // of which there is no copy to put back
		return true
	case f.kind == pointer:
		return f.owner == g.opts.Workspace || g.isOwnGitDir(f.owner)
	case f.kind == gitConfig:
		return dir.name == ".git" || g.isOwnGitDir(f.owner)
	}
	_, tracked := dir.repo.find(f.path)
	return !tracked
}

func (g *Guard) isOwnGitDir(path string) bool {
	own := g.repos[g.opts.Workspace]
	return own != nil && (path == own.GitDir || path == own.Common)
}
