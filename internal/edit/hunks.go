package edit

import (
	"slices"
	"strings"
)

// Hunk says that the lines from Start up to End give way to those from NewStart up to NewEnd.
// They count from 0.
type Hunk struct{ Start, End, NewStart, NewEnd int }

// Lines splits text after each line feed, so that joining them gives the same bytes.
func Lines(text string) []string { return slices.Collect(strings.Lines(text)) }

// Hunks returns the differences between two lists of lines, in order and with a common line
// between any two.
func Hunks(before, after []string) (hunks []Hunk) {
	for _, diff := range diffLines(before, after) {
		if last := len(hunks) - 1; last >= 0 && hunks[last].End == diff.Start {
			hunks[last].End, hunks[last].NewEnd = diff.End, diff.ReplEnd
		} else {
			hunks = append(hunks, Hunk{diff.Start, diff.End, diff.ReplStart, diff.ReplEnd})
		}
	}
	return hunks
}
