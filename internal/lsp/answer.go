package lsp

import (
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/clip"
)

const (
	maxResults    = 200
	maxSourceLine = 200
	maxTextLine   = 2000
)

// answer is the tool's result, as it grows.
type answer struct {
	files   Files
	limits  clip.Limits
	subject string // what stands at the position, which shows a model that it has miscounted

	lines             []string
	size              int
	omitted, withheld int
	texts             map[string]lines // by path; nil for a file that may not be read
	shown             map[string]bool
}

func (a *answer) full() bool {
	return a.omitted > 0 || len(a.lines) >= min(maxResults, a.limits.Lines)
}

func (a *answer) add(line string) {
	if line = clip.Line(line, 0, maxTextLine); a.full() || len(a.lines) > 0 && a.size+len(line) >= a.limits.Bytes {
		a.omitted++
		return
	}
	a.lines, a.size = append(a.lines, line), a.size+len(line)+1
}

func (a *answer) text(path string) (text lines, readable bool) {
	text, known := a.texts[path]
	if !known {
		if file := a.files.read(path); file.err == nil || errors.Is(file.err, errTooLarge) {
			text = splitLines(file.text)
		}
		a.texts[path] = text
	}
	return text, text != nil
}

// addPlace adds a position with its line of source, unless the model may not read that file.
func (a *answer) addPlace(uri string, at position, label string) {
	if a.full() {
		a.omitted++
		return
	}
	path, isFile := toPath(uri)
	var text lines
	if isFile {
		text, isFile = a.text(path)
	}
	if !isFile {
		a.withheld++
		return
	}
	source := text.at(at.Line)
	line := a.files.place(path, at, source) + ": "
	if label != "" {
		line += label + ": "
	}
	if line += clip.Line(strings.TrimSpace(source), 0, maxSourceLine); !a.shown[line] {
		a.shown[line] = true
		a.add(line)
	}
}

func (a *answer) String() string {
	all := a.lines
	if a.omitted > 0 {
		all = append(all, fmt.Sprintf("[%d more lines are cut]", a.omitted))
	}
	if a.withheld > 0 {
		all = append(all, fmt.Sprintf("[Results left out, since they are not in files that you may read: %d]", a.withheld))
	}
	if len(all) == 0 {
		return "The language server found nothing" + a.subject + "."
	}
	return strings.Join(all, "\n")
}
