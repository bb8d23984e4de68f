package document

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// maxShared bounds the memory of a workbook's table of strings.
const maxShared = 64 << 20

// workbook writes an XLSX file a row to a line. Only cells that hold something cost anything.
type workbook struct {
	shared   []string
	formats  []numberFormat // by a cell's style
	from1904 bool
}

func extractWorkbook(a *archive, main string, out *sheet) error {
	related, err := a.links(main)
	if err != nil {
		return err
	}
	w := &workbook{}
	var tabs []*node
	var names []string
	err = a.each([]string{main}, func(n *node) error {
		if n.name == "workbookPr" {
			w.from1904 = w.from1904 || isTrue(n.attr("date1904"))
			return nil
		}
		tabs = n.all("sheet")
		return nil
	}, "workbookPr", "sheets")
	if err = cmp.Or(err, w.readStrings(a, related), w.readFormats(a, related)); err != nil {
		return err
	}
	for _, tab := range tabs {
		names = append(names, strconv.Quote(tab.attr("name")))
	}
	out.add("[Sheets: " + strings.Join(names, ", ") + ". Cells are joined by |, and named at the start of a row and after a gap]")
	for i, tab := range tabs {
		title := "## Sheet " + names[i]
		if state := tab.attr("state"); state != "" && state != "visible" {
			title += " (hidden)"
		}
		out.block(title)
		if err := w.writeSheet(a, related.byID[tab.attr("id")], out); err != nil {
			return err
		}
	}
	return nil
}

func isTrue(flag string) bool { return flag == "1" || flag == "true" }

func (w *workbook) readStrings(a *archive, related links) error {
	const overhead = 16
	size := 0
	return a.each(related.of("sharedStrings"), func(n *node) error {
		text := richText(n)
		if w.shared, size = append(w.shared, text), size+overhead+len(text); size > maxShared {
			return fmt.Errorf("its strings expand to over %d MiB; take what you need from it with a command", maxShared>>20)
		}
		return nil
	}, "si")
}

func (w *workbook) readFormats(a *archive, related links) error {
	var custom, styles *node
	err := a.each(related.of("styles"), func(n *node) error {
		if n.name == "numFmts" {
			custom = n
		} else {
			styles = n
		}
		return nil
	}, "numFmts", "cellXfs")
	byID := map[int]numberFormat{}
	for _, each := range custom.all("numFmt") {
		byID[each.number("numFmtId", 0)] = parseFormat(each.attr("formatCode"))
	}
	for _, style := range styles.all("xf") {
		id := style.number("numFmtId", 0)
		format, isCustom := byID[id]
		if !isCustom {
			format = parseFormat(builtInFormat(id))
		}
		w.formats = append(w.formats, format)
	}
	return err
}

// richText joins a string's runs, without the readings that Japanese text carries along.
func richText(n *node) string {
	if n == nil {
		return ""
	}
	var text strings.Builder
	for _, child := range n.children {
		switch child.name {
		case "t":
			text.Write(child.text)
		case "r":
			text.WriteString(shifted(child, child.find("t").content()))
		}
	}
	return cellText(text.String())
}

// cellText undoes the _xHHHH_ in which control characters are stored, and keeps the text to one cell.
func cellText(stored string) string {
	var text strings.Builder
	for i := 0; i < len(stored); i++ {
		piece := stored[i : i+1]
		if rest := stored[i:]; strings.HasPrefix(rest, "_x") && len(rest) >= 7 && rest[6] == '_' {
			if code, err := strconv.ParseUint(rest[2:6], 16, 16); err == nil {
				piece, i = string(rune(code)), i+6
			}
		}
		switch piece {
		case "\n":
			piece = "<br>"
		case "|":
			piece = `\|`
		case "\r", "\x00":
			piece = ""
		}
		text.WriteString(piece)
	}
	return text.String()
}

func (w *workbook) writeSheet(a *archive, part string, out *sheet) error {
	row, before := 0, out.lines
	var merged []string
	err := a.each([]string{part}, func(n *node) error {
		if n.name == "mergeCells" {
			merged = merged[:0]
			for _, each := range n.children {
				merged = append(merged, each.attr("ref"))
			}
		} else if row = n.number("r", row+1); len(n.children) > 0 {
			if line := w.row(n, row); line != "" {
				out.add(line)
			}
		}
		return out.status()
	}, "row", "mergeCells")
	if err != nil {
		return err
	}
	if out.lines == before {
		out.add("[no cells]")
	}
	if len(merged) > 0 {
		out.add("[Merged: " + strings.Join(merged, ", ") + "]")
	}
	related, err := a.links(part)
	return cmp.Or(err, a.each(related.of("comments"), func(n *node) error {
		out.add(remark("Comment on "+n.attr("ref"), richText(n.find("text"))))
		return out.status()
	}, "comment"))
}

func (w *workbook) row(n *node, row int) string {
	var line strings.Builder
	column, shown := 0, -1
	for _, cell := range n.children {
		column = cmp.Or(columnOf(cell.attr("r")), column+1)
		value := w.cell(cell)
		if value == "" {
			continue
		}
		if line.Len() > 0 {
			line.WriteString(" | ")
		}
		if column != shown+1 {
			fmt.Fprintf(&line, "%s%d: ", columnName(column), row)
		}
		if shown = column; line.Len() > MaxText { // one shared string can fill every cell
			break
		}
		line.WriteString(value)
	}
	if line.Len() > 0 && isTrue(n.attr("hidden")) {
		line.WriteString(" [hidden row]")
	}
	return line.String()
}

func (w *workbook) cell(n *node) string {
	value, kind := n.find("v").content(), n.attr("t")
	switch kind {
	case "s":
		if index, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31); err == nil && int(index) < len(w.shared) {
			value = w.shared[index]
		} else if value != "" {
			value = "[missing string]"
		}
	case "inlineStr":
		value = richText(n.find("is"))
	case "b":
		if value != "" {
			value = strings.ToUpper(strconv.FormatBool(isTrue(value)))
		}
	case "", "n":
		var format numberFormat
		if style := n.number("s", 0); style < len(w.formats) {
			format = w.formats[style]
		}
		value = format.show(value, w.from1904)
	default:
		value = cellText(value)
	}
	formula := n.find("f")
	if formula == nil {
		return value
	}
	// A file that a library has written holds formulas, and no results.
	if value == "" && kind != "str" {
		value = "[not calculated]"
	}
	if len(formula.text) == 0 { // it is filled in from another cell's
		return value
	}
	return strings.TrimSpace(value + " {=" + cellText(formula.content()) + "}")
}

// columnOf returns the column of a name such as "AB12", from 1, or 0 if it has none.
func columnOf(name string) (column int) {
	const longest = 3
	for i := 0; i < min(len(name), longest) && name[i] >= 'A' && name[i] <= 'Z'; i++ {
		column = column*26 + int(name[i]-'A') + 1
	}
	return column
}

func columnName(column int) (name string) {
	for ; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
