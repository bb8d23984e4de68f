package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"kilogo/internal/clip"
)

// hunk is a change to consecutive whole lines.
type hunk struct {
	before, after []string
	changes       []lcs.Diff // the lines outside them are context, and stay as the file has them
}

// likenesses are the ways in which lines count as equal, strictest first.
var likenesses = [...]func(string) string{
	shown,
	func(line string) string { return strings.TrimRight(shown(line), blanks) },
	func(line string) string { return strings.Trim(shown(line), blanks) },
}

// lineView is a document as lines.
type lineView struct {
	doc    *document
	lines  []string
	starts []int // of each line, and of the one after the last, as if that ended in a newline
	keys   [len(likenesses)]string
	// places is where each line stands, if the view is indexed. That pays from a few searches on.
	places  [len(likenesses)]map[string][]int
	indexed bool
}

func (d *document) lines() *lineView {
	v := &lineView{doc: d, lines: splitLines(d.text)}
	v.starts = make([]int, len(v.lines)+1)
	for i, line := range v.lines {
		v.starts[i+1] = v.starts[i] + len(line) + 1
	}
	return v
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// key joins lines so that a substring search finds a run of them in linear time.
func key(lines []string, likeness func(string) string) string {
	var joined strings.Builder
	joined.WriteByte('\n')
	for _, line := range lines {
		joined.WriteString(likeness(line))
		joined.WriteByte('\n')
	}
	return joined.String()
}

// find returns the lines, from the given one on, where want starts, under the strictest likeness
// that finds any.
func (v *lineView) find(want []string, from int) []int {
	for level := range likenesses {
		found, decided := v.lookUp(level, want, from)
		if !decided {
			found = v.scan(level, want, from)
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// scan is find under one likeness, in a pass over the text.
func (v *lineView) scan(level int, want []string, from int) []int {
	if v.keys[level] == "" {
		v.keys[level] = key(v.lines, likenesses[level])
	}
	text := v.keys[level]
	for range from {
		text = text[1+strings.IndexByte(text[1:], '\n'):]
	}
	found := lineIndexes(text, occurrences(text, key(want, likenesses[level]), 1, maxListed+1))
	for i := range found {
		found[i] += from
	}
	return found
}

// lookUp is scan by way of the rarest line of want. It declines if even that is so common that a
// scan would cost less.
func (v *lineView) lookUp(level int, want []string, from int) (found []int, decided bool) {
	if !v.indexed || len(want) == 0 {
		return nil, false
	}
	var candidates []int
	offset, likeness := 0, likenesses[level]
	for i, line := range want {
		if places := v.placesOf(level, line); i == 0 || len(places) < len(candidates) {
			candidates, offset = places, i
		}
	}
	if len(candidates)*len(want) > len(v.lines) {
		return nil, false
	}
	passed, _ := slices.BinarySearch(candidates, from+offset)
	for _, place := range candidates[passed:] {
		start := place - offset
		if start+len(want) > len(v.lines) || len(found) > maxListed {
			break
		}
		if slices.EqualFunc(v.lines[start:start+len(want)], want, func(a, b string) bool { return likeness(a) == likeness(b) }) {
			found = append(found, start)
		}
	}
	return found, true
}

// placesOf returns the lines that are like the given one, in order.
func (v *lineView) placesOf(level int, line string) []int {
	if v.places[level] == nil {
		v.places[level] = map[string][]int{}
		for i, each := range v.lines {
			like := likenesses[level](each)
			v.places[level][like] = append(v.places[level][like], i)
		}
	}
	return v.places[level][likenesses[level](line)]
}

// splices returns the effect of h on the lines that start at the given one.
func (v *lineView) splices(h hunk, at int) ([]splice, error) {
	after, ok := reindent(h, v.lines[at:at+len(h.before)], v.lines)
	if !ok {
		return nil, fmt.Errorf("the old text matches line %d only with other indentation, and that of the new text is "+
			"in doubt; use the file's own in both:\n%s", at+1, v.excerpt(at, len(h.before)))
	}
	var splices []splice
	for _, change := range h.changes {
		s := splice{start: v.starts[at+change.Start], end: v.starts[at+change.End]}
		if added := after[change.ReplStart:change.ReplEnd]; len(added) > 0 {
			s.with = strings.Join(added, "\n") + "\n"
		}
		splices = append(splices, s)
	}
	return splices, nil
}

// apply is document.apply for splices of whole lines. A file without a final newline stays so.
func (v *lineView) apply(splices []splice) (string, error) {
	if v.starts[len(v.lines)] == len(v.doc.text) {
		return v.doc.apply(splices)
	}
	padded := *v.doc
	ending, _ := padded.endingAt(len(padded.body))
	if strings.HasSuffix(padded.body, "\r") {
		ending = "\r\n" // a bare LF would turn that CR into half of an ending
	}
	padded.text, padded.body, padded.bom, padded.encoding = padded.text+"\n", padded.body+ending, "", nil
	body, err := padded.apply(splices)
	if trimmed, ok := strings.CutSuffix(body, "\r\n"); ok {
		return v.doc.encode(trimmed), err
	}
	return v.doc.encode(strings.TrimSuffix(body, "\n")), err
}

// closest ends an error about lines that were not found, showing the passage most like them.
func (v *lineView) closest(want []string) string {
	advice := "; read the file again and copy the text exactly"
	switch {
	case len(v.lines) == 0:
		return ", which is empty"
	case len(v.lines) == 1 && strings.Contains(v.lines[0], "\r"):
		return ", whose lines end in a lone CR; edit within one line, or convert the file with tr first"
	case v.doc.legacy:
		advice += " (the file is not UTF-8: leave out text shown with \uFFFD)"
	}
	places := map[string]int{}
	longest := 0
	for i, line := range want {
		places[strings.Trim(line, blanks)] = i
		if len(line) > len(want[longest]) {
			longest = i
		}
	}
	if len(want) == 0 {
		return advice
	}
	// Each line votes, with the length of what it shares with want, for where want would start.
	votes := make([]int, len(v.lines))
	probe := strings.Trim(want[longest], blanks)
	for i, line := range v.lines {
		line = strings.Trim(line, blanks)
		if place, ok := places[line]; ok {
			votes[max(i-place, 0)] += len(line)
		} else {
			start := max(i-longest, 0)
			votes[start] += sharedEnds(line, probe)
		}
	}
	best := slices.Max(votes)
	if best < min(len(probe)/3, 12)+1 {
		return advice
	}
	return advice + ". The closest lines:\n" + v.excerpt(slices.Index(votes, best), len(want))
}

// sharedEnds returns the length of the common start plus that of the common end.
func sharedEnds(a, b string) int {
	limit, start, end := min(len(a), len(b)), 0, 0
	for start < limit && a[start] == b[start] {
		start++
	}
	for start+end < limit && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start + end
}

func (v *lineView) excerpt(at, count int) string {
	const maxLines, maxLineBytes = 30, 300
	var numbered []string
	for i := at; i < min(at+min(count, maxLines), len(v.lines)); i++ {
		numbered = append(numbered, fmt.Sprintf("%d: %s", i+1, clip.Line(v.lines[i], 0, maxLineBytes)))
	}
	return strings.Join(numbered, "\n")
}
