package headless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

// Unattended answers an engine's approvals and questions as a run with nobody at it does, and
// shows its warnings.
func Unattended(engine api.Engine, printer Printer, auto bool) (cancel func()) {
	r := &run{Options: Options{Auto: auto}, engine: engine, printer: &printer}
	return engine.Subscribe(func(event api.Event) {
		if event.Approval != nil || event.Question != nil || event.Notice != nil && event.Notice.Warning {
			r.handle(event)
		}
	})
}

// attempt is a finished job and what it changed.
type attempt struct {
	api.Job
	Rank    int            `json:"rank"`
	Passed  bool           `json:"passed"`
	Changes []api.FileDiff `json:"changes"`
}

func (a attempt) size() (lines int) {
	for _, change := range a.Changes {
		lines += change.Additions + change.Deletions
	}
	return lines
}

// Rank shows finished attempts at one task: those whose check passed first, then the smaller
// change, then the cheaper. It fails if none passed.
func (p *Printer) Rank(ctx context.Context, manager api.Manager, names []string, width int) error {
	jobs, err := manager.Jobs()
	if err != nil {
		return err
	}
	var attempts []attempt
	for _, job := range slices.DeleteFunc(jobs, func(job api.Job) bool { return !slices.Contains(names, job.Name) }) {
		changes, err := manager.Changes(ctx, job.Name)
		if err != nil {
			return err
		}
		attempts = append(attempts, attempt{Job: job, Passed: job.State == api.JobDone, Changes: changes})
	}
	failed := func(a attempt) int { return map[bool]int{false: 1}[a.Passed] }
	slices.SortStableFunc(attempts, func(a, b attempt) int {
		return cmp.Or(failed(a)-failed(b), a.size()-b.size(), cmp.Compare(a.Cost, b.Cost))
	})
	for i := range attempts {
		if attempts[i].Rank = i + 1; p.JSON {
			p.sessionID = attempts[i].SessionID
			p.encode(line{Type: "attempt", Result: &attempts[i]})
		}
	}
	if !p.JSON {
		p.write(ranking(attempts) + "\n" + sideBySide(attempts, width))
	}
	if len(attempts) == 0 || !attempts[0].Passed {
		return errors.New("no attempt passed the check; their worktrees are kept, and `kilogo worktree list` shows them")
	}
	p.progress("To take the best: kilogo worktree merge %s", attempts[0].Name)
	return p.writeErr
}

func ranking(attempts []attempt) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "#\tWORKTREE\tMODEL\tFILES\tLINES\tCOST\tCHECK")
	for _, a := range attempts {
		verdict := "passed"
		if !a.Passed {
			verdict = "not passed: " + term.Line(cmp.Or(a.Detail, string(a.State)))
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%d\t$%.4f\t%s\n", a.Rank, a.Name, term.Line(cmp.Or(a.Model, "default")), len(a.Changes), a.size(), a.Cost, verdict)
	}
	_ = table.Flush() // a Builder takes every write
	return text.String()
}

// sideBySide lays out the attempts' diffs in as many columns as fit, and wraps long lines.
func sideBySide(attempts []attempt, width int) string {
	const narrowest, divider = 38, " │ "
	var text strings.Builder
	for group := range slices.Chunk(attempts, max(1, width/(narrowest+3))) {
		cell := max((width+3)/len(group)-3, narrowest)
		columns, height := make([][]string, len(group)), 0
		for i, a := range group {
			columns[i] = diffLines(a, cell)
			height = max(height, len(columns[i]))
		}
		for row := range height {
			cells := make([]string, len(group))
			for i, column := range columns {
				if row < len(column) {
					cells[i] = column[row]
				}
				cells[i] = fmt.Sprintf("%-*s", cell, cells[i])
			}
			text.WriteString(strings.TrimRight(strings.Join(cells, divider), " ") + "\n")
		}
		text.WriteString("\n")
	}
	return text.String()
}

func diffLines(a attempt, width int) []string {
	text := fmt.Sprintf("#%d %s\n", a.Rank, a.Name)
	for _, change := range a.Changes {
		text += "── " + change.File + "\n"
		if start := strings.Index(change.Patch, "\n@@"); start >= 0 {
			text += change.Patch[start+1:]
		}
	}
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(term.Text(text), "\t", "  ")) {
		for piece := range slices.Chunk([]rune(strings.TrimSuffix(line, "\n")), width) {
			lines = append(lines, string(piece))
		}
	}
	return lines
}
