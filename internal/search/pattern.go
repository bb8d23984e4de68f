package search

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp/syntax"
	"slices"

	"github.com/wasilibs/go-re2"
)

// Pattern is a compiled search pattern. It matches within lines.
type Pattern struct {
	prefilter prefilter   // empty if no text is common to all matches
	re        *re2.Regexp // nil if the prefilter decides alone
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
	tree, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("%w; use RE2 syntax (no lookaround or backreferences), or set literal", err)
	}
	if err := keepToLine(tree); err != nil {
		return nil, err
	}
	p := &Pattern{prefilter: newPrefilter(tree)}
	if len(p.prefilter.needles) > 0 && tree.Op == syntax.OpLiteral {
		return p, nil
	}
	// Taking the rest of the line makes one match of the many that a line may have.
	if p.re, err = re2.Compile("(?:" + tree.String() + `)[^\n]*`); err != nil {
		return nil, fmt.Errorf("%w; use a simpler pattern", err)
	}
	return p, nil
}

// keepToLine rewrites re so that, run over many lines at once, it matches as it would on each.
func keepToLine(re *syntax.Regexp) error {
	switch re.Op {
	case syntax.OpLiteral:
		if slices.Contains(re.Rune, '\n') {
			return errors.New("the pattern has a line break, but files are searched line by line; search for one of the lines")
		}
	case syntax.OpAnyChar:
		re.Op = syntax.OpAnyCharNotNL
	case syntax.OpBeginText:
		re.Op = syntax.OpBeginLine
	case syntax.OpEndText, syntax.OpEndLine:
		carriageReturn := &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune{'\r'}}
		*re = syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{
			{Op: syntax.OpQuest, Sub: []*syntax.Regexp{carriageReturn}}, {Op: syntax.OpEndLine},
		}}
		return nil
	case syntax.OpCharClass:
		var ranges []rune
		for bounds := range slices.Chunk(re.Rune, 2) {
			if bounds[0] < '\n' {
				ranges = append(ranges, bounds[0], min(bounds[1], '\n'-1))
			}
			if bounds[1] > '\n' {
				ranges = append(ranges, max(bounds[0], '\n'+1), bounds[1])
			}
		}
		re.Rune = ranges
	}
	for _, sub := range re.Sub {
		if err := keepToLine(sub); err != nil {
			return err
		}
	}
	return nil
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
	if len(p.prefilter.needles) == 0 {
		return p.linesByRegexp(text)
	}
	return func(yield func(hit) bool) {
		for h := range p.prefilter.lines(text, scratch) {
			if p.re != nil {
				match := p.re.FindIndex(text[h.start:h.end])
				if match == nil {
					continue
				}
				h.at = h.start + match[0]
			}
			if !yield(h) {
				return
			}
		}
	}
}

func (p *Pattern) linesByRegexp(text []byte) iter.Seq[hit] {
	const perCall = 64 // each call copies its text, and each match is an allocation
	return func(yield func(hit) bool) {
		for from := 0; from < len(text); {
			base := from
			matches := p.re.FindAllIndex(text[base:], perCall)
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
