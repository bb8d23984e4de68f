// Package diffview shows a patch with line numbers, highlighted code, and the changed words marked.
package diffview

import (
	"fmt"
	"strconv"
	"strings"

	"kilogo/internal/tui/style"
	"kilogo/internal/tui/syntax"
)

// Lines beyond this many are not highlighted, which takes a tenth of a millisecond for each.
const maxHighlighted = 1000

type kind byte

const (
	same    kind = ' '
	added   kind = '+'
	removed kind = '-'
	file    kind = 'f'
	skip    kind = '@'
	remark  kind = '\\'
)

type line struct {
	kind    kind
	number  int // 0 if unknown
	text    string
	changed []stretch
}

// Diff is a parsed patch.
type Diff struct {
	Added, Removed int

	lines []line
	files int
}

// Parse reads a unified diff, or the patch format of the apply_patch tool.
func Parse(patch string) Diff {
	var d Diff
	var oldName string
	var oldAt, newAt, oldLeft, newLeft int
	counted := !strings.HasPrefix(strings.TrimSpace(patch), "***")
	for text := range strings.Lines(patch) {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
		switch inHunk := oldLeft > 0 || newLeft > 0 || !counted; {
		case !counted && strings.HasPrefix(text, "***"):
			if verb, name, named := strings.Cut(strings.TrimLeft(text, "* "), ": "); named {
				d.files += 2 // the heading also says what happens to the file, so it is always shown
				d.lines = append(d.lines, line{kind: file, text: strings.TrimSuffix(verb, " File") + " " + name})
			}
		case strings.HasPrefix(text, "@@"):
			if fields := strings.Fields(text); counted && len(fields) > 2 {
				oldAt, oldLeft = parseRange(fields[1])
				newAt, newLeft = parseRange(fields[2])
			}
			if len(d.lines) > 0 && d.lines[len(d.lines)-1].kind != file {
				d.lines = append(d.lines, line{kind: skip})
			}
		case strings.HasPrefix(text, `\`):
			d.lines = append(d.lines, line{kind: remark, text: strings.TrimSpace(text[1:])})
		case inHunk && strings.HasPrefix(text, "+"):
			d.add(added, next(&newAt, &newLeft), text[1:])
		case inHunk && strings.HasPrefix(text, "-"):
			d.add(removed, next(&oldAt, &oldLeft), text[1:])
		case inHunk:
			next(&oldAt, &oldLeft)
			d.add(same, next(&newAt, &newLeft), strings.TrimPrefix(text, " "))
		case strings.HasPrefix(text, "--- "):
			oldName = strings.TrimPrefix(text[4:], "a/")
		case strings.HasPrefix(text, "+++ "):
			name := strings.TrimPrefix(text[4:], "b/")
			if name == "/dev/null" {
				name = oldName
			}
			d.files++
			d.lines = append(d.lines, line{kind: file, text: name})
		case !strings.HasPrefix(text, "diff ") && !strings.HasPrefix(text, "index ") && text != "":
			d.lines = append(d.lines, line{kind: remark, text: text})
		}
	}
	return d
}

// Replacement returns the change from before to after, somewhere in the file called name.
func Replacement(name, before, after string) Diff {
	d := Diff{files: 1, lines: []line{{kind: file, text: name}}}
	old, current := splitLines(before), splitLines(after)
	head, tail := 0, 0
	for head < min(len(old), len(current)) && old[head] == current[head] {
		head++
	}
	for tail < min(len(old), len(current))-head && old[len(old)-1-tail] == current[len(current)-1-tail] {
		tail++
	}
	for i, part := range [][]string{old[:head], old[head : len(old)-tail], current[head : len(current)-tail], old[len(old)-tail:]} {
		for _, text := range part {
			d.add([]kind{same, removed, added, same}[i], 0, text)
		}
	}
	return d
}

func splitLines(text string) (lines []string) {
	for each := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(each, "\r\n"))
	}
	return lines
}

func parseRange(text string) (start, count int) {
	first, length, given := strings.Cut(text[1:], ",")
	start, _ = strconv.Atoi(first) // 0 shows no numbers
	if count = 1; given {
		count, _ = strconv.Atoi(length)
	}
	return start, count
}

// next returns the number of a side's next line, or 0 if the patch has no numbers.
func next(at, left *int) int {
	if *left <= 0 {
		return 0
	}
	*at, *left = *at+1, *left-1
	return *at - 1
}

func (d *Diff) add(kind kind, number int, text string) {
	d.lines = append(d.lines, line{kind: kind, number: number, text: text})
	switch kind {
	case added:
		d.Added++
	case removed:
		d.Removed++
	}
}

// Rows lays out at most limit of the diff's lines, and returns how many more there are.
func (d Diff) Rows(theme *style.Theme, width, limit int) (rows []style.Row, more int) {
	shown := d.lines[:min(len(d.lines), limit)]
	markWords(d.lines, len(shown))
	digits := 0
	for _, each := range shown {
		if each.number > 0 {
			digits = max(digits, len(strconv.Itoa(each.number))+1)
		}
	}
	code := syntax.ForLanguage(theme, "")
	for i, each := range shown {
		if i >= maxHighlighted {
			code = syntax.ForLanguage(theme, "")
		}
		switch each.kind {
		case file:
			if code = syntax.ForFile(theme, each.text); d.files > 1 {
				rows = append(rows, theme.Bold.Wrap(each.text, width)...)
			}
		case skip:
			rows = append(rows, style.Spaces(digits-2)+theme.Faint.Paint("⋮"))
		case remark:
			rows = append(rows, theme.Faint.Wrap(each.text, width)...)
		default:
			rows = append(rows, each.rows(theme, code, digits, width)...)
		}
	}
	return rows, len(d.lines) - len(shown)
}

func (l line) rows(theme *style.Theme, code *syntax.Highlighter, digits, width int) []style.Row {
	var whole, word, sign style.Style
	switch l.kind {
	case added:
		whole, word, sign = theme.Added, theme.AddedWord, theme.Good
	case removed:
		whole, word, sign = theme.Removed, theme.RemovedWord, theme.Bad
	}
	spans := []style.Span{{Text: l.text}}
	if theme.Tinted || l.kind == same {
		spans = code.Line(l.text)
	}
	gutter := style.Spaces(digits)
	if l.number > 0 {
		gutter = theme.Faint.Paint(fmt.Sprintf("%*d ", digits-1, l.number))
	}
	return style.Hang(gutter+whole.With(sign).Paint(string(l.kind)+" "), style.Fold(overlay(spans, l.changed, whole, word), width-digits-2))
}

// Named returns the diff with its file's name shown, even if it has only one.
func (d Diff) Named() Diff {
	d.files += 2
	return d
}
