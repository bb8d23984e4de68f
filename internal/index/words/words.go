// Package words turns source code and questions into the terms that they are matched by.
package words

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

const (
	maxIdentifier = 80 // longer runs of letters are data
	maxRemembered = 100_000
)

// Term is the hash of a word's stem.
type Term uint64

// Of returns the term of a word in lower case, which does not depend on its English ending.
func Of(word string) Term {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return Term(Hash(env.Current()))
}

// Hash is FNV-1a, on a string and without allocation. Its values are stored.
func Hash(text string) uint64 {
	hash := uint64(14695981039346656037)
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * 1099511628211
	}
	return hash
}

// Identifiers yields the runs of letters, digits and underscores in text. Chinese and Japanese,
// which put no space between words, come as overlapping pairs of characters.
func Identifiers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, previous := -1, -1 // of the identifier, and of the ideograph before
		for i, r := range text {
			ideograph := r >= 0x3040 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
			if inWord(r) && !ideograph {
				if previous = -1; start < 0 {
					start = i
				}
				continue
			}
			if start >= 0 && i-start <= maxIdentifier && !yield(text[start:i]) {
				return
			}
			if ideograph && previous >= 0 && !yield(text[previous:i+utf8.RuneLen(r)]) {
				return
			}
			if start, previous = -1, -1; ideograph {
				previous = i
			}
		}
		if start >= 0 && len(text)-start <= maxIdentifier {
			yield(text[start:])
		}
	}
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '_'
	}
	return unicode.IsLetter(r) || unicode.IsMark(r)
}

// split returns the words of an identifier in lower case: parseHTTPDate2 has parse, http, date and 2.
func split(identifier string) []string {
	var parts []string
	for piece := range strings.SplitSeq(identifier, "_") {
		runes, start := []rune(piece), 0
		for i := 1; i <= len(runes); i++ {
			if i == len(runes) || startsWord(runes, i) {
				parts, start = append(parts, strings.ToLower(string(runes[start:i]))), i
			}
		}
	}
	return parts
}

func startsWord(runes []rune, i int) bool {
	before, r := runes[i-1], runes[i]
	if unicode.IsDigit(before) != unicode.IsDigit(r) {
		return true
	}
	if !unicode.IsUpper(r) || !unicode.IsUpper(before) {
		return unicode.IsUpper(r)
	}
	// The last capital of a run starts a word, except in a plural such as URLs.
	lower := func(at int) bool { return at < len(runes) && unicode.IsLower(runes[at]) }
	return lower(i+1) && (runes[i+1] != 's' || lower(i+2))
}

// Analyzer remembers the terms of identifiers. Its zero value is ready.
type Analyzer struct {
	known map[string][]Term
}

// Terms returns those of an identifier's words, after that of the whole if it has several. The
// caller must not change them.
func (a *Analyzer) Terms(identifier string) []Term {
	if len(identifier) < 2 || isDigit(identifier[0]) && len(identifier) > 5 { // a constant in a table
		return nil
	}
	if terms, ok := a.known[identifier]; ok {
		return terms
	}
	if a.known == nil || len(a.known) >= maxRemembered {
		a.known = map[string][]Term{}
	}
	var terms []Term
	parts := split(identifier)
	if len(parts) > 1 {
		terms = append(terms, Of(strings.Join(parts, "")))
	}
	for i, part := range parts {
		switch {
		case isDigit(identifier[0]) && len(parts) > 1:
		case len(parts) > 2 && i > 0 && isDigit(part[0]): // the sha256 of sumSHA256
			terms = append(terms, Of(parts[i-1]+part))
		case len(part) > 1 && !empty(part):
			terms = append(terms, Of(part))
		}
	}
	a.known[strings.Clone(identifier)] = terms
	return terms
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// empty reports whether a word in lower case is too common to say anything.
func empty(word string) bool {
	switch word {
	case "a", "an", "the", "of", "to", "in", "on", "at", "by", "as", "is", "are", "be", "was", "were", "been", "it", "its", "and", "or",
		"if", "for", "that", "this", "these", "those", "with", "we", "you", "our", "your", "they", "their", "them", "so", "than", "then":
		return true
	}
	return false
}
