package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/composer"
	"kilogo/internal/tui/keys"
)

const (
	spinTime = 200 * time.Millisecond
	// Where the terminal does not say whether it has the focus, a shorter turn ends without a bell.
	longTurn = 10 * time.Second
)

// turn is what keeps the session busy: a request, or a chore such as a rewind.
type turn struct {
	label   string // empty when idle
	cancel  context.CancelFunc
	started time.Time
	ticking bool
	legs    int // how many of the engine's turns the request has led to
	retry   *api.Retry
	retryAt time.Time

	steering []string // given to the turn, which has yet to take them
	queue    []request
}

// request is a message with what the engine is to make of it.
type request struct {
	composer.Message
	prompt api.Prompt
}

// working is the label of a request, in whose place the agent's activity is shown.
const working = "working"

// submit sends the draft. During a turn it steers that, unless later says to wait for its end.
func (a *app) submit(later bool) {
	typed := a.prompt.Field.Text()
	if strings.TrimSpace(strings.TrimPrefix(typed, "!")) == "" {
		return
	}
	if name, _ := splitCommand(typed); name != "" && !a.knows(name) {
		advice := cmp.Or(insteadOf(name), i18n.T("type / to see them, or start with a space to send this as it is"))
		a.log.Fail(errors.New(i18n.T("there is no command {command}; {advice}", "command", "/"+name, "advice", advice)))
		return
	}
	next := request{Message: a.prompt.Take()}
	next.prompt = api.Prompt{Text: next.Text, Pasted: next.Pasted, Files: next.Images}
	if name, _ := splitCommand(typed); name != "" {
		_, arguments := splitCommand(next.Text)
		if own, found := a.command(name); found {
			own.run(arguments)
			return
		}
		next.prompt.Command, next.prompt.Text = name, arguments
	} else if strings.HasPrefix(typed, "!") {
		next.prompt.Shell, next.prompt.Text = true, strings.TrimSpace(next.Text[1:])
	}
	// Steering takes only text: it would follow an @ in a paste, and miss a command such as "/git/commit".
	justText := !strings.HasPrefix(typed, "/") && !next.prompt.Shell && len(next.Images) == 0 && !strings.Contains(strings.Join(next.Pasted, ""), "@")
	if a.turn.cancel != nil && justText && !later && a.bench.Steer(a.session.ID, next.Text) {
		a.turn.steering = append(a.turn.steering, next.Text)
	} else {
		a.turn.queue = append(a.turn.queue, next)
	}
}

// splitCommand returns no name for text that does not begin with "/name". A path does not.
func splitCommand(text string) (name, arguments string) {
	end := strings.IndexAny(text+" ", " \t\n")
	if strings.LastIndexByte(text[:end], '/') != 0 || strings.Contains(text[:end], ".") {
		return "", ""
	}
	return text[1:end], strings.TrimSpace(text[end:])
}

func (a *app) unqueue() {
	last := len(a.turn.queue) - 1
	a.prompt.Restore(a.turn.queue[last].Message)
	a.turn.queue = a.turn.queue[:last]
}

// advance does what is due after any change.
func (a *app) advance() {
	switch idle := a.turn.label == ""; {
	case idle && a.leaving:
		a.pending = append(a.pending, tea.Quit)
	case idle && len(a.turn.queue) > 0 && a.dialog == nil:
		next := a.turn.queue[0]
		a.turn.queue = a.turn.queue[1:]
		a.send(next)
	}
	// Nothing moves while the user is being asked, so nothing needs a timer.
	animated := a.turn.label != "" && a.shownDialog() == nil && (!a.env.Plain || len(a.asks) > 0)
	if animated && !a.turn.ticking {
		wait := spinTime
		if a.turn.retry != nil || time.Since(a.turn.started) > time.Minute && len(a.asks) == 0 {
			wait = time.Second
		}
		a.turn.ticking = true
		a.after(wait, func() { a.turn.ticking = false })
	}
}

func (a *app) send(next request) {
	ctx, cancel := context.WithCancel(a.ctx)
	a.turn.label, a.turn.cancel, a.turn.started, a.turn.legs = working, cancel, time.Now(), 0
	if name := a.agent(); agentPosition(a.primaryAgents(), name) >= 0 { // to ask for one that is gone would be an error
		a.choice.Agent = name
	}
	a.log.Echo(next.Typed)
	sessionID, prompt := a.session.ID, next.prompt
	prompt.Agent, prompt.Model, prompt.Variant = a.choice.Agent, a.choice.Model, a.choice.Variant
	a.background(func() func() {
		defer cancel()
		err := a.bench.Prompt(ctx, sessionID, prompt)
		return func() { a.endTurn(next, err) }
	})
}

func (a *app) endTurn(sent request, err error) {
	a.takeNews()
	stored := a.log.EndTurn()
	a.turn.label, a.turn.cancel, a.turn.retry, a.turn.steering, a.asks = "", nil, nil, nil, nil
	if a.options.Once {
		a.leaving, a.outcome = true, err
		return
	}
	if err != nil {
		a.fail(err)
		// What was to follow may no longer fit, so it goes back to the user.
		for len(a.turn.queue) > 0 {
			a.unqueue()
		}
		if !stored {
			a.prompt.Restore(sent.Message)
		}
	} else if !sent.prompt.Shell && sent.prompt.Command != "compact" {
		a.announceReply()
	}
	interrupted := err != nil && api.AsError(err).Name == api.AbortedError
	if len(a.turn.queue) == 0 && !interrupted && (a.focus == blurred || a.env.Plain || time.Since(a.turn.started) > longTurn) {
		a.callUser(i18n.T("kilogo has finished"))
	}
	if a.sandbox.Problem != "" {
		a.watchSandbox()
	}
}

func (a *app) fail(err error) {
	if a.log.Fail(err); api.AsError(err).NeedsSignIn() {
		a.log.Note(i18n.T("/connect signs in, and /models chooses another model."))
	}
}

func (a *app) interrupt() {
	if a.turn.cancel != nil {
		a.turn.label = i18n.T("Stopping")
		a.turn.cancel()
	}
}

// chore keeps the session busy while work runs off the loop. Messages wait for it.
func chore[T any](a *app, label string, work func() (T, error), then func(T)) {
	if a.turn.label != "" {
		a.log.Fail(errors.New(i18n.T("the agent is still at work; wait for it, or stop it with {key}", "key", a.env.Keys.Name(keys.Interrupt))))
		return
	}
	a.turn.label, a.turn.started = label, time.Now()
	a.background(func() func() {
		value, err := work()
		return func() {
			if a.turn.label = ""; err != nil {
				a.log.Fail(err)
			} else {
				then(value)
			}
		}
	})
}

func (a *app) takeNews() {
	for _, event := range a.inbox.take() {
		// A server also tells of sessions that others drive.
		delegated := a.ours[event.ParentID]
		if delegated {
			a.ours[event.SessionID] = true
		}
		if own := event.SessionID == a.session.ID; own || delegated || event.Notice != nil && (event.SessionID == "" || a.ours[event.SessionID]) {
			a.log.Event(event)
			a.notice(event, own)
		}
	}
}

// notice follows what an event means beyond the transcript.
func (a *app) notice(event api.Event, own bool) {
	switch message := event.Message; {
	case event.Approval != nil:
		a.askApproval(event.Approval, !own)
	case event.Question != nil:
		a.askQuestion(event.Question)
	case event.Settled != nil:
		a.dropAsk(event.Settled.ID)
	case event.Retry != nil:
		a.turn.retry, a.turn.retryAt = event.Retry, time.Now().Add(event.Retry.Wait)
		if event.Retry.Fallback != "" {
			a.log.Warn(i18n.T("{error}; trying {model}", "error", event.Retry.Error, "model", event.Retry.Fallback))
		}
	case event.Delta != nil, event.Part != nil:
		a.turn.retry = nil
	case !own:
	case event.Session != nil:
		a.session = *event.Session
	case event.Model != nil:
		a.model = *event.Model
	case message != nil && message.Steers:
		a.turn.steering = slices.Delete(a.turn.steering, 0, min(len(a.turn.steering), 1))
	case event.Status != nil && event.Status.Busy:
		a.turn.legs++
	case message != nil && message.Role == api.User && a.turn.legs > 1: // an approved plan went to another agent
		a.choice.Agent = message.Agent
	}
}

// focus is whether the user is looking, if the terminal says.
type focus int

const (
	unreported focus = iota
	focused
	blurred
)

func (a *app) callUser(reason string) {
	if a.options.Silent || a.focus == focused && !a.env.Plain {
		return
	}
	a.screen.Ring()
	// Other terminals give this sequence another meaning.
	if slices.Contains([]string{"iTerm.app", "WezTerm", "ghostty"}, a.options.Getenv("TERM_PROGRAM")) || a.options.Getenv("TERM") == "xterm-kitty" {
		a.screen.Notify(reason)
	}
}
