package review

import (
	"fmt"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/edit"
	"kilogo/internal/workspace"
)

// Proposed is what a call would change.
type Proposed struct {
	proposals []workspace.Proposal
	sheets    []sheet
}

// Propose lays out a change for review. name shortens a path.
func Propose(change *workspace.Change, name func(string) string) Proposed {
	p := Proposed{proposals: change.Proposals()}
	for i, each := range p.proposals {
		d := &draft{lines: edit.Lines(each.Before)}
		d.advance(each.After, func(index int) string { return fmt.Sprint(i, "/", index) })
		if !each.Existed || !each.Exists || len(d.hunks) == 0 {
			d = wholeDraft(each.Before, each.After, []string{fmt.Sprint(i)}, false)
		}
		file := api.ReviewFile{Path: each.Path, Name: name(each.Path), MovedTo: each.MovedTo, Status: status(each.Existed, each.Exists)}
		// A call can match in another place once the file has changed, so no id outlasts that.
		p.sheets = append(p.sheets, newSheet(file, d, digest([]string{each.Before})))
	}
	return p
}

// Review returns the change for the user to judge.
func (p Proposed) Review() api.Review { return show(p.sheets) }

// Choice is the part of a proposed change that the user accepts.
type Choice struct {
	shown, kept []workspace.Proposal
	summary     string
}

// Choose keeps the files and hunks with these ids.
func (p Proposed) Choose(accept []string, mask func(string) string) (Choice, error) {
	choice, ids := Choice{shown: p.proposals}, setOf(accept)
	var rejected []string
	for i, s := range p.sheets {
		accepted, kept := setOf(s.named(ids)), p.proposals[i]
		if len(accepted) == 0 {
			rejected = append(rejected, "All that concerns "+s.Name)
			continue
		}
		kept.After = s.without(func(h hunk) bool { return !accepted.holds(h) }).text()
		if choice.kept = append(choice.kept, kept); kept.After != s.After {
			rejected = append(rejected, rejection(s.Name, kept.After, s.After, mask))
		}
	}
	if rejected != nil {
		choice.summary = "The user accepted only part of this call, which is done. They rejected the following, so it is not in the files; " +
			"do not make it again unless they ask.\n" + strings.Join(rejected, "\n")
	}
	return choice, checkCurrent(p.sheets, accept)
}

// Paths returns the files that the choice changes.
func (c Choice) Paths() (paths []string) {
	for _, p := range c.kept {
		if paths = append(paths, p.Path); p.MovedTo != "" {
			paths = append(paths, p.MovedTo)
		}
	}
	return paths
}

// Apply narrows the call's change, and says what was left out, if anything was.
func (c Choice) Apply(change *workspace.Change) (*workspace.Change, string, error) {
	narrow, err := change.Narrow(c.shown, c.kept)
	return narrow, c.summary, err
}
