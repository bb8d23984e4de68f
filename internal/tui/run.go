// Package tui is the terminal interface. Bubble Tea reads the keys and runs the loop; package
// screen draws.
package tui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/programs"
	"kilogo/internal/tui/screen"
	"kilogo/internal/tui/style"
)

// News from the engine is drawn at most this often. Keys are drawn at once.
const frameTime = 33 * time.Millisecond

// ErrDemo is Run's error when the user chose to see the demo.
var ErrDemo = errors.New("the user chose the demo")

// Options say how the interface starts.
type Options struct {
	Settings
	In, Out *os.File
	Getenv  func(string) string
	Version string

	Target api.Target
	// First holds the agent, model and variant to start with, and Text to send at once, if any.
	First api.Prompt
	// Once ends the interface with its first turn.
	Once bool
	// Auto approves what permission rules ask about, but never a wider sandbox.
	Auto bool
	// Replay is how many of a session's last messages are shown when it opens.
	Replay int

	// Export returns a session as Markdown, with secrets masked. It may be nil.
	Export func(sessionID string) (string, error)
	// Account describes the user's Kilo account, and SelectAccount makes an organization the one that
	// pays. Both are nil if the credentials are a server's.
	Account       func() (Account, error)
	SelectAccount func(organization string) (name string, err error)
	// Outside starts the programs of this machine, such as the editor and the clipboard's.
	Outside programs.Outside
	// Browse opens a web page, if there is a desktop.
	Browse func(address string)
}

// Settings are the user's preferences.
type Settings struct {
	Keys       map[string]string // by action
	Background style.Background  // if Unknown, the terminal is asked
	Plain      bool              // for screen readers
	Silent     bool              // no bell or notification
	Thinking   bool              // keep reasoning in the transcript
	Warnings   []string          // about the files that these came from
}

// Run holds a conversation until the user leaves, and returns the id of its session if that was
// stored. It calls connect once the prompt is on the screen. Keys pressed meanwhile are not lost.
func Run(connect func() (api.Workbench, error), options Options) (sessionID string, err error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	i18n.Use(i18n.System(options.Getenv)...)
	a := newApp(ctx, options)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, append(screen.ResizeSignals(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)...)
	defer signal.Stop(signals)
	a.screen, err = screen.Open(options.In, options.Out, options.Plain, options.Getenv)
	defer a.screen.Close()
	if err != nil {
		return "", err
	}
	a.drawFirstFrame()

	if a.bench, err = connect(); err != nil {
		return "", err
	}
	defer a.bench.Subscribe(a.inbox.put)()
	opened, err := a.load()
	if err != nil {
		return "", err
	}
	a.greet(opened)
	a.screen.Guard()
	// Bubble Tea would report a panic over the live rows, or on the pager's screen, which then vanishes.
	program := tea.NewProgram(a, tea.WithInput(options.In), tea.WithOutput(options.Out), tea.WithoutRenderer(),
		tea.WithoutSignalHandler(), tea.WithoutCatchPanics(), tea.WithFPS(1), tea.WithColorProfile(colorprofile.ANSI))
	a.post = func(then func()) { program.Send(step(then)) }
	go a.relay(signals)
	defer a.silence()
	_, err = program.Run()
	if a.log.Request.ID != "" {
		sessionID = a.session.ID
	}
	return sessionID, errors.Join(err, a.outcome)
}

// relay wakes the loop for signals and for the engine's news.
func (a *app) relay(signals <-chan os.Signal) {
	for {
		select {
		case <-a.ctx.Done():
			return
		case received := <-signals:
			a.post(func() { a.signaled(received) })
		case <-a.inbox.ready:
			a.post(a.takeNews)
			time.Sleep(frameTime)
		}
	}
}

func (a *app) signaled(received os.Signal) {
	// While an editor has the terminal, its ctrl+c reaches this process too.
	if received == syscall.SIGTERM || received == syscall.SIGHUP || received == os.Interrupt && !a.away {
		a.quit()
	}
}

// inbox holds events until the loop takes them, so that a slow terminal never holds up a turn.
type inbox struct {
	mu     sync.Mutex
	events []api.Event
	ready  chan struct{}
}

func (b *inbox) put(event api.Event) {
	b.mu.Lock()
	b.events = append(b.events, event)
	b.mu.Unlock()
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

func (b *inbox) take() []api.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	events := b.events
	b.events = nil
	return events
}
