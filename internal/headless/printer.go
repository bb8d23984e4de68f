package headless

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

// Printer shows a run: the model's answer on Out, and all else on Err.
type Printer struct {
	Out, Err io.Writer
	JSON     bool // print Kilo's events instead
	Thinking bool // show reasoning
	// Live shows text as it arrives. That is for terminals only: what a retry voids cannot be
	// taken back out of a pipe.
	Live bool

	sessionID string
	reply     string // the id of the model's latest message
	streamed  bool   // this step's text has been shown
	midLine   bool
	writeErr  error
	unread    func() // called when the reader of a pipe has gone
}

// Fail reports err, if it is not nil, and returns it.
func (p *Printer) Fail(err error) error {
	if err == nil {
		return nil
	}
	failure := api.AsError(err)
	if p.JSON {
		p.encode(line{Type: "error", Error: failure})
	}
	if !p.JSON || p.writeErr != nil {
		p.endLine()
		fmt.Fprintln(p.Err, "error:", term.Text(failure.Error()))
	}
	return err
}

func (p *Printer) print(event api.Event) {
	switch {
	case event.Notice != nil && event.Notice.Warning:
		p.progress("warning: %s", term.Text(event.Notice.Text))
	case event.Notice != nil:
		p.progress("%s", term.Text(event.Notice.Text))
	case event.SessionID != p.sessionID:
		if part := event.Part; part != nil && part.Type == api.ToolPart && part.State.Status != api.Running && !p.JSON {
			p.progress("  · subagent: %s %s", term.Line(part.Tool), term.Line(part.State.Title))
		}
	case event.Message != nil && event.Message.Role == api.Assistant && !event.Message.Summary:
		p.reply = event.Message.ID
	case event.Part != nil && !p.shows(event.Part):
	case p.JSON:
		p.printJSON(event)
	case event.Delta != nil && p.Live && event.Delta.Type == api.TextPart:
		p.streamed = true
		p.write(event.Delta.Text)
	case event.Retry != nil:
		p.printRetry(event.Retry)
	case event.Part != nil:
		p.printPart(event.Part)
	}
}

// shows reports whether part is news to the user: a finished piece of the model's reply.
func (p *Printer) shows(part *api.Part) bool {
	return part.Type == api.CompactionPart || part.MessageID == p.reply && (part.Time == nil || part.Time.End != 0)
}

func (p *Printer) printRetry(retry *api.Retry) {
	next := fmt.Sprintf("trying again in %s", retry.Wait.Round(100*time.Millisecond))
	if retry.Fallback != "" {
		next = "trying " + retry.Fallback
	}
	if p.streamed {
		next += "; the reply starts over"
	}
	p.streamed = false
	p.progress("%s: %s", term.Line(retry.Error.Error()), term.Line(next))
}

func (p *Printer) printPart(part *api.Part) {
	switch part.Type {
	case api.StepStartPart:
		p.streamed = false
	case api.TextPart:
		if !p.streamed {
			p.write(strings.TrimSpace(part.Text))
		}
		p.endLine()
	case api.ReasoningPart:
		if p.Thinking && part.Text != "" {
			p.progress("Thinking: %s", term.Text(strings.TrimSpace(part.Text)))
		}
	case api.ToolPart:
		p.printTool(part.Tool, part.State)
	}
}

func (p *Printer) printTool(name string, state *api.ToolState) {
	var reached struct{ Name string }
	if name == "call_tool" && json.Unmarshal(state.Input, &reached) == nil && reached.Name != "" {
		name = reached.Name
	}
	switch state.Status {
	case api.Failed:
		p.progress("✗ %s\n%s", term.Line(name), excerpt(state.Error))
	case api.Completed:
		p.progress("• %s %s", term.Line(name), term.Line(state.Title))
		if _, ranCommand := state.Metadata["exit"]; ranCommand {
			p.progress("%s", excerpt(state.Output))
		}
	}
}

// excerpt returns the last lines of a tool's output, where its verdict is, indented.
func excerpt(output string) string {
	const maxLines, maxRunes = 8, 400
	lines := strings.Split(term.Text(strings.TrimSpace(output)), "\n")
	if extra := len(lines) - maxLines; extra > 1 {
		lines = append([]string{fmt.Sprintf("(%d earlier lines)", extra)}, lines[extra:]...)
	}
	for i, text := range lines {
		if runes := []rune(text); len(runes) > maxRunes {
			text = string(runes[:maxRunes]) + "…"
		}
		lines[i] = strings.TrimRight("    "+text, " ")
	}
	return strings.Join(lines, "\n")
}

func (p *Printer) progress(format string, args ...any) {
	p.endLine()
	if _, err := fmt.Fprintf(p.Err, format+"\n", args...); errors.Is(err, syscall.EPIPE) {
		p.noteFailure(err)
	}
}

func (p *Printer) write(text string) {
	if text != "" {
		p.midLine = !strings.HasSuffix(text, "\n")
		_, err := io.WriteString(p.Out, term.Text(text))
		p.noteFailure(err)
	}
}

func (p *Printer) endLine() {
	if p.midLine {
		p.write("\n")
	}
}

func (p *Printer) noteFailure(err error) {
	if err != nil && p.writeErr == nil {
		p.writeErr = fmt.Errorf("the output is incomplete, though the session is stored: %w", err)
	}
	if errors.Is(err, syscall.EPIPE) && p.unread != nil {
		p.unread()
	}
}

// line is one event of the JSON format.
type line struct {
	Type      string     `json:"type"`
	Timestamp int64      `json:"timestamp"`
	SessionID string     `json:"sessionID"`
	Part      *api.Part  `json:"part,omitempty"`
	Error     *api.Error `json:"error,omitempty"`
	Attempt   int        `json:"attempt,omitempty"`
	WaitMS    int64      `json:"waitMs,omitempty"`
	Fallback  string     `json:"fallback,omitempty"`
	Result    *attempt   `json:"result,omitempty"`
}

func (p *Printer) printJSON(event api.Event) {
	if retry := event.Retry; retry != nil {
		p.encode(line{Type: "retry", Error: retry.Error, Attempt: retry.Attempt, WaitMS: retry.Wait.Milliseconds(), Fallback: retry.Fallback})
	}
	if event.Part == nil {
		return
	}
	part := *event.Part
	part.Opaque = nil // a signature means nothing to a script, and can be long
	switch {
	case part.Type == api.StepStartPart:
		p.encode(line{Type: "step_start", Part: &part})
	case part.Type == api.StepFinishPart:
		p.encode(line{Type: "step_finish", Part: &part})
	case part.Type == api.ToolPart && part.State.Status != api.Running:
		p.encode(line{Type: "tool_use", Part: &part})
	case part.Type == api.CompactionPart,
		part.Type == api.TextPart && part.Text != "",
		part.Type == api.ReasoningPart && part.Text != "" && p.Thinking:
		p.encode(line{Type: string(part.Type), Part: &part})
	}
}

func (p *Printer) encode(event line) {
	event.Timestamp, event.SessionID = api.Now(), p.sessionID
	encoder := json.NewEncoder(p.Out)
	encoder.SetEscapeHTML(false)
	p.noteFailure(encoder.Encode(event))
}
