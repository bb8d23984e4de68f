package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"kilogo/internal/agent"
	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/commands"
	"kilogo/internal/conversation"
	"kilogo/internal/llm"
	"kilogo/internal/policy"
	"kilogo/internal/retention"
	"kilogo/internal/roles"
	"kilogo/internal/tool"
)

// userCommandTimeout is for a command that the user wrote, who can always interrupt it.
const userCommandTimeout = time.Hour

// turn is one request in a live session.
type turn struct {
	*live
	*view
	request api.Prompt
	parent  *turn // of a subagent
	depth   int
	extras

	// These are set by prepare.
	terms  api.Terms
	role   roles.Role
	rules  *rules
	here   *site
	setup  conversation.Setup
	tools  *tool.Runner
	budget *agent.Budget

	talk *conversation.Turn
	// recording returns once changes are being recorded for undo.
	recording             func() *checkpoint.Turn
	planApproved          bool
	delegating, delegated atomic.Int32
}

// Prompt implements api.Engine.
func (e *Engine) Prompt(ctx context.Context, sessionID string, request api.Prompt) error {
	l, err := e.session(sessionID)
	if err != nil {
		return err
	}
	release, err := l.take(ctx)
	if err != nil {
		return e.report(err)
	}
	defer release()
	if l.unreadable != nil {
		if l.unreadable = l.load(); l.unreadable != nil {
			return e.report(l.unreadable)
		}
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	if !l.setAbort(abort) {
		return e.report(context.Canceled)
	}
	t := &turn{live: l, request: request}
	if err = t.play(ctx); err == nil && t.planApproved {
		request.Agent, request.Command, request.Files, request.Piped, request.Text = roles.Code, "", nil, "", "Carry out the plan."
		request.MessageID, request.Notes, request.Editor = "", nil, nil
		err = (&turn{live: l, request: request}).play(ctx)
	}
	if err := retention.Tidy(e.view.Load().cfg, e.store); err != nil {
		l.warn(err.Error())
	}
	if err != nil {
		return e.report(err)
	}
	return nil
}

// report names a turn's error as Kilo would.
func (e *Engine) report(err error) *api.Error {
	if err == nil {
		return nil
	}
	failure := *api.AsError(err)
	if cause, ok := errors.AsType[*llm.Error](err); ok && cause.Failure == llm.Auth {
		failure.Name, failure.Data.ProviderID = api.AuthError, cause.Provider
	} else if errors.Is(err, agent.ErrCutOff) {
		failure.Name = api.LengthError
	} else if errors.Is(err, agent.ErrFiltered) {
		failure.Name = api.FilterError
	}
	failure.Data.Message = e.masker.Mask(failure.Data.Message)
	return &failure
}

func (t *turn) play(caller context.Context) (err error) {
	// The turn has a context of its own, whose cause tells an interruption from a failed sandbox.
	ctx, stop := context.WithCancelCause(context.WithoutCancel(caller))
	defer stop(nil)
	defer context.AfterFunc(caller, func() { stop(context.Canceled) })()
	t.announce(api.Status{Busy: true})
	defer func() { t.announce(api.Status{Error: t.engine.report(err)}) }()
	if err := t.prepare(ctx, stop); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if t.request.Command == commands.Compact {
		if t.log == nil {
			return errors.New("there is no conversation to compact; add --continue or --session ID")
		}
		return t.conversation.Turn(t.setup).Compact(ctx, t.request.Text)
	}
	requestID := cmp.Or(t.request.MessageID, api.NewID("msg"))
	defer t.beginCheckpoint(requestID)()
	defer t.restBrowser()
	if err := t.begin(ctx, requestID); err != nil {
		return err
	}
	if t.request.Shell {
		err = t.runShell(ctx)
	} else if !t.request.NoReply {
		err = t.work(ctx)
	}
	return cmp.Or(t.here.ready(), err, t.touch())
}

// begin stores the user's request.
func (t *turn) begin(ctx context.Context, requestID string) error {
	parts, err := t.requestParts(ctx)
	if err != nil {
		return err
	}
	for i, note := range t.request.Notes {
		parts = slices.Insert(parts, i, conversation.Note(t.engine.masker.Mask(note)))
	}
	if !t.setup.Info.Images && slices.ContainsFunc(parts, func(part api.Part) bool { return part.Type == api.FilePart }) {
		return fmt.Errorf(`%s is not known to take images; choose another model, or if it does, set "attachment": true for it`, t.setup.Info.Ref())
	}
	if err := t.setup.Admit(parts); err != nil {
		return err
	}
	if err := t.store(t.cfg.Dir, api.Message{Parts: parts}.Text()); err != nil {
		return err
	}
	t.talk = t.conversation.Turn(t.setup)
	t.tools.Progress = t.talk.Progress
	return t.talk.Say(requestID, parts...)
}

func (t *turn) work(ctx context.Context) error {
	if t.subtask != "" {
		if err := t.runSubtask(ctx); err != nil {
			return err
		}
	}
	steer := func(ending bool) (bool, error) { return t.steer(ctx, ending) }
	loop := agent.Loop{
		Conversation: t.talk, Tools: t.tools, Budget: t.budget, Check: t.check, Steer: steer,
		Done:         func() bool { return t.planApproved },
		AllowRepeats: t.rules.decide(policy.Repeat("*")).Action == policy.Allow,
	}
	err := t.runCounted(ctx, &loop)
	// What the user sent just before a failure is kept for the next turn.
	for added := true; added; {
		var failure error
		added, failure = steer(true)
		err = cmp.Or(err, failure)
	}
	return err
}

func userCommand(line string) llm.Block {
	return newCall("bash", map[string]any{"command": line, "timeout": userCommandTimeout.Milliseconds()})
}

// runShell runs the user's own command as a step, so that the model sees it with the next request.
func (t *turn) runShell(ctx context.Context) error {
	defer t.watchUnsaved()()
	call, runner := userCommand(t.request.Text), t.unchecked()
	runner.Progress = t.talk.Progress
	if err := t.talk.Perform(call); err != nil {
		return err
	}
	_, err := runner.Run(ctx, []llm.Block{call}, t.talk.Record)
	return cmp.Or(err, context.Cause(ctx))
}

// check returns a reason why the task is not done, or "".
func (t *turn) check(ctx context.Context) (complaint string, err error) {
	defer t.watchUnsaved()()
	if complaint, err = t.beforeStop(ctx); err != nil || complaint != "" || t.request.Check == "" {
		return complaint, err
	}
	switch outcome := t.unchecked().Call(ctx, userCommand(t.request.Check)); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case outcome.Err != nil:
		return "", fmt.Errorf("cannot run the check: %w", outcome.Err)
	case outcome.Succeeded():
		t.notify("The check passed: " + t.request.Check)
		return "", nil
	default:
		t.notify("The check failed, so the work goes on: " + t.request.Check)
		return fmt.Sprintf("The task is not finished: `%s` fails. Fix the cause.\n\n%s", t.engine.masker.Mask(t.request.Check), outcome.Text), nil
	}
}
