package words

import (
	"slices"
	"strings"
)

// maxConcepts bounds the work for a question that is a page of code.
const maxConcepts = 48

// Concept is one thing that a question mentions, in all the ways that code may spell it.
type Concept []Spelling

// Spelling is a term, and how sure it is to mean its concept, up to 1.
type Spelling struct {
	Term   Term
	Weight float32
}

// Question returns the concepts of a question.
func Question(text string) []Concept {
	var concepts []Concept
	add := func(concept Concept) {
		if len(concepts) < maxConcepts && !slices.ContainsFunc(concepts, func(known Concept) bool { return known[0].Term == concept[0].Term }) {
			concepts = append(concepts, concept)
		}
	}
	for identifier := range Identifiers(text) {
		parts := Split(identifier)
		if len(parts) > 1 {
			add(Concept{{Of(strings.Join(parts, "")), 1}})
		}
		for _, word := range parts {
			if len(word) > 1 && !Empty(word) {
				add(Concept{{Of(word), 1}})
			}
		}
	}
	return concepts
}
