package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"kilogo/internal/tui/style"
)

// inline appends the text below parent to spans.
func (r renderer) inline(spans []style.Span, parent ast.Node, look style.Style) []style.Span {
	add := func(text string, extra style.Style) {
		spans = append(spans, style.Span{Text: text, Style: with(look, extra)})
	}
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			add(r.textOf(node), style.None)
		case *ast.CodeSpan:
			if r.Name == style.None { // without color, only its marks set it apart
				add("`", style.None)
				spans = r.inline(spans, node, look)
				add("`", style.None)
			} else {
				spans = r.inline(spans, node, with(look, r.Name))
			}
		case *ast.Emphasis:
			spans = r.inline(spans, node, with(look, [...]style.Style{r.Italic, r.Bold}[min(node.Level, 2)-1]))
		case *gfm.Strikethrough:
			spans = r.inline(spans, node, with(look, r.Struck))
		case *ast.Link:
			spans = r.link(spans, node, string(node.Destination), look)
		case *ast.Image:
			spans = r.link(spans, node, string(node.Destination), look)
		case *ast.AutoLink:
			add(string(node.Label(r.source)), r.Underline)
		case *ast.RawHTML:
			add(string(node.Segments.Value(r.source)), style.None)
		case *gfm.TaskCheckBox:
			add(map[bool]string{true: "[x] ", false: "[ ] "}[node.IsChecked], r.Accent)
		default:
			spans = r.inline(spans, node, look)
		}
	}
	return spans
}

// with adds extra to look once, however deep emphasis is nested.
func with(look, extra style.Style) style.Style {
	if strings.Contains(";"+string(look)+";", ";"+string(extra)+";") {
		return look
	}
	return look.With(extra)
}

// textOf keeps a line break, as chat programs do: models use them for short lines that belong apart.
func (r renderer) textOf(node *ast.Text) string {
	value := node.Segment.Value(r.source)
	if !node.IsRaw() {
		value = util.UnescapePunctuations(util.ResolveEntityNames(util.ResolveNumericReferences(value)))
	}
	if node.SoftLineBreak() || node.HardLineBreak() {
		return string(value) + "\n"
	}
	return string(value)
}

// link always shows the address, so that a label cannot disguise it.
func (r renderer) link(spans []style.Span, node ast.Node, address string, look style.Style) []style.Span {
	before := len(spans)
	spans = r.inline(spans, node, with(look, r.Underline))
	if len(spans) == before+1 && spans[before].Text == address {
		return spans
	}
	return append(spans, style.Span{Text: " (" + address + ")", Style: r.Faint})
}
