package syntax

import (
	"testing"

	"kilogo/internal/tui/style"
)

func TestStringsAndCommentsGoOnOverLines(t *testing.T) {
	theme := style.Colored(style.Dark, false)
	h := ForFile(&theme, "src/tool.PY")
	for _, each := range []struct {
		line string
		want style.Style
	}{{`"""Doc`, theme.Literal}, {"return", theme.Literal}, {`"""`, theme.Literal}, {"return", theme.Keyword}} {
		if spans := h.Line(each.line); len(spans) != 1 || spans[0] != (style.Span{Text: each.line, Style: each.want}) {
			t.Errorf("%s is %q, want style %q", each.line, spans, each.want)
		}
	}
}
