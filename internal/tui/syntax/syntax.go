// Package syntax highlights code a line at a time, so that a block can be shown while it arrives.
package syntax

import (
	"path"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"

	"kilogo/internal/tui/style"
)

const (
	// The lexers backtrack, so what they are given at once is bounded.
	maxLine    = 500
	maxContext = 2000
)

// known maps a name to its lexer, or to nil: a miss takes the registry milliseconds.
var known sync.Map

func lexerFor(name string) chroma.Lexer {
	found, ok := known.Load(name)
	if !ok {
		found = lexers.Get(name)
		known.Store(name, found)
	}
	lexer, _ := found.(chroma.Lexer)
	return lexer
}

// Highlighter colors the successive lines of one piece of code.
type Highlighter struct {
	theme   *style.Theme
	lexer   chroma.Lexer
	context string // the lines since a string or comment that is still open began
}

// ForLanguage returns a highlighter for a code fence's language. An unknown one gets no color.
func ForLanguage(theme *style.Theme, language string) *Highlighter {
	h := &Highlighter{theme: theme}
	if language != "" && len(language) < 40 && theme.Keyword != style.None {
		h.lexer = lexerFor(strings.ToLower(language))
	}
	return h
}

// ForFile returns a highlighter for the file called name.
func ForFile(theme *style.Theme, name string) *Highlighter {
	name = path.Base(name)
	return ForLanguage(theme, name[strings.LastIndexByte(name, '.')+1:])
}

// Line returns the next line in color. The spans' texts add up to line.
func (h *Highlighter) Line(line string) []style.Span {
	plain := []style.Span{{Text: line}}
	if h.lexer == nil || len(line) > maxLine {
		return plain
	}
	source := h.context + line + "\n"
	tokens, err := h.lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, source)
	if err != nil {
		return plain
	}
	var spans []style.Span
	at, open := 0, false
	for token := range tokens {
		from, to := max(at, len(h.context)), min(at+len(token.Value), len(source)-1)
		if at += len(token.Value); from < to {
			spans = h.add(spans, source[from:to], token.Type)
		}
		if token.Value != "" {
			open = token.Type.InSubCategory(chroma.LiteralString) || token.Type == chroma.CommentMultiline
		}
	}
	// Most lexers take a block comment for one only once it is closed.
	open = open || strings.LastIndex(source, "/*") > strings.LastIndex(source, "*/")
	if h.context = ""; open && len(source) < maxContext {
		h.context = source
	}
	if at < len(source)-1 {
		return plain
	}
	return spans
}

func (h *Highlighter) add(spans []style.Span, text string, kind chroma.TokenType) []style.Span {
	next := style.Span{Text: text, Style: h.styleOf(kind)}
	if last := len(spans) - 1; last >= 0 && spans[last].Style == next.Style {
		spans[last].Text += text
		return spans
	}
	return append(spans, next)
}

func (h *Highlighter) styleOf(kind chroma.TokenType) style.Style {
	switch {
	case kind == chroma.KeywordType, kind == chroma.NameFunction, kind == chroma.NameClass, kind == chroma.NameBuiltin,
		kind == chroma.NameTag, kind == chroma.GenericHeading, kind == chroma.GenericSubheading:
		return h.theme.Name
	case kind.InCategory(chroma.Keyword), kind == chroma.OperatorWord, kind == chroma.CommentPreproc:
		return h.theme.Keyword
	case kind.InCategory(chroma.Comment):
		return h.theme.Faint
	case kind.InSubCategory(chroma.LiteralString), kind == chroma.GenericInserted:
		return h.theme.Literal
	case kind.InSubCategory(chroma.LiteralNumber):
		return h.theme.Number
	case kind == chroma.GenericDeleted:
		return h.theme.Bad
	}
	return style.None
}

// Block lays out a whole piece of code.
func Block(theme *style.Theme, language, source string, width int) (rows []style.Row) {
	highlighter := ForLanguage(theme, language)
	for line := range strings.Lines(source) {
		rows = append(rows, style.Fold(highlighter.Line(strings.TrimSuffix(line, "\n")), width)...)
	}
	return rows
}
