package edit

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"
)

// Diff returns the unified diff between two texts.
func Diff(oldName, newName, before, after string) string {
	var edits []udiff.Edit
	for _, s := range lineSplices(before, after) {
		edits = append(edits, udiff.Edit{Start: s.start, End: s.end, New: s.with})
	}
	diff, _ := udiff.ToUnified(oldName, newName, before, edits, udiff.DefaultContextLines) // the edits are valid
	return diff
}

// lineSplices returns the splices of whole lines that turn before, as it is shown, into after.
func lineSplices(before, after string) []splice {
	count := strings.Count(before, "\n") + 1
	oldLines, starts := make([]string, 0, count), make([]int, 1, count+1)
	for line := range strings.Lines(before) {
		oldLines, starts = append(oldLines, shown(line)), append(starts, starts[len(starts)-1]+len(line))
	}
	newLines := slices.AppendSeq(make([]string, 0, count), strings.Lines(after))
	var splices []splice
	for _, diff := range diffLines(oldLines, newLines) {
		splices = append(splices, splice{starts[diff.Start], starts[diff.End], strings.Join(newLines[diff.ReplStart:diff.ReplEnd], "")})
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
