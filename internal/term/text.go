// Package term makes text from models, commands and repositories safe to show in a terminal.
package term

import (
	"fmt"
	"strings"
	"unicode"
)

// Text returns s with control characters, other than newline and tab, written out as escapes.
func Text(s string) string {
	s = strings.ToValidUTF8(strings.ReplaceAll(s, "\r\n", "\n"), "\uFFFD")
	if !strings.ContainsFunc(s, acts) {
		return s
	}
	var shown strings.Builder
	for _, r := range s {
		switch {
		case !acts(r):
			shown.WriteRune(r)
		case r <= unicode.MaxLatin1:
			fmt.Fprintf(&shown, `\x%02x`, r)
		default:
			fmt.Fprintf(&shown, `\u%04x`, r)
		}
	}
	return shown.String()
}

// Line is Text for a place that holds one line.
func Line(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(Text(s), "\n", `\n`), "\t", " ")
}

// acts reports whether a terminal obeys r instead of showing it. Direction overrides count: they
// can make a command read as another.
func acts(r rune) bool {
	overrides := r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
	return overrides || unicode.IsControl(r) && r != '\n' && r != '\t'
}
