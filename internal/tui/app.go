package tui

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"kilogo/internal/api"
	"kilogo/internal/tui/composer"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/keys"
	"kilogo/internal/tui/screen"
	"kilogo/internal/tui/style"
	"kilogo/internal/tui/transcript"
)

const maxRowsAboveCursor = 7

// step is a message that runs on the loop.
type step func()

// app is the state of the interface. Only the loop touches it.
type app struct {
	ctx     context.Context
	bench   api.Workbench
	options Options
	screen  *screen.Screen
	env     dialog.Env
	inbox   inbox
	post    func(then func()) // runs then on the loop; for other goroutines
	pending []tea.Cmd

	project api.Project
	session api.Session
	ours    map[string]bool // the sessions that were opened here, and their subagents
	sandbox api.Sandbox
	choice  api.Prompt // the agent, model and variant that the user chose
	model   api.Model  // of the latest turn

	log     transcript.Transcript
	live    []style.Row // log.Live, kept so that a key does not lay it out again
	stale   bool        // live is out of date
	prompt  *composer.Composer
	dialog  dialog.Dialog // that the user opened
	asks    []ask         // that the agent waits for
	drawn   dialog.Dialog // that is on the screen
	drawnAt time.Time     // since when
	turn    turn
	alertAt float64 // the session's cost in dollars at which the user wants to be told; 0 for none
	typing  typing
	focus   focus
	sound   sound
	away    bool // another program has the terminal
	leaving bool
	outcome error
}

func newApp(ctx context.Context, options Options) *app {
	a := &app{ctx: ctx, options: options, ours: map[string]bool{}, inbox: inbox{ready: make(chan struct{}, 1)}}
	a.choice = api.Prompt{Agent: options.First.Agent, Model: options.First.Model, Variant: options.First.Variant}
	bound := map[keys.Action]string{}
	for _, each := range a.commands() {
		bound[each.action] = each.keys
	}
	var problems []string
	a.env.Keys, problems = keys.New(bound, options.Keys)
	a.options.Warnings = append(a.options.Warnings, problems...)
	a.env.Plain, a.log.Plain, a.log.Thinking = options.Plain, options.Plain, options.Thinking
	a.prompt = &composer.Composer{Commands: a.commandItems, Reserved: a.reserved, WantFiles: a.listFiles}
	a.setBackground(options.Background)
	return a
}

func (a *app) setBackground(background style.Background) {
	theme := style.Colored(background, slices.Contains([]string{"truecolor", "24bit"}, a.options.Getenv("COLORTERM")))
	if a.options.Plain {
		theme = style.Theme{}
	} else if a.options.Getenv("NO_COLOR") != "" {
		theme = style.Monochrome()
	}
	a.env.Theme, a.log.Theme = &theme, &theme
}

// Init implements tea.Model.
func (a *app) Init() tea.Cmd {
	if a.options.Background == style.Unknown && a.env.Theme.Good != style.None {
		a.screen.AskBackground()
	}
	return func() tea.Msg { return step(func() {}) } // Update starts what greet has left pending
}

// View implements tea.Model. Update has drawn already.
func (a *app) View() tea.View { return tea.View{} }

// Update implements tea.Model.
func (a *app) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	a.measure()
	switch message := message.(type) {
	case step:
		message()
		a.stale = true
	case tea.KeyPressMsg:
		a.press(dialog.Key{Name: message.Keystroke(), Text: message.Text})
	case tea.PasteMsg:
		a.press(dialog.Key{Text: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(message.Content)})
	case tea.FocusMsg:
		a.focus = focused
	case tea.BlurMsg:
		a.focus = blurred
	case tea.BackgroundColorMsg:
		a.setBackground(map[bool]style.Background{true: style.Dark, false: style.Light}[message.IsDark()])
	case tea.ResumeMsg:
		a.comeBack()
	}
	a.advance()
	a.watchCost()
	a.draw()
	commands := tea.Batch(a.pending...)
	a.pending = nil
	return a, commands
}

func (a *app) measure() {
	if width, height := a.screen.Size(); width != a.env.Width || height != a.env.Height {
		a.env.Width, a.env.Height, a.log.Width, a.stale = width, height, width, true
	}
}

// background runs work off the loop, and then what it returns on it.
func (a *app) background(work func() (then func())) {
	a.pending = append(a.pending, func() (message tea.Msg) {
		defer func() {
			// On the loop, the panic passes through the calls that put the terminal in order.
			if cause := recover(); cause != nil {
				report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
				message = step(func() { panic(report) })
			}
		}()
		return step(work())
	})
}

func (a *app) after(wait time.Duration, then func()) {
	a.pending = append(a.pending, tea.Tick(wait, func(time.Time) tea.Msg { return step(then) }))
}

// fetch gets something off the loop, and reports a failure in the place of calling then.
func fetch[T any](a *app, get func() (T, error), then func(T)) {
	a.background(func() func() {
		value, err := get()
		if err != nil {
			return func() { a.log.Fail(err) }
		}
		return func() { then(value) }
	})
}

// perform is fetch for work with no result.
func (a *app) perform(work func() error, then func()) {
	fetch(a, func() (bool, error) { return true, work() }, func(bool) { then() })
}

// fill opens a list at once, and gives it its items when they have been fetched.
func fill[T any](a *app, list *dialog.List, empty string, get func() (T, error), items func(T) (all []dialog.Item, chosen int)) {
	a.dialog = list
	a.background(func() func() {
		value, err := get()
		return func() {
			if list.Empty = empty; err != nil {
				a.log.Fail(err)
			}
			list.Fill(items(value))
		}
	})
}

// page shows a long text. Plain mode has no pager, and prints it.
func (a *app) page(pager *dialog.Pager) {
	if !a.env.Plain {
		a.dialog = pager
		return
	}
	if a.log.Add(pager.Content(a.env.Width)...); pager.Close != nil {
		pager.Close()
	}
}

func (a *app) draw() {
	if a.away {
		return
	}
	var frame screen.Frame
	shown := a.shownDialog()
	if shown != a.drawn {
		a.drawn, a.drawnAt = shown, time.Now()
	}
	switch {
	case a.leaving && a.turn.label == "":
	case shown != nil:
		env := a.env
		if _, covers := shown.(*dialog.Pager); covers {
			frame = shown.View(env)
			break
		}
		env.Height--
		frame = below([]style.Row{""}, shown.View(env))
	default:
		frame = a.conversation()
	}
	frame.Settled = append(a.log.Take(), frame.Settled...)
	a.screen.Draw(frame)
}

func (a *app) shownDialog() dialog.Dialog {
	if a.dialog == nil && len(a.asks) > 0 && a.typing.paused() {
		return a.asks[0].dialog
	}
	return a.dialog
}

// conversation is the usual frame: what is in progress, the prompt, and the status line.
func (a *app) conversation() screen.Frame {
	frame, menu := a.prompt.View(a.env, a.placeholder())
	if a.env.Plain {
		frame.Rows = append(frame.Rows, menu...)
		return below(append(a.waitingRows(), a.soundRows()...), frame)
	}
	if len(menu) == 0 {
		menu = a.statusRows()
	}
	frame.Rows = slices.Concat(frame.Rows, []style.Row{""}, a.soundRows(), menu)
	frame = below(append(a.progressRows(), ""), frame)
	if a.stale {
		a.live, a.stale = a.log.Live(a.env.Height*2/3), false
	}
	frame = below(style.Tail(a.live, a.env.Height-len(frame.Rows)), frame)
	// A window that shrinks pushes rows above the cursor into the scrollback, where they cannot be
	// erased. A hidden cursor waits on the first row.
	if frame.Y > maxRowsAboveCursor && a.prompt.Field.Text() == "" {
		frame.Cursor = false
	}
	return frame
}

func below(rows []style.Row, frame screen.Frame) screen.Frame {
	frame.Rows, frame.Y = slices.Concat(rows, frame.Rows), frame.Y+len(rows)
	return frame
}

// quit stops the turn, and leaves once that is stored. Asked twice, it does not wait.
func (a *app) quit() {
	if a.leaving {
		a.pending = append(a.pending, tea.Quit)
	}
	a.leaving = true
	a.interrupt()
}
