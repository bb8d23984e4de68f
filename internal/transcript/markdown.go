package transcript

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

// Markdown returns the transcript as a document in which nothing that was said is HTML or an image.
func (t Transcript) Markdown() (string, error) {
	document := &markdown{parser: newProse()}
	err := t.layOut(document)
	return strings.TrimSuffix(document.String(), "\n"), err
}

type markdown struct {
	strings.Builder
	parser parser.Parser
}

func (m *markdown) title(text, facts string) {
	fmt.Fprintf(m, "# %s\n\n%s\n\n", literal(text), literal(facts))
}

func (m *markdown) speaker(_ api.Role, name string) { fmt.Fprintf(m, "## %s\n\n", literal(name)) }
func (m *markdown) request(text string)             { m.prose(text) }
func (m *markdown) note(text string)                { fmt.Fprintf(m, "*%s*\n\n", literal(text)) }
func (m *markdown) image(name, _ string)            { m.note("Attached: " + name) }

// prose quotes what was said, which ends any block that it left open, and tells its headings from ours.
func (m *markdown) prose(said string) {
	if len(said) > maxProse {
		m.code(block{text: said})
		return
	}
	quoted := []byte(prefixed("> ", term.Text(said)))
	done := 0
	replace := func(start, stop int, with string) {
		if start >= done {
			m.WriteString(defuse(string(quoted[done:start])) + with)
			done = stop
		}
	}
	_ = ast.Walk(m.parser.Parse(quoted), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.CodeBlock:
			for _, line := range node.Value.Segments() {
				replace(line.Start, line.Stop, string(quoted[line.Start:line.Stop]))
			}
		case *ast.CodeSpan:
			if node.Value.IsOwned() || len(node.Value.Indices()) != 1 {
				break
			}
			// Viewers differ on where a span begins, so one with markup in it is spelled in a way that is safe anywhere.
			span := node.Value.Index()
			if code := node.Value.Value(quoted); defuse(code) != code {
				before := bytes.TrimRight(quoted[:span.Start], "`")
				after := bytes.TrimLeft(quoted[span.Stop:], "`")
				replace(len(before), len(quoted)-len(after), "<code>"+literal(code)+"</code>")
			}
		}
		return ast.WalkContinue, nil
	})
	replace(len(quoted), len(quoted), "\n")
}

// defuse keeps Markdown from holding HTML or an image.
func defuse(markdown string) string {
	return strings.ReplaceAll(strings.ReplaceAll(markdown, "<", "&lt;"), "![", `!\[`)
}

func (m *markdown) detail(label, subject string, failed bool, blocks ...block) {
	if failed {
		subject += " (failed)"
	}
	fmt.Fprintf(m, "%s\n\n", strings.TrimSpace("**"+literal(label)+"** "+literal(subject)))
	for _, b := range blocks {
		if b.text != "" {
			m.code(b)
		}
	}
}

func (m *markdown) code(b block) {
	fmt.Fprintf(m, "%s\n\n", term.Fence(cmp.Or(b.language, "text"), b.text))
}

// literal returns text as one line in which no character is markup.
func literal(text string) string {
	var escaped strings.Builder
	for _, r := range strings.TrimSpace(term.Line(text)) {
		if strings.ContainsRune("\\`*_[]<>&~#", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
