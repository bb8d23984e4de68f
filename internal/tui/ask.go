package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/style"
)

// ask is an approval or a question that waits.
type ask struct {
	id     string
	dialog dialog.Dialog
	since  time.Time
}

// Text that takes more room would push answers, or its own start, off a small screen.
const maxRulesInline, maxTitleRows = 160, 3

func (a *app) dropAsk(id string) {
	a.asks = slices.DeleteFunc(a.asks, func(each ask) bool { return each.id == id })
}

func approvalTitle(approval *api.Approval) string {
	switch {
	case approval.Permission == "network":
		return i18n.T("Let a command connect to this host?")
	case approval.Tool == "request_access":
		return i18n.T("Widen the sandbox for this session?")
	case approval.Permission == "external_directory":
		return i18n.T("Reach outside the workspace?")
	}
	titles := map[string]string{"bash": i18n.T("Run this command?"), "edit": i18n.T("Make this change?"), "read": i18n.T("Read this file?")}
	return cmp.Or(titles[approval.Permission], i18n.T("Allow {name}?", "name", approval.Permission))
}

func (a *app) askApproval(approval *api.Approval, bySubagent bool) {
	if a.options.Auto && !approval.NeedsPerson {
		a.bench.Answer(approval.ID, api.Once)
		return
	}
	answer := func(answer api.Answer) func() {
		return func() {
			a.dropAsk(approval.ID)
			if a.bench.Answer(approval.ID, answer); answer == api.Always {
				a.log.Note(i18n.T("Always allowed: {rules}", "rules", strings.Join(approval.Always, "; ")))
			}
		}
	}
	items := []dialog.Item{{Label: i18n.T("Yes"), Pick: answer(api.Once)}}
	rules, body := strings.Join(approval.Always, "; "), func(int) []style.Row { return a.log.Proposal(approval) }
	if len(rules) > maxRulesInline || strings.Contains(rules, "\n") {
		rules, body = i18n.T("the rules shown above"), func(width int) []style.Row {
			rows := a.env.Theme.Faint.Wrap(i18n.T("Always would save:")+"\n"+strings.Join(approval.Always, "\n"), width-2)
			return append(a.log.Proposal(approval), style.Hang("  ", rows)...)
		}
	}
	if rules != "" {
		items = append(items, dialog.Item{Label: i18n.T("Always"), Detail: i18n.T("saves: {rules}", "rules", rules), Pick: answer(api.Always)})
	}
	list := &dialog.List{
		Title: approvalTitle(approval), Hint: i18n.T("enter confirms · esc refuses"), Cancel: answer(api.Reject), Body: body,
	}
	if bySubagent {
		list.Title = i18n.T("A subagent asks: {question}", "question", list.Title)
	}
	a.asks = append(a.asks, ask{approval.ID, list.Fill(append(items, dialog.Item{Label: i18n.T("No"), Pick: answer(api.Reject)}), 0), time.Now()})
	a.callUser(i18n.T("kilogo needs your approval"))
}

func (a *app) askQuestion(question *api.Question) {
	a.askItem(question, nil)
	a.callUser(i18n.T("kilogo has a question"))
}

// askItem asks the first item that has no answer yet, or replies if there is none.
func (a *app) askItem(question *api.Question, answers [][]string) {
	if a.dropAsk(question.ID); len(answers) == len(question.Items) {
		a.bench.Reply(question.ID, answers)
		return
	}
	item := question.Items[len(answers)]
	list := &dialog.List{
		Title: item.Question, Multiple: item.Multiple, Hint: i18n.T("enter answers · esc dismisses"),
		Answer: func(given []string) { a.askItem(question, append(answers, given)) },
		Cancel: func() {
			a.dropAsk(question.ID)
			a.bench.Reply(question.ID, nil)
		},
	}
	if len(style.None.Wrap(item.Question, a.env.Width)) > maxTitleRows { // only a body can go to the scrollback
		list.Title, list.Body = i18n.T("The agent asks"), func(width int) []style.Row {
			return style.Hang("  ", style.None.Wrap(item.Question, width-2))
		}
	}
	if len(question.Items) > 1 {
		list.Title += " (" + i18n.T("{number} of {total}", "number", len(answers)+1, "total", len(question.Items)) + ")"
	}
	var options []dialog.Item
	for _, option := range item.Options {
		options = append(options, dialog.Item{Label: option.Label, Detail: option.Description})
	}
	position := len(a.asks)
	if len(answers) > 0 {
		position = 0
	}
	a.asks = slices.Insert(a.asks, position, ask{question.ID, list.Fill(options, 0), time.Now()})
}
