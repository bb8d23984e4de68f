package lsp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	severityError   = 1
	severityWarning = 2

	// Of one report. The first few errors mostly explain the rest.
	maxPerFile, maxFindings = 10, 30
)

// diagnostic is the protocol's.
type diagnostic struct {
	Range    span
	Severity int
	Code     json.RawMessage
	Message  string
}

// finding is an error or warning.
type finding struct {
	at            position
	warning       bool
	code, message string
	line          string // that it is on, if the document was open
}

// snapshot is a server's findings at one moment, by path.
type snapshot map[string][]finding

func (s snapshot) add(path string, diagnostics []diagnostic, text lines) {
	known := map[finding]bool{}
	for _, each := range s[path] {
		known[each] = true
	}
	for _, d := range diagnostics {
		f := finding{d.Range.Start, d.Severity == severityWarning, string(d.Code), d.Message, text.at(d.Range.Start.Line)}
		if d.Severity <= severityWarning && !known[f] { // one without a severity is an error
			known[f], s[path] = true, append(s[path], f)
		}
	}
}

// lineNumbers matches the places that a message names, which move with an edit above them.
var lineNumbers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(:|\bline )\d+`) })

// newErrors returns the errors of after that before does not have. An error that has only moved is
// not new. Of several alike, those on a line that reads as it did are taken for the old ones.
func newErrors(before, after snapshot) snapshot {
	kind := func(f finding) string {
		return fmt.Sprint(f.warning, f.code, "\x00", lineNumbers().ReplaceAllString(f.message, ""))
	}
	onSameText := func(f finding) string { return kind(f) + "\x00" + strings.TrimSpace(f.line) }
	inSamePlace := func(f finding) string { return fmt.Sprint(onSameText(f), "\x00", f.at) }
	fresh := snapshot{}
	for path, now := range after {
		old := before[path]
		for _, key := range []func(finding) string{inSamePlace, onSameText, kind} {
			old, now = without(old, now, key), without(now, old, key)
		}
		if now = slices.DeleteFunc(now, func(f finding) bool { return f.warning }); len(now) > 0 {
			fresh[path] = now
		}
	}
	return fresh
}

// without returns list less one finding for each of others that has the same key.
func without(list, others []finding, key func(finding) string) (rest []finding) {
	count := map[string]int{}
	for _, each := range others {
		count[key(each)]++
	}
	for _, each := range list {
		k := key(each)
		if count[k]--; count[k] < 0 {
			rest = append(rest, each)
		}
	}
	return rest
}

// describe returns a line for each finding in a file that the model may read: those in the files
// named first, then errors before warnings.
func (s snapshot) describe(files Files, first []string, limit int) (described []string) {
	hasError := func(path string) bool {
		return slices.ContainsFunc(s[path], func(f finding) bool { return !f.warning })
	}
	rank := func(earlier bool) int { return map[bool]int{false: 1}[earlier] }
	paths := slices.SortedFunc(maps.Keys(s), func(a, b string) int {
		return cmp.Or(rank(slices.Contains(first, a))-rank(slices.Contains(first, b)), rank(hasError(a))-rank(hasError(b)), cmp.Compare(a, b))
	})
	omitted := 0
	for _, path := range paths {
		if len(described) >= limit {
			if files.allows(path) {
				omitted += len(s[path])
			}
			continue
		}
		file := files.read(path)
		if file.err != nil {
			continue
		}
		text, count := splitLines(file.text), min(len(s[path]), maxPerFile, limit-len(described))
		omitted += len(s[path]) - count
		findings := slices.SortedStableFunc(slices.Values(s[path]), func(a, b finding) int {
			return cmp.Or(rank(!a.warning)-rank(!b.warning), cmp.Compare(a.at.Line, b.at.Line), cmp.Compare(a.at.Character, b.at.Character))
		})
		for _, f := range findings[:count] {
			if f.warning {
				f.message = "warning: " + f.message
			}
			described = append(described, files.place(path, f.at, cmp.Or(f.line, text.at(f.at.Line)))+": "+oneLine(f.message))
		}
	}
	if omitted > 0 {
		described = append(described, fmt.Sprintf("[and %d more]", omitted))
	}
	return described
}
