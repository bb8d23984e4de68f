package tui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/composer"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/diffview"
	"kilogo/internal/tui/style"
)

const maxNamedFiles = 8

func (a *app) undo(string) { a.rewind(api.Rewind{Files: true, Conversation: true}) }
func (a *app) redo(string) { a.rewind(api.Rewind{Redo: true, Files: true, Conversation: true}) }

func (a *app) rewind(request api.Rewind) {
	request.SessionID = a.session.ID
	type outcome struct {
		api.Rewound
		messages []api.Message
	}
	work := func() (result outcome, err error) {
		if result.Rewound, err = a.bench.Rewind(request); err == nil {
			_, result.messages, err = a.bench.Messages(request.SessionID)
		}
		return result, err
	}
	chore(a, i18n.T("Rewinding"), work, func(result outcome) {
		if len(result.Conflicts) > 0 {
			a.askToOverwrite(request, result.Conflicts)
			return
		}
		a.log.Count(result.messages)
		a.log.Note(describeRewind(request, result.Rewound))
		if len(result.Left) > 0 {
			a.log.Warn(i18n.T("Not restored: {files}", "files", strings.Join(result.Left, "; ")))
		}
		if request.Redo && slices.ContainsFunc(result.messages, func(each api.Message) bool { return each.StartsTurn() && each.Text() == a.prompt.Expanded() }) {
			a.prompt.Field.Set("") // the undo had put it there
		} else if !request.Redo && request.Conversation && a.prompt.Field.Text() == "" {
			a.prompt.Restore(composer.Message{Text: result.Prompt})
		}
	})
}

func describeRewind(request api.Rewind, result api.Rewound) string {
	files := i18n.T("No file changed.")
	if n := len(result.Files); n > 0 {
		named := strings.Join(result.Files[:min(n, maxNamedFiles)], ", ")
		if files = i18n.T("Restored {files}.", "files", named); n > maxNamedFiles {
			files = i18n.T("Restored {files} and {count} more.", "files", named, "count", n-maxNamedFiles)
		}
	}
	prompt := fmt.Sprintf("%.60q", oneLine(result.Prompt))
	switch {
	case request.Redo:
		return i18n.T("Brought back what was undone.") + " " + files
	case !request.Conversation:
		return i18n.T("The files are as before {prompt}, and the conversation stays.", "prompt", prompt) + " " + files + " " + i18n.T("/redo reverses this.")
	}
	return i18n.T("Went back to before {prompt}.", "prompt", prompt) + " " + files + " " + i18n.T("/redo reverses this.")
}

func (a *app) askToOverwrite(request api.Rewind, conflicts []string) {
	request.Force = true
	a.dialog = (&dialog.List{
		Title: i18n.T("These files have changed since. Overwrite them?"),
		Body: func(width int) []style.Row {
			return style.Hang("  ", style.None.Wrap(strings.Join(conflicts, "\n"), width-2))
		},
	}).Fill([]dialog.Item{
		{Label: i18n.T("No"), Detail: i18n.T("change nothing")},
		{Label: i18n.T("Yes"), Detail: i18n.T("what they hold now is saved first"), Pick: func() { a.rewind(request) }},
	}, 0)
}

func patchOf(diffs []api.FileDiff) diffview.Diff {
	var patch strings.Builder
	for _, each := range diffs {
		patch.WriteString(each.Patch)
	}
	return diffview.Parse(patch.String()).Named()
}

// pickTurn lists the session's turns, the latest first, with the chosen one's changes below.
func (a *app) pickTurn(string) {
	id := a.session.ID
	list := &dialog.List{Title: i18n.T("Rewind to before…"), Search: true}
	fill(a, list, i18n.T("This session has no turns yet."), func() ([]api.Turn, error) { return a.bench.Turns(id) }, func(turns []api.Turn) (items []dialog.Item, _ int) {
		for _, each := range slices.Backward(turns) {
			detail := i18n.Count(len(each.Files), "{count} file", "{count} files") + " · " + age(each.Time)
			if each.Undone {
				detail += " · " + i18n.T("undone")
			}
			item := dialog.Item{Label: cmp.Or(oneLine(each.Prompt), i18n.T("(an image)")), Detail: detail, Pick: func() { a.pickRewind(each) }}
			if len(each.Files) > 0 {
				item.Preview = a.previewTurn(each)
			}
			items = append(items, item)
		}
		return items, 0
	})
}

// previewTurn fetches a turn's changes when they are first looked at.
func (a *app) previewTurn(turn api.Turn) func(width, height int) []style.Row {
	var diff diffview.Diff
	id, asked := a.session.ID, false
	return func(width, height int) []style.Row {
		if !asked {
			asked = true
			fetch(a, func() ([]api.FileDiff, error) { return a.bench.Diff(id, turn.MessageID) }, func(diffs []api.FileDiff) { diff = patchOf(diffs) })
		}
		rows, _ := diff.Rows(a.env.Theme, width-2, min(height, 20))
		return style.Hang("  ", rows)
	}
}

func (a *app) pickRewind(turn api.Turn) {
	to := func(files, conversation bool) func() {
		return func() { a.rewind(api.Rewind{MessageID: turn.MessageID, Files: files, Conversation: conversation}) }
	}
	a.dialog = (&dialog.List{Title: i18n.T("Go back to before {prompt}?", "prompt", fmt.Sprintf("%.60q", oneLine(turn.Prompt))), Cancel: func() { a.pickTurn("") }}).Fill([]dialog.Item{
		{Label: i18n.T("Files and conversation"), Detail: i18n.T("undoes it and every later turn"), Pick: to(true, true)},
		{Label: i18n.T("Files only"), Pick: to(true, false)},
		{Label: i18n.T("Conversation only"), Pick: to(false, true)},
		{Label: i18n.T("Fork from there"), Detail: i18n.T("in a copy; no file changes"), Pick: func() { a.fork(turn.MessageID, turn.Prompt) }},
		{Label: i18n.T("Read its changes"), Pick: func() {
			a.pageChanges(func() ([]api.Turn, error) { return []api.Turn{turn}, nil }, func() { a.pickRewind(turn) })
		}},
	}, 0)
}

func (a *app) showChanges(string) {
	id := a.session.ID
	a.pageChanges(func() ([]api.Turn, error) {
		turns, err := a.bench.Turns(id)
		return slices.DeleteFunc(turns, func(turn api.Turn) bool { return turn.Undone }), err
	}, nil)
}

func (a *app) pageChanges(list func() ([]api.Turn, error), back func()) {
	type change struct {
		prompt string
		diff   diffview.Diff
	}
	id := a.session.ID
	get := func() (changes []change, err error) {
		turns, err := list()
		for _, turn := range turns {
			if len(turn.Files) > 0 && err == nil {
				var diffs []api.FileDiff
				diffs, err = a.bench.Diff(id, turn.MessageID)
				changes = append(changes, change{oneLine(turn.Prompt), patchOf(diffs)})
			}
		}
		return changes, err
	}
	fetch(a, get, func(changes []change) {
		if len(changes) == 0 {
			a.log.Note(i18n.T("No file changed."))
			return
		}
		a.page(&dialog.Pager{Title: i18n.T("Changes"), Close: back, Content: func(width int) (rows []style.Row) {
			mark, _ := a.env.Marks()
			for _, each := range changes {
				body, _ := each.diff.Rows(a.env.Theme, width, math.MaxInt)
				rows = append(append(append(rows, (mark+a.env.Theme.Bold.Paint(each.prompt)).Cut(width)), body...), "")
			}
			return rows
		}})
	})
}
