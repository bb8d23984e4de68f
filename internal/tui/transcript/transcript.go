// Package transcript turns a session's events into rows: those that are final, for the scrollback,
// and those that still change.
package transcript

import (
	"cmp"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/markdown"
	"kilogo/internal/tui/style"
)

const maxRequestRows = 20

// Look is how a transcript is shown.
type Look struct {
	Theme     *style.Theme
	Width     int
	Directory string // paths in it are shown relative
	Expanded  bool   // tools' output is shown whole
	Thinking  bool   // reasoning is kept
	Plain     bool   // words stand in for signs
}

// kind is what a block of rows is, as far as the space around it goes.
type kind int

const (
	paragraph kind = iota
	oneLiner       // they follow each other without a gap
	prose
)

// Transcript shows one session after another.
type Transcript struct {
	Look
	Tally

	settled []style.Row
	last    kind

	message   api.MessageInfo // whose parts are arriving
	echoed    bool            // the request that is about to arrive is shown already
	hidden    bool            // the message is that request
	userShell bool            // the turn runs the user's own command

	draft    *draft
	streamed map[api.PartType]*strings.Builder // of the message
	running  []api.Part
	children map[string]*child
}

// draft is the text or reasoning that is arriving.
type draft struct {
	id     string
	kind   api.PartType
	stream *markdown.Stream // nil for reasoning that is not kept
	begun  bool
}

// Take returns the rows that have become final since the last call.
func (t *Transcript) Take() []style.Row {
	rows := t.settled
	t.settled = nil
	return rows
}

// Add puts rows of the interface's own in the transcript.
func (t *Transcript) Add(rows ...style.Row) { t.add(paragraph, rows) }

func (t *Transcript) add(next kind, rows []style.Row) {
	if len(rows) > 0 {
		t.settled, t.last = append(t.settled, t.spaced(next, rows)...), next
	}
}

func (t *Transcript) spaced(next kind, rows []style.Row) []style.Row {
	if len(rows) == 0 || next == t.last && next != paragraph {
		return rows
	}
	return append([]style.Row{""}, rows...)
}

func (t *Transcript) marked(look style.Style, sign, word, text string, textLook style.Style) []style.Row {
	mark := t.mark(look, sign, word)
	return style.Hang(mark, textLook.Wrap(strings.TrimSpace(text), t.Width-mark.Width()))
}

func (t *Transcript) mark(look style.Style, sign, word string) style.Row {
	if t.Plain {
		return style.None.Paint(word)
	}
	return look.Paint(sign) + " "
}

// Note tells the user something.
func (t *Transcript) Note(text string) {
	t.Add(t.marked(t.Theme.Faint, "·", "", text, t.Theme.Faint)...)
}

// Warn tells the user of a problem that stops nothing.
func (t *Transcript) Warn(text string) {
	t.Add(t.marked(t.Theme.Caution, "!", i18n.T("Warning")+": ", text, t.Theme.Caution)...)
}

// Fail tells the user why something did not happen.
func (t *Transcript) Fail(err error) {
	if api.AsError(err).Name == api.AbortedError {
		t.Add(t.marked(t.Theme.Caution, "■", "", i18n.T("Interrupted. Say what to do instead."), t.Theme.Faint)...)
	} else {
		t.Add(t.marked(t.Theme.Bad, "✗", i18n.T("Error")+": ", err.Error(), t.Theme.Bad)...)
	}
}

// Echo shows a request at once, as the user typed it, in the place of the one that will be stored.
func (t *Transcript) Echo(text string) {
	t.request(text)
	t.echoed = true
}

func (t *Transcript) request(text string) {
	rows := t.marked(t.Theme.Accent, "❯", i18n.T("You")+": ", text, t.Theme.Bold)
	if more := len(rows) - maxRequestRows; more > 1 && !t.Expanded {
		rows = append(rows[:maxRequestRows], "  "+t.more(more))
	}
	t.Add(rows...)
	t.userShell = strings.HasPrefix(text, "!")
}

func (t *Transcript) more(lines int) style.Row {
	return t.Theme.Faint.Paint(i18n.T("… {count} more lines", "count", lines))
}

// EndTurn settles what is left of a turn, and reports whether its request was stored.
func (t *Transcript) EndTurn() (stored bool) {
	t.closeDraft()
	for _, part := range t.running {
		t.addCall(part)
	}
	stored = !t.echoed
	t.running, t.children, t.echoed, t.todo = nil, nil, false, ""
	return stored
}

// Replay shows stored messages.
func (t *Transcript) Replay(messages []api.Message) {
	for _, message := range messages {
		t.begin(message.Info)
		for _, part := range message.Parts {
			t.part(part)
		}
		t.EndTurn()
		if message.Info.Error != nil {
			t.Fail(message.Info.Error)
		}
	}
}

// Event takes news of the session or of its subagents.
func (t *Transcript) Event(event api.Event) {
	if event.Message != nil {
		t.count(*event.Message, event.ParentID == "")
	}
	switch {
	case event.Notice != nil && event.Notice.Warning:
		t.Warn(event.Notice.Text)
	case event.Notice != nil:
		t.Note(event.Notice.Text)
	case event.ParentID != "":
		t.follow(event)
	case event.Message != nil && event.Message.ID != t.message.ID:
		t.begin(*event.Message)
	case event.Part != nil:
		t.note(*event.Part, t.message)
		t.part(*event.Part)
	case event.Delta != nil && t.draft != nil && t.draft.id == event.Delta.PartID:
		t.write(event.Delta.Text)
	case event.Removed != nil:
		t.retract()
	}
}

func (t *Transcript) begin(info api.MessageInfo) {
	t.closeDraft()
	t.message, t.streamed = info, map[api.PartType]*strings.Builder{api.TextPart: {}, api.ReasoningPart: {}}
	t.hidden = info.Summary && !t.Expanded
}

func (t *Transcript) part(part api.Part) {
	isProse := part.Type == api.TextPart || part.Type == api.ReasoningPart
	switch {
	case part.Type == api.CompactionPart:
		t.Note(i18n.T("The conversation so far was summarized, to make room."))
	case part.Type == api.ToolPart && part.State != nil:
		t.closeDraft()
		t.call(part)
	case t.hidden || part.Synthetic:
	case part.Type == api.FilePart:
		if !t.echoed {
			t.Note(i18n.T("Attached {name}", "name", cmp.Or(part.Filename, part.MIME)))
		}
	case isProse && t.message.Role == api.User:
		if t.echoed && !t.message.Steers {
			t.echoed, t.hidden = false, true
		} else {
			t.request(part.Text)
		}
	case isProse && part.Text == "" && part.Time != nil && part.Time.End == 0:
		t.openDraft(part)
	case isProse:
		t.finishProse(part)
	}
}

func (t *Transcript) openDraft(part api.Part) {
	t.closeDraft()
	t.draft = &draft{id: part.ID, kind: part.Type}
	if part.Type == api.TextPart {
		t.draft.stream = markdown.NewStream(t.Theme)
	} else if t.Thinking {
		t.draft.stream = markdown.NewStream(&style.Theme{})
	}
}

// finishProse shows what of a finished part did not come as deltas.
func (t *Transcript) finishProse(part api.Part) {
	streamed, whole := strings.TrimLeft(t.streamed[part.Type].String(), " \r\n"), strings.TrimSpace(part.Text)
	if !strings.Contains(streamed, whole) {
		if t.draft == nil || t.draft.kind != part.Type {
			t.openDraft(part)
		}
		t.write(strings.TrimPrefix(whole, streamed))
	}
	if t.draft != nil && t.draft.kind == part.Type {
		t.closeDraft()
	}
}

func (t *Transcript) write(text string) {
	t.streamed[t.draft.kind].WriteString(text)
	if t.draft.stream != nil {
		t.addProse(t.draft.stream.Write(text, t.proseWidth()))
	}
}

func (t *Transcript) proseWidth() int {
	if t.draft.kind == api.ReasoningPart {
		return t.Width - 2
	}
	return t.Width
}

func (t *Transcript) dress(rows []style.Row) []style.Row {
	if t.draft.kind == api.ReasoningPart {
		for i, row := range rows {
			rows[i] = t.mark(t.Theme.Faint, "┆", i18n.T("Thinking")+": ") + t.Theme.Faint.With(t.Theme.Italic).Paint(row.Text())
		}
	}
	return rows
}

func (t *Transcript) addProse(rows []style.Row) {
	t.draft.begun = t.draft.begun || len(rows) > 0
	t.add(prose, t.dress(rows))
}

func (t *Transcript) closeDraft() {
	if t.draft != nil && t.draft.stream != nil {
		t.addProse(t.draft.stream.Close(t.proseWidth()))
	}
	if t.draft = nil; t.last == prose {
		t.last = paragraph
	}
}

// retract drops a reply that broke off. What is in the scrollback cannot be taken back.
func (t *Transcript) retract() {
	if t.draft != nil && t.draft.begun {
		t.Note(i18n.T("That reply broke off, and does not count."))
	}
	t.draft = nil
	t.begin(t.message)
}

// Live returns the rows that still change, at most height of them. It may make others final.
func (t *Transcript) Live(height int) (rows []style.Row) {
	if t.draft != nil && t.draft.stream != nil {
		final, live := t.draft.stream.Pending(t.proseWidth())
		t.addProse(final)
		return style.Tail(t.spaced(prose, t.dress(live)), height)
	}
	if t.draft != nil {
		thought := t.streamed[api.ReasoningPart].String()
		lines := style.None.Wrap(strings.TrimSpace(thought[strings.LastIndexByte(thought[:max(len(thought)-2000, 0)], ' ')+1:]), t.proseWidth())
		return style.Tail(t.spaced(paragraph, t.dress(style.Tail(slices.DeleteFunc(lines, func(row style.Row) bool { return row == "" }), 3))), height)
	}
	for _, part := range t.running {
		rows = append(rows, t.runningRows(part)...)
	}
	if height > 2 && len(rows) >= height { // the first calls are the ones at work
		rows = append(rows[:height-2], t.more(len(rows)-height+2))
	}
	return style.Tail(t.spaced(oneLiner, rows), height)
}

// Activity says in a word or a few what the agent is doing.
func (t *Transcript) Activity() string {
	if t.draft != nil && t.draft.kind == api.ReasoningPart {
		return i18n.T("Thinking")
	}
	return cmp.Or(t.todo, i18n.T("Working"))
}
