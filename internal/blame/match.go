package blame

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/rogpeppe/go-internal/diff"
)

// splitLines drops the line endings, which git and editors convert without anyone writing a line.
func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// match returns, for each line of after, its index in before, or -1 if it is new.
//
// A minimal diff gives up when there are many changes, and one that is anchored on unique lines
// misses repeated ones. So the second divides the text, and the first settles each part.
func match(before, after []string) []int {
	origins := slices.Repeat([]int{-1}, len(after))
	var from, to int // where the part that is not yet settled starts
	settle := func(fromEnd, toEnd int) {
		i, j := from, to
		changes := lcs.DiffLines(before[from:fromEnd], after[to:toEnd])
		for _, change := range append(changes, lcs.Diff{Start: fromEnd - from, End: fromEnd - from, ReplEnd: toEnd - to}) {
			for ; i < from+change.Start; i, j = i+1, j+1 {
				origins[j] = i
			}
			i, j = from+change.End, to+change.ReplEnd
		}
		from, to = fromEnd, toEnd
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("", joinLines(before), "", joinLines(after))), "\n+++ \n")
	var i, j int
	for line := range strings.Lines(hunks) {
		switch line[0] {
		case '@':
			var start, count int
			_, _ = fmt.Sscanf(line, "@@ -%d,%d", &start, &count) // the library's own format
			start -= min(count, 1)
			i, j = start, j+start-i
			settle(i, j)
		case '-':
			i++
		case '+':
			j++
		case ' ':
			settle(i, j)
			i, j = i+1, j+1
			settle(i, j)
		}
	}
	settle(len(before), len(after))
	return origins
}

func joinLines(lines []string) (text []byte) {
	for _, line := range lines {
		text = append(append(text, line...), '\n')
	}
	return text
}
