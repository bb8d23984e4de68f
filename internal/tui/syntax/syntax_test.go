package syntax

import (
	"slices"
	"strings"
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

func TestALongLineStaysPlain(t *testing.T) {
	theme := style.Colored(style.Dark, false)
	for size, plain := range map[int]bool{maxLine: false, maxLine + 1: true} {
		line := "#" + strings.Repeat("x", size-1)
		if spans := ForFile(&theme, "a.py").Line(line); slices.Equal(spans, []style.Span{{Text: line}}) != plain {
			t.Errorf("a line of %d bytes is %q", size, spans)
		}
	}
}
