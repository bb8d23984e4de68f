package markdown

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"kilogo/internal/tui/style"
)

const (
	columnGap = 2
	minColumn = 8
)

func (r renderer) table(table *gfm.Table, width int) (rows []style.Row) {
	var alignments []gfm.Alignment
	header := table.FirstChild()
	for cell := range header.Children() {
		alignments = append(alignments, cell.(*gfm.TableCell).Alignment)
	}
	lines := []ast.Node{header}
	if body := header.NextSibling(); body != nil {
		lines = slices.AppendSeq(lines, body.Children())
	}
	var records [][][]style.Span
	widths, look := make([]int, len(alignments)), r.Bold
	for _, row := range lines {
		record := make([][]style.Span, len(widths))
		for i, cell := 0, row.FirstChild(); cell != nil && i < len(widths); i, cell = i+1, cell.NextSibling() {
			record[i] = r.inline(nil, cell, look)
			widths[i] = max(widths[i], style.Join(record[i]).Width())
		}
		records, look = append(records, record), style.None
	}
	if !narrow(widths, width-columnGap*(len(widths)-1)) {
		return r.cards(records, width)
	}
	rule := make([][]style.Span, len(widths))
	for i, columns := range widths {
		rule[i] = []style.Span{{Text: strings.Repeat("─", columns), Style: r.Faint}}
	}
	for _, record := range slices.Insert(records, 1, rule) {
		rows = append(rows, sideBySide(record, widths, alignments)...)
	}
	return rows
}

// narrow takes from the widest columns until they fit in room, and reports whether they do.
func narrow(widths []int, room int) bool {
	excess := -room
	for i := range widths {
		widths[i] = min(widths[i], max(room, minColumn))
		excess += widths[i]
	}
	for ; excess > 0; excess-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= minColumn {
			return false
		}
		widths[widest]--
	}
	return true
}

func sideBySide(record [][]style.Span, widths []int, alignments []gfm.Alignment) (rows []style.Row) {
	start := 0
	for i, cell := range record {
		for n, part := range style.Wrap(cell, widths[i]) {
			if n == len(rows) {
				rows = append(rows, "")
			}
			spare := map[gfm.Alignment]int{gfm.AlignRight: 2, gfm.AlignCenter: 1}[alignments[i]] * (widths[i] - part.Width()) / 2
			if part != "" {
				rows[n] = rows[n].Pad(start+spare) + part
			}
		}
		start += widths[i] + columnGap
	}
	return rows
}

// cards shows a table that is too wide as "heading: value" lines, a record at a time.
func (r renderer) cards(records [][][]style.Span, width int) (rows []style.Row) {
	if len(records) == 1 {
		records = append(records, make([][]style.Span, len(records[0])))
	}
	for n, record := range records[1:] {
		if n > 0 {
			rows = append(rows, "")
		}
		for i, cell := range record {
			rows = append(rows, style.Wrap(slices.Concat(records[0][i], []style.Span{{Text: ": "}}, cell), width)...)
		}
	}
	return rows
}
