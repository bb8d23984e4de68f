package autocomplete

import (
	"strings"

	"kilogo/internal/secret"
)

const openers, closers, quotes = "([{", ")]}", "\"'`"

// trim returns the part of a model's text that the document does not have already.
func (d document) trim(text string, cutOff bool) string {
	text = plain(text)
	for _, end := range []string{"<|endoftext|>", "<|fim_", "<|file_sep|>", "<|im_end|>", "<fim_", "<EOT>", "[PREFIX]", "[SUFFIX]", "\n\n\n", secret.Placeholder} {
		text, _, _ = strings.Cut(text, end)
	}
	if d.midLine() {
		text, _, _ = strings.Cut(text, "\n")
		text = d.withinLine(text)
	} else {
		if at := strings.LastIndexByte(text, '\n'); cutOff && at > 0 {
			text = text[:at]
		}
		text = strings.TrimRight(d.upToRepeat(text), " \t\n")
	}
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return text
}

// withinLine cuts where text goes on to write the rest of the line again.
func (d document) withinLine(text string) string {
	before, after := d.line()
	var whole, line brackets
	whole.scan(before)
	line = whole
	// The text may close what is open on the line, apart from what the rest of the line closes.
	whole.lowest = whole.depth
	open := whole.depth - line.lowest
	whole.scan(after)
	if closed := line.depth - whole.lowest; closed > 0 {
		floor := line.depth - max(open-closed, 0)
		after = after[:strings.IndexAny(after, closers)]
		for i := range len(text) {
			if line.scan(text[i : i+1]); line.depth < floor {
				text = text[:i]
				break
			}
		}
	}
	if rest, repeats := strings.CutSuffix(strings.TrimRight(text, " \t"), strings.TrimRight(after, " \t")); repeats && strings.TrimSpace(after) != "" {
		return rest
	}
	return text
}

// upToRepeat cuts before a line that the document has next, or that the model is stuck on.
func (d document) upToRepeat(text string) string {
	before, _ := d.line()
	next, previous := "", strings.TrimRight(strings.TrimSuffix(d.prefix, before), " \t\n")
	previous = previous[strings.LastIndexByte(previous, '\n')+1:]
	for line := range strings.Lines(d.suffix) {
		if next = strings.TrimRight(line, " \t\n"); next != "" {
			break
		}
	}
	var inside brackets
	inside.scan(before)
	// A block that the cursor's line opens is closed already if the next line is not indented less.
	if inside.depth -= inside.lowest; indent(next) >= indent(before) {
		inside.depth = 0
	}
	lines := strings.Split(before+text, "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, " \t")
		stuck := i > 1 && lines[i] == lines[i-1] && lines[i] == lines[i-2] || i == 0 && line == previous && len(lines) == 1
		if line != "" && (stuck || line == next && inside.depth <= 0) {
			if stuck && i > 0 {
				i--
			}
			kept := strings.Join(lines[:i], "\n")
			return kept[min(len(before), len(kept)):]
		}
		if i == 0 {
			line = lines[0][len(before):]
		}
		inside.scan(line + "\n")
	}
	return text
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// brackets counts those that are outside quotes. It knows no language, and a quote ends with its line.
type brackets struct {
	depth, lowest int
	quote         byte
	escaped       bool
}

func (b *brackets) scan(text string) {
	for _, c := range []byte(text) {
		switch {
		case b.escaped:
			b.escaped = false
		case c == '\n' || b.quote != 0 && c == b.quote:
			b.quote = 0
		case b.quote != 0:
			b.escaped = c == '\\'
		case strings.IndexByte(quotes, c) >= 0:
			b.quote = c
		case strings.IndexByte(openers, c) >= 0:
			b.depth++
		case strings.IndexByte(closers, c) >= 0:
			b.depth--
			b.lowest = min(b.lowest, b.depth)
		}
	}
}
