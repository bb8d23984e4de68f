// Package review lets the user accept and reject an agent's edits by file and by hunk, before they
// are made or afterwards. docs/server.md describes the rules.
package review

import (
	"cmp"
	"slices"
	"strings"

	"kilogo/internal/edit"
)

// draft is a text in which the agent's undecided changes are marked.
type draft struct {
	lines []string
	hunks []hunk // in order
}

// hunk says that lines[start:end] stand where old stood.
type hunk struct {
	start, end int
	old        []string
	parts      []string // name the agent's changes that it is made of
	edited     bool     // someone else has a hand in it too
}

// span is a hunk, or a difference that is being applied, by its place in the lines so far.
type span struct {
	hunk
	isNew  bool
	growth int
	// sticky spans, which are the agent's new ones, join all that they touch.
	sticky bool
	// open ones end in a line without an ending, so they join what follows, or two lines could run together.
	open bool
}

// advance makes text the draft's text. partOf names each difference that is the agent's and
// undecided, and returns "" for others; if nil, all are others'.
func (d *draft) advance(text string, partOf func(index int) string) {
	lines := edit.Lines(text)
	if len(d.hunks) == 0 && partOf == nil {
		d.lines = lines
		return
	}
	var spans []span
	for _, h := range d.hunks {
		spans = append(spans, span{hunk: h, open: unended(h.old)})
	}
	for i, diff := range edit.Hunks(d.lines, lines) {
		s := span{hunk: hunk{start: diff.Start, end: diff.End, edited: true}, isNew: true, open: unended(lines[diff.NewStart:diff.NewEnd])}
		s.growth = diff.NewEnd - diff.NewStart - (diff.End - diff.Start)
		if partOf != nil && partOf(i) != "" {
			s.parts, s.edited, s.sticky = []string{partOf(i)}, false, true
		}
		spans = append(spans, s)
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var hunks []hunk
	for shift := 0; len(spans) > 0; {
		joined, growth, count := d.join(spans)
		joined.start, joined.end = joined.start+shift, joined.end+shift+growth
		if len(joined.parts) > 0 && !slices.Equal(joined.old, lines[joined.start:joined.end]) {
			hunks = append(hunks, joined)
		}
		spans, shift = spans[count:], shift+growth
	}
	// Among repeated lines, a change that takes a hunk back need not be found in the same place.
	if d.lines, d.hunks = lines, hunks; len(hunks) > 0 && d.original() == text {
		d.hunks = nil
	}
}

// join makes one hunk of the first span and the count-1 that run into it.
func (d *draft) join(spans []span) (joined hunk, growth, count int) {
	joined = hunk{start: spans[0].start, end: spans[0].start}
	copied, sticky := joined.start, true
	for _, s := range spans {
		if s.start > joined.end || s.start == joined.end && !sticky && !s.sticky {
			break
		}
		if !s.isNew {
			joined.old, copied = append(append(joined.old, d.lines[copied:s.start]...), s.old...), s.end
		}
		sticky = s.sticky || s.open || sticky && count > 0 && s.end <= joined.end
		joined.end, joined.edited = max(joined.end, s.end), joined.edited || s.edited
		joined.parts, growth, count = append(joined.parts, s.parts...), growth+s.growth, count+1
	}
	joined.old = append(joined.old, d.lines[copied:joined.end]...)
	return joined, growth, count
}

func unended(lines []string) bool {
	return len(lines) > 0 && !strings.HasSuffix(lines[len(lines)-1], "\n")
}

// without returns the draft with some hunks taken back.
func (d *draft) without(rejected func(hunk) bool) *draft {
	rest, copied := &draft{}, 0
	for _, h := range d.hunks {
		rest.lines, copied = append(rest.lines, d.lines[copied:h.start]...), h.start
		if rejected(h) {
			rest.lines, copied = append(rest.lines, h.old...), h.end
		} else {
			h.start, h.end = len(rest.lines), len(rest.lines)+h.end-h.start
			rest.hunks = append(rest.hunks, h)
		}
	}
	rest.lines = append(rest.lines, d.lines[copied:]...)
	return rest
}

func (d *draft) text() string { return strings.Join(d.lines, "") }

// original returns the text with every hunk taken back.
func (d *draft) original() string { return d.without(func(hunk) bool { return true }).text() }
