// Package dialog has what takes the prompt's place for a while: lists, fields and a pager.
package dialog

import (
	"strings"

	"kilogo/internal/i18n"
	"kilogo/internal/tui/editor"
	"kilogo/internal/tui/keys"
	"kilogo/internal/tui/screen"
	"kilogo/internal/tui/style"
)

// Env is the surroundings of a dialog.
type Env struct {
	Theme         *style.Theme
	Keys          keys.Map
	Width, Height int
	Plain         bool
}

// Key is a key press, or with no Name a paste.
type Key struct {
	Name string // as in "ctrl+a"
	Text string // what it types
}

// Dialog takes keys until it closes.
type Dialog interface {
	// Press returns nil to stay open, or else what to do once it is closed.
	Press(env Env, key Key) (then func())
	View(env Env) screen.Frame
}

// Marks returns the signs for the chosen row of a list and for the others.
func (env Env) Marks() (chosen, other style.Row) {
	if env.Plain {
		return "> ", "  "
	}
	return env.Theme.Accent.Paint("❯ "), "  "
}

func (env Env) hint(text string) []style.Row {
	return style.Hang("  ", env.Theme.Faint.Wrap(text, env.Width-2))
}

func cancels(key Key) bool { return key.Name == "esc" || key.Name == "ctrl+c" }

func orNothing(then func()) func() {
	if then == nil {
		return func() {}
	}
	return then
}

// typeInto gives a key to a field of one line.
func typeInto(field *editor.Editor, env Env, key Key) {
	if key.Name == "" {
		key.Text = strings.Join(strings.Fields(key.Text), " ")
	}
	if key.Text != "" {
		field.Insert(key.Text)
	} else {
		field.Press(env.Keys, key.Name)
	}
}

// addField appends a field to frame, and gives it the cursor.
func addField(frame *screen.Frame, env Env, label style.Row, field *editor.Editor, placeholder string) {
	rows, x, y := field.View(env.Width-label.Width(), 4)
	if field.Text() == "" && !env.Plain {
		rows[0] = env.Theme.Faint.Paint(placeholder)
	}
	frame.X, frame.Y, frame.Cursor = label.Width()+x, len(frame.Rows)+y, true
	frame.Rows = append(frame.Rows, style.Hang(label, rows)...)
}

// Input asks for one line.
type Input struct {
	Title, Hint string
	Secret      bool
	Field       editor.Editor
	Accept      func(text string)
	Cancel      func()
}

// Press implements Dialog.
func (d *Input) Press(env Env, key Key) func() {
	switch text := strings.TrimSpace(d.Field.Text()); {
	case cancels(key):
		return orNothing(d.Cancel)
	case key.Name == "enter" && text != "":
		return func() { d.Accept(text) }
	}
	typeInto(&d.Field, env, key)
	return nil
}

// View implements Dialog.
func (d *Input) View(env Env) screen.Frame {
	frame, field := screen.Frame{Rows: env.Theme.Bold.Wrap(d.Title, env.Width)}, &d.Field
	if d.Secret {
		field = &editor.Editor{}
		field.Set(strings.Repeat("*", min(len(d.Field.Text()), 40)))
	}
	mark, _ := env.Marks()
	addField(&frame, env, mark, field, "")
	frame.Rows = append(frame.Rows, env.hint(strings.TrimPrefix(d.Hint+" · "+i18n.T("enter accepts · esc cancels"), " · "))...)
	return frame
}
