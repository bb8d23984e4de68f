package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"kilogo/internal/clip"
)

const (
	beginPatch = "*** Begin Patch"
	endPatch   = "*** End Patch"
	endOfFile  = "*** End of File"
)

// ParsePatch reads a patch in the format of the apply_patch tool.
func ParsePatch(text string) ([]FilePatch, error) {
	lines := splitLines(toLF(text))
	is := func(marker string) func(string) bool {
		return func(line string) bool { return strings.TrimRight(line, blanks) == marker }
	}
	// Models wrap patches in a code fence or a here-document, so what lies outside is skipped.
	begin := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == beginPatch })
	end := slices.IndexFunc(lines, is(endPatch))
	switch {
	case begin < 0:
		return nil, fmt.Errorf("the patch must start with the line %q", beginPatch)
	case end < begin:
		return nil, fmt.Errorf("the patch must end with the line %q; was it cut off?", endPatch)
	case slices.ContainsFunc(lines[:begin], isHeader) || slices.ContainsFunc(lines[end+1:], isHeader):
		return nil, fmt.Errorf("every file must lie between one %q and one %q", beginPatch, endPatch)
	}
	var files []FilePatch
	for at := begin + 1; at < end; {
		next := at + 1
		for next < end && !isHeader(lines[next]) {
			next++
		}
		if isBlank(lines[at]) {
			at++
			continue
		}
		file, bad, err := parseFile(lines[at:next])
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch, %q: %w", at+bad+1, clip.Line(lines[at+bad], 0, 80), err)
		}
		files, at = append(files, file), next
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file")
	}
	return files, nil
}

func parseHeader(line string) (FilePatch, bool) {
	for action, prefix := range [...]string{Add: "*** Add File:", Update: "*** Update File:", Delete: "*** Delete File:"} {
		if path, ok := strings.CutPrefix(line, prefix); ok {
			return FilePatch{Action: Action(action), Path: strings.TrimSpace(path)}, true
		}
	}
	return FilePatch{}, false
}

func isHeader(line string) bool {
	_, ok := parseHeader(line)
	return ok
}

// parseFile reads a header and its lines. With an error it returns the index of the bad line.
func parseFile(lines []string) (file FilePatch, bad int, err error) {
	for lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	file, ok := parseHeader(lines[0])
	if !ok || file.Path == "" {
		return file, 0, errors.New(`expected "*** Add File:", "*** Update File:" or "*** Delete File:" and a path`)
	}
	var content strings.Builder
	for i, line := range lines[1:] {
		moveTo, moves := strings.CutPrefix(line, "*** Move to:")
		switch {
		case file.Action == Delete:
			err = errors.New("a deleted file takes no lines")
		case file.Action == Add && line != "" && line[0] != '+':
			err = errors.New(`every line of an added file starts with "+"`)
		case file.Action == Add:
			content.WriteString(strings.TrimPrefix(line, "+") + "\n")
		case moves && i == 0 && !isBlank(moveTo):
			file.MoveTo = strings.TrimSpace(moveTo)
		default:
			err = file.addLine(line)
		}
		if err != nil {
			return file, i + 1, err
		}
	}
	file.Content = content.String()
	file.hunks = slices.DeleteFunc(file.hunks, func(h patchHunk) bool { return h.isEmpty() })
	changes := slices.ContainsFunc(file.hunks, func(h patchHunk) bool { return len(h.changes) > 0 })
	if file.Action == Update && file.MoveTo == "" && !changes {
		return file, 0, errors.New(`no line after it starts with "+" or "-"`)
	}
	return file, 0, nil
}

func (h *patchHunk) isEmpty() bool { return len(h.before)+len(h.after) == 0 }

func (p *FilePatch) addLine(line string) error {
	anchor, opens := strings.CutPrefix(line, "@@")
	if len(p.hunks) == 0 || opens && !p.hunks[len(p.hunks)-1].isEmpty() {
		if len(p.hunks) > 0 {
			p.hunks[len(p.hunks)-1].dropFinalGap()
		}
		p.hunks = append(p.hunks, patchHunk{})
	}
	h := &p.hunks[len(p.hunks)-1]
	switch {
	case opens:
		if _, rest, numbered := strings.Cut(anchor, " @@"); numbered && strings.HasPrefix(anchor, " -") {
			anchor = rest // the line numbers of a unified diff
		}
		if anchor = strings.TrimSuffix(anchor, " @@"); hasText(anchor) {
			h.anchors = append(h.anchors, anchor)
		}
	case strings.TrimRight(line, blanks) == endOfFile:
		h.atEnd = true
	case line == "" && (h.isEmpty() || h.atEnd):
	case line == "" || line[0] == ' ':
		context := strings.TrimPrefix(line, " ")
		h.before, h.after = append(h.before, context), append(h.after, context)
		if line == "" {
			h.gap++
			return nil
		}
	case line[0] == '-':
		h.openChange().End++
		h.before = append(h.before, line[1:])
	case line[0] == '+':
		h.openChange().ReplEnd++
		h.after = append(h.after, line[1:])
	default:
		return errors.New(`a line of a hunk starts with " ", "-", "+" or "@@"`)
	}
	h.gap = 0
	return nil
}

// dropFinalGap takes empty lines at the end of h for spacing between hunks, not for context.
func (h *patchHunk) dropFinalGap() {
	h.before, h.after = h.before[:len(h.before)-h.gap], h.after[:len(h.after)-h.gap]
}

// openChange returns the change that the next added or removed line belongs to.
func (h *patchHunk) openChange() *lcs.Diff {
	before, after := len(h.before), len(h.after)
	if len(h.changes) == 0 || h.changes[len(h.changes)-1].End != before {
		h.changes = append(h.changes, lcs.Diff{Start: before, End: before, ReplStart: after, ReplEnd: after})
	}
	return &h.changes[len(h.changes)-1]
}
