package edit

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
)

func utf16LE(s string) string {
	out := "\xff\xfe"
	for _, r := range s {
		out += string([]byte{byte(r), byte(r >> 8)})
	}
	return out
}

// check compares an outcome with want, or with the error text after a leading "!".
func check(t *testing.T, got string, err error, want string) {
	t.Helper()
	if message, refused := strings.CutPrefix(want, "!"); refused {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %q and error %v, want an error with %q", got, err, message)
		}
	} else if err != nil || got != want {
		t.Errorf("got %q and error %v\nwant %q", got, err, want)
	}
}

func TestReplace(t *testing.T) {
	const python = "class A:\n    def f(self):\n        if x:\n            return 1\n        return 2\n"
	tabs := strings.ReplaceAll(python, "    ", "\t")
	for name, c := range map[string]struct{ src, old, with, want string }{
		"CRLF":                   {"a\r\n\tb\r\nc\r\n", "a\n\tb", "a\n\tx\n\ty", "a\r\n\tx\r\n\ty\r\nc\r\n"},
		"CRLF in the edit":       {"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		"CRLF, no final newline": {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"mixed endings":          {"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nx\ny\nd", "a\r\nb\nx\r\ny\r\nd\n"},
		"lone CR":                {"a\rb\r", "a\nb", "x", "!lone CR"},
		"BOM":                    {"\ufeffa\nb\n", "a", "é", "\ufeffé\nb\n"},
		"Latin-1":                {"caf\xe9\nx = 1\n", "x = 1", "x = 2", "caf\xe9\nx = 2\n"},
		"Latin-1 as context":     {"caf\xe9\nx\nx\n", "caf\uFFFD\nx", "caf\uFFFD\ny", "caf\xe9\ny\nx\n"},
		"Latin-1 gets UTF-8":     {"caf\xe9\nx\n", "x", "é", "!not UTF-8"},
		"Latin-1 line changes":   {"caf\xe9 1\n", "caf\uFFFD 1", "caf\uFFFD 2", "!not UTF-8"},
		"Shift-JIS":              {"// \x95\x5c\x8e\xa6\nn = 1\n", "n = 1", "n = 2", "// \x95\x5c\x8e\xa6\nn = 2\n"},
		"half of a character":    {"// \x95\x5c\n", `\`, "/", "!starts inside line 1"},
		"UTF-16":                 {utf16LE("a\r\nb\r\n"), "a\nb", "é\nb", utf16LE("é\r\nb\r\n")},
		"damaged UTF-16":         {utf16LE("ab") + "\x00", "a", "x", "!damaged"},
		"binary":                 {"a\x00b", "a", "x", "!binary"},
		"templates are text":     {"x\n", "x", "$$ $& $' $1 \\1 &amp; &lt;", "$$ $& $' $1 \\1 &amp; &lt;\n"},
		"ambiguous":              {"}\n}\na\n}\n", "}", "]", "!lines [1 2 4]"},
		"overlapping":            {"aaa", "aa", "b", "!lines [1 1]"},
		"very ambiguous":         {strings.Repeat("x\n", 99), "x", "y", "!20] and more"},
		"ambiguous when loose":   {"\ta\n\t\ta\n", "  a", "  b", "!lines [1 2]"},
		"no change":              {"a", "a", "a", "!the same"},
		"empty old text":         {"a", "", "b", "!use write"},
		"empty file":             {"", "", "b", "b"},
		"trailing blanks":        {"a \nb\t\nc", "a\nb\nc", "a\nx\nc", "a \nx\nc"},
		"loose at the end":       {"a \r\nb", "a\nb", "a\nb\nc", "a \r\nb\r\nc"},
		"closest lines":          {python, "if y:\n    return 1", "z", "!closest lines:\n3:         if x:\n4:             return 1"},
		"closest single line":    {python, "def f(self, n):", "z", "!2:     def f(self):"},

		"spaces for tabs": {tabs, "        if x:\n            return 1", "        if x:\n            if y:\n                return 1",
			strings.Replace(tabs, "\t\t\treturn 1", "\t\t\tif y:\n\t\t\t\treturn 1", 1)},
		"spaces for tabs, one line": {tabs, "        return 2", "        if y:\n            go()\n        return 2",
			strings.Replace(tabs, "\t\treturn 2", "\t\tif y:\n\t\t\tgo()\n\t\treturn 2", 1)},
		"one level off": {python, "    if x:\n        return 1", "    if x:\n        log()\n        return 1",
			strings.Replace(python, "return 1", "log()\n            return 1", 1)},
		"one level off, one line": {python, "    return 2", "    log()\n    return 2",
			strings.Replace(python, "return 2", "log()\n        return 2", 1)},
		"half the width": {python, "    if x:\n      return 1\n    return 2", "    return 2\n  def g(self):\n    pass",
			"class A:\n    def f(self):\n        return 2\n    def g(self):\n        pass\n"},
		"first line bare": {python, "return 2", "log()\n        return 2", strings.Replace(python, "return 2", "log()\n        return 2", 1)},
		"bare line gone":  {python, "return 1\n", "", strings.Replace(python, "            return 1\n", "", 1)},

		"all lines bare":          {python, "return 2", "log()\nreturn 2", "!5:         return 2"},
		"bare block":              {"def f():\n    a()\n", "a()", "if x:  # why\n    a()", "!starts inside line 2"},
		"structure differs":       {python, "  return 1\n  return 2", "  return 3\n  return 2", "!other indentation"},
		"only new text is right":  {python, "    return 2", "        log()\n        return 2", "!other indentation"},
		"dedent of unknown width": {python, "    return 2", "    return 2\n  def g(self): pass", "!other indentation"},
		"mixed tabs and spaces":   {tabs, "        return 2", "        log()\n\t\treturn 2", "!other indentation"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Replace(c.src, c.old, c.with, false)
			check(t, got, err, c.want)
		})
	}
}

func TestReplaceAll(t *testing.T) {
	got, err := Replace("a\r\n\ta a\nb", "a", "$1", true)
	check(t, got, err, "$1\r\n\t$1 $1\nb")
	got, err = Replace(strings.Repeat("a", 1<<16), "a", strings.Repeat("b", 1<<10), true)
	check(t, got, err, "!larger than")
}

func TestRewrite(t *testing.T) {
	for _, c := range []struct{ src, content, want string }{
		{"", "a\r\nb\n", "a\r\nb\n"},
		{"\ufeffa\r\nb\r\n", "x\nb\ny", "\ufeffx\r\nb\r\ny"},
		{"a\r\nb\nc\r\n", "a\nb\nx\n", "a\r\nb\nx\r\n"},
		{"a\n", "a\r\n", "a\r\n"},
		{utf16LE("a\r\n"), "é\n", utf16LE("é\r\n")},
		{"caf\xe9\na\n", "caf\uFFFD\nb\n", "caf\xe9\nb\n"},
		{"caf\xe9\n", "café\n", "!not UTF-8"},
	} {
		got, err := Rewrite(c.src, c.content)
		check(t, got, err, c.want)
	}
}

func TestManyChangesSpareTheLinesBetween(t *testing.T) {
	var src string
	for i := range 600 {
		src += fmt.Sprintf("old %d\r\nkept %d\n", i, i)
	}
	want := strings.ReplaceAll(src, "old", "new")
	if got, err := Rewrite(src, toLF(want)); got != want {
		t.Errorf("the endings differ: %v", err)
	}
	if removed := strings.Count(Diff("a", "b", src, want), "\n-"); removed != 600 {
		t.Errorf("the diff removes %d lines", removed)
	}
}

// Whatever form a file has, an edit and a patch of some lines leave the bytes of all others.
func TestOtherLinesKeepTheirBytes(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		filler := rapid.SampledFrom([]string{"", " ", "é", "\xe9", "\x95\x5c", "$1", "\t"})
		var lines []string
		for i := range rapid.IntRange(1, 8).Draw(t, "lines") {
			lines = append(lines, fmt.Sprintf("<%d>%s%s", i, filler.Draw(t, "text"), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")))
		}
		bom := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "bom")
		target := rapid.IntRange(0, len(lines)-1).Draw(t, "target")
		first, last := rapid.IntRange(0, target).Draw(t, "first"), rapid.IntRange(target, len(lines)-1).Draw(t, "last")
		var old, with, patch string
		for i := first; i <= last; i++ {
			line := shown(toLF(lines[i]))
			if old += line; i == target {
				with, patch = with+"new\nlines\n", patch+"-"+line+"+new\n+lines\n"
			} else {
				with, patch = with+line, patch+" "+line
			}
		}
		src := bom + strings.Join(lines, "")
		ending := lines[target][len(strings.TrimRight(lines[target], "\r\n")):]
		lines[target] = "new" + ending + "lines" + ending
		want := bom + strings.Join(lines, "")
		if got, err := Replace(src, old, with, false); got != want {
			t.Fatalf("Replace: got %q, %v; want %q", got, err, want)
		}
		if got, err := update(src, patch); got != want {
			t.Fatalf("patch: got %q, %v; want %q", got, err, want)
		}
	})
}

// A model that is consistently wrong about indentation gets the structure it meant, or a refusal.
func TestReindentKeepsStructure(t *testing.T) {
	units := rapid.SampledFrom([]string{"\t", "  ", "    "})
	applied := 0
	testenv.Property(t, func(t *rapid.T) {
		depths := []int{0}
		for range rapid.IntRange(2, 8).Draw(t, "lines") {
			depths = append(depths, rapid.IntRange(1, depths[len(depths)-1]+1).Draw(t, "depth"))
		}
		first := rapid.IntRange(1, len(depths)-1).Draw(t, "first")
		last := rapid.IntRange(first, len(depths)-1).Draw(t, "last")
		render := func(unit string, shift, from, to int, insert bool) (text string) {
			for i := from; i <= to; i++ {
				indent := strings.Repeat(unit, depths[i]+shift)
				text += fmt.Sprintf("%sline%d:\n", indent, i)
				if insert && i == last {
					text += indent + "added\n"
				}
			}
			return text
		}
		unit, modelUnit, shift := units.Draw(t, "unit"), units.Draw(t, "model's unit"), rapid.IntRange(-1, 1).Draw(t, "shift")
		got, err := Replace(render(unit, 0, 0, len(depths)-1, false),
			render(modelUnit, shift, first, last, false), render(modelUnit, shift, first, last, true), false)
		if want := render(unit, 0, 0, len(depths)-1, true); err == nil && got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
		if err == nil {
			applied++
		}
	})
	if applied < 30 {
		t.Errorf("only %d edits were applied", applied)
	}
}

func FuzzReplace(f *testing.F) {
	f.Add("a\r\n\tb\nc", "  b\nc", "  x\n\n  y", false)
	f.Add("\xff\xfea\x00\n\x00", "a", "é", true)
	f.Add("caf\xe9\n  x\n", "x\n", "", false)
	f.Add("Ղ", "\x82", "\x80", false)
	f.Fuzz(func(t *testing.T, src, old, with string, all bool) {
		got, err := Replace(src, old, with, all)
		if err != nil || all || strings.Contains(src+old+with, "\r") || Text(src) != src || Text(got) != got {
			return
		}
		// Apart from spacing, the result is the source with old replaced.
		squeeze := func(s string) string { return strings.NewReplacer(" ", "", "\t", "", "\n", "").Replace(s) }
		src, old, with, got = squeeze(src), squeeze(shown(old)), squeeze(with), squeeze(got)
		for i := range len(src) + 1 {
			if strings.HasPrefix(src[i:], old) && got == src[:i]+with+src[i+len(old):] {
				return
			}
		}
		t.Errorf("got %q", got)
	})
}
