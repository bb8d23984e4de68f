package transcript

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	mdhtml "github.com/yuin/goldmark/v2/renderer/html"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

//go:embed page.css
var style string

// HTML returns the transcript as one page that has no script and fetches nothing.
func (t Transcript) HTML() (string, error) {
	p := &page{parser: newProse(), renderer: mdhtml.New(
		// A table aligns by attribute, since the page's policy forbids style attributes.
		mdhtml.WithExtensions(extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.NewStrikethroughHTMLRenderer()),
		mdhtml.WithNodeRenderer(ast.KindLink, mdhtml.NodeRendererFunc(plainLink)), mdhtml.WithNodeRenderer(ast.KindImage, mdhtml.NodeRendererFunc(plainLink)),
	)}
	// Browsers hash the style with Unix line ends, whichever a checkout gave the file.
	css := strings.ReplaceAll(style, "\r\n", "\n")
	sum := sha256.Sum256([]byte(css))
	fmt.Fprintf(p, `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-%s'; img-src data:; base-uri 'none'; form-action 'none'">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>%s</style>
</head>
<body>
<main>
`, base64.StdEncoding.EncodeToString(sum[:]), escape(t.Info.Text("title")), css)
	err := t.layOut(p)
	return p.String() + "</main>\n</body>\n</html>\n", err
}

type page struct {
	strings.Builder
	parser   parser.Parser
	renderer mdhtml.Renderer
}

func escape(text string) string { return html.EscapeString(term.Text(text)) }

func (p *page) title(text, facts string) {
	fmt.Fprintf(p, "<header><h1>%s</h1><p>%s</p></header>\n", escape(text), escape(facts))
}

func (p *page) speaker(role api.Role, name string) {
	fmt.Fprintf(p, "<h2 class=\"speaker %s\">%s</h2>\n", escape(string(role)), escape(name))
}

func (p *page) request(text string) { fmt.Fprintf(p, "<p class=\"request\">%s</p>\n", escape(text)) }
func (p *page) note(text string)    { fmt.Fprintf(p, "<p class=\"note\">%s</p>\n", escape(text)) }

func (p *page) image(name, data string) {
	fmt.Fprintf(p, "<img alt=\"%s\" src=\"%s\">\n", escape(name), escape(data))
}

func (p *page) prose(said string) {
	p.WriteString("<div class=\"prose\">\n")
	if len(said) > maxProse {
		p.code(block{text: said})
	} else {
		source := []byte(term.Text(said))
		_ = p.renderer.Render(p, source, p.parser.Parse(source)) // only writing can fail, and a Builder does not
	}
	p.WriteString("</div>\n")
}

func (p *page) detail(label, subject string, failed bool, blocks ...block) {
	mark := ""
	if failed {
		mark = "<i>failed</i> "
	}
	fmt.Fprintf(p, "<details><summary><b>%s</b> %s%s</summary>\n", escape(label), mark, escape(subject))
	for _, b := range blocks {
		if b.text != "" {
			p.code(b)
		}
	}
	p.WriteString("</details>\n")
}

func (p *page) code(b block) {
	p.WriteString("<pre>\n")
	for line := range strings.Lines(escape(b.text)) {
		switch {
		case b.language != "diff":
			p.WriteString(line)
		case line[0] == '+':
			p.WriteString("<ins>" + line + "</ins>")
		default:
			p.WriteString("<del>" + line + "</del>")
		}
	}
	p.WriteString("</pre>\n")
}

// plainLink writes a link or an image as its text and then its address. Nothing is fetched, and no
// friendly label hides where a model would send the reader.
func plainLink(out io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
	var address string
	switch node := node.(type) {
	case *ast.Link:
		address = node.Destination.Value(source)
	case *ast.Image:
		address = node.Destination.Value(source)
	}
	if !entering {
		fmt.Fprintf(out, ` <span class="address">(%s)</span>`, escape(address))
	}
	return ast.WalkContinue, nil
}
