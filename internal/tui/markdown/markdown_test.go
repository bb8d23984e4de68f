package markdown

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
	"kilogo/internal/tui/style"
)

// whole lays out a text that arrives in one piece.
func whole(theme *style.Theme, text string, width int) []style.Row {
	s := NewStream(theme)
	return append(s.Write(text, width), s.Close(width)...)
}

func shown(rows []style.Row) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = row.Text()
	}
	return strings.Join(lines, "\n")
}

func TestLayout(t *testing.T) {
	theme := style.Colored(style.Dark, false)
	for source, want := range map[string]string{
		"one two three four five six seven":                              "one two three four\nfive six seven",
		"日本語の文章には空白がないので折り返す":                                            "日本語の文章には空白\nがないので折り返す",
		"# Title\ntext\r\nmore":                                          "Title\n\ntext\nmore",
		"9. a\n10. b b b b b b b b b b":                                  "9. a\n10. b b b b b b b b\n    b b",
		"- a\n\n  b\n  ```sh\n  x\n\n  y\n  ```\n- c":                    "- a\n\n  b\n  x\n\n  y\n- c",
		"> quoted\n> > twice":                                            "│ quoted\n│ \n│ │ twice",
		"````md\n```\n# no heading\n```\n````\nafter":                    "```\n# no heading\n```\n\nafter",
		"```\nlong code is left for the terminal\n```":                   "long code is left for the terminal",
		"Vec<T> &amp; a\\*b":                                             "Vec<T> & a*b",
		"[bank](https://e.org)":                                          "bank (https://e.org)",
		"[a][1]\n\n[1]: https://e.org":                                   "[a][1]\n\n[1]: https://e.org",
		"- [x] done\n- [ ] open":                                         "- [x] done\n- [ ] open",
		"|a|b|\n|-|-:|\n|one two three four five|1|":                     "a                  b\n─────────────────  ─\none two three      1\nfour five",
		"|first|second|third|\n|-|-|-|\n|aaaaaaaaa|bbbbbbbbb|ccccccccc|": "first: aaaaaaaaa\nsecond: bbbbbbbbb\nthird: ccccccccc",
	} {
		got := shown(whole(&theme, source, 20))
		if got != want {
			t.Errorf("%q is shown as\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestDeepNestingIsNotIndentedFurther(t *testing.T) {
	theme := style.Colored(style.Dark, false)
	quotes, list := "", ""
	for level := range 30 {
		quotes += strings.Repeat("> ", level+1) + "word\n"
		list += strings.Repeat("  ", level) + "- word\n"
	}
	for _, source := range []string{strings.Repeat("> ", 5000) + "word", quotes, list} {
		got := shown(whole(&theme, source, 80))
		tooLong := func(row string) bool { return utf8.RuneCountInString(row) > 2*maxDepth+len("word") }
		if strings.Count(got+"\n", "word\n") != strings.Count(source, "word") || slices.ContainsFunc(strings.Split(got, "\n"), tooLong) {
			t.Errorf("got\n%s", got)
		}
	}
}

// stream gives source in pieces, with a frame after each.
func stream(theme *style.Theme, source string, width int, size func() int) (rows []style.Row) {
	s := NewStream(theme)
	for source != "" {
		n := min(size(), len(source))
		rows = append(rows, s.Write(source[:n], width)...)
		final, _ := s.Pending(width)
		rows, source = append(rows, final...), source[n:]
	}
	return append(rows, s.Close(width)...)
}

func TestStreamingChangesNothing(t *testing.T) {
	theme := style.Colored(style.Dark, false)
	pieces := []string{
		"word ", "several plain words in a row, enough to wrap ", "snake_case ", "世界", "\n", "\n\n", "\n- ", "\n  - ", "\n1. ", "\n# ", "\n> ",
		"**", "*", " _", "_ ", "`", "~~", "[", "](https://example.org)", "\n```go\n", "\n```\n", "\n---\n", "\n|a|b|\n|-|-|\n", "|", "&amp;", "\n    ",
	}
	testenv.Property(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "source"), "")
		width, size := rapid.IntRange(12, 60).Draw(t, "width"), rapid.IntRange(1, 20).Draw(t, "size")
		got, want := stream(&theme, source, width, func() int { return size }), whole(&theme, source, width)
		if !slices.Equal(got, want) {
			t.Fatalf("%q streams as\n%q\nbut is\n%q", source, got, want)
		}
	})
}

func TestLongParagraphSettlesWhileItArrives(t *testing.T) {
	s := NewStream(&style.Theme{})
	s.Write(strings.Repeat("word ", 100), 20)
	if final, live := s.Pending(20); len(final) != 23 || len(live) != 2 {
		t.Errorf("%d rows are final and %d live", len(final), len(live))
	}
	// The window narrows in mid-paragraph.
	if rest := shown(s.Close(10)); strings.Count(rest, "word") != 8 {
		t.Errorf("the rest is %q", rest)
	}
}

func TestEndlessLineIsKeptWhole(t *testing.T) {
	source := strings.Repeat("é", 3*maxPiece)
	if got := strings.ReplaceAll(shown(whole(&style.Theme{}, source, 80)), "\n", ""); got != source {
		t.Errorf("%d of %d bytes are shown", len(got), len(source))
	}
}

func FuzzNoControlCharacterPasses(f *testing.F) {
	f.Add("# \x1b[2J &#27; `\x07` [a](\x1b) <b\x9b>\n```\x1b\n\x1b\n```\n|\x1b|\n|-|\n|&#x9b;|", 10)
	f.Add(strings.Repeat("> - ", 200)+"x", 0)
	f.Fuzz(func(t *testing.T, source string, width int) {
		for _, row := range stream(&style.Theme{}, source, width%200, func() int { return 64 }) {
			if strings.ContainsFunc(string(row), func(r rune) bool { return r < ' ' || r >= 0x7f && r < 0xa0 }) {
				t.Fatalf("row %q", row)
			}
		}
	})
}
