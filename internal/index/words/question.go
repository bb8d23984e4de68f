package words

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

// maxConcepts bounds the work for a question that is a page of code.
const maxConcepts = 48

// The weights of spellings, where the word itself has 1.
const (
	relatedWeight = 0.4
	pairWeight    = 0.3
)

// Concept is one thing that a question mentions, in all the ways that code may spell it.
type Concept []Spelling

// Spelling is a term, and how sure it is to mean its concept, up to 1.
type Spelling struct {
	Term   Term
	Weight float32
}

// Each line of related.txt has words that programmers use for one another.
//
//go:embed related.txt
var relatedLines string

var related = sync.OnceValue(func() map[Term][]Term {
	table := map[Term][]Term{}
	for line := range strings.Lines(relatedLines) {
		var group []Term
		for word := range strings.FieldsSeq(line) {
			group = append(group, Of(word))
		}
		for _, term := range group {
			table[term] = append(table[term], group...)
		}
	}
	return table
})

// asking reports whether a word belongs to the form of a question, and not to its subject.
func asking(word string) bool {
	switch word {
	case "how", "what", "where", "which", "who", "why", "when", "whether", "does", "do", "did", "can", "could", "should", "would", "must",
		"has", "have", "there", "from", "into", "onto", "about", "while", "like", "my", "me", "not", "code":
		return true
	}
	return false
}

// Question returns the concepts of a question: its identifiers, their words, and each pair of neighbors.
func Question(text string) []Concept {
	var concepts []Concept
	add := func(concept ...Spelling) {
		if len(concepts) < maxConcepts && !slices.ContainsFunc(concepts, func(known Concept) bool { return known[0].Term == concept[0].Term }) {
			concepts = append(concepts, concept)
		}
	}
	var said []string
	for identifier := range Identifiers(text) {
		parts := split(identifier)
		if len(parts) > 1 {
			add(Spelling{Of(strings.Join(parts, "")), 1})
		}
		said = append(said, slices.DeleteFunc(parts, func(word string) bool { return len(word) < 2 || empty(word) })...)
		if len(said) > 4*maxConcepts {
			break
		}
	}
	// Alone, a word such as "when" is the name that is sought.
	subject := func(word string) bool { return !asking(word) || len(said) == 1 }
	for _, word := range said {
		if !subject(word) {
			continue
		}
		concept := Concept{{Of(word), 1}}
		for _, other := range related()[Of(word)] {
			if other != concept[0].Term {
				concept = append(concept, Spelling{other, relatedWeight})
			}
		}
		add(concept...)
	}
	for i := 1; i < len(said); i++ {
		if a, b := said[i-1], said[i]; subject(a) && subject(b) {
			add(Spelling{Pair(Of(a), Of(b)), pairWeight}, Spelling{Of(a + b), pairWeight})
		}
	}
	return concepts
}

// Pair returns the term of two words next to each other, in either order.
func Pair(a, b Term) Term { return (min(a, b)*0x9e3779b97f4a7c15 ^ max(a, b)) * 0xff51afd7ed558ccd }
