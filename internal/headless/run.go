// Package headless is the front end of `kilogo run`: plain lines or JSON events, with no screen.
package headless

import (
	"context"
	"io"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

// Options describe one run.
type Options struct {
	Target api.Target
	Prompt api.Prompt
	// Auto answers yes to whatever the permission rules ask about. It never widens the sandbox.
	Auto bool
	// Person, if set, is where someone types answers and further messages.
	Person io.Reader
	// Turn returns the context of one turn, which the first Ctrl-C cancels.
	Turn func(whole context.Context) (context.Context, context.CancelFunc)
}

// Run carries out the prompt, and then those that the person types until ctx ends. It has reported its error.
func Run(ctx context.Context, engine api.Engine, printer *Printer, options Options) error {
	session, err := engine.Open(options.Target)
	if err != nil {
		return printer.Fail(err)
	}
	printer.sessionID = session.ID
	read, unread := context.WithCancel(context.Background())
	defer unread()
	printer.unread = unread
	r := &run{read: read, Options: options, engine: engine, printer: printer, sessionID: session.ID}
	if options.Person != nil {
		r.person = newPerson(options.Person, printer.Err)
	}
	defer engine.Subscribe(r.handle)()
	prompt := options.Prompt
	if r.person == nil {
		return r.turn(ctx, prompt)
	}
	for {
		if prompt.Text != "" || prompt.Command != "" {
			err = r.turn(ctx, prompt)
			prompt.Files = nil
		}
		line, more := r.person.ask(ctx, "\n> ")
		if err == nil && ctx.Err() != nil {
			return printer.Fail(context.Cause(ctx))
		}
		if !more || line == "/exit" {
			return err
		}
		prompt.Text, prompt.Command = line, ""
		if name, value, _ := strings.Cut(line, " "); name == "/model" {
			prompt.Text, prompt.Model, prompt.Variant = "", strings.TrimSpace(value), ""
		} else if name == "/agent" {
			prompt.Text, prompt.Agent = "", strings.TrimSpace(value)
		}
	}
}

type run struct {
	Options
	engine    api.Engine
	printer   *Printer
	sessionID string
	person    *person
	read      context.Context // ends when nobody reads the output any more
}

func (r *run) turn(whole context.Context, prompt api.Prompt) error {
	ctx, stop := r.Turn(whole)
	defer stop()
	defer context.AfterFunc(r.read, stop)()
	if r.person != nil {
		r.person.enter(ctx)
	}
	if prompt.Command == "" {
		defer r.printer.WarnOfUnknownCommand(r.engine, prompt.Text)()
	}
	if err := r.engine.Prompt(ctx, r.sessionID, prompt); err != nil && r.read.Err() == nil {
		return r.printer.Fail(err)
	}
	return r.printer.Fail(r.printer.writeErr)
}

func (r *run) handle(event api.Event) {
	switch {
	case event.Approval != nil:
		r.engine.Answer(event.Approval.ID, r.decide(event.Approval))
	case event.Question != nil && r.person != nil:
		r.printer.endLine()
		r.engine.Reply(event.Question.ID, r.person.answer(event.Question.Items))
	case event.Question != nil:
		r.engine.Reply(event.Question.ID, nil)
	default:
		r.printer.print(event)
	}
}

func (r *run) decide(approval *api.Approval) api.Answer {
	switch {
	case r.Auto && !approval.NeedsPerson:
		return api.Once
	case r.person != nil:
		r.printer.endLine()
		return r.person.decide(approval)
	}
	r.printer.progress("refused, as nobody is here to approve it: %s", term.Line(approval.Summary()))
	return api.Reject
}
