package markdown

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"

	"kilogo/internal/markup"
	"kilogo/internal/tui/style"
	"kilogo/internal/tui/syntax"
)

// Deeper nesting is not indented further.
const maxDepth = 16

// The parser knows no link definitions and no underlined headings. Both change text that came
// before them, which is too late for a stream, and so they are shown as they were written.
var sharedParser = sync.OnceValue(func() parser.Parser {
	return markup.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewHTMLBlockParser(), 900)),
		parser.WithInlineParsers(util.Prioritized(parser.NewAutoLinkParser(), 300), util.Prioritized(parser.NewRawHTMLParser(), 400)),
		parser.WithParagraphTransformers(util.Prioritized[parser.ParagraphTransformer](barless{}, 100)),
		parser.WithExtensions(extension.NewTaskListItemParser()),
	)
})

// barless keeps a paragraph without a bar from becoming a table, for Goldmark takes a lone dash for
// the rule of one. No later transformer sees a paragraph that was replaced.
type barless struct{}

func (barless) Transform(node *ast.Paragraph, reader text.Reader, _ parser.Context) {
	hasBar := func(line text.Segment) bool { return slices.Contains(line.Bytes(reader.Source()), '|') }
	if !slices.ContainsFunc(node.Source(), hasBar) {
		twin := ast.NewParagraph()
		twin.SetSource(node.Source())
		node.Parent().ReplaceChild(node, twin)
	}
}

type renderer struct {
	*style.Theme
	source []byte
	depth  int
}

func renderBlocks(theme *style.Theme, source string, width int) []style.Row {
	if strings.TrimSpace(source) == "" {
		return nil
	}
	r := renderer{Theme: theme, source: []byte(source)}
	return r.children(sharedParser().Parse(r.source), width, true)
}

func (r renderer) children(parent ast.Node, width int, spaced bool) (rows []style.Row) {
	r.depth++
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if len(rows) > 0 && (spaced || isText(node) && isText(node.PreviousSibling())) {
			rows = append(rows, "")
		}
		rows = append(rows, r.block(node, width)...)
	}
	return rows
}

func isText(node ast.Node) bool { return node.Kind() == ast.KindParagraph }

func isContainer(node ast.Node) bool {
	return node.Kind() == ast.KindBlockquote || node.Kind() == ast.KindList || node.Kind() == ast.KindListItem
}

func (r renderer) block(node ast.Node, width int) []style.Row {
	if r.depth > maxDepth && isContainer(node) {
		return r.children(node, width, false)
	}
	switch node := node.(type) {
	case *ast.Heading:
		look := r.Bold
		if node.Level <= 2 {
			look = look.With(r.Accent)
		}
		return style.Wrap(r.inline(nil, node, look), width)
	case *ast.ThematicBreak:
		return []style.Row{r.Faint.Paint(strings.Repeat("─", max(min(width, 40), 1)))}
	case *ast.Blockquote:
		rows := r.children(node, width-2, true)
		for i, row := range rows {
			rows[i] = r.Faint.Paint("│ ") + row
		}
		return rows
	case *ast.List:
		return r.list(node, width)
	case *ast.CodeBlock:
		language, _ := node.Language(r.source)
		return syntax.Block(r.Theme, language, node.Value.Str(r.source), width)
	case *ast.HTMLBlock:
		return syntax.Block(r.Theme, "", node.Value.Str(r.source), width)
	case *gfm.Table:
		return r.table(node, width)
	}
	return style.Wrap(r.inline(r.checkbox(node), node, style.None), width)
}

// checkbox returns the mark of the task that a paragraph begins, if any.
func (r renderer) checkbox(paragraph ast.Node) []style.Span {
	status, isTask := extension.TaskStatusOf(paragraph.Parent())
	if !isTask || paragraph.PreviousSibling() != nil {
		return nil
	}
	if status == extension.TaskStatusCompleted {
		return []style.Span{{Text: "[x] ", Style: r.Accent}}
	}
	return []style.Span{{Text: "[ ] ", Style: r.Accent}}
}

func (r renderer) list(list *ast.List, width int) (rows []style.Row) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		mark := "- "
		if list.IsOrdered() {
			mark = fmt.Sprintf("%d. ", number)
			number++
		}
		body := r.children(item, width-len(mark), false)
		if len(body) == 0 {
			body = []style.Row{""}
		}
		rows = append(rows, style.Hang(r.Accent.Paint(mark), body)...)
	}
	return rows
}
