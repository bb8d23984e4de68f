package transcript

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

//go:embed page.css
var style string

// HTML returns the transcript as one page that has no script and fetches nothing.
func (t Transcript) HTML() (string, error) {
	links := renderer.WithNodeRenderers(util.Prioritized(plainLinks{}, 0))
	p := &page{markdown: newProse(goldmark.WithRendererOptions(links))}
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
	markdown goldmark.Markdown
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
		_ = p.markdown.Convert([]byte(term.Text(said)), p) // only writing can fail, and a Builder does not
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

// plainLinks writes a link or an image as its text and then its address. Nothing is fetched, and no
// friendly label hides where a model would send the reader.
type plainLinks struct{}

func (plainLinks) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	write := func(out util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		var address []byte
		switch node := node.(type) {
		case *ast.Link:
			address = node.Destination
		case *ast.Image:
			address = node.Destination
		}
		if !entering {
			fmt.Fprintf(out, ` <span class="address">(%s)</span>`, escape(string(address)))
		}
		return ast.WalkContinue, nil
	}
	registry.Register(ast.KindLink, write)
	registry.Register(ast.KindImage, write)
}
