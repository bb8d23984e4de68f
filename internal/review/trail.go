package review

import (
	"fmt"
	"slices"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/checkpoint/tree"
)

// trail follows one file through a session's changes, the user's verdicts and others' edits.
type trail struct {
	path     string
	contents *checkpoint.Contents
	state    tree.State
	isText   bool
	last     string // names the agent's latest change
	draft
	// whole is set once an undecided change has more to it than lines: then the file is one hunk.
	whole *origin
}

// origin is what the rejection of a whole file goes back to.
type origin struct {
	state  tree.State
	text   *string // if set, its content
	parts  []string
	edited bool
}

// follow replays one of the agent's changes, which name stands for in verdicts.
func (t *trail) follow(name string, change checkpoint.Change, accepted set) {
	if t.last != "" && t.state.Same(change.After) {
		return // a tool's change, seen again by a scan
	}
	t.move(change.Before, nil)
	wasText := t.isText
	t.last = name
	if accepted[name] {
		t.move(change.After, nil)
		return
	}
	text, isText := t.read(change.After)
	if t.whole == nil && wasText && isText {
		t.state = change.After
		t.advance(text, func(index int) string {
			if part := fmt.Sprint(name, "/", index); !accepted[part] {
				return part
			}
			return ""
		})
		return
	}
	t.move(change.After, []string{name})
}

// move goes to another state, by the agent's parts or else by someone else's hand.
func (t *trail) move(to tree.State, parts []string) {
	if t.last != "" && t.state.SameContent(to) {
		t.state = to
		return
	}
	text, isText := t.read(to)
	if t.whole == nil && (parts != nil || len(t.hunks) > 0 && !isText) {
		t.whole = &origin{state: t.state}
		if t.isText {
			t.whole.text = new(t.original())
		}
		for _, h := range t.hunks {
			t.whole.parts, t.whole.edited = append(t.whole.parts, h.parts...), t.whole.edited || h.edited
		}
		t.hunks = nil
	}
	t.state, t.isText = to, isText
	t.advance(text, nil)
	if w := t.whole; w != nil {
		w.parts, w.edited = append(w.parts, parts...), w.edited || parts == nil
		if w.text == nil && w.state.SameContent(to) || w.text != nil && isText && *w.text == text {
			t.whole = nil
		}
	}
}

func (t *trail) read(state tree.State) (text string, isText bool) {
	if state.Kind != tree.File {
		return "", false
	}
	if text, isText = t.contents.Text(t.path, state); !isText {
		return "", false
	}
	return text, true
}

// reject replays a verdict, so that its effect on the file is not taken for an edit of the user's.
func (t *trail) reject(parts set) {
	if w := t.whole; w != nil && slices.ContainsFunc(w.parts, func(part string) bool { return parts[part] }) {
		t.whole, t.draft, t.last = nil, draft{}, ""
	} else if slices.ContainsFunc(t.hunks, parts.holds) {
		t.draft, t.state = *t.without(parts.holds), tree.State{Kind: tree.File, Mode: t.state.Mode}
	}
}

// sheet returns what is undecided, or false if nothing is.
func (t *trail) sheet(fileName string) (sheet, bool) {
	file := api.ReviewFile{Path: fileName, Name: t.path, Status: status(true, true)}
	w := t.whole
	if w == nil {
		return newSheet(file, &t.draft, ""), len(t.hunks) > 0
	}
	existed, exists := w.state.Kind != tree.Absent, t.state.Kind != tree.Absent
	file.Status, file.Binary = status(existed, exists), existed && w.text == nil || exists && !t.isText
	d := wholeDraft("", t.text(), w.parts, w.edited)
	if w.text != nil {
		d = wholeDraft(*w.text, t.text(), w.parts, w.edited)
	}
	return newSheet(file, d, fmt.Sprint(t.state.ID)), true
}

// revision returns the change that takes the hunks made of parts back.
func (t *trail) revision(parts set) checkpoint.Revision {
	if w := t.whole; w != nil {
		return checkpoint.Revision{Path: t.path, From: t.state, To: w.state, Text: w.text}
	}
	return checkpoint.Revision{Path: t.path, From: t.state, To: t.state, Text: new(t.without(parts.holds).text())}
}
