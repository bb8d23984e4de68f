// Package style turns text into rows for a terminal. Text becomes a Row only through Paint, which
// writes out control characters, so nothing that a model or a file says can drive the terminal.
package style

import (
	"strings"

	"kilogo/internal/term"
)

// Row is one line that is safe to send to a terminal, and leaves no attribute set.
type Row string

// Style is the parameters of an SGR sequence.
type Style string

// None shows text as it is.
const None Style = ""

const tab = "    "

// Paint returns text as a row.
func (s Style) Paint(text string) Row { return s.enclose(visible(text)) }

func (s Style) enclose(shown string) Row {
	if s == None || shown == "" {
		return Row(shown)
	}
	return Row("\x1b[" + string(s) + "m" + shown + "\x1b[m")
}

func visible(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(term.Text(text), "\t", tab), "\n", `\n`)
}

// With returns s with other on top.
func (s Style) With(other Style) Style {
	if s == None || other == None {
		return s + other
	}
	return s + ";" + other
}

// Background is what is known of the terminal's background.
type Background string

// The backgrounds.
const (
	Unknown Background = ""
	Dark    Background = "dark"
	Light   Background = "light"
)

// Theme names the styles. Its zero value has none, for plain mode.
type Theme struct {
	Bold, Faint, Italic, Underline, Struck, Inverse Style
	Accent, Good, Bad, Caution                      Style
	Keyword, Literal, Number, Name                  Style
	// Added and Removed are for a diff's lines, and the Word styles go on top for what changed in them.
	Added, Removed, AddedWord, RemovedWord Style
	// Tinted says that Added and Removed set only the background, which leaves the text free for highlighting.
	Tinted bool
}

// Monochrome returns the theme for NO_COLOR.
func Monochrome() Theme {
	return Theme{
		Bold: "1", Faint: "2", Italic: "3", Underline: "4", Struck: "9", Inverse: "7",
		Accent: "1", Bad: "1", Caution: "1", AddedWord: "7", RemovedWord: "7",
	}
}

// Colored returns a theme in the terminal's own palette, which its user has made legible on their
// background. Only tints need to know that background, and whether it takes 24-bit color.
func Colored(background Background, trueColor bool) Theme {
	t := Monochrome()
	t.Accent, t.Good, t.Bad, t.Caution = "36", "32", "31", "33"
	t.Keyword, t.Literal, t.Number, t.Name = "35", "32", "33", "36"
	t.Added, t.Removed, t.Tinted = "32", "31", background != Unknown
	if background == Light {
		t.Accent, t.Name, t.Caution, t.Number = "34", "34", "38;5;130", "38;5;130"
	}
	switch {
	case background == Dark && trueColor:
		t.Added, t.AddedWord, t.Removed, t.RemovedWord = "48;2;22;52;32", "48;2;34;96;54", "48;2;66;26;30", "48;2;128;42;48"
	case background == Dark:
		t.Added, t.AddedWord, t.Removed, t.RemovedWord = "48;5;22", "48;5;28", "48;5;52", "48;5;88"
	case background == Light:
		t.Added, t.AddedWord, t.Removed, t.RemovedWord = "48;5;194", "48;5;157", "48;5;224", "48;5;217"
	}
	return t
}
