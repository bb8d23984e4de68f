package policy

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// word is one argument of a command.
type word struct {
	text     string // without quotes and escapes; expansions stand as written
	shape    string // text, with a hole for each expansion and file name wildcard
	source   string // as written
	variable bool   // holds an expansion
	splits   bool   // may become any number of arguments
}

func literal(text string) word { return word{text: text, shape: text, source: text} }

func (w word) value() string   { return w.text }
func (w word) written() string { return w.source }
func (w word) outline() string { return w.shape }
func (w word) known() bool     { return !strings.Contains(w.shape, hole) }
func (w word) mayVanish() bool { return w.splits && w.shape == hole }

// quoted drops only the quotes that make no difference: those of 'a b' and '~' stay.
func (w word) quoted() string {
	if !w.known() {
		return w.source
	}
	if w.text == "" || strings.ContainsAny(w.text, " \t\n'") || w.source != w.text && strings.ContainsAny(w.text, "$`~{[*?\"") {
		return "'" + strings.ReplaceAll(w.text, "'", `'"'"'`) + "'"
	}
	return w.text
}

// namesProgram reports whether the last element of the path is known, as in "$venv"/bin/pytest.
func (w word) namesProgram() bool {
	return !w.splits && !strings.Contains(w.shape[strings.LastIndexByte(w.shape, '/')+1:], hole)
}

// assigns takes any name, as env does.
func (w word) assigns() bool {
	name, _, ok := strings.Cut(w.shape, "=")
	return ok && !strings.Contains(name, hole)
}

func join(words []word, form func(word) string) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = form(w)
	}
	return strings.Join(texts, " ")
}

// script is the text that a syntax tree was parsed from.
type script string

func (s script) of(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s))
	return string(s[min(int(node.Pos().Offset()), end):end])
}

// words returns the arguments that node becomes once its braces are expanded.
func (s script) words(node *syntax.Word) []word {
	const mostWords = 64
	source := s.of(node)
	split := *node
	if !strings.Contains(source, "{") || !syntax.SplitBraces(&split) {
		return []word{s.word(node)}
	}
	var words []word
	for each, err := range expand.BracesSeq(nil, &split) {
		if err != nil || len(words) == mostWords {
			return []word{{text: source, shape: hole, source: source, variable: true, splits: true}}
		}
		w := s.cook(each.Parts, "")
		if w.source = w.text; w.text != "" {
			words = append(words, w)
		}
	}
	return words
}

func (s script) word(node *syntax.Word) word {
	w := s.cook(node.Parts, "")
	w.source = s.of(node)
	return w
}

// The characters that a backslash escapes. Outside quotes it escapes all.
const (
	inQuotes  = "$`\"\\"
	inHereDoc = "$`\\"
)

// cook removes quotes and escapes as the shell would.
func (s script) cook(parts []syntax.WordPart, escapable string) word {
	var w word
	var text, shape strings.Builder
	add := func(t, sh string) {
		text.WriteString(t)
		shape.WriteString(sh)
	}
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			add(unescape(part.Value, escapable, len(parts) > 1))
		case *syntax.SglQuoted:
			value, err := part.Value, error(nil)
			if part.Dollar {
				value, err = expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
			}
			if err != nil {
				add(s.of(part), hole)
			} else {
				add(value, value)
			}
		case *syntax.DblQuoted:
			inner := s.cook(part.Parts, inQuotes)
			add(inner.text, inner.shape)
			w.variable = w.variable || inner.variable
			w.splits = w.splits || inner.variable && strings.Contains(inner.text, "@")
		default:
			add(s.of(part), hole)
			w.variable = true
			w.splits = w.splits || escapable == "" && s.of(part) != "$HOME" && s.of(part) != "${HOME}"
		}
	}
	w.text, w.shape = text.String(), shape.String()
	return w
}

// unescape returns the text and shape of a literal. A bracket may be closed in another part.
func unescape(value, escapable string, continued bool) (string, string) {
	if !strings.ContainsAny(value, `\*?[`) {
		return value, value
	}
	var text, shape strings.Builder
	inBrackets := false
	lastClose := strings.LastIndexByte(value, ']')
	for i := 0; i < len(value); i++ {
		c := value[i]
		switch {
		case c == '\\' && i+1 < len(value) && (escapable == "" || strings.IndexByte(escapable, value[i+1]) >= 0):
			i++
		case escapable != "" || inBrackets:
		case c == '*' || c == '?':
			text.WriteByte(c)
			shape.WriteString(hole)
			continue
		case c == '[' && (continued || lastClose > i):
			inBrackets = true
			shape.WriteString(hole)
		}
		text.WriteByte(value[i])
		if !inBrackets {
			shape.WriteByte(value[i])
		}
		inBrackets = inBrackets && c != ']'
	}
	return text.String(), shape.String()
}
