package policy

import (
	"strings"
	"unicode/utf8"
)

// hole stands, in a shape, for text that is known only once the command runs. No argument and no
// path can hold this byte.
const hole = "\x00"

// match reports whether all of text fits pattern, by Kilo's rules: * is any run of characters, ? is
// one, \ counts as /, and a final " *" also matches nothing.
func match(pattern, text string) bool {
	bare, open := strings.CutSuffix(pattern, " *")
	return matchWhole(pattern, text) || open && matchWhole(bare, text)
}

func matchWhole(pattern, text string) bool {
	p, t := 0, 0
	star, retry := -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			if p++; p == len(pattern) {
				return true
			}
			star, retry = p, t
		case p < len(pattern) && pattern[p] == '?':
			p, t = p+1, t+firstSize(text[t:])
		case p < len(pattern) && slashed(pattern[p]) == slashed(text[t]):
			p, t = p+1, t+1
		case star >= 0:
			retry += firstSize(text[retry:])
			p, t = star, retry
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

func firstSize(text string) int {
	_, size := utf8.DecodeRuneInString(text)
	return size
}

func slashed(c byte) byte {
	if c == '\\' {
		return '/'
	}
	return c
}

// mightMatch reports whether some filling of the holes in shape fits pattern.
func mightMatch(pattern, shape string) bool {
	bare, open := strings.CutSuffix(pattern, " *")
	return intersects(pattern, shape) || open && intersects(bare, shape)
}

func intersects(pattern, shape string) bool {
	symbols := []rune(strings.ReplaceAll(pattern, `\`, "/"))
	// reached[i] says that the shape so far can use up the first i symbols.
	reached := make([]bool, len(symbols)+1)
	reached[0] = true
	skip := func(all bool) {
		for i, symbol := range symbols {
			reached[i+1] = reached[i+1] || reached[i] && (all || symbol == '*')
		}
	}
	skip(false)
	for _, c := range strings.ReplaceAll(shape, `\`, "/") {
		for i := len(symbols); i >= 0 && c != 0; i-- {
			stays := i < len(symbols) && reached[i] && symbols[i] == '*'
			reached[i] = stays || i > 0 && reached[i-1] && (symbols[i-1] == c || symbols[i-1] == '?')
		}
		skip(c == 0)
	}
	return reached[len(symbols)]
}

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?") }

// Match reports whether all of text fits a pattern with the wildcards * and ?.
func Match(pattern, text string) bool { return matchWhole(pattern, text) }
