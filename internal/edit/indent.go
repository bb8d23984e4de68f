package edit

import (
	"maps"
	"slices"
	"strings"
)

const (
	blanks    = " \t"
	maxIndent = 400
)

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, blanks))] }

func isBlank(text string) bool { return strings.TrimLeft(text, " \t\n") == "" }

// code returns line without a final comment of the kind that Python, YAML and shells have.
func code(line string) string {
	line, _, _ = strings.Cut(line, " #")
	return strings.TrimRight(line, blanks)
}

// reindent returns h.after with its new lines indented as the file would have them, given the
// lines that h.before matched. It fails wherever that takes a guess about structure.
func reindent(h hunk, matched, file []string) ([]string, bool) {
	levels := map[string]string{} // the model's indentation to the file's
	same, consistent := true, true
	for i, line := range h.before {
		if isBlank(line) {
			continue
		}
		given, actual := indentOf(line), indentOf(matched[i])
		known, seen := levels[given]
		same, consistent = same && given == actual, consistent && (!seen || known == actual)
		levels[given] = actual
	}
	if same {
		return h.after, true
	}
	convert, ok := newConversion(levels, h.after, file)
	if !ok || !consistent {
		return nil, false
	}
	added := make([]bool, len(h.after))
	for _, change := range h.changes {
		for i := change.ReplStart; i < change.ReplEnd; i++ {
			added[i] = true
		}
	}
	after, previous := slices.Clone(h.after), ""
	for i, line := range h.after {
		if isBlank(line) {
			continue
		}
		// A line that is deeper for no reason may have the file's indentation already.
		given := indentOf(line)
		first := previous == "" && given != indentOf(h.before[slices.IndexFunc(h.before, hasText)])
		deeper := previous != "" && len(given) > len(indentOf(previous)) && !opensBlock(previous)
		indent, ok := convert.indent(given)
		if added[i] && (first || deeper || !ok) {
			return nil, false
		}
		after[i], previous = indent+line[len(given):], line
	}
	return after, true
}

func hasText(line string) bool { return !isBlank(line) }

func opensBlock(line string) bool {
	line = code(line)
	return line != "" && strings.IndexByte(`:{([,\=>`, line[len(line)-1]) >= 0 ||
		strings.HasSuffix(line, " do") || strings.HasSuffix(line, " then")
}

// conversion maps widths of indentation along a straight line through the known levels.
type conversion struct {
	from, to       string // a space or a tab
	base, baseTo   int    // the shallowest known level
	step, stepTo   int    // stepTo is 0 if only the base is known
	allowShallower bool
}

func newConversion(levels map[string]string, after, file []string) (conversion, bool) {
	given := slices.SortedFunc(maps.Keys(levels), func(a, b string) int { return len(a) - len(b) })
	shallowest, deepest := given[0], given[len(given)-1]
	c := conversion{
		from: firstIndent([]string{deepest + "."}, after),
		to:   firstIndent([]string{levels[deepest] + "."}, file, after),
		base: len(shallowest), baseTo: len(levels[shallowest]),
		step: 1, stepTo: 1,
	}
	switch {
	case len(given) > 1:
		c.step, c.stepTo, c.allowShallower = len(deepest)-c.base, len(levels[deepest])-c.baseTo, true
		if c.step == 0 || c.stepTo <= 0 {
			return c, false
		}
	case c.from == " " && c.to == "\t":
		if i := slices.IndexFunc(after, func(line string) bool { return hasText(line) && len(indentOf(line)) > c.base }); i >= 0 {
			c.step = len(indentOf(after[i])) - c.base
		}
	case c.from != c.to:
		c.stepTo = 0
	}
	for model, actual := range levels {
		if indent, ok := c.indent(model); !ok || indent != actual {
			return c, false
		}
	}
	return c, true
}

// firstIndent returns the character that the first indented line starts with.
func firstIndent(sources ...[]string) string {
	for _, lines := range sources {
		for _, line := range lines {
			if indentOf(line) != "" && hasText(line) {
				return line[:1]
			}
		}
	}
	return " "
}

func (c conversion) indent(given string) (string, bool) {
	offset := len(given) - c.base
	width := c.baseTo + offset*c.stepTo/c.step
	if strings.Trim(given, c.from) != "" || offset*c.stepTo%c.step != 0 || width < 0 || width > maxIndent ||
		offset < 0 && !c.allowShallower || offset != 0 && c.stepTo == 0 {
		return "", false
	}
	return strings.Repeat(c.to, width), true
}
