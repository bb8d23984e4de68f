package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/diffview"
	"kilogo/internal/tui/style"
)

// How much of a result is shown unless the transcript is expanded.
const (
	liveLines      = 5
	outputLineCap  = 5
	userOutputCap  = 200
	diffLineCap    = 40
	rowsPerLineCap = 3
)

// result is the look of a call that has ended.
type result struct {
	failed  bool
	outcome []style.Span // after the heading
	body    []style.Row
}

func (r *result) say(look style.Style, text string) {
	r.outcome = append(r.outcome, style.Span{Text: " " + text, Style: look})
}

// metadata reads a tool's details, which have Go's types when live, and JSON's once stored.
func metadata[T any](state *api.ToolState, key string) (value T, present bool) {
	if typed, ok := state.Metadata[key].(T); ok {
		return typed, true
	}
	encoded, err := json.Marshal(state.Metadata[key])
	return value, err == nil && state.Metadata[key] != nil && json.Unmarshal(encoded, &value) == nil
}

func (t *Transcript) resultOf(part api.Part, in input) (r result) {
	state := part.State
	patch, _ := metadata[string](state, "diff")
	exit, ran := metadata[int](state, "exit")
	switch {
	case state.Status != api.Completed:
		r.failed, r.body = true, t.output(cmp.Or(state.Error, i18n.T("It did not finish.")), outputLineCap)
	case patch != "":
		t.showDiff(&r, diffview.Parse(patch))
	case ran || part.Tool == "background_process":
		if r.failed = exit != 0; exit > 0 && !strings.Contains(state.Output, "[Killed: ") {
			r.say(t.Theme.Bad, i18n.T("(exit {code})", "code", exit))
		}
		output := strings.Replace(strings.TrimPrefix(state.Output, "[no output]"), fmt.Sprintf("[exit code %d]", exit), "", 1)
		r.body = t.output(output, map[bool]int{false: outputLineCap, true: userOutputCap}[t.userShell])
	case part.Tool == "todowrite":
		r.body = t.todos(in)
	case part.Tool == "question":
		answers, _ := metadata[[][]string](state, "answers")
		for i, item := range in.Questions[:min(len(in.Questions), len(answers))] {
			spans := []style.Span{{Text: item.Question + " ", Style: t.Theme.Faint}, {Text: strings.Join(answers[i], "; ")}}
			r.body = append(r.body, style.Hang("  ", style.Wrap(spans, t.Width-2))...)
		}
	default:
		if n, ok := metadata[int](state, "matches"); ok {
			r.say(t.Theme.Faint, "("+i18n.Count(n, "{count} match", "{count} matches")+")")
		} else if n, ok := metadata[int](state, "count"); ok {
			r.say(t.Theme.Faint, "("+i18n.Count(n, "{count} file", "{count} files")+")")
		} else if n, _ := metadata[int](state, "errors"); n > 0 {
			r.say(t.Theme.Bad, "("+i18n.T("Errors: {count}", "count", n)+")")
		} else if worker := t.childOf(state); worker != nil {
			r.say(t.Theme.Faint, "("+worker.progress()+")")
		}
		if t.Expanded {
			r.body = t.output(state.Output, 0)
		}
	}
	return r
}

func (t *Transcript) showDiff(r *result, diff diffview.Diff) {
	r.say(t.Theme.Good, fmt.Sprintf("+%d", diff.Added))
	r.say(t.Theme.Bad, fmt.Sprintf("-%d", diff.Removed))
	rows, more := diff.Rows(t.Theme, t.Width-2, map[bool]int{false: diffLineCap, true: math.MaxInt}[t.Expanded])
	if extra := len(rows) - 2*diffLineCap; extra > 0 && !t.Expanded {
		rows, more = rows[:2*diffLineCap], more+extra
	}
	if more > 0 {
		rows = append(rows, t.more(more))
	}
	r.body = style.Hang("  ", rows)
}

func (t *Transcript) gutter() style.Row { return "  " + t.mark(t.Theme.Faint, "│", "") }

// outputLines also ends a line where a progress bar returns to its start.
func outputLines(output string) []string {
	if output = strings.TrimRight(output, " \t\r\n"); output == "" {
		return nil
	}
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(output, "\r\n")), "\n")
}

func lastLines(lines []string, n int) []string { return lines[max(len(lines)-n, 0):] }

// output shows the last limit lines, where a command's verdict is.
func (t *Transcript) output(text string, limit int) (rows []style.Row) {
	lines, gutter := outputLines(text), t.gutter()
	if earlier := len(lines) - limit; earlier > 1 && !t.Expanded {
		lines = append([]string{i18n.T("… {count} earlier lines", "count", earlier)}, lastLines(lines, limit)...)
	}
	width := t.Width - gutter.Width()
	for _, line := range lines {
		parts := t.Theme.Faint.Wrap(line, width)
		if len(parts) > rowsPerLineCap && !t.Expanded {
			parts = append(parts[:rowsPerLineCap-1], (parts[rowsPerLineCap-1] + " …").Cut(width))
		}
		for _, part := range parts {
			rows = append(rows, gutter+part)
		}
	}
	return rows
}

func (t *Transcript) todos(in input) (rows []style.Row) {
	t.todo = ""
	for _, item := range in.Todos {
		mark, look := t.mark(t.Theme.Faint, "□", i18n.T("To do")+": "), style.None
		switch item.Status {
		case "completed":
			mark, look = t.mark(t.Theme.Good, "✓", i18n.T("Done")+": "), t.Theme.Faint
		case "cancelled":
			mark, look = t.mark(t.Theme.Faint, "×", i18n.T("Dropped")+": "), t.Theme.Faint.With(t.Theme.Struck)
		case "in_progress":
			mark, look, t.todo = t.mark(t.Theme.Accent, "▸", i18n.T("Now")+": "), t.Theme.Bold, item.Content
		}
		rows = append(rows, style.Hang("  "+mark, look.Wrap(item.Content, t.Width-2-mark.Width()))...)
	}
	return rows
}
