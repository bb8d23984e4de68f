package textcalls

import (
	"encoding/json"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// parse splits a reply into the prose before its first call, and its calls. Text after a call is
// dropped, and so are calls after a result that the model made up: both rest on guesses.
func parse(text string, atLimit bool) (prose string, calls []llm.Block) {
	prose = text
	for at := 0; ; {
		gap := strings.Index(text[at:], openCall)
		if gap < 0 || calls != nil && strings.Contains(text[at:at+gap], openResult) {
			return prose, calls
		}
		start := at + gap
		at = start + len(openCall)
		body := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(text[at:], " \t\r\n"), "```json"), " \t\r\n")
		if !strings.HasPrefix(body, "{") && start > 0 && text[start-1] != '\n' {
			continue // the tag is only mentioned
		}
		if calls == nil {
			prose = text[:start]
		}
		call, length := parseCall(body, atLimit)
		calls, at = append(calls, call), len(text)-len(body)+length
	}
}

// parseCall reads the call at the start of body and says how much of body it took.
func parseCall(body string, atLimit bool) (call llm.Block, length int) {
	call = llm.Block{Kind: llm.Call, CallID: wire.NewCallID()}
	var written struct {
		Name                  string
		Arguments, Parameters json.RawMessage
	}
	// The decoder finds the end, so a closing tag inside a string does no harm.
	decoder := json.NewDecoder(strings.NewReader(body))
	if decoder.Decode(&written) == nil && written.Name != "" {
		if written.Arguments == nil {
			written.Arguments = written.Parameters
		}
		call.Tool = written.Name
		call.Args, call.Fault = wire.Arguments(string(written.Arguments), false)
		return call, int(decoder.InputOffset())
	}
	broken, _, closed := strings.Cut(body, closeCall)
	if _, call.Fault = wire.Arguments(broken, atLimit && !closed); call.Fault == "" {
		call.Fault = `A call needs a "name" and "arguments", so this one did not run. Send it again.`
	}
	_, name, _ := strings.Cut(broken, `"name"`)
	name, _, _ = strings.Cut(strings.TrimLeft(name, `: "`), `"`)
	call.Tool, call.Args = wire.ToolName(name), json.RawMessage("{}")
	return call, len(broken)
}

// screen passes on a reply's text up to the first thing that may be a call.
type screen struct {
	emit    func(llm.Event)
	shown   int
	pending string // an end of the text that may be the start of the tag
	stopped bool
}

func (s *screen) event(e llm.Event) {
	switch {
	case s.emit == nil:
	case e.Retry != nil:
		*s = screen{emit: s.emit}
		s.emit(e)
	case e.Kind != llm.Text:
		s.emit(e)
	case !s.stopped:
		var text string
		text, _, s.stopped = strings.Cut(s.pending+e.Text, openCall)
		s.pending = ""
		if at := strings.LastIndexByte(text, '<'); at >= 0 && strings.HasPrefix(openCall, text[at:]) {
			text, s.pending = text[:at], text[at:]
		}
		s.show(text)
	}
}

// finish shows the prose that was held back for nothing.
func (s *screen) finish(prose string) { s.show(prose[min(s.shown, len(prose)):]) }

func (s *screen) show(text string) {
	if s.shown += len(text); text != "" && s.emit != nil {
		s.emit(llm.Event{Kind: llm.Text, Text: text})
	}
}
