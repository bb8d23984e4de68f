package workspace

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/edit"
	"kilogo/internal/secret"
)

// Change is a set of file changes that are made together or not at all. Its methods check one
// change each against the files as the earlier ones will leave them; only Commit writes.
type Change struct {
	dir   *Dir
	hider hider
	files map[string]*version    // by resolved path
	found map[string]fs.FileInfo // what was on disk when a path was first looked at; nil for nothing
	steps []step
	diff  strings.Builder
}

// version is what a path holds.
type version struct {
	exists  bool
	content string
	unread  bool // by the model
}

// Change begins a change.
func (d *Dir) Change() (*Change, error) {
	h, err := d.hider()
	return &Change{dir: d, hider: h, files: map[string]*version{}, found: map[string]fs.FileInfo{}}, err
}

// Update replaces a file's content by what rewrite makes of it. A file that the model has not read
// is allowed, because rewrite must find the text that it replaces. With create, a missing file
// counts as an empty one.
func (c *Change) Update(path string, create bool, rewrite func(src string) (string, error)) error {
	resolved, old, err := c.load(path)
	if err != nil {
		return err
	}
	if !old.exists && !create {
		return c.dir.explain(resolved, false, fs.ErrNotExist)
	}
	content, err := rewrite(old.content)
	if err != nil {
		return c.fail(path, err)
	}
	return c.write(path, resolved, old, content)
}

// Write creates a file, or replaces one that the model has read.
func (c *Change) Write(path, content string) error {
	resolved, old, err := c.load(path)
	if err != nil {
		return err
	}
	// read shows a document as text, which is easily taken for its content.
	if _, isText := clip.Text([]byte(old.content[:min(len(old.content), clip.Sniff)])); !isText && !old.unread {
		return c.fail(path, errors.New("it is not text, and writing text would destroy it; change it with a program, or choose another name"))
	}
	if old.unread && old.content != "" && old.content != content {
		return c.fail(path, errUnread)
	}
	if content, err = edit.Rewrite(old.content, content); err != nil {
		return c.fail(path, err)
	}
	return c.write(path, resolved, old, content)
}

func (c *Change) write(path, resolved string, old *version, content string) error {
	if len(content) > edit.MaxSize {
		return c.fail(path, errTooLarge)
	}
	before, after := edit.Text(old.content), edit.Text(content)
	if strings.Count(after, secret.Placeholder) > strings.Count(before, secret.Placeholder) {
		return c.fail(path, fmt.Errorf("%s stands for a credential that you are not shown, and writing it would lose "+
			"the real one; edit around it", secret.Placeholder))
	}
	c.addDiff(path, old.exists, true, before, after)
	c.files[resolved] = &version{exists: true, content: content}
	c.steps = append(c.steps, step{path: resolved, old: old, new: c.files[resolved]})
	return nil
}

// WriteBinary is Write for content that is not text. It also finds out now whether the sandbox
// would refuse.
func (c *Change) WriteBinary(path string, content []byte) error {
	resolved, old, err := c.load(path)
	if err != nil {
		return err
	}
	switch why := c.dir.opts.Sandbox.Explain(resolved, true); {
	case why != "":
		return c.fail(path, errors.New(why))
	case old.unread && old.content != "":
		return c.fail(path, errUnread)
	case len(content) > edit.MaxSize:
		return c.fail(path, errTooLarge)
	}
	c.files[resolved] = &version{exists: true, content: string(content)}
	c.steps = append(c.steps, step{path: resolved, old: old, new: c.files[resolved]})
	return nil
}

// Delete removes a file, or a link but not its target.
func (c *Change) Delete(path string) error {
	entry, old, err := c.take(path)
	if err == nil {
		c.addDiff(path, true, false, edit.Text(old.content), "")
		c.steps = append(c.steps, step{path: entry, old: old})
	}
	return err
}

// Move gives a file a name that is not taken.
func (c *Change) Move(from, to string) error {
	if c.dir.Abs(from) == c.dir.Abs(to) {
		return nil
	}
	entry, old, err := c.take(from)
	if err != nil {
		return err
	}
	target, taken, err := c.load(to)
	if err != nil {
		return err
	}
	if taken.exists {
		return c.fail(to, errors.New("it exists already; delete it first, or choose another name"))
	}
	fmt.Fprintf(&c.diff, "rename from %s\nrename to %s\n", c.dir.Name(from), c.dir.Name(to))
	c.files[target] = old
	c.steps = append(c.steps, step{path: entry, old: old, movedTo: target})
	return nil
}

// take frees the name of an existing file, and returns that name with its folders resolved.
func (c *Change) take(path string) (entry string, old *version, err error) {
	resolved, old, err := c.load(path)
	if err != nil {
		return "", nil, err
	}
	if entry, err = c.entry(c.dir.Abs(path)); err != nil {
		return "", nil, err
	}
	if !old.exists && entry == resolved {
		return "", nil, c.dir.explain(resolved, false, fs.ErrNotExist)
	}
	c.files[entry] = &version{}
	return entry, old, nil
}

func (c *Change) entry(path string) (string, error) {
	parent, err := c.dir.opts.Sandbox.Resolve(filepath.Dir(path))
	if err != nil {
		return "", c.dir.explain(path, true, err)
	}
	entry := filepath.Join(parent, filepath.Base(path))
	if c.hider.covers(false, entry) {
		return "", c.dir.errHidden(path)
	}
	return entry, nil
}

// load returns the real name of path, and what it will hold after the changes so far.
func (c *Change) load(path string) (string, *version, error) {
	path = c.dir.Abs(path)
	resolved, err := c.dir.resolve(c.hider, path, true)
	if err != nil {
		return "", nil, err
	}
	if resolved != path && len(c.steps) > 0 { // an earlier step may remove this very link
		entry, err := c.entry(path)
		if err != nil || c.files[entry] != nil {
			return entry, c.files[entry], err
		}
	}
	if c.files[resolved] == nil {
		c.found[resolved], _ = os.Lstat(resolved) // see untouched
		if c.files[resolved], err = c.read(resolved); err != nil {
			return "", nil, err
		}
	}
	return resolved, c.files[resolved], nil
}

var (
	errTooLarge = fmt.Errorf("files over %d MiB cannot be changed with this tool; use the shell", edit.MaxSize>>20)
	errUnread   = errors.New("it exists and you have not read it; read it first, or choose another name")
	errStale    = errors.New("it has changed since you last read it; read it again first")
)

func (c *Change) read(resolved string) (*version, error) {
	file, err := c.dir.open(c.hider, resolved)
	if errors.Is(err, fs.ErrNotExist) {
		return &version{}, nil
	}
	if err != nil {
		return nil, c.dir.explain(resolved, true, err)
	}
	defer file.Close()
	switch {
	case file.IsDir:
		return nil, c.fail(resolved, errors.New("it is a folder; name a file"))
	case file.Size > edit.MaxSize:
		return nil, c.fail(resolved, errTooLarge)
	}
	var content strings.Builder
	content.Grow(int(file.Size))
	if _, err := io.Copy(&content, io.LimitReader(file.file, file.Size+1)); err != nil {
		return nil, c.dir.explain(resolved, false, err)
	}
	c.dir.mu.Lock()
	seen, wasRead := c.dir.seen[resolved]
	c.dir.mu.Unlock()
	if int64(content.Len()) > file.Size || wasRead && seen != maphash.String(c.dir.seed, content.String()) {
		return nil, c.fail(resolved, errStale)
	}
	return &version{exists: true, content: content.String(), unread: !wasRead}, nil
}

func (c *Change) fail(path string, err error) error {
	return fmt.Errorf("%s: %w", c.dir.Name(path), err)
}

func (c *Change) addDiff(path string, existed, exists bool, before, after string) {
	label := map[bool]string{true: c.dir.Name(path), false: "/dev/null"}
	c.diff.WriteString(edit.Diff(label[existed], label[exists], before, after))
}

// Diff returns the changes as a unified diff.
func (c *Change) Diff() string { return c.diff.String() }
