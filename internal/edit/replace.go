package edit

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxListed bounds the matches that an error lists, and so the search for them.
const maxListed = 20

// Replace returns the file src with its one occurrence of old, or with all of them, replaced by
// with. Line endings never count. If old does not occur, whole lines may match with other spacing
// at their ends, and the replacement is then indented to fit.
func Replace(src, old, with string, all bool) (string, error) {
	d, err := open(src)
	if err != nil {
		return "", err
	}
	old, with = toLF(old), toLF(with)
	switch {
	case old == with:
		return "", errors.New("oldString and newString are the same, so there is nothing to change")
	case old == "" && d.text != "":
		return "", errors.New("oldString is empty but the file is not; give the text to replace, or use write")
	case old == "":
		return d.encode(with), nil
	case !d.legacy && !utf8.ValidString(old):
		return "", errors.New("oldString holds part of a character; give whole characters")
	}
	starts := occurrences(d.text, old, 1, maxListed+1)
	if all {
		starts = occurrences(d.text, old, len(old), len(d.text))
	}
	switch {
	case len(starts) == 0:
		return d.replaceLines(old, with)
	case len(starts) > 1 && !all:
		return "", fmt.Errorf("oldString occurs at lines %s; add neighboring lines until it matches once, or set replaceAll",
			listLines(lineIndexes(d.text, starts)))
	case len(starts)*(len(with)-len(old)) > MaxSize:
		return "", fmt.Errorf("the result would be larger than %d MiB", MaxSize>>20)
	}
	var splices []splice
	for _, start := range starts {
		s, sound := d.fit(splice{start, start + len(old), with})
		if !sound && len(starts) == 1 && indentOf(old) != "" {
			return d.replaceLines(old, with)
		}
		if !sound || d.splitsCharacter(start) {
			line := strings.Count(d.text[:start], "\n")
			return "", fmt.Errorf("oldString starts inside line %d, where the new text may not fit; "+
				"give whole lines with their full indentation in oldString and newString:\n%s",
				line+1, d.lines().excerpt(line, strings.Count(old, "\n")+1))
		}
		splices = append(splices, d.narrow(s)...)
	}
	return d.apply(splices)
}

// MaxSize is the size of the largest file that can be edited.
const MaxSize = 32 << 20

// splitsCharacter reports whether text[at] may be the second half of a character. In Shift-JIS,
// GBK and Big5 that half can look like an ASCII letter or backslash.
func (d *document) splitsCharacter(at int) bool {
	return d.legacy && at > 0 && d.text[at-1] >= utf8.RuneSelf && d.text[at] >= '@'
}

// fit checks a match that leaves out some of its line's indentation: the model may have written
// the replacement for a line that is indented less.
func (d *document) fit(s splice) (_ splice, sound bool) {
	from := max(0, s.start-maxIndent)
	old, lineStart := d.text[s.start:s.end], from+len(strings.TrimRight(d.text[from:s.start], blanks))
	indent := d.text[lineStart:s.start]
	if indent == "" || lineStart > 0 && d.text[lineStart-1] != '\n' || old[0] == '\n' {
		return s, true
	}
	_, oldRest, oldBreaks := strings.Cut(old, "\n")
	first, rest, breaks := strings.Cut(s.with, "\n")
	switch {
	case indentOf(old) != "":
		return s, !oldBreaks && !breaks && (indentOf(old) == indentOf(s.with) || isBlank(old))
	case s.with == "" && strings.HasSuffix(old, "\n"):
		return splice{lineStart, s.end, ""}, true
	case !isBlank(oldRest):
		return s, true // the later lines matched, so the model knows the real indentation
	}
	mustNest := strings.HasSuffix(code(first), ":")
	for line := range strings.Lines(rest) {
		if isBlank(line) {
			continue
		}
		if !strings.HasPrefix(line, indent) || mustNest && indentOf(line) == indent {
			return s, false
		}
		mustNest = false
	}
	return s, true
}

// replaceLines is Replace for old text that matches only as whole lines with other spacing.
func (d *document) replaceLines(old, with string) (string, error) {
	if strings.HasPrefix(old, "\n") && strings.HasPrefix(with, "\n") {
		old, with = old[1:], with[1:]
	}
	h := hunk{before: splitLines(old), after: splitLines(with)}
	h.changes = diffLines(h.before, h.after)
	lines := d.lines()
	found := lines.find(h.before, 0)
	switch {
	case len(found) == 0 || isBlank(old):
		return "", fmt.Errorf("oldString is not in the file%s", lines.closest(h.before))
	case len(found) > 1:
		return "", fmt.Errorf("oldString is not in the file as given, and with other spacing it occurs at lines %s; "+
			"copy the lines exactly, with their neighbors", listLines(found))
	}
	splices, err := lines.splices(h, found[0])
	if err != nil {
		return "", err
	}
	return lines.apply(splices)
}

// occurrences returns where part starts in text, moving on by step after each.
func occurrences(text, part string, step, limit int) []int {
	var starts []int
	for at := 0; len(starts) < limit; at += step {
		next := strings.Index(text[at:], part)
		if next < 0 {
			break
		}
		at += next
		starts = append(starts, at)
	}
	return starts
}

// lineIndexes returns the line, from 0, of each of the ascending offsets.
func lineIndexes(text string, offsets []int) []int {
	indexes := make([]int, len(offsets))
	line, counted := 0, 0
	for i, offset := range offsets {
		line += strings.Count(text[counted:offset], "\n")
		indexes[i], counted = line, offset
	}
	return indexes
}

func listLines(indexes []int) string {
	var numbers []int
	for _, index := range indexes[:min(len(indexes), maxListed)] {
		numbers = append(numbers, index+1)
	}
	if len(indexes) > maxListed {
		return fmt.Sprint(numbers, " and more")
	}
	return fmt.Sprint(numbers)
}
