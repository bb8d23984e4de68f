package tui

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/composer"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/style"
)

func (a *app) banner(details string) style.Row {
	theme := a.env.Theme
	return theme.Accent.With(theme.Bold).Paint("kilogo") + theme.Faint.Paint(" "+a.options.Version+details)
}

// drawFirstFrame shows the prompt where it is about to be. It is all live, so a failed start leaves nothing of it.
func (a *app) drawFirstFrame() {
	if a.measure(); !a.env.Plain {
		frame, _ := a.prompt.View(a.env, a.placeholder())
		a.screen.Draw(below([]style.Row{"", a.banner(""), ""}, frame))
	}
}

func (a *app) load() (first opened, err error) {
	if a.project, err = a.bench.Project(); err != nil {
		return first, err
	}
	a.useLanguage()
	a.log.Directory, a.prompt.History.Older = a.project.Directory, a.olderRequests()
	return a.open(a.options.Target)
}

// greet starts the transcript.
func (a *app) greet(first opened) {
	folder := a.project.Directory
	if rest, inHome := strings.CutPrefix(folder+"/", a.options.Getenv("HOME")+"/"); inHome && a.options.Getenv("HOME") != "" {
		folder = strings.TrimSuffix("~/"+rest, "/")
	}
	a.log.Add(a.banner(" · " + folder))
	for _, warning := range a.options.Warnings {
		a.log.Warn(warning)
	}
	a.enter(first)
	a.askTrust(a.settleIn)
	a.draw()
}

// settleIn comes after the question of trust, whose answer shapes the sandbox.
func (a *app) settleIn() {
	for _, warning := range a.project.Warnings {
		a.log.Warn(strings.ReplaceAll(warning, a.project.Directory+string(filepath.Separator), ""))
	}
	if name := a.choice.Agent; name != "" && agentPosition(a.primaryAgents(), name) < 0 {
		// The default agent may do more than the one that was meant, so the message waits for the user.
		a.prompt.Field.Set(a.options.First.Text)
		a.choice.Agent, a.options.First.Text = "", ""
		a.log.Warn(i18n.T("There is no agent {name} to talk to; /agents lists them.", "name", name))
	}
	a.watchSandbox()
	a.watchMCP()
	if ref, _ := a.modelRef(); ref == "" {
		a.pickProvider(true)
	}
	text := a.options.First.Text
	if name, _ := splitCommand(text); name != "" {
		a.prompt.Field.Set(text)
		a.submit(true)
	} else if text != "" {
		a.turn.queue = append(a.turn.queue, request{composer.Message{Typed: text, Text: text}, api.Prompt{Text: text}})
	}
}

func (a *app) askTrust(then func()) {
	review, err := a.bench.Untrusted()
	if err != nil {
		a.log.Warn(err.Error())
	}
	if review == nil {
		then()
		return
	}
	trust := func() {
		err := review.Approve()
		project := a.project
		if err == nil {
			project, err = a.bench.Project()
		}
		if err != nil {
			a.log.Fail(err)
		} else {
			a.project = project
			a.useLanguage()
			a.log.Note(i18n.T("This project's configuration is trusted, until it changes."))
		}
		then()
	}
	body := func(width int) []style.Row {
		var files []string
		for _, file := range review.Files {
			files = append(files, a.log.Relative(file))
		}
		rows := a.env.Theme.Faint.Wrap(i18n.T("These settings in {files} apply only if you do:", "files", strings.Join(files, ", ")), width-2)
		for _, line := range review.Lines {
			// Each line ends with its place, where the folder says nothing new. A value stays as it is.
			if at := strings.LastIndex(line, "  # "); at >= 0 {
				line = line[:at] + "  # " + a.log.Relative(line[at+len("  # "):])
			}
			rows = append(rows, a.env.Theme.Caution.Wrap(line, width-2)...)
		}
		return style.Hang("  ", rows)
	}
	// The safe answer comes first: this appears at once, perhaps under a finger that is still on enter.
	a.dialog = (&dialog.List{Title: i18n.T("Trust this project's configuration?"), Body: body, Cancel: then}).Fill([]dialog.Item{
		{Label: i18n.T("Not now"), Detail: i18n.T("work without those settings"), Pick: then},
		{Label: i18n.T("Trust it"), Detail: i18n.T("you are asked again if they change"), Pick: trust},
	}, 0)
}

// pickProvider offers each way of signing in as an item of its own, which saves a screen.
func (a *app) pickProvider(firstStart bool) {
	list := &dialog.List{Title: i18n.T("Connect a provider"), Search: true}
	if firstStart {
		list.Title = i18n.T("Welcome. Where should the model come from?")
	}
	ways := map[string]string{"key": i18n.T("paste an API key"), "browser": i18n.T("sign in with a browser"), "device": i18n.T("sign in with a code")}
	get := func() ([]api.Provider, error) { return a.bench.Providers(a.ctx) }
	fill(a, list, i18n.T("All providers are disabled."), get, func(providers []api.Provider) ([]dialog.Item, int) {
		var ready, others []dialog.Item
		for _, each := range providers {
			if each.Through != "" {
				ready = append(ready, dialog.Item{Label: each.Name, Detail: i18n.T("ready: {source}", "source", each.Through), Pick: func() { a.pickModel(each.ID + "/") }})
			}
			for _, method := range each.Methods {
				others = append(others, dialog.Item{Label: each.Name, Detail: cmp.Or(ways[method], method), Pick: func() {
					a.signIn(each, method, func() { a.pickProvider(firstStart) })
				}})
			}
		}
		if firstStart {
			ready = append(ready, dialog.Item{Label: i18n.T("Watch the demo"), Detail: i18n.T("no key, no network"), Pick: func() { a.leaving, a.outcome = true, ErrDemo }})
		}
		return append(ready, others...), 0
	})
}

func (a *app) signIn(provider api.Provider, method string, back func()) {
	var model string
	a.connect(provider.Name, func(ctx context.Context, steps signInSteps) (err error) {
		model, err = a.bench.SignIn(ctx, provider.ID, method, steps)
		return err
	}, func(connected bool) {
		if !connected {
			back()
			return
		}
		a.choice.Model, a.choice.Variant = model, ""
		a.log.Note(i18n.T("Connected to {name}. Using {model}; /models chooses another.", "name", provider.Name, "model", model))
	})
}

// connect runs work behind a dialog from which the user can cancel it.
func (a *app) connect(name string, work func(context.Context, signInSteps) error, then func(connected bool)) {
	ctx, cancel := context.WithCancel(a.ctx)
	steps := signInSteps{app: a, ctx: ctx, cancel: cancel, name: name}
	steps.wait("")
	a.background(func() func() {
		defer cancel()
		err := work(ctx, steps)
		cancelled := ctx.Err() != nil
		return func() {
			if a.dialog = nil; err != nil && !cancelled {
				a.log.Fail(err)
			}
			then(err == nil)
		}
	})
}

// signInSteps implements api.SignInDialog, whose methods run off the loop.
type signInSteps struct {
	app    *app
	ctx    context.Context
	cancel func()
	name   string
}

func (s signInSteps) wait(instructions string) {
	s.app.dialog = &dialog.List{Title: i18n.T("Connecting to {name}", "name", s.name), Empty: cmp.Or(instructions, i18n.T("One moment…")), Hint: i18n.T("esc cancels"), Cancel: s.abandon}
}

// abandon leaves a dialog up until the sign-in has ended, so that nothing is sent meanwhile.
func (s signInSteps) abandon() {
	s.cancel()
	s.wait(i18n.T("Cancelling…"))
}

func (s signInSteps) Secret(question string) (string, error) {
	answer := make(chan string, 1)
	s.app.post(func() {
		s.app.dialog = &dialog.Input{Title: question, Secret: true, Cancel: s.abandon, Accept: func(secret string) {
			answer <- secret
			s.wait("")
		}}
	})
	select {
	case secret := <-answer:
		return secret, nil
	case <-s.ctx.Done():
		return "", s.ctx.Err()
	}
}

func (s signInSteps) Visit(address, code string) {
	s.app.post(func() {
		s.app.log.Add(s.app.env.Theme.Underline.Paint(address)) // unbroken, so that it can be clicked or copied
		if s.wait(i18n.T("Open the address above.")); code != "" {
			s.wait(i18n.T("Open the address above.") + " " + i18n.T("Your code is {code}", "code", code))
		}
	})
	s.app.options.Browse(address)
}
