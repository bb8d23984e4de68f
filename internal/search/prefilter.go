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
	// Many shorter needles are on so many lines that running the expression over all of them is faster.
	minNeedle = 3
	// maxSpellings bounds the needles for a word whose letters, outside ASCII, may have either case.
	maxSpellings = 16
	// The bytes of source code, roughly from the most frequent on. Any other is taken to be rare.
	byFrequency = " et\tarnsio0lcdu,p)(f.m/x=g_h\"1bv:y2{}ASRwTEkC-"
)

// prefilter finds the lines that hold one of its needles, as every match must.
type prefilter struct {
	needles  []needle
	foldCase bool     // the needles are in lower case
	decides  bool     // each line that it finds is a match
	sampler  *sampler // nil where the needles are looked for one by one
}

type needle struct {
	text []byte
	rare int // the index of the byte to look for first
}

func newPrefilter(re *syntax.Regexp) prefilter {
	literals := required(re)
	if worth(literals) == 0 {
		return prefilter{}
	}
	p := prefilter{foldCase: slices.ContainsFunc(literals, foldsCase), decides: len(literals) == 1 && literals[0] == re}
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
		if foldsCase(re) && slices.ContainsFunc(re.Rune, hasOtherCase) {
			return spellings(re)
		} else if len(re.Rune) > 0 {
			return []*syntax.Regexp{re}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := required(sub); worth(other) > worth(literals) {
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

func hasOtherCase(r rune) bool { return r >= utf8.RuneSelf && unicode.SimpleFold(r) != r }

// spellings returns the start of a literal in each case of its letters outside ASCII.
func spellings(literal *syntax.Regexp) []*syntax.Regexp {
	all := []*syntax.Regexp{{}}
	for _, r := range literal.Rune {
		cases := []rune{r}
		for other := unicode.SimpleFold(r); hasOtherCase(r) && other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other)
		}
		if len(all)*len(cases) > maxSpellings {
			break
		}
		var longer []*syntax.Regexp
		for _, start := range all {
			for _, next := range cases {
				longer = append(longer, &syntax.Regexp{Op: syntax.OpLiteral, Flags: literal.Flags, Rune: append(slices.Clip(start.Rune), next)})
			}
		}
		all = longer
	}
	return all
}

func rarity(b byte) int {
	if rank := strings.IndexByte(byFrequency, b); rank >= 0 {
		return rank
	}
	return len(byFrequency)
}

// worth estimates how well literals rule lines out: by the length and rarity of the weakest.
func worth(literals []*syntax.Regexp) (least int) {
	if shortest(literals) < minNeedle && len(literals) > fewNeedles {
		return 0
	}
	for i, literal := range literals {
		text, own := []byte(string(literal.Rune)), 0
		if foldsCase(literal) {
			text = lowerASCII(nil, text)
		}
		for _, b := range text {
			own += 12 + rarity(b)
		}
		if i == 0 || own < least {
			least = own
		}
	}
	return least
}

// shortest returns the bytes of the shortest literal.
func shortest(literals []*syntax.Regexp) (size int) {
	for i, literal := range literals {
		if own := len(string(literal.Rune)); i == 0 || own < size {
			size = own
		}
	}
	return size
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
