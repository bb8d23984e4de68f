package browser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/clip"
)

const (
	maxEntries    = 200
	maxNotices    = 10
	maxEntryBytes = 1000
)

type level int

const (
	chatter level = iota
	warning
	problem
)

type entry struct {
	level    level
	text     string
	times    int
	reported bool
}

func (e *entry) String() string {
	if e.times > 1 {
		return fmt.Sprintf("%s (%d times)", e.text, e.times)
	}
	return e.text
}

// journal is what pages have said and done. The instance's lock guards it.
type journal struct {
	entries []*entry
	dropped int
	notices []string
}

// Report is what happened in the browser since the report before.
type Report struct {
	Notices []string // dialogs, pop-ups and the like
	Errors  []string // in the console, and failed requests
	Others  int      // how many further messages the console has
}

func brief(text string) string { return strings.Clone(clip.Line(text, 0, maxEntryBytes)) }

func (j *journal) notice(pattern string, args ...any) {
	if text := brief(fmt.Sprintf(pattern, args...)); len(j.notices) < maxNotices && !slices.Contains(j.notices, text) {
		j.notices = append(j.notices, text)
	}
}

func (j *journal) log(level level, text string) {
	text = brief(text)
	if i := slices.IndexFunc(j.entries, func(e *entry) bool { return !e.reported && e.text == text }); i >= 0 {
		j.entries[i].times++
		return
	}
	if len(j.entries) == maxEntries {
		// A flood of logging must not push out an error that the model has yet to see.
		i := slices.IndexFunc(j.entries, func(e *entry) bool { return e.reported || e.level != problem })
		if j.dropped++; i < 0 {
			return
		}
		j.entries = slices.Delete(j.entries, i, i+1)
	}
	j.entries = append(j.entries, &entry{level: level, text: text, times: 1})
}

func (in *instance) takeReport() (report Report) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, text := range in.notices {
		report.Notices = append(report.Notices, in.shown(text))
	}
	for _, e := range in.entries {
		if !e.reported && e.level == problem {
			report.Errors = append(report.Errors, in.shown(e.String()))
		} else if !e.reported {
			report.Others++
		}
		e.reported = true
	}
	in.notices = nil
	return report
}

// Console returns the messages of every level, and the failed requests, since it was last called.
func (p *Page) Console() []string {
	in := p.in
	in.mu.Lock()
	defer in.mu.Unlock()
	var lines []string
	if in.dropped > 0 {
		lines = append(lines, fmt.Sprintf("[%d messages are left out]", in.dropped))
	}
	for _, e := range in.entries {
		lines = append(lines, in.shown(e.String()))
	}
	in.entries, in.dropped = nil, 0
	return lines
}

// value is a value in a page.
type value struct {
	Type, Subtype, Description, ObjectID string
	Value                                json.RawMessage
	Preview                              struct {
		Overflow   bool
		Properties []struct{ Name, Value string }
	}
}

func (v value) String() string {
	var text string
	if v.Type == "string" && json.Unmarshal(v.Value, &text) == nil {
		return text
	}
	if len(v.Preview.Properties) == 0 || v.Subtype != "" && v.Subtype != "array" {
		return cmp.Or(v.Description, string(v.Value), v.Type)
	}
	var members []string
	for _, property := range v.Preview.Properties {
		members = append(members, property.Name+": "+property.Value)
	}
	if v.Preview.Overflow {
		members = append(members, "…")
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// format joins the arguments of a call such as console.log, of which the first may have placeholders.
func format(args []value) string {
	var text strings.Builder
	if len(args) > 0 {
		pattern := args[0].String()
		for args = args[1:]; len(args) > 0; {
			before, after, _ := strings.Cut(pattern, "%")
			if after == "" {
				break
			}
			text.WriteString(before)
			switch pattern = after[1:]; after[0] {
			case 's', 'd', 'i', 'f', 'o', 'O':
				text.WriteString(args[0].String())
				args = args[1:]
			case 'c': // a style
				args = args[1:]
			default:
				text.WriteString("%" + strings.TrimPrefix(after[:1], "%"))
			}
		}
		text.WriteString(pattern)
	}
	for _, arg := range args {
		text.WriteString(" " + arg.String())
	}
	return text.String()
}

// place is a position in a script.
type place struct {
	URL        string
	LineNumber int
}

func (p place) String() string {
	if p.URL == "" {
		return ""
	}
	return fmt.Sprintf(" (%.300s:%d)", p.URL, p.LineNumber+1)
}

type exception struct {
	place
	Text      string
	Exception *value
}

func (e *exception) Error() string {
	text := e.Text
	if e.Exception != nil && !strings.Contains(text, ":") {
		text += " " + e.Exception.String()
	}
	if !strings.Contains(text, "\n    at ") {
		text += e.String()
	}
	return text
}

type consoleEvent struct {
	Type             string
	Args             []value
	StackTrace       struct{ CallFrames []place }
	ExceptionDetails exception
	Entry            struct {
		place
		Source, Level, Text, NetworkRequestID string
	}
}

func (in *instance) onConsole(m message) {
	levelOf := func(name string) level {
		return map[string]level{"error": problem, "assert": problem, "warning": warning}[name]
	}
	on(m, func(e consoleEvent) {
		switch m.Method {
		case "Runtime.exceptionThrown":
			in.log(problem, e.ExceptionDetails.Error())
		case "Runtime.consoleAPICalled":
			text := "console." + e.Type + ": " + format(e.Args)
			if frames := e.StackTrace.CallFrames; len(frames) > 0 && levelOf(e.Type) != chatter {
				text += frames[0].String()
			}
			in.log(levelOf(e.Type), text)
		case "Log.entryAdded":
			// Failed requests, and what workers say, arrive by themselves.
			if entry := e.Entry; entry.Level != "verbose" && entry.Source != "worker" && (entry.Source != "network" || entry.NetworkRequestID == "") {
				in.log(levelOf(entry.Level), entry.Level+": "+entry.Text+entry.String())
			}
		}
	})
}
