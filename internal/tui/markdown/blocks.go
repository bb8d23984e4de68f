package markdown

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"kilogo/internal/tui/style"
	"kilogo/internal/tui/syntax"
)

// Deeper nesting is not indented further.
const maxDepth = 16

// The parser knows no link definitions and no underlined headings. Both change text that came
// before them, which is too late for a stream, and so they are shown as they were written.
var sharedParser = sync.OnceValue(func() parser.Parser {
	blocks := slices.DeleteFunc(parser.DefaultBlockParsers(), func(each util.PrioritizedValue) bool {
		block, _ := each.Value.(parser.BlockParser)
		return slices.Contains(block.Trigger(), '=')
	})
	bare := parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(parser.DefaultInlineParsers()...))
	bare.AddOptions(parser.WithParagraphTransformers(util.Prioritized(barredTables{}, 200)), parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)))
	return goldmark.New(goldmark.WithParser(bare), goldmark.WithExtensions(extension.Strikethrough, extension.TaskList)).Parser()
})

// barredTables finds tables only where there is a bar. Goldmark also takes a lone dash for the rule of one.
type barredTables struct{}

func (barredTables) Transform(node *ast.Paragraph, reader text.Reader, context parser.Context) {
	if slices.Contains(node.Lines().Value(reader.Source()), '|') {
		extension.NewTableParagraphTransformer().Transform(node, reader, context)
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
	return r.children(sharedParser().Parse(text.NewReader(r.source)), width, true)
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

func (r renderer) block(node ast.Node, width int) []style.Row {
	for r.depth > maxDepth && node.ChildCount() == 1 && node.FirstChild().Type() == ast.TypeBlock {
		node = node.FirstChild()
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
	case *ast.FencedCodeBlock:
		return syntax.Block(r.Theme, string(node.Language(r.source)), string(node.Lines().Value(r.source)), width)
	case *ast.CodeBlock:
		return syntax.Block(r.Theme, "", string(node.Lines().Value(r.source)), width)
	case *ast.HTMLBlock:
		html := node.Lines().Value(r.source)
		if node.HasClosure() {
			html = append(html, node.ClosureLine.Value(r.source)...)
		}
		return syntax.Block(r.Theme, "", string(html), width)
	case *gfm.Table:
		return r.table(node, width)
	}
	return style.Wrap(r.inline(nil, node, style.None), width)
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
