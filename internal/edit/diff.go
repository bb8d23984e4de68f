package edit

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// contextLines is how many unchanged lines a diff shows on each side of a change.
const contextLines = 3

// Diff returns the unified diff between two texts. udiff.ToUnified would count the lines before
// each change anew, which takes seconds for many changes to a large file.
func Diff(oldName, newName, before, after string) string {
	oldLines, newLines, changes := compare(before, after)
	if len(changes) == 0 {
		return ""
	}
	var out strings.Builder
	write := func(mark byte, lines []string) {
		for _, line := range lines {
			out.WriteByte(mark)
			if out.WriteString(line); !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", oldName, newName)
	for len(changes) > 0 {
		count := 1
		for count < len(changes) && changes[count].Start <= changes[count-1].End+2*contextLines {
			count++
		}
		first, last := changes[0], changes[count-1]
		lead, trail := min(contextLines, first.Start), min(contextLines, len(oldLines)-last.End)
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", lineRange(first.Start-lead, last.End+trail), lineRange(first.ReplStart-lead, last.ReplEnd+trail))
		at := first.Start - lead
		for _, change := range changes[:count] {
			write(' ', oldLines[at:change.Start])
			write('-', oldLines[change.Start:change.End])
			write('+', newLines[change.ReplStart:change.ReplEnd])
			at = change.End
		}
		write(' ', oldLines[at:at+trail])
		changes = changes[count:]
	}
	return out.String()
}

// lineRange is the form that a hunk's heading has for the lines after start, up to and with end.
func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

// compare returns the lines of two texts, and the changes that turn before, as it is shown, into after.
func compare(before, after string) (oldLines, newLines []string, changes []lcs.Diff) {
	split := func(text string) []string {
		return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
	}
	oldLines, newLines = split(before), split(after)
	seen := oldLines
	if !utf8.ValidString(before) {
		seen = split(shown(before))
	}
	return oldLines, newLines, diffLines(seen, newLines)
}

// lineSplices returns the splices of whole lines that turn before, as it is shown, into after.
func lineSplices(before, after string) []splice {
	oldLines, newLines, changes := compare(before, after)
	starts := make([]int, len(oldLines)+1)
	for i, line := range oldLines {
		starts[i+1] = starts[i] + len(line)
	}
	var splices []splice
	for _, change := range changes {
		splices = append(splices, splice{starts[change.Start], starts[change.End], strings.Join(newLines[change.ReplStart:change.ReplEnd], "")})
	}
	return splices
}

// diffLines is lcs.DiffLines for any number of changes. That finds a few dozen from each end, and
// returns all that lies between them as one more.
func diffLines(before, after []string) []lcs.Diff {
	const maxRounds = 200
	var refine func(whole lcs.Diff, round int)
	var diffs []lcs.Diff
	refine = func(whole lcs.Diff, round int) {
		for _, part := range lcs.DiffLines(before[whole.Start:whole.End], after[whole.ReplStart:whole.ReplEnd]) {
			part = lcs.Diff{
				Start: whole.Start + part.Start, End: whole.Start + part.End,
				ReplStart: whole.ReplStart + part.ReplStart, ReplEnd: whole.ReplStart + part.ReplEnd,
			}
			if part != whole && round < maxRounds && min(part.End-part.Start, part.ReplEnd-part.ReplStart) > 1 {
				refine(part, round+1)
			} else {
				diffs = append(diffs, part)
			}
		}
	}
	refine(lcs.Diff{End: len(before), ReplEnd: len(after)}, 0)
	return diffs
}
