package screen

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"kilogo/internal/tui/style"
)

const (
	beginUpdate = "\x1b[?2026h\x1b[?25l"
	endUpdate   = "\x1b[?2026l"
	showCursor  = "\x1b[?25h"
	// Live rows never wrap, even where the terminal finds a character wider than we do.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	enterFull       = "\x1b[?1049h\x1b[?1007h"
	leaveFull       = "\x1b[?1007l\x1b[?1049l"
	// tmux takes an erase from the screen's corner for a clear, and first copies the screen into
	// its scrollback. So the erase starts a column later.
	eraseDown = "\r\x1b[K\x1b[C\x1b[J\r"
)

// inline redraws the rows that changed.
type inline struct {
	reflows bool // the terminal wraps its rows anew when its width changes

	shown         Frame
	width, height int
	held          []style.Row // settled while the screen was covered
}

func (p *inline) paint(out *strings.Builder, frame Frame, width, height int) {
	frame = fit(frame, width, height)
	p.held, frame.Settled = append(p.held, frame.Settled...), nil
	resized := width != p.width || height != p.height
	was := p.shown
	if !resized && (len(p.held) == 0 || frame.Full) && slices.Equal(frame.Rows, was.Rows) &&
		frame.X == was.X && frame.Y == was.Y && frame.Cursor == was.Cursor && frame.Full == was.Full {
		return
	}
	out.WriteString(beginUpdate)
	switch {
	case was.Full && frame.Full:
		out.WriteString(ansi.CursorHomePosition)
	case was.Full:
		out.WriteString(leaveFull)
	default:
		up(out, p.rowsAboveCursor(width))
	}
	if settles := len(p.held) > 0 && !frame.Full; resized || settles || was.Full != frame.Full {
		out.WriteString(eraseDown)
		was.Rows = nil
	}
	if !frame.Full {
		for _, row := range p.held {
			out.WriteString(string(row) + "\r\n")
		}
		p.held = nil
	} else if !was.Full {
		out.WriteString(enterFull + ansi.CursorHomePosition)
	}
	redraw(out, was.Rows, frame)
	out.WriteString(endUpdate)
	p.shown, p.width, p.height = frame, width, height
}

// redraw starts on the first live row, and ends at the frame's cursor.
func redraw(out *strings.Builder, before []style.Row, frame Frame) {
	out.WriteString(wrapOff + "\r")
	for i, row := range frame.Rows {
		if i > 0 {
			out.WriteString("\r\n")
		}
		if i >= len(before) || before[i] != row {
			out.WriteString(ansi.EraseLineRight + string(row))
		}
	}
	last := len(frame.Rows) - 1
	if len(before) > len(frame.Rows) {
		out.WriteString("\r\n" + eraseDown)
		last++
	}
	up(out, last-frame.Y)
	out.WriteString(wrapOn + "\r")
	if frame.X > 0 {
		out.WriteString(ansi.CursorForward(frame.X))
	}
	if frame.Cursor {
		out.WriteString(showCursor)
	}
}

func up(out *strings.Builder, rows int) {
	if rows > 0 {
		out.WriteString(ansi.CursorUp(rows))
	}
}

// fit cuts a frame to the screen: a live row that scrolled off could never be erased.
func fit(frame Frame, width, height int) Frame {
	if len(frame.Rows) == 0 {
		frame.Rows = []style.Row{""}
	}
	first := max(len(frame.Rows)-height, 0)
	if frame.Cursor {
		first = min(first, frame.Y)
	} else {
		frame.X, frame.Y = 0, first // from there, no change of size can lose the way back to the top
	}
	frame.Rows = slices.Clone(frame.Rows[first:min(first+height, len(frame.Rows))])
	frame.X, frame.Y = min(frame.X, width-1), frame.Y-first
	for i, row := range frame.Rows {
		frame.Rows[i] = row.Cut(width)
	}
	return frame
}

// rowsAboveCursor returns how far the live rows begin above the cursor, now that the terminal has
// the given width. Too few would leave stale rows behind, and too many erase the transcript.
func (p *inline) rowsAboveCursor(width int) int {
	rows := p.shown.Y
	if width >= p.width || !p.reflows {
		return rows
	}
	wraps := func(row string) int { return strings.Count(ansi.Hardwrap(row, width, true), "\n") }
	for _, row := range p.shown.Rows[:p.shown.Y] {
		rows += wraps(row.Text())
	}
	return rows + wraps(ansi.Truncate(p.shown.Rows[p.shown.Y].Text(), p.shown.X+1, ""))
}
