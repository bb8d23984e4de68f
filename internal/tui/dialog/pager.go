package dialog

import (
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/i18n"
	"kilogo/internal/tui/editor"
	"kilogo/internal/tui/screen"
	"kilogo/internal/tui/style"
)

// Pager covers the screen with a long text.
type Pager struct {
	Title   string
	Content func(width int) []style.Row
	AtEnd   bool
	Close   func()

	rows      []style.Row
	width     int
	top       int
	query     editor.Editor
	searching bool
	found     int // the row of the last match, plus 1
	missed    bool
}

// Press implements Dialog.
func (p *Pager) Press(env Env, key Key) func() {
	p.layOut(env)
	page := max(env.Height-2, 1)
	switch p.missed = false; {
	case p.searching && cancels(key):
		p.searching = false
	case p.searching && key.Name == "enter":
		p.searching, p.found = false, p.top
		p.find(1)
	case p.searching:
		typeInto(&p.query, env, key)
	case cancels(key) || key.Text == "q" || key.Name == "ctrl+o":
		return orNothing(p.Close)
	case key.Text == "/":
		p.searching = true
		p.query.Set("")
	case key.Text == "n":
		p.find(1)
	case key.Text == "N":
		p.find(-1)
	case key.Text == "G" || key.Name == "end":
		p.top = len(p.rows)
	case key.Text == "g" || key.Name == "home":
		p.top = 0
	default:
		p.top += map[string]int{
			"up": -1, "k": -1, "down": 1, "j": 1, "enter": 1, "ctrl+u": -page / 2, "ctrl+d": page / 2,
			"pgup": -page, "b": -page, "pgdown": page, "space": page,
		}[key.Name]
	}
	return nil
}

func (p *Pager) find(step int) {
	wanted := strings.ToLower(p.query.Text())
	for i, at := 0, p.found-1; wanted != "" && i < len(p.rows); i++ {
		if at = (at + step + len(p.rows)) % len(p.rows); strings.Contains(strings.ToLower(p.rows[at].Text()), wanted) {
			p.top, p.found = at-2, at+1
			return
		}
	}
	p.found, p.missed = 0, true
}

func (p *Pager) layOut(env Env) {
	if p.width != env.Width {
		before := max(len(p.rows), 1)
		p.rows, p.width, p.found = nil, env.Width, 0
		for _, row := range p.Content(env.Width) {
			p.rows = append(p.rows, row.Fold(env.Width)...)
		}
		p.top = p.top * len(p.rows) / before
	}
	if p.AtEnd {
		p.top, p.AtEnd = len(p.rows), false
	}
	p.top = max(min(p.top, len(p.rows)-(env.Height-1)), 0)
}

// View implements Dialog.
func (p *Pager) View(env Env) screen.Frame {
	p.layOut(env)
	end := min(p.top+env.Height-1, len(p.rows))
	frame := screen.Frame{Full: true, Rows: slices.Concat(p.rows[p.top:end], make([]style.Row, env.Height-1-(end-p.top)))}
	if at := p.found - 1; at >= p.top && at < end {
		frame.Rows[at-p.top] = env.Theme.Inverse.Paint(p.rows[at].Text())
	}
	if p.searching {
		addField(&frame, env, "/", &p.query, "")
		return frame
	}
	footer := fmt.Sprintf(" %s · %d%% · %s · ↑↓ pgup pgdown ", p.Title, end*100/max(len(p.rows), 1), i18n.T("q closes · / searches"))
	if p.missed {
		footer = " " + i18n.T("Not found: {text}", "text", p.query.Text()) + " "
	}
	frame.Rows = append(frame.Rows, env.Theme.Inverse.Paint(footer))
	return frame
}
