// Package editor is the text field in which the user writes.
package editor

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"kilogo/internal/tui/keys"
	"kilogo/internal/tui/style"
)

const maxUndo = 200

type state struct {
	text   string
	cursor int // a byte offset, between two characters as a reader sees them
}

// Editor holds text exactly as it was typed. Its zero value is empty.
type Editor struct {
	state
	undo, redo []state
	typing     bool // the last change can take in the next character
	killed     string
	width      int // of the last view
}

// Text returns the whole text.
func (e *Editor) Text() string { return e.text }

// Before returns the text before the cursor.
func (e *Editor) Before() string { return e.text[:e.cursor] }

// Set replaces the text, and puts the cursor at its end.
func (e *Editor) Set(text string) { e.replace(0, len(e.text), text) }

// Insert adds text at the cursor. Undo takes typing back a word at a time.
func (e *Editor) Insert(text string) {
	letter := utf8.RuneCountInString(text) == 1 && strings.TrimSpace(text) != ""
	if e.typing && letter {
		e.state = state{e.Before() + text + e.text[e.cursor:], e.cursor + len(text)}
		return
	}
	e.replace(e.cursor, e.cursor, text)
	e.typing = len(text) <= utf8.UTFMax
}

// ReplaceBefore puts text in the place of the n bytes before the cursor.
func (e *Editor) ReplaceBefore(n int, text string) { e.replace(e.cursor-n, e.cursor, text) }

func (e *Editor) replace(from, to int, text string) {
	if e.text[from:to] != text {
		e.undo, e.redo = append(e.undo[max(len(e.undo)-maxUndo, 0):], e.state), nil
	}
	e.state, e.typing = state{e.text[:from] + text + e.text[to:], from + len(text)}, false
}

func (e *Editor) kill(from, to int) {
	if from < to {
		e.killed = e.text[from:to]
		e.replace(from, to, "")
	}
}

// Press performs the editing step that key is bound to. It returns false if there is none, or if
// the cursor cannot go further up or down.
func (e *Editor) Press(bindings keys.Map, key string) bool {
	is := func(action keys.Action) bool { return bindings.Is(key, action) }
	for action, target := range map[keys.Action]func() int{
		keys.Left: e.left, keys.Right: e.right, keys.WordLeft: e.wordLeft, keys.WordRight: e.wordRight,
		keys.LineStart: e.lineStart, keys.LineEnd: e.lineEnd,
		keys.TextStart: func() int { return 0 }, keys.TextEnd: func() int { return len(e.text) },
	} {
		if is(action) {
			e.cursor, e.typing = target(), false
			return true
		}
	}
	switch {
	case is(keys.Up):
		return e.moveRow(-1)
	case is(keys.Down):
		return e.moveRow(1)
	case is(keys.Backspace):
		e.replace(e.left(), e.cursor, "")
	case is(keys.Delete):
		e.replace(e.cursor, e.right(), "")
	case is(keys.DeleteWordLeft):
		e.kill(e.wordLeft(), e.cursor)
	case is(keys.DeleteWordRight):
		e.kill(e.cursor, e.wordRight())
	case is(keys.DeleteToStart):
		e.kill(min(e.lineStart(), e.left()), e.cursor)
	case is(keys.DeleteToEnd):
		e.kill(e.cursor, max(e.lineEnd(), e.right()))
	case is(keys.Yank):
		e.replace(e.cursor, e.cursor, e.killed)
	case is(keys.Undo):
		e.travel(&e.undo, &e.redo)
	case is(keys.Redo):
		e.travel(&e.redo, &e.undo)
	default:
		return false
	}
	return true
}

func (e *Editor) travel(from, to *[]state) {
	if last := len(*from) - 1; last >= 0 {
		*to = append(*to, e.state)
		e.state, *from, e.typing = (*from)[last], (*from)[:last], false
	}
}

func (e *Editor) lineStart() int { return strings.LastIndexByte(e.Before(), '\n') + 1 }

func (e *Editor) lineEnd() int {
	line, _, _ := strings.Cut(e.text[e.cursor:], "\n")
	return e.cursor + len(line)
}

// left walks from the start of the line, because characters can only be told apart forwards.
func (e *Editor) left() int {
	previous := max(e.cursor-1, 0)
	for at := e.lineStart(); at < e.cursor; {
		character, _ := style.FirstCell(e.text[at:e.cursor])
		previous, at = at, at+len(character)
	}
	return previous
}

func (e *Editor) right() int {
	if e.cursor == len(e.text) {
		return e.cursor
	}
	character, _ := style.FirstCell(e.text[e.cursor:])
	return e.cursor + len(character)
}

func inWord(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M) }

func outsideWord(r rune) bool { return !inWord(r) }

func (e *Editor) wordLeft() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(e.Before(), outsideWord), inWord))
}

func (e *Editor) wordRight() int {
	return len(e.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.text[e.cursor:], outsideWord), inWord))
}
