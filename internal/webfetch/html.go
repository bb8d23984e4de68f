package webfetch

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

// littleText is how many bytes a page shows that is only the shell of an application.
const littleText = 200

func (p *Page) readHTML(source string, request Request) error {
	if p.Text = source; request.Format == HTML {
		return nil
	}
	document, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return fmt.Errorf("its HTML cannot be read (%w); ask for the format html", err)
	}
	first := func(name string) *html.Node {
		return dom.FindFirstNode(document, func(n *html.Node) bool { return dom.NodeName(n) == name && n.Namespace == "" })
	}
	if title := first("title"); title != nil {
		p.Title = strings.Join(strings.Fields(dom.CollectText(title)), " ")
	}
	address, err := url.Parse(request.URL)
	if err != nil {
		return err
	}
	address.User = nil
	if element := first("base"); element != nil {
		if moved, err := address.Parse(dom.GetAttributeOr(element, "href", "")); err == nil {
			address = moved
		}
	}
	hasScript, next := first("script") != nil, refreshTarget(document)
	prune(document)
	p.Text = plainText(document)
	// Sites of static files have no other way to say that a page has moved.
	if moved, err := address.Parse(next); err == nil && next != "" && len(p.Text) < littleText && request.Document == nil && moved.String() != request.URL {
		p.Redirect = moved.String()
		return nil
	}
	if p.NeedsScript = hasScript && len(p.Text) < littleText; request.Format == Text {
		return nil
	}
	markdown, err := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip), commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip)),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve)),
	)).ConvertNode(document, converter.WithDomain(address.String()))
	p.Text = string(markdown)
	return err
}

// refreshTarget returns the address to which a page sends its reader on, or "". What is meant for
// browsers without script does not count: the parser leaves that as text.
func refreshTarget(document *html.Node) string {
	meta := dom.FindFirstNode(document, func(n *html.Node) bool {
		return dom.NodeName(n) == "meta" && strings.EqualFold(dom.GetAttributeOr(n, "http-equiv", ""), "refresh")
	})
	if meta == nil {
		return ""
	}
	_, target, _ := strings.Cut(dom.GetAttributeOr(meta, "content", ""), "=")
	return strings.Trim(target, ` '"`)
}

// prune removes what a reader does not see, and the inline data of images, which is all tokens.
func prune(parent *html.Node) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		switch dom.NodeName(n) {
		case "head", "script", "style", "noscript", "template", "svg", "iframe", "#comment":
			parent.RemoveChild(n)
		case "img":
			if strings.HasPrefix(strings.TrimSpace(dom.GetAttributeOr(n, "src", "")), "data:") {
				dom.ReplaceNode(n, &html.Node{Type: html.TextNode, Data: dom.GetAttributeOr(n, "alt", "")})
			}
		case "sup", "sub":
			// Or 10⁶ would read as 106. A link there is a footnote's, and stands apart by itself.
			if prune(n); n.FirstChild != nil && n.FirstChild.Type == html.TextNode {
				n.FirstChild.Data = map[string]string{"sup": "^(", "sub": "_("}[n.Data] + n.FirstChild.Data
				n.AppendChild(&html.Node{Type: html.TextNode, Data: ")"})
			}
		case "td", "th":
			// The converter makes a cell for each that is spanned, however many.
			n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return strings.HasSuffix(a.Key, "span") && len(a.Val) > 2 })
			prune(n)
		default:
			prune(n)
		}
	}
}

// plainText returns a line for each block, with tabs between the cells of a row.
func plainText(document *html.Node) string {
	var text strings.Builder
	owed := "" // the space that goes before the next word
	separate := func(with string) {
		if owed != "\n" && (with != " " || owed == "") {
			owed = with
		}
	}
	write := func(words string) {
		if text.Len() > 0 {
			text.WriteString(owed)
		}
		text.WriteString(words)
		owed = ""
	}
	var walk func(n *html.Node, verbatim bool)
	walk = func(n *html.Node, verbatim bool) {
		name, around := dom.NodeName(n), ""
		switch {
		case n.Type == html.TextNode && verbatim:
			write(n.Data)
		case n.Type == html.TextNode:
			for i, word := range strings.Split(strings.Map(blankToSpace, n.Data), " ") {
				if i > 0 {
					separate(" ")
				}
				if word != "" {
					write(word)
				}
			}
		case name == "td" || name == "th":
			around = "\t"
		case name == "br" || name == "tr" || dom.NameIsBlockNode(name):
			around = "\n"
		}
		if around != "" {
			separate(around)
			defer separate(around)
		}
		for child := range n.ChildNodes() {
			walk(child, verbatim || name == "pre")
		}
	}
	walk(document, false)
	return text.String()
}

func blankToSpace(r rune) rune {
	if strings.ContainsRune("\t\n\f\r", r) {
		return ' '
	}
	return r
}
