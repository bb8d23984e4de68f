package search

import (
	"bytes"
	"encoding/binary"
	"iter"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNeedles = 256
	// Up to this many short needles are looked for one by one, by their rarest bytes.
	fewNeedles = 3
	longNeedle = 6
	// Shorter text is on so many lines that running the expression over all of them is faster.
	minNeedle = 3
	// The bytes of source code, roughly from the most frequent on. Any other is taken to be rare.
	byFrequency = " et\tarnsio0lcdu,p)(f.m/x=g_h\"1bv:y2{}ASRwTEkC-"
)

// prefilter finds the lines that hold one of its needles, as every match must.
type prefilter struct {
	needles  []needle
	foldCase bool     // the needles are in lower case
	sampler  *sampler // nil where the needles are looked for one by one
}

type needle struct {
	text []byte
	rare int // the index of the byte to look for first
}

func newPrefilter(re *syntax.Regexp) prefilter {
	literals := required(re)
	if shortest(literals) < minNeedle && re.Op != syntax.OpLiteral {
		return prefilter{}
	}
	p := prefilter{foldCase: slices.ContainsFunc(literals, foldsCase)}
	rarity := func(b byte) uint { return uint(strings.IndexByte(byFrequency, b)) }
	for _, literal := range literals {
		n := needle{text: []byte(string(literal.Rune))}
		if p.foldCase {
			n.text = lowerASCII(nil, n.text)
		}
		for i, b := range n.text {
			if rarity(b) > rarity(n.text[n.rare]) {
				n.rare = i
			}
		}
		p.needles = append(p.needles, n)
	}
	if len(literals) > fewNeedles || shortest(literals) >= longNeedle && (p.foldCase || len(literals) > 1) {
		p.sampler = newSampler(p.needles, p.foldCase)
	}
	return p
}

func foldsCase(re *syntax.Regexp) bool { return re.Flags&syntax.FoldCase != 0 }

// required returns literals of which every match of re holds one, or nil.
func required(re *syntax.Regexp) (literals []*syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		hasOtherCase := func(r rune) bool { return r >= utf8.RuneSelf && unicode.SimpleFold(r) != r }
		if len(re.Rune) > 0 && (!foldsCase(re) || !slices.ContainsFunc(re.Rune, hasOtherCase)) {
			return []*syntax.Regexp{re}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := required(sub); shortest(other) > shortest(literals) {
				literals = other
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			other := required(sub)
			if literals = append(literals, other...); other == nil || len(literals) > maxNeedles {
				return nil
			}
		}
	}
	return literals
}

func shortest(literals []*syntax.Regexp) int {
	if len(literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b *syntax.Regexp) int { return len(a.Rune) - len(b.Rune) }).Rune)
}

func (p *prefilter) lines(text []byte, scratch *[]byte) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		if p.foldCase && p.sampler == nil {
			*scratch = lowerASCII(*scratch, text)
			text = *scratch
		}
		var next [fewNeedles]int // where each needle occurs, once looked for
		for from := 0; from < len(text); {
			at := len(text)
			if p.sampler != nil {
				at = p.sampler.index(text, from)
			}
			for i := 0; p.sampler == nil && i < len(p.needles); i++ {
				if from == 0 || next[i] < from {
					next[i] = p.needles[i].index(text, from)
				}
				at = min(at, next[i])
			}
			if at == len(text) {
				return
			}
			h := hitAt(text, at)
			if !yield(h) {
				return
			}
			from = h.end + 1
		}
	}
}

// index returns where n next occurs in text, or len(text).
func (n needle) index(text []byte, from int) int {
	start := from
	for misses := 0; from+len(n.text) <= len(text); misses++ {
		// Where the rare byte proves common, the general search is faster, and stays linear.
		if misses > 16+(from-start)/16 {
			if at := bytes.Index(text[from:], n.text); at >= 0 {
				return from + at
			}
			break
		}
		skip := bytes.IndexByte(text[from+n.rare:], n.text[n.rare])
		if skip < 0 {
			break
		}
		if from += skip; bytes.HasPrefix(text[from:], n.text) {
			return from
		}
		from++
	}
	return len(text)
}

// lowerASCII returns src with A-Z in lower case, reusing dst. Unlike bytes.ToLower it keeps every
// offset, and takes eight bytes at a time.
func lowerASCII(dst, src []byte) []byte {
	const ones = 0x0101010101010101
	dst = append(append(dst[:0], src...), make([]byte, 7)...)
	for rest := dst; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word & (0x7f * ones)
		upper := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & (0x80 * ones)
		binary.LittleEndian.PutUint64(rest, word|upper>>2)
	}
	return dst[:len(src)]
}
