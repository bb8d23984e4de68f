// Package screen owns the terminal. It keeps a few live rows at the bottom, and writes everything
// else above them once, so that the terminal's own scrollback, selection and search hold it.
package screen

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"kilogo/internal/tui/style"
)

const (
	// Paste and focus reports, and the two ways of telling shift+enter from enter.
	setModes   = "\x1b[?2004h\x1b[?1004h\x1b[>4;2m\x1b[>1u"
	resetModes = "\x1b[<u\x1b[>4m\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?2026l\x1b[m"
	// Plain mode still marks pastes, so that their line breaks send nothing.
	setPlainModes, resetPlainModes = "\x1b[?2004h", "\x1b[?2004l"
)

// Frame is what to show next.
type Frame struct {
	Settled []style.Row // written once, above Rows
	Rows    []style.Row
	X, Y    int  // the cursor's place in Rows
	Cursor  bool // it is shown
	Full    bool // Rows cover the screen, which comes back afterwards
}

type painter interface {
	paint(out *strings.Builder, frame Frame, width, height int)
}

// Screen is a terminal in raw mode.
type Screen struct {
	in, out    *os.File
	painter    painter
	set, reset string
	cooked     *term.State // nil while the terminal is released
	dismiss    func()      // ends the process that restores the terminal after a crash
}

// Open takes the terminal over. In plain mode the cursor never leaves its line.
func Open(in, out *os.File, plain bool, getenv func(string) string) (*Screen, error) {
	multiplexed := getenv("TMUX") != "" || getenv("STY") != ""
	keepsRows := !multiplexed && (getenv("XTERM_VERSION") != "" || getenv("TERM") == "linux")
	s := &Screen{in: in, out: out, painter: &inline{reflows: !keepsRows}, set: setModes, reset: resetModes}
	if plain {
		s.painter, s.set, s.reset = &linear{}, setPlainModes, resetPlainModes
	}
	if getenv("TERM") == "dumb" {
		s.set, s.reset = "", ""
	}
	return s, s.Resume()
}

// Resume takes the terminal back after Release.
func (s *Screen) Resume() error {
	state, err := term.MakeRaw(int(s.in.Fd()))
	if err == nil {
		s.cooked = cmp.Or(s.cooked, state)
		err = enableSequences(s.out)
	}
	if err != nil {
		return fmt.Errorf("cannot set up the terminal: %w", err)
	}
	s.write(s.set)
	return nil
}

// Release removes the live rows, and leaves the terminal as it was found.
func (s *Screen) Release() {
	if s.cooked != nil {
		s.Draw(Frame{Cursor: true})
		s.write(s.reset)
		_ = term.Restore(int(s.in.Fd()), s.cooked) // it fails only if the terminal is gone
		s.cooked = nil
	}
}

// Guard has the terminal restored even if this process crashes, in whichever goroutine.
func (s *Screen) Guard() { s.dismiss = guard(s.in, s.out, s.reset) }

// Close is Release for good.
func (s *Screen) Close() {
	s.Release()
	if s.dismiss != nil {
		s.dismiss()
	}
}

// Size returns the terminal's columns and rows.
func (s *Screen) Size() (width, height int) {
	width, height, _ = term.GetSize(int(s.out.Fd())) // a serial line has no size
	return cmp.Or(width, 80), cmp.Or(height, 24)
}

// Draw shows a frame, in one write.
func (s *Screen) Draw(frame Frame) {
	var out strings.Builder
	width, height := s.Size()
	s.painter.paint(&out, frame, width, height)
	s.write(out.String())
}

// AskBackground has the terminal report its background color as input.
func (s *Screen) AskBackground() { s.write(ansi.RequestBackgroundColor) }

// Copy puts text on the terminal's clipboard, which also works over SSH.
func (s *Screen) Copy(text string) { s.write(ansi.SetSystemClipboard(text)) }

// Ring sounds the bell.
func (s *Screen) Ring() { s.write("\a") }

// Notify shows a desktop notification, in terminals that can.
func (s *Screen) Notify(text string) { s.write(ansi.Notify(string(style.None.Paint(text).Cut(120)))) }

func (s *Screen) write(text string) {
	if text != "" {
		_, _ = s.out.WriteString(text) // a terminal that is gone sends SIGHUP
	}
}
