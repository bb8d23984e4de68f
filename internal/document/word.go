package document

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// word writes a DOCX file as Markdown, with remarks in brackets for what Markdown lacks.
type word struct {
	*outline
	links links // of the part that is being read
	// notes numbers footnotes, endnotes and comments as they are referred to.
	notes  map[string]string
	counts map[string]int
	// repeated counts the bytes that are copied from elsewhere or made up, which the limit on
	// expansion does not see.
	repeated int
}

func extractWord(a *archive, main string, out *sheet) error {
	related, err := a.links(main)
	if err != nil {
		return err
	}
	w := &word{links: related, notes: map[string]string{}, counts: map[string]int{}}
	if w.outline, err = readOutline(a, related); err != nil {
		return err
	}
	wasItem := false
	err = a.each([]string{main}, func(n *node) error {
		if text, item := w.block(n); text != "" {
			out.gap, wasItem = !item || !wasItem, item
			out.add(text)
		}
		return cmp.Or(out.status(), w.status())
	}, "p", "tbl", "AlternateContent", "altChunk")
	if err != nil {
		return err
	}
	shown := map[string]bool{} // first, odd and even pages often have the same header
	for _, kind := range []struct{ link, element, label string }{
		{"footnotes", "footnote", ""}, {"endnotes", "endnote", ""}, {"comments", "comment", ""}, {"header", "hdr", "[Page header] "}, {"footer", "ftr", "[Page footer] "},
	} {
		for _, part := range related.of(kind.link) {
			if w.links, err = a.links(part); err != nil {
				return err
			}
			err = a.each([]string{part}, func(n *node) error {
				label := kind.label
				if mark := w.notes[n.name+n.attr("id")]; mark != "" {
					label = strings.TrimSuffix(mark+": "+n.attr("author"), ": ") + ": "
				}
				if text := w.blocks(n, "\n    "); label != "" && text != "" && !shown[label+text] {
					shown[label+text] = true
					out.block(label + text)
				}
				return cmp.Or(out.status(), w.status())
			}, kind.element)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *word) status() error {
	if w.repeated > MaxText {
		return errFull
	}
	return nil
}

func (w *word) repeat(text string) string {
	if w.repeated += len(text); w.repeated > MaxText {
		return ""
	}
	return text
}

// block returns a paragraph or table, or those inside anything else.
func (w *word) block(n *node) (text string, listItem bool) {
	switch n.name {
	case "p":
		if text = strings.TrimSpace(w.inline(n)); text == "" && !w.numbered(n.find("pPr")) {
			return "", false
		}
		prefix, listItem := w.prefix(n.find("pPr"))
		return w.repeat(prefix) + text, listItem
	case "tbl":
		return w.table(n), false
	case "altChunk":
		return "[Embedded content in another format is not shown]", false
	case "Fallback": // says the same again, for old programs
		return "", false
	}
	return w.blocks(n, "\n"), false
}

func (w *word) blocks(n *node, between string) string {
	var texts []string
	for _, child := range n.children {
		if text, _ := w.block(child); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, between)
}

func (w *word) table(n *node) string {
	const maxColumns = 63 // Word's
	var rows []string
	for _, row := range n.all("tr") {
		cells := make([]string, min(row.find("trPr", "gridBefore").number("val", 0), maxColumns))
		for _, cell := range row.all("tc") {
			// Escaping the escapes too would double a nested table's size at each level.
			cells = append(cells, strings.NewReplacer("\n", "<br>", `\|`, `\|`, "|", `\|`).Replace(w.blocks(cell, "\n")))
			for span := min(cell.find("tcPr", "gridSpan").number("val", 1), maxColumns); span > 1 && w.repeat(" | ") != ""; span-- {
				cells = append(cells, "")
			}
		}
		line := "| " + strings.Join(cells, " | ") + " |"
		if removal := row.find("trPr", "del"); removal != nil {
			line += " " + remark(change(removal), "this row")
		}
		if rows = append(rows, line); len(rows) == 1 {
			rows = append(rows, strings.Repeat("| --- ", len(cells))+"|")
		}
	}
	return strings.Join(rows, "\n")
}

// change returns the label of a tracked change or of text that does not count, or "" for any other element.
func change(n *node) string {
	verb := ""
	switch n.name {
	case "ins", "moveTo":
		verb = "inserted"
	case "del", "moveFrom":
		verb = "deleted"
	case "r":
		if switchedOn(n.find("rPr", "vanish")) {
			return "hidden"
		} else if switchedOn(n.find("rPr", "strike")) || switchedOn(n.find("rPr", "dstrike")) {
			return "struck out"
		}
	}
	if author := n.attr("author"); verb != "" && author != "" {
		return verb + " by " + author
	}
	return verb
}

func switchedOn(property *node) bool {
	return property != nil && !slices.Contains([]string{"0", "false", "off"}, property.attr("val"))
}

// shifted marks the text of a run that is raised or lowered, or 10⁶ would read as 106.
func shifted(run *node, text string) string {
	mark := map[string]string{"superscript": "^(", "subscript": "_("}[run.find("rPr", "vertAlign").attr("val")]
	// LibreOffice may give a height instead, in half points. So do programs that only align text, hence the digits.
	if height, _ := strconv.Atoi(run.find("rPr", "position").attr("val")); max(height, -height) > 1 && strings.Trim(text, "0123456789+-−") == "" {
		mark = map[bool]string{true: "^(", false: "_("}[height > 0]
	}
	if mark == "" || run.find("t") == nil && run.find("delText") == nil || strings.TrimSpace(text) == "" { // a note's number has no t
		return text
	}
	return mark + text + ")"
}

func remark(label, text string) string {
	if label == "" || text == "" {
		return text
	}
	return "[" + label + ": " + text + "]"
}

// inline returns the text inside n. Neighbors of one change share a remark.
func (w *word) inline(n *node) string {
	var done, run strings.Builder
	label := ""
	for _, child := range n.children {
		text := w.piece(child)
		if text == "" {
			continue
		}
		if next := change(child); next != label {
			done.WriteString(remark(label, run.String()))
			label = next
			run.Reset()
		}
		run.WriteString(text)
	}
	return done.String() + remark(label, run.String())
}

func (w *word) piece(n *node) string {
	switch n.name {
	case "t", "delText":
		return n.content()
	case "r":
		return shifted(n, w.inline(n))
	case "tab", "ptab":
		return "\t"
	case "br", "cr":
		return "\n"
	case "noBreakHyphen":
		return "-"
	case "sym":
		return "\uFFFD" // its meaning depends on the font
	case "pPr", "rPr", "sdtPr", "Fallback", "rt":
		return ""
	case "footnoteReference", "endnoteReference", "commentReference":
		kind := strings.TrimSuffix(n.name, "Reference")
		if key := kind + n.attr("id"); w.notes[key] == "" {
			w.counts[kind]++
			w.notes[key] = fmt.Sprintf("[^%s%d]", strings.TrimPrefix(kind, "footnote"), w.counts[kind])
		}
		return w.notes[kind+n.attr("id")]
	case "hyperlink":
		text, target := w.inline(n), w.links.byID[n.attr("id")]
		if target == "" || text == "" || target == text {
			return text
		}
		return "[" + text + "](" + w.repeat(target) + ")"
	case "txbxContent":
		return remark("text box", w.blocks(n, "\n"))
	case "drawing", "pict", "object":
		if text := w.inline(n); text != "" {
			return text
		}
		for _, about := range n.all("docPr") {
			return cmp.Or(remark("image", cmp.Or(about.attr("descr"), about.attr("title"))), "[image]")
		}
		return "[image]"
	case "f": // this and the next are parts of equations
		if above, below := n.find("num"), n.find("den"); above != nil && below != nil {
			return "(" + w.inline(above) + ")/(" + w.inline(below) + ")"
		}
	case "sup", "sub":
		if text := w.inline(n); text != "" {
			return map[string]string{"sup": "^(", "sub": "_("}[n.name] + text + ")"
		}
		return ""
	case "rad":
		return "√(" + w.inline(n) + ")"
	}
	return w.inline(n)
}
