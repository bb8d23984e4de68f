package markdown

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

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
			if code := node.Value.Value(r.source); r.Name == style.None { // without color, only its marks set it apart
				add("`"+code+"`", style.None)
			} else {
				add(code, r.Name)
			}
		case *ast.Emphasis:
			spans = r.inline(spans, node, with(look, r.Italic))
		case *ast.Strong:
			spans = r.inline(spans, node, with(look, r.Bold))
		case *gfm.Strikethrough:
			spans = r.inline(spans, node, with(look, r.Struck))
		case *ast.Link:
			spans = r.link(spans, node, node.Destination.Value(r.source), look)
		case *ast.Image:
			spans = r.link(spans, node, node.Destination.Value(r.source), look)
		case *ast.AutoLink:
			add(node.Label.Value(r.source), r.Underline)
		case *ast.RawHTML:
			add(node.Value.Value(r.source), style.None)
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
	value := node.Value.Value(r.source)
	if node.SoftLineBreak() || node.HardLineBreak() {
		return value + "\n"
	}
	return value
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
