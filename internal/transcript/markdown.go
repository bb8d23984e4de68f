package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

// Markdown returns the transcript as a document in which nothing that was said is HTML or an image.
func (t Transcript) Markdown() (string, error) {
	document := &markdown{parser: newProse().Parser()}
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
	quoted := []byte(prefixed("> ", visible(said)))
	isCode := make([]bool, len(quoted))
	mark := func(segment text.Segment) {
		for i := segment.Start; i < segment.Stop; i++ {
			isCode[i] = true
		}
	}
	_ = ast.Walk(m.parser.Parse(text.NewReader(quoted)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		if node.Kind() == ast.KindFencedCodeBlock || node.Kind() == ast.KindCodeBlock {
			for i := range node.Lines().Len() {
				mark(node.Lines().At(i))
			}
		} else if span, ok := node.(*ast.Text); ok && node.Parent().Kind() == ast.KindCodeSpan {
			mark(span.Segment)
		}
		return ast.WalkContinue, nil
	})
	for i, char := range quoted {
		switch {
		case char == '<' && !isCode[i]:
			m.WriteString("&lt;")
		case char == '[' && !isCode[i] && quoted[i-1] == '!':
			m.WriteString(`\[`)
		default:
			m.WriteByte(char)
		}
	}
	m.WriteByte('\n')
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
	longest, run := 2, 0
	for _, char := range []byte(b.text) {
		if run++; char != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	fmt.Fprintf(m, "%s%s\n%s\n%[1]s\n\n", fence, cmp.Or(b.language, "text"), strings.TrimRight(visible(b.text), "\n"))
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
