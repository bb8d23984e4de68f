package checkpoint

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/gitdata"
)

// MaxTextSize bounds a file that is compared line by line.
const MaxTextSize = 8 << 20

// Text returns the content of a state that is absent, a link or a text file of moderate size.
func (c *Contents) Text(path string, state tree.State) (text string, ok bool) {
	if state.Kind == tree.Absent || state.Kind == tree.Folder {
		return "", true
	}
	if state.Size > MaxTextSize {
		return "", false
	}
	data, err := c.Read(path, state)
	return string(data), err == nil && !bytes.Contains(data, []byte{0})
}

// Ignored returns a test for the files of a turn that git ignores, and tracks neither now nor did before it.
func (c *Contents) Ignored(r *Record) func(path string) bool {
	ignored, wasTracked := tree.Ignored(r.roots), map[string]bool{}
	for _, e := range r.Edits {
		if _, rel, inGit := r.GitDir(e.Path); inGit && gitdata.RoleOf(rel) == gitdata.Index {
			index, _ := c.Read(e.Path, e.Before) // what cannot be read tracks nothing
			_, _ = gitdata.ReadIndex(index, func(staged gitdata.Staged) { wasTracked[string(staged.Path)] = true })
		}
	}
	return func(path string) bool { return !wasTracked[path] && ignored(path) }
}

// Patch returns an edit from Record.Files in the format of `git diff`.
func (c *Contents) Patch(e Edit) (patch string) {
	for _, part := range c.patchParts(e) {
		patch += part.heading + part.body
	}
	return patch
}

// patchPart is a change that git's format can tell in one piece.
type patchPart struct {
	Edit
	heading, body string
	binary        bool // the body only says so
}

func (c *Contents) patchParts(e Edit) []patchPart {
	for _, state := range []*tree.State{&e.Before, &e.After} {
		if state.Kind != tree.File && state.Kind != tree.Link {
			*state = tree.State{}
		}
	}
	if e.Before.Kind != e.After.Kind && e.Before.Kind != tree.Absent && e.After.Kind != tree.Absent {
		return []patchPart{c.patchPart(Edit{Path: e.Path, Before: e.Before}), c.patchPart(Edit{Path: e.Path, After: e.After})}
	}
	return []patchPart{c.patchPart(e)}
}

func (c *Contents) patchPart(e Edit) patchPart {
	from, to := quotePath("a/"+e.Path), quotePath("b/"+e.Path)
	var heading strings.Builder
	fmt.Fprintf(&heading, "diff --git %s %s\n", from, to)
	switch {
	case e.Before.Kind == tree.Absent:
		from = "/dev/null"
		fmt.Fprintf(&heading, "new file mode %o\n", gitMode(e.After))
	case e.After.Kind == tree.Absent:
		to = "/dev/null"
		fmt.Fprintf(&heading, "deleted file mode %o\n", gitMode(e.Before))
	case e.Before.Mode != e.After.Mode:
		fmt.Fprintf(&heading, "old mode %o\nnew mode %o\n", gitMode(e.Before), gitMode(e.After))
	}
	part := patchPart{Edit: e, heading: heading.String()}
	if e.Before.SameContent(e.After) {
		return part
	}
	before, isText := c.Text(e.Path, e.Before)
	after, stillText := c.Text(e.Path, e.After)
	if !isText || !stillText {
		part.body, part.binary = fmt.Sprintf("Binary files %s and %s differ\n", from, to), true
		return part
	}
	_, hunks, _ := bytes.Cut(diff.Diff(from, []byte(before), to, []byte(after)), []byte("\n")) // past its own heading
	part.body = string(hunks)
	return part
}

func gitMode(state tree.State) int {
	if state.Kind == tree.Link {
		return 0o120000
	}
	return 0o100000 | int(state.Mode)
}

// quotePath quotes as git does, with octal escapes, but leaves printable Unicode alone.
func quotePath(path string) string {
	if strconv.Quote(path) == `"`+path+`"` {
		return path
	}
	quoted := []byte{'"'}
	for _, b := range []byte(path) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}
