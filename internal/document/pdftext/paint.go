package pdftext

import (
	"math"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// matrix is an affine transformation, in PDF's order.
type matrix [6]float64

var identity = matrix{1, 0, 0, 1, 0, 0}

func (m matrix) then(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3], m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

func (m matrix) moved(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y}.then(m) }

// scope finds what a page names.
type scope struct {
	font func(name string) *font
	form func(name string) (content []byte, inner scope, place matrix)
}

// state is the part of the graphics state that places text.
type state struct {
	page, line, pen                            matrix
	font                                       *font
	size, leading, letterGap, wordGap, stretch float64
}

func initial() state { return state{page: identity, line: identity, pen: identity, stretch: 1} }

// paint follows a page's operators, and gives each glyph to out.
func paint(content []byte, names scope, s state, out *layout, depth int) {
	const maxSaved = 1000
	var saved []state
	for operator, given := range operations(content) {
		var args [6]operand
		copy(args[:], given)
		first := args[0].number
		numbers := matrix{first, args[1].number, args[2].number, args[3].number, args[4].number, args[5].number}
		switch operator {
		case "q":
			saved = append(saved[:min(len(saved), maxSaved)], s)
		case "Q":
			if last := len(saved) - 1; last >= 0 {
				s, saved = saved[last], saved[:last]
			}
		case "cm":
			s.page = numbers.then(s.page)
		case "Do":
			if form, inner, place := names.form(args[0].text); form != nil && depth >= maxDepth {
				out.tooDeep = true
			} else if form != nil {
				inside := s
				inside.page = place.then(s.page)
				paint(form, inner, inside, out, depth+1)
			}
		case "BT":
			s.startLine(identity)
		case "Tm":
			s.startLine(numbers)
		case "TD":
			s.leading = -args[1].number
			fallthrough
		case "Td":
			s.startLine(s.line.moved(first, args[1].number))
		case "Tf":
			s.font, s.size = names.font(args[0].text), args[1].number
		case "TL":
			s.leading = first
		case "Tc":
			s.letterGap = first
		case "Tw":
			s.wordGap = first
		case "Tz":
			s.stretch = first / 100
		case `"`:
			s.wordGap, s.letterGap, args[0] = first, args[1].number, args[2]
			fallthrough
		case "'", "T*":
			s.startLine(s.line.moved(0, -s.leading))
			fallthrough
		case "Tj":
			s.show(args[0].text, out)
		case "TJ":
			for _, each := range args[0].list {
				s.pen = s.pen.moved(-each.number/1000*s.size*s.stretch, 0)
				s.show(each.text, out)
			}
		}
	}
}

func (s *state) startLine(at matrix) { s.line, s.pen = at, at }

func (s *state) show(codes string, out *layout) {
	for ; s.font != nil && len(codes) >= s.font.codeBytes; codes = codes[s.font.codeBytes:] {
		text, width := s.font.decode(codeOf(codes[:s.font.codeBytes]))
		at := matrix{s.size * s.stretch, 0, 0, s.size, 0, 0}.then(s.pen).then(s.page)
		out.add(text, at, width, s.font.guessed)
		advance := width*s.size + s.letterGap
		if codes[0] == ' ' && s.font.codeBytes == 1 {
			advance += s.wordGap
		}
		s.pen = s.pen.moved(advance*s.stretch, 0)
	}
}

// layout joins glyphs in the order in which they are drawn, which is nearly always that of reading.
// Many files draw no spaces, so those come from the gaps.
type layout struct {
	strings.Builder
	x, y, size float64 // where the last glyph ended
	spaced     bool    // a space was drawn since
	tooDeep    bool    // a form was left out
}

func (l *layout) add(text string, at matrix, width float64, guessedWidth bool) {
	// These are shares of the font's size.
	const wordGap, columnGap, lineGap, paragraphGap = 0.15, 1.0, 0.6, 1.7
	if strings.TrimSpace(text) == "" {
		l.spaced = l.spaced || text != ""
		return
	}
	scale, size := math.Hypot(at[0], at[1]), math.Hypot(at[2], at[3])
	dx, dy := at[4]-l.x, at[5]-l.y
	along, across := (dx*at[0]+dy*at[1])/scale/scale, math.Abs(dy*at[0]-dx*at[1])/scale/max(size, l.size)
	switch {
	case l.Len() == 0:
	case across > paragraphGap:
		l.WriteString("\n\n")
	case across > lineGap:
		l.WriteString("\n")
	case math.Abs(along) > columnGap:
		l.WriteString("  ")
	case l.spaced, along > wordGap, guessedWidth && along < -wordGap:
		l.WriteString(" ")
	}
	for _, letter := range text {
		if letter >= 'ﬀ' && letter <= 'ﬆ' {
			l.WriteString(norm.NFKC.String(string(letter)))
		} else if !unicode.IsControl(letter) {
			l.WriteRune(letter)
		}
	}
	end := at.moved(width, 0)
	l.x, l.y, l.size, l.spaced = end[4], end[5], size, false
}
