package pdftext

import (
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// font says what each code of a string means, and how wide it is at size 1.
type font struct {
	codeBytes  int
	text       map[int]string
	unicode    bool // a code with no text is its own
	widths     map[int]float64
	usualWidth float64
	guessed    bool
}

func (f *font) decode(code int) (text string, width float64) {
	text, known := f.text[code]
	if !known {
		if text = "\uFFFD"; f.unicode {
			text = string(rune(code))
		}
	}
	if width, known = f.widths[code]; !known {
		width = f.usualWidth
	}
	return text, width
}

func (f *font) setBase(encoding string) {
	base := charmap.Windows1252
	if encoding == "MacRomanEncoding" {
		base = charmap.Macintosh
	}
	for code := ' '; code <= 0xff; code++ {
		f.text[int(code)] = string(base.DecodeByte(byte(code)))
	}
}

// readProgram takes in the encoding of an embedded Type 1 font, which TeX's files rely on.
func (f *font) readProgram(source []byte) {
	for operator, args := range operations(source) {
		if operator == "eexec" { // the rest is outlines
			return
		}
		if operator == "put" && len(args) == 2 {
			code := int(args[0].number)
			f.text[code] = glyph(args[1].text, f.text[code])
		}
	}
}

// glyph returns the text of a glyph's name. It knows the Latin ones, which is what files old enough
// to have no table of their own use.
func glyph(name, otherwise string) string {
	const names = " space=\x20 exclam=! quotedbl=\" numbersign=# dollar=$ percent=% ampersand=& quotesingle=' parenleft=( parenright=) " +
		"asterisk=* plus=+ comma=, hyphen=- period=. slash=/ zero=0 one=1 two=2 three=3 four=4 five=5 six=6 seven=7 eight=8 nine=9 " +
		"colon=: semicolon=; less=< equal== greater=> question=? at=@ bracketleft=[ backslash=\\ bracketright=] underscore=_ " +
		"braceleft={ bar=| braceright=} asciitilde=~ asciicircum=^ quoteleft=‘ quoteright=’ quotedblleft=“ quotedblright=” endash=– " +
		"emdash=— bullet=• ellipsis=… minus=− multiply=× degree=° section=§ Euro=€ sterling=£ copyright=© germandbls=ß ae=æ AE=Æ " +
		"oe=œ oslash=ø Oslash=Ø dotlessi=ı fi=fi fl=fl ff=ff ffi=ffi ffl=ffl " +
		"+acute=\u0301 +grave=\u0300 +circumflex=\u0302 +tilde=\u0303 +dieresis=\u0308 +ring=\u030a +caron=\u030c +cedilla=\u0327 "
	lookUp := func(key string) string {
		if _, rest, found := strings.Cut(names, " "+key+"="); found {
			return rest[:1+strings.IndexByte(rest[1:], ' ')]
		}
		return ""
	}
	name, _, _ = strings.Cut(name, ".") // what follows names a variant
	hex, isCode := strings.CutPrefix(name, "uni")
	switch code, err := strconv.ParseUint(hex, 16, 16); {
	case name == "" || strings.ContainsAny(name, " =+"):
	case len(name) == 1:
		return name
	case isCode && err == nil:
		return string(rune(code))
	case lookUp(name) != "":
		return lookUp(name)
	case lookUp("+"+name[1:]) != "":
		return norm.NFC.String(name[:1] + lookUp("+"+name[1:]))
	case strings.Contains(name, "_"):
		return strings.ReplaceAll(name, "_", "")
	case !strings.ContainsAny(name, "0123456789"): // a symbol, whose code would read as some letter
		return "\uFFFD"
	}
	if otherwise == "" {
		return "\uFFFD"
	}
	return otherwise
}

// readCMap takes in a font's own table of what its codes mean.
func (f *font) readCMap(source []byte) {
	const longestText = 64
	left := 1 << 20 // entries; there are 65,536 codes, which a table has no reason to repeat
	set := func(code int, utf string, add int) {
		units := make([]uint16, 0, longestText)
		for ; utf != "" && len(units) < longestText; utf = utf[min(2, len(utf)):] {
			units = append(units, uint16(codeOf(utf[:min(2, len(utf))])))
		}
		if len(units) > 0 {
			units[len(units)-1] += uint16(add)
		}
		f.text[code], left = string(utf16.Decode(units)), left-1
	}
	for operator, args := range operations(source) {
		for ; operator == "endbfchar" && len(args) >= 2; args = args[2:] {
			set(codeOf(args[0].text), args[1].text, 0)
		}
		for ; operator == "endbfrange" && len(args) >= 3; args = args[3:] {
			first, to := codeOf(args[0].text), args[2]
			for i, each := range to.list {
				set(first+i, each.text, 0)
			}
			for i := 0; to.list == nil && first+i <= codeOf(args[1].text) && left > 0; i++ {
				set(first+i, to.text, i)
			}
		}
	}
}

// codeOf returns the number in the last two bytes.
func codeOf(bytes string) (code int) {
	for i := max(len(bytes)-2, 0); i < len(bytes); i++ {
		code = code<<8 | int(bytes[i])
	}
	return code
}
