package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Action is what a patch does to a file.
type Action int

// The actions.
const (
	Add Action = iota
	Update
	Delete
)

// FilePatch is the part of a patch that concerns one file.
type FilePatch struct {
	Action  Action
	Path    string
	MoveTo  string // for Update; may be empty
	Content string // for Add
	hunks   []patchHunk
}

type patchHunk struct {
	hunk
	anchors []string // lines that come before it, outermost first
	atEnd   bool
	gap     int // while parsing: the empty lines at its end
}

// fewHunks are found sooner by a pass over the file for each than by indexing its lines.
const fewHunks = 8

// Edits reports whether p has hunks to apply; a plain move has none.
func (p FilePatch) Edits() bool { return len(p.hunks) > 0 }

// Apply returns the file src with the hunks of an Update made.
func (p FilePatch) Apply(src string) (string, error) {
	d, err := open(src)
	if err != nil {
		return "", err
	}
	lines, from := d.lines(), 0
	lines.indexed = len(p.hunks) > fewHunks
	var splices []splice
	for i, h := range p.hunks {
		at, err := lines.locate(h, from)
		var more []splice
		if err == nil {
			more, err = lines.splices(h.hunk, at)
		}
		if err != nil {
			return "", fmt.Errorf("hunk %d: %w", i+1, err)
		}
		// The next hunk may repeat this one's last lines of context.
		splices, from = append(splices, more...), at+len(h.before)
		if len(h.changes) > 0 {
			from = at + h.changes[len(h.changes)-1].End
		}
	}
	return lines.apply(splices)
}

// locate returns the one line, from the given one on, at which h starts.
func (v *lineView) locate(h patchHunk, from int) (int, error) {
	start, anchor, err := v.followAnchors(h.anchors, from)
	if err != nil {
		return 0, err
	}
	if len(h.before) == 0 {
		switch {
		case len(h.anchors) == 0 || h.atEnd:
			return len(v.lines), nil
		case anchor < 0 || anchor+1 < from:
			return 0, errors.New("its @@ line does not name one place; add lines of context")
		}
		return anchor + 1, nil
	}
	if h.atEnd {
		start = max(start, len(v.lines)-len(h.before))
	}
	found := v.find(h.before, start)
	if anchor >= 0 && len(found) > 1 {
		// Only the matches inside the block that the anchor opens are meant.
		end := v.blockEnd(anchor)
		if inside := slices.DeleteFunc(slices.Clone(found), func(at int) bool { return at >= end }); len(inside) > 0 {
			found = inside
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("its lines occur at lines %s; add context or an @@ line until they match once", listLines(found))
	}
	if earlier := v.find(h.before, 0); len(earlier) > 0 {
		return 0, fmt.Errorf("its lines are at lines %s, but must be at line %d or later; check the order of the hunks, "+
			"their @@ lines and any End of File", listLines(earlier), start+1)
	}
	return 0, errors.New("its lines are not in the file" + v.closest(h.before))
}

// followAnchors returns the line at which to start looking, and the innermost anchor's line, or
// -1 if there is not exactly one.
func (v *lineView) followAnchors(anchors []string, from int) (start, anchor int, err error) {
	anchor, end := -1, len(v.lines)
	for _, text := range anchors {
		text = strings.Trim(text, blanks)
		whole := v.named(text, anchor+1, end)
		// An anchor may repeat that of the hunk before, but not name a block that has ended.
		if len(whole) > 1 {
			passed, _ := slices.BinarySearch(whole, from)
			if passed > 0 && v.blockEnd(whole[passed-1]) > from {
				passed--
			}
			whole = whole[passed:]
		}
		switch {
		case len(whole) == 0:
			return 0, 0, fmt.Errorf("no line there starts with its @@ text %q%s", text, v.closest([]string{text}))
		case len(whole) > 1:
			// The hunk's own lines may still be unique after the first of them.
			return max(from, whole[0]), -1, nil
		}
		anchor = whole[0]
		if blockEnd := v.blockEnd(anchor); blockEnd > anchor+1 {
			end = blockEnd
		}
	}
	return max(from, anchor), anchor, nil
}

// named returns the lines in a range that are text, blanks aside, or else those that start with it.
func (v *lineView) named(text string, from, end int) (whole []int) {
	if v.indexed {
		for _, i := range v.placesOf(len(likenesses)-1, text) {
			if from <= i && i < end && strings.Trim(v.lines[i], blanks) == text {
				whole = append(whole, i)
			}
		}
		if whole != nil {
			return whole
		}
	}
	var partial []int
	for i := from; i < end; i++ {
		if line := strings.Trim(v.lines[i], blanks); line == text {
			whole = append(whole, i)
		} else if strings.HasPrefix(line, text) {
			partial = append(partial, i)
		}
	}
	if whole == nil {
		return partial
	}
	return whole
}

// blockEnd returns the first line after at that is indented no deeper and closes no bracket.
func (v *lineView) blockEnd(at int) int {
	depth := len(indentOf(v.lines[at]))
	for i := at + 1; i < len(v.lines); i++ {
		line := v.lines[i]
		if width := len(indentOf(line)); hasText(line) && width <= depth && strings.IndexByte(")]{}", line[width]) < 0 {
			return i
		}
	}
	return len(v.lines)
}
