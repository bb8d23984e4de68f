package style

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"kilogo/internal/term"
)

// Span is text in one style. It may hold line breaks.
type Span struct {
	Text  string
	Style Style
}

// Join paints spans as one row.
func Join(spans []Span) Row {
	var row strings.Builder
	for _, span := range spans {
		row.WriteString(string(span.Style.Paint(span.Text)))
	}
	return Row(row.String())
}

// Width returns how many columns the row takes.
func (r Row) Width() int { return ansi.StringWidth(string(r)) }

// Text returns the row without its styles.
func (r Row) Text() string { return ansi.Strip(string(r)) }

// Cut shortens the row to width columns, and marks the cut.
func (r Row) Cut(width int) Row { return Row(ansi.Truncate(string(r), max(width, 1), "…")) }

// Pad fills the row up to width columns.
func (r Row) Pad(width int) Row { return r + Spaces(width-r.Width()) }

// Spaces returns n spaces, or none if n is negative.
func Spaces(n int) Row { return Row(strings.Repeat(" ", max(n, 0))) }

// Hang puts mark before the first row, and indents the others as far.
func Hang(mark Row, rows []Row) []Row {
	indent := Spaces(mark.Width())
	for i, row := range rows {
		if i == 0 {
			rows[i] = mark + row
		} else if row != "" {
			rows[i] = indent + row
		}
	}
	return rows
}

// Tail returns the last n rows.
func Tail(rows []Row, n int) []Row { return rows[max(len(rows)-max(n, 0), 0):] }

// Wrap lays text out in rows of at most width columns, breaking between words.
func (s Style) Wrap(text string, width int) []Row { return Wrap([]Span{{text, s}}, width) }

// Wrap lays spans out in rows of at most width columns, breaking between words.
func Wrap(spans []Span, width int) []Row { return layOut(spans, width, true) }

// Fold is Wrap for code: it fills each row, and keeps every space.
func Fold(spans []Span, width int) []Row { return layOut(spans, width, false) }

type cell struct {
	text  string
	style Style
	width int
}

func layOut(spans []Span, width int, byWord bool) []Row {
	width = max(width, 2)
	var rows []Row
	var line []cell
	used, breakAt := 0, 0 // the row may end before line[breakAt]
	end := func(n int) {
		rows = append(rows, paintCells(line[:n], byWord))
		line, used, breakAt = append(line[:0], line[n:]...), 0, 0
		for _, each := range line {
			used += each.width
		}
	}
	for _, span := range spans {
		for rest := strings.ReplaceAll(term.Text(span.Text), "\t", tab); rest != ""; {
			text, columns := FirstCell(rest)
			rest = rest[len(text):]
			if text == "\n" {
				end(len(line))
				continue
			}
			if byWord && columns > 1 { // Chinese and Japanese have no spaces to break at
				breakAt = len(line)
			}
			// A space may hang over the edge, where it is trimmed.
			for used+columns > width && len(line) > 0 && (!byWord || text != " ") {
				end(cmp.Or(breakAt, len(line)))
			}
			line, used = append(line, cell{text, span.Style, columns}), used+columns
			if byWord && text == " " {
				breakAt = len(line)
			}
		}
	}
	return append(rows, paintCells(line, byWord))
}

// FirstCell returns the first character of text as a reader sees it, and its columns.
func FirstCell(text string) (character string, columns int) {
	if text[0] < 0x80 && (len(text) == 1 || text[1] < 0x80) {
		return text[:1], 1
	}
	return ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
}

func paintCells(cells []cell, trim bool) Row {
	for trim && len(cells) > 0 && cells[len(cells)-1].text == " " {
		cells = cells[:len(cells)-1]
	}
	var row, run strings.Builder
	for i, each := range cells {
		run.WriteString(each.text)
		if i == len(cells)-1 || cells[i+1].style != each.style {
			row.WriteString(string(each.style.enclose(run.String())))
			run.Reset()
		}
	}
	return Row(row.String())
}

// Fold splits a row that is wider than width, and carries its styles over.
func (r Row) Fold(width int) []Row {
	if len(r) <= width || r.Width() <= width {
		return []Row{r}
	}
	var spans []Span
	for i, piece := range strings.Split(string(r), "\x1b[") {
		look := ""
		if i > 0 {
			look, piece, _ = strings.Cut(piece, "m")
		}
		spans = append(spans, Span{piece, Style(look)})
	}
	return Fold(spans, width)
}
