package editor

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
	"kilogo/internal/tui/keys"
)

func TestKeys(t *testing.T) {
	bindings, _ := keys.New(nil, nil)
	for _, each := range []struct{ text, keys, want string }{
		{"a👩‍👩‍👧b", "left backspace", "a|b"},
		{"e\u0301x", "home delete", "|x"},
		{"one two_2 three", "alt+b ctrl+w", "one |three"},
		{"one two", "ctrl+a alt+d ctrl+e ctrl+y", " twoone|"},
		{"a\nb", "ctrl+u ctrl+u", "a|"},
		{"a\nb", "ctrl+home ctrl+k ctrl+k", "|b"},
		{"世界世界\nabcd", "up", "世界|世界\nabcd"},
		{"aaaa bbbb cccc", "up", "aaaa| bbbb cccc"},
		{"keep this", "ctrl+u ctrl+_", "keep this|"},
		{"keep this", "ctrl+w ctrl+_ alt+_", "keep |"},
	} {
		var e Editor
		e.Set(each.text)
		e.View(12, 5)
		for key := range strings.FieldsSeq(each.keys) {
			e.Press(bindings, key)
		}
		if got := e.Before() + "|" + e.Text()[len(e.Before()):]; got != each.want {
			t.Errorf("%q, then %s: %q, want %q", each.text, each.keys, got, each.want)
		}
	}
}

func TestUndoTakesBackAWord(t *testing.T) {
	bindings, _ := keys.New(nil, nil)
	var e Editor
	for _, letter := range "two words" {
		e.Insert(string(letter))
	}
	if e.Press(bindings, "ctrl+_"); e.Text() != "two" {
		t.Errorf("the text is %q", e.Text())
	}
}

func TestViewHoldsTheCursor(t *testing.T) {
	bindings, _ := keys.New(nil, nil)
	inputs := []string{"a", " ", "\n", "\t", "한", "👍🏽", "\x1b", "long word ", "left", "right", "up", "down", "backspace", "ctrl+w", "alt+f", "ctrl+k", "ctrl+_"}
	testenv.Property(t, func(t *rapid.T) {
		var e Editor
		width := rapid.IntRange(8, 30).Draw(t, "width")
		for _, input := range rapid.SliceOfN(rapid.SampledFrom(inputs), 0, 60).Draw(t, "inputs") {
			if input != "up" && input != "down" && !e.Press(bindings, input) {
				e.Insert(input)
			} else if input == "up" || input == "down" {
				e.Press(bindings, input)
			}
			rows, x, y := e.View(width, 4)
			if !utf8.ValidString(e.Before()) || y >= len(rows) || len(rows) > 4 || x > rows[y].Width() || rows[y].Width() >= width {
				t.Fatalf("%q is shown as %q, with the cursor at %d,%d", e.Text(), rows, x, y)
			}
		}
	})
}
