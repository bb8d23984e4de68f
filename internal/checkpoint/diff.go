package checkpoint

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"kilogo/internal/checkpoint/tree"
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

// Patch returns an edit from Record.Files in the format of `git diff`.
func (c *Contents) Patch(e Edit) string {
	for _, state := range []*tree.State{&e.Before, &e.After} {
		if state.Kind != tree.File && state.Kind != tree.Link {
			*state = tree.State{}
		}
	}
	if e.Before.Kind != e.After.Kind && e.Before.Kind != tree.Absent && e.After.Kind != tree.Absent {
		return c.Patch(Edit{Path: e.Path, Before: e.Before}) + c.Patch(Edit{Path: e.Path, After: e.After})
	}
	from, to := quotePath("a/"+e.Path), quotePath("b/"+e.Path)
	var patch strings.Builder
	fmt.Fprintf(&patch, "diff --git %s %s\n", from, to)
	switch {
	case e.Before.Kind == tree.Absent:
		from = "/dev/null"
		fmt.Fprintf(&patch, "new file mode %o\n", gitMode(e.After))
	case e.After.Kind == tree.Absent:
		to = "/dev/null"
		fmt.Fprintf(&patch, "deleted file mode %o\n", gitMode(e.Before))
	case e.Before.Mode != e.After.Mode:
		fmt.Fprintf(&patch, "old mode %o\nnew mode %o\n", gitMode(e.Before), gitMode(e.After))
	}
	if e.Before.SameContent(e.After) {
		return patch.String()
	}
	before, isText := c.Text(e.Path, e.Before)
	after, stillText := c.Text(e.Path, e.After)
	if !isText || !stillText {
		return patch.String() + fmt.Sprintf("Binary files %s and %s differ\n", from, to)
	}
	_, hunks, _ := bytes.Cut(diff.Diff(from, []byte(before), to, []byte(after)), []byte("\n")) // past its own heading
	return patch.String() + string(hunks)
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
