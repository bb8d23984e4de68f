package search

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp/syntax"
	"slices"
	"unicode"

	"github.com/wasilibs/go-re2"
)

// Pattern is a compiled search pattern. It matches within lines.
type Pattern struct {
	prefilter prefilter   // empty if no text is common to all matches
	re        *re2.Regexp // nil if the prefilter decides alone
	wide      *wide       // nil if re serves for any text
}

// Compile reads a regular expression in RE2 syntax, or a literal.
func Compile(pattern string, literal, ignoreCase bool) (*Pattern, error) {
	flags := syntax.Perl &^ syntax.OneLine
	if literal {
		flags |= syntax.Literal
	}
	if ignoreCase {
		flags |= syntax.FoldCase
	}
	tree, err := parse(pattern, flags)
	if err != nil {
		return nil, err
	}
	p := &Pattern{prefilter: newPrefilter(tree)}
	if p.prefilter.decides {
		return p, nil
	}
	if p.re, err = compileForLines(tree); err == nil && !literal {
		p.wide, err = newWide(pattern, flags)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; use a simpler pattern", err)
	}
	return p, nil
}

func parse(pattern string, flags syntax.Flags) (*syntax.Regexp, error) {
	tree, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("%w; use RE2 syntax (no lookaround or backreferences), or set literal", err)
	}
	return tree, keepToLine(tree)
}

func compileForLines(tree *syntax.Regexp) (*re2.Regexp, error) {
	// Taking the rest of the line makes one match of the many that a line may have.
	return re2.Compile("(?:" + tree.String() + `)[^\n]*`)
}

// keepToLine rewrites re so that, run over many lines at once, it matches as it would on each.
func keepToLine(re *syntax.Regexp) error {
	switch re.Op {
	case syntax.OpLiteral:
		if slices.Contains(re.Rune, '\n') {
			return errors.New("the pattern has a line break, but files are searched line by line; search for one of the lines")
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		re.Op, re.Rune = syntax.OpCharClass, without(without([]rune{0, unicode.MaxRune}, '\n'), '\r')
	case syntax.OpBeginText:
		re.Op = syntax.OpBeginLine
	case syntax.OpEndText, syntax.OpEndLine:
		carriageReturn := &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune{'\r'}}
		*re = syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{
			{Op: syntax.OpQuest, Sub: []*syntax.Regexp{carriageReturn}}, {Op: syntax.OpEndLine},
		}}
		return nil
	case syntax.OpCharClass:
		// Or \s$ would match each line of a file with CRLF. [\r\n] still finds those.
		if re.Rune = without(re.Rune, '\n'); len(without(re.Rune, '\r')) > 0 {
			re.Rune = without(re.Rune, '\r')
		}
	}
	for _, sub := range re.Sub {
		if err := keepToLine(sub); err != nil {
			return err
		}
	}
	return nil
}

// without returns a class's ranges less one character.
func without(ranges []rune, r rune) (rest []rune) {
	for bounds := range slices.Chunk(ranges, 2) {
		if bounds[0] < r {
			rest = append(rest, bounds[0], min(bounds[1], r-1))
		}
		if bounds[1] > r {
			rest = append(rest, max(bounds[0], r+1), bounds[1])
		}
	}
	return rest
}

// hit is a line text[start:end] with a match at text[at].
type hit struct{ start, at, end int }

func hitAt(text []byte, at int) hit {
	h := hit{start: bytes.LastIndexByte(text[:at], '\n') + 1, at: at, end: len(text)}
	if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
		h.end = at + n
	}
	return h
}

// lines yields the lines of text that match. It may use scratch for a copy of text.
func (p *Pattern) lines(text []byte, scratch *[]byte) iter.Seq[hit] {
	// One call of the expression costs about as much as running it over this many bytes.
	const callCost, trial = 512, 8
	if len(p.prefilter.needles) == 0 {
		return p.unfiltered(text)
	}
	return func(yield func(hit) bool) {
		candidates := 0
		for h := range p.prefilter.lines(text, scratch) {
			if candidates++; p.re != nil && candidates > trial+h.start/callCost {
				for later := range p.unfiltered(text[h.start:]) {
					if !yield(hit{h.start + later.start, h.start + later.at, h.start + later.end}) {
						break
					}
				}
				return
			}
			if p.confirm(text, &h) && !yield(h) {
				return
			}
		}
	}
}

func (p *Pattern) unfiltered(text []byte) iter.Seq[hit] {
	if p.wide == nil || isASCII(text) {
		return linesByRegexp(p.re, text)
	}
	candidates := everyLine(text)
	if rough := p.wide.rough(); rough != nil {
		candidates = linesByRegexp(rough, text)
	}
	return func(yield func(hit) bool) {
		for h := range candidates {
			if p.confirm(text, &h) && !yield(h) {
				return
			}
		}
	}
}

// confirm reports whether a line that may match does, and moves h to the match.
func (p *Pattern) confirm(text []byte, h *hit) bool {
	line, at := text[h.start:h.end], -1
	switch {
	case p.re == nil:
		return true
	case p.wide != nil && !isASCII(line):
		at = p.wide.find(line)
	default:
		if match := p.re.FindIndex(line); match != nil {
			at = match[0]
		}
	}
	h.at = h.start + at
	return at >= 0
}

func everyLine(text []byte) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		for from := 0; from < len(text); {
			h := hitAt(text, from)
			if from = h.end + 1; !yield(h) {
				return
			}
		}
	}
}

func linesByRegexp(re *re2.Regexp, text []byte) iter.Seq[hit] {
	const perCall = 64 // each call copies its text, and each match is an allocation
	return func(yield func(hit) bool) {
		for from := 0; from < len(text); {
			base := from
			matches := re.FindAllIndex(text[base:], perCall)
			for _, match := range matches {
				if base+match[0] < from {
					continue
				}
				h := hitAt(text, base+match[0])
				if h.start == len(text) || !yield(h) {
					return
				}
				from = h.end + 1
			}
			if len(matches) < perCall {
				return
			}
		}
	}
}
