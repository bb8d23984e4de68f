package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/style"
	"kilogo/internal/tui/syntax"
)

// input is the arguments of every tool that has a look of its own.
type input struct {
	Command, Workdir, Description, FilePath, Path, Pattern, Query, URL string
	OldString, NewString, Content, PatchText                           string
	Action, ID, Kind, Target, Reason, Name                             string
	ReplaceAll                                                         quotable
	Agent                                                              string `json:"subagent_type"`
	Todos                                                              []struct{ Content, Status string }
	Questions                                                          []api.QuestionItem
	Arguments                                                          json.RawMessage
}

// quotable is a boolean that a model may have put in quotes, which the tools accept.
type quotable bool

func (q *quotable) UnmarshalJSON(data []byte) error {
	var unquoted string
	if json.Unmarshal(data, &unquoted) == nil {
		data = []byte(unquoted)
	}
	*q = strings.TrimSpace(string(data)) == "true"
	return nil
}

func parseInput(raw json.RawMessage) (in input) {
	_ = json.Unmarshal(raw, &in) // a model's arguments may be anything; what fits is shown
	return in
}

// child is a subagent at work.
type child struct {
	calls  int
	latest api.Part
}

func (c *child) progress() string { return i18n.Count(c.calls, "{count} call", "{count} calls") }

func (t *Transcript) follow(event api.Event) {
	part := event.Part
	if part == nil || part.Type != api.ToolPart {
		return
	}
	if t.children == nil {
		t.children = map[string]*child{}
	}
	worker := cmp.Or(t.children[event.SessionID], &child{})
	if t.children[event.SessionID], worker.latest = worker, *part; part.State.Status != api.Running {
		worker.calls++
	}
}

func (t *Transcript) childOf(state *api.ToolState) *child {
	id, _ := state.Metadata["sessionId"].(string)
	return t.children[id]
}

func (t *Transcript) call(part api.Part) {
	i := slices.IndexFunc(t.running, func(each api.Part) bool { return each.ID == part.ID })
	switch {
	case part.State.Status != api.Running:
		t.running = slices.DeleteFunc(t.running, func(each api.Part) bool { return each.ID == part.ID })
		t.addCall(part)
	case i >= 0:
		t.running[i] = part
	default:
		t.running = append(t.running, part)
	}
}

// Relative returns path as the user knows it.
func (l Look) Relative(path string) string {
	return strings.TrimPrefix(path, l.Directory+string(filepath.Separator))
}

// subject returns a call's name and what it acts on.
func (t *Transcript) subject(part api.Part, in input) (name, subject string) {
	switch part.Tool {
	case "bash":
		return i18n.T("Run"), in.Command
	case "read", "edit", "write":
		return map[string]string{"read": i18n.T("Read"), "edit": i18n.T("Edit"), "write": i18n.T("Write")}[part.Tool], t.Relative(in.FilePath)
	case "apply_patch":
		return i18n.T("Edit"), part.State.Title
	case "grep", "glob":
		if in.Path != "" {
			in.Pattern += " " + i18n.T("in {folder}", "folder", t.Relative(in.Path))
		}
		return map[string]string{"grep": i18n.T("Search"), "glob": i18n.T("Find")}[part.Tool], in.Pattern
	case "task":
		return i18n.T("Subagent"), in.Agent + ": " + in.Description
	case "todowrite":
		return i18n.T("To-dos"), part.State.Title
	case "question":
		return i18n.T("Question"), ""
	case "plan_exit":
		return i18n.T("Plan"), part.State.Title
	case "request_access":
		return i18n.T("Access"), cmp.Or(part.State.Title, in.Kind+" "+in.Target)
	case "background_process":
		return i18n.T("Background"), in.Action + " " + cmp.Or(in.Command, in.ID)
	case "call_tool":
		if in.Name != "" && in.Name != part.Tool {
			part.Tool, part.State = in.Name, &api.ToolState{Input: in.Arguments, Title: part.State.Title}
			return t.subject(part, parseInput(in.Arguments))
		}
	}
	if title := part.State.Title; title != "" && title != part.Tool {
		return part.Tool, title
	}
	return part.Tool, cmp.Or(in.Query, in.URL, in.Name, strings.TrimPrefix(string(part.State.Input), "{}"))
}

// heading returns the rows that name a call, at most limit of them.
func (t *Transcript) heading(part api.Part, in input, mark style.Row, outcome []style.Span, limit int) []style.Row {
	name, subject := t.subject(part, in)
	spans, code := []style.Span{{Text: name, Style: t.Theme.Bold}}, syntax.ForLanguage(t.Theme, "")
	if part.Tool == "bash" && limit > 1 {
		code = syntax.ForLanguage(t.Theme, "bash")
	}
	if !t.Expanded {
		subject = subject[:min(len(subject), (limit+1)*t.Width*4)]
	}
	separator := " "
	for line := range strings.Lines(strings.TrimSpace(subject)) {
		spans, separator = append(append(spans, style.Span{Text: separator}), code.Line(strings.TrimSuffix(line, "\n"))...), "\n"
	}
	width := t.Width - mark.Width()
	rows := style.Wrap(append(spans, outcome...), width)
	if len(rows) > limit && !t.Expanded {
		rows = rows[:limit]
		rows[limit-1] = (rows[limit-1] + " …").Cut(width-style.Join(outcome).Width()) + style.Join(outcome)
	}
	return style.Hang(mark, rows)
}

func (t *Transcript) runningRows(part api.Part) []style.Row {
	rows := t.heading(part, parseInput(part.State.Input), t.mark(t.Theme.Accent, "○", ""), nil, 1)
	if output, _ := part.State.Metadata["output"].(string); output != "" {
		for _, line := range lastLines(outputLines(output), liveLines) {
			rows = append(rows, (t.gutter() + t.Theme.Faint.Paint(line)).Cut(t.Width))
		}
	}
	if worker := t.childOf(part.State); worker != nil {
		name, subject := t.subject(worker.latest, parseInput(worker.latest.State.Input))
		rows = append(rows, (t.gutter() + t.Theme.Faint.Paint(fmt.Sprintf("%s · %s %s", worker.progress(), name, subject))).Cut(t.Width))
	}
	return rows
}

func (t *Transcript) addCall(part api.Part) {
	in := parseInput(part.State.Input)
	result := t.resultOf(part, in)
	mark := t.mark(t.Theme.Good, "●", i18n.T("Done")+": ")
	if result.failed {
		mark = t.mark(t.Theme.Bad, "✗", i18n.T("Failed")+": ")
	}
	rows := append(t.heading(part, in, mark, result.outcome, 3), result.body...)
	if t.add(oneLiner, rows); len(result.body) > 0 {
		t.last = paragraph
	}
}
