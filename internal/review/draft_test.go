package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kilogo/internal/api"
	"kilogo/internal/edit"
	"kilogo/internal/testenv"
)

// texts have few different lines, so that differences can be placed in many ways.
func texts() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{"a\n", "b\n", "a\r\n", "\n", "}\n", "\xe9\n", "\uFEFF", "c"})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 14), func(all []string) string { return strings.Join(all, "") })
}

func partsOf(name any) func(int) string {
	return func(i int) string { return fmt.Sprint(name, "/", i) }
}

func TestSelectionTakesEachHunkFromItsSide(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		before, after := texts().Draw(t, "before"), texts().Draw(t, "after")
		d := &draft{lines: edit.Lines(before)}
		d.advance(after, partsOf(0))
		s := newSheet(api.ReviewFile{}, d, "")
		if s.Before != before || s.After != after {
			t.Fatalf("the sheet goes from %q to %q", s.Before, s.After)
		}
		// The expectation is built on the old text, from the numbers that a client gets.
		want, rejected := edit.Lines(before), set{}
		for _, h := range slices.Backward(s.Hunks) {
			if rejected[h.ID] = rapid.Bool().Draw(t, "reject"); !rejected[h.ID] {
				want = slices.Replace(want, h.OldStart-1, h.OldStart-1+h.OldLines, edit.Lines(after)[h.NewStart-1:][:h.NewLines]...)
			}
		}
		rest := d.without(setOf(s.named(rejected)).holds)
		if rest.text() != strings.Join(want, "") || rest.original() != before {
			t.Fatalf("got %q, from %q; want %q", rest.text(), rest.original(), want)
		}
		for _, h := range newSheet(api.ReviewFile{}, rest, "").Hunks {
			if gone, known := rejected[h.ID]; gone || !known {
				t.Fatalf("%+v has a new id, or was rejected", h)
			}
		}
	})
}

func TestHunksOfManyTurnsLeadBackToTheStart(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		start := texts().Draw(t, "start")
		d := &draft{lines: edit.Lines(start)}
		for turn, text := range rapid.SliceOfN(texts(), 1, 5).Draw(t, "turns") {
			if d.advance(text, partsOf(turn)); d.original() != start || d.text() != text {
				t.Fatalf("after turn %d the draft goes from %q to %q", turn, d.original(), d.text())
			}
		}
	})
}

func TestRejectionLosesNoLineOfTheUsers(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		d := &draft{lines: edit.Lines(texts().Draw(t, "start"))}
		for step := range rapid.IntRange(1, 6).Draw(t, "steps") {
			from := rapid.IntRange(0, len(d.lines)).Draw(t, "from")
			to := rapid.IntRange(from, min(from+2, len(d.lines))).Draw(t, "to")
			line, partOf := fmt.Sprintf("agent %d", step), partsOf(step)
			if rapid.Bool().Draw(t, "by the user") {
				line, partOf = fmt.Sprintf("user %d", step), nil
			}
			line += rapid.SampledFrom([]string{"\n", "\n", ""}).Draw(t, "ending")
			d.advance(strings.Join(slices.Concat(d.lines[:from], []string{line}, d.lines[to:]), ""), partOf)
		}
		rest := d.without(func(h hunk) bool { return !h.edited && rapid.Bool().Draw(t, "reject") })
		if !slices.Equal(rest.lines, edit.Lines(rest.text())) {
			t.Fatalf("lines have run together: %q", rest.lines)
		}
		for _, line := range d.lines {
			if strings.Contains(line, "user") && !strings.Contains(line, "agent") && !strings.Contains(rest.text(), strings.TrimSpace(line)) {
				t.Fatalf("%q is not in %q", line, rest.text())
			}
		}
	})
}
