package conversation

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"kilogo/internal/api"
	"kilogo/internal/compact"
	"kilogo/internal/config"
	"kilogo/internal/llm"
)

// maxOverflows bounds how often one step is shortened and sent again.
const maxOverflows = 4

// Setup is what stays the same throughout a turn.
type Setup struct {
	Model llm.Model
	Info  llm.Info
	// OpenSummarizer returns the model that writes summaries. Most turns never call it.
	OpenSummarizer func(context.Context) (llm.Model, llm.Info, error)
	System         string
	Tools          []llm.ToolSpec
	Agent          string
	Afterwards     *api.Selection
	Path           api.Path
	Compaction     config.Compaction
	// CostLimited makes a model that reports no cost worth a warning.
	CostLimited bool
}

// Turn is a Conversation at work on one request. It implements agent.Conversation.
type Turn struct {
	*Conversation
	Setup

	fixed   int     // tokens of System and Tools
	step    *step   // the latest
	spent   float64 // on summaries, since the last reply
	starved int     // steps in a row whose results were summarized before the model saw them
}

// Turn starts a turn.
func (c *Conversation) Turn(setup Setup) *Turn {
	return &Turn{Conversation: c, Setup: setup, fixed: compact.Fixed(setup.System, setup.Tools)}
}

// Say adds the user's request, as the message with id.
func (t *Turn) Say(id string, parts ...api.Part) error {
	info := t.heading(api.User)
	info.ID = id
	return t.addUser(info, parts...)
}

// Steer adds what the user sent in the course of the turn.
func (t *Turn) Steer(text string) error {
	info := t.heading(api.User)
	info.Steers = true
	return t.addUser(info, api.Part{Type: api.TextPart, Text: text})
}

// Tell adds a message from kilogo to the model.
func (t *Turn) Tell(text string) error { return t.addUser(t.heading(api.User), Note(text)) }

func (t *Turn) addUser(info api.MessageInfo, parts ...api.Part) error {
	info.Model = &api.ModelRef{ProviderID: t.Info.Provider, ModelID: t.Info.ID, Variant: t.Info.Variant}
	info.Afterwards = t.Afterwards
	message := api.Message{Info: info}
	for _, part := range parts {
		message.Parts = append(message.Parts, owned(part, info))
	}
	return t.add(message)
}

// Answer returns the text of the model's latest reply.
func (t *Turn) Answer() string { return t.step.Text() }

// Note returns a part in which kilogo, not the user, speaks to the model.
func Note(text string) api.Part {
	return api.Part{Type: api.TextPart, Synthetic: true, Text: "<kilogo>\n" + text + "\n</kilogo>"}
}

func (t *Turn) heading(role api.Role) api.MessageInfo {
	return api.MessageInfo{
		ID: api.NewID("msg"), SessionID: t.log.Session.ID, Role: role, Agent: t.Agent,
		Time: api.MessageTime{Created: api.Now()},
	}
}

func owned(part api.Part, owner api.MessageInfo) api.Part {
	if part.SessionID, part.MessageID = owner.SessionID, owner.ID; part.ID == "" {
		part.ID = api.NewID("prt")
	}
	return part
}

// Next gets the model's next reply and stores it, shortening the history first if it must.
func (t *Turn) Next(ctx context.Context) (llm.Reply, error) {
	starved := t.starved
	reply, err := t.next(ctx)
	if t.starved == starved {
		t.starved = 0
	}
	if err == nil && t.CostLimited && reply.Cost == 0 {
		t.CostLimited = false
		t.notify(true, fmt.Sprintf("%s reported no cost, so the cost limit cannot stop it; set the model's cost in the configuration, or use --max-steps", t.Info.Ref()))
	}
	reply.Cost, t.spent = reply.Cost+t.spent, 0
	return reply, err
}

func (t *Turn) next(ctx context.Context) (llm.Reply, error) {
	if err := t.fit(ctx); err != nil {
		return llm.Reply{}, t.report(ctx, err)
	}
	for overflows := 0; ; {
		t.beginStep()
		messages := t.images.filter(t.Info, t.window.Messages())
		reply, err := t.Model.Stream(ctx, llm.Request{SessionID: t.log.Session.ID, System: t.System, Tools: t.Tools, Messages: messages}, t.relay)
		if err == nil {
			return reply, t.accept(reply)
		}
		failure, ok := errors.AsType[*llm.Error](err)
		tooLong := ok && failure.Failure == llm.Overflow && overflows < maxOverflows
		withdrawn := ok && failure.Failure == llm.BadImage && t.images.withdraw(messages)
		if !tooLong && !withdrawn {
			return llm.Reply{}, t.abandon(t.report(ctx, err))
		}
		t.emit(api.Event{Removed: &api.Removed{MessageID: t.step.Info.ID}})
		if withdrawn {
			t.notify(true, "images are left out of the conversation, after this refusal: "+failure.Message)
			continue
		}
		overflows++
		if err := t.shrinkAfter(ctx, failure); err != nil {
			return llm.Reply{}, t.report(ctx, err)
		}
	}
}

func (t *Turn) relayRetry(event llm.Event) {
	if retry := event.Retry; retry != nil {
		cause := t.providerError(retry.Cause)
		t.emit(api.Event{Retry: &api.Retry{Attempt: retry.Attempt, Wait: retry.Wait, Error: cause, Fallback: retry.Fallback}})
	}
}

// report returns a failed request's error as front ends show it.
func (t *Turn) report(ctx context.Context, err error) *api.Error {
	if ctx.Err() != nil {
		return api.AsError(context.Cause(ctx))
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return t.providerError(failure)
	}
	return api.AsError(err)
}

func (t *Turn) providerError(failure *llm.Error) *api.Error {
	name := api.ProviderError
	// Kilo's name for a refusal by the server is APIError, and its status says why.
	refused := failure.Status == http.StatusUnauthorized || failure.Status == http.StatusForbidden
	switch {
	case failure.Failure == llm.Auth && !refused:
		name = api.AuthError
	case failure.Failure == llm.Overflow:
		name = api.OverflowError
	}
	return &api.Error{Name: name, Data: api.ErrorData{
		Message: failure.Message, ProviderID: t.Info.Provider, StatusCode: failure.Status,
		IsRetryable: new(failure.Failure == llm.Transient),
	}}
}
