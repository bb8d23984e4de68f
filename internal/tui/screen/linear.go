package screen

import (
	"slices"
	"strings"

	"kilogo/internal/tui/style"
)

// linear paints for screen readers, with no escape sequence. It prints each live row once, when it
// appears, and edits only the cursor's row, as a shell does.
type linear struct {
	announced []style.Row
	line      style.Row
	x         int
}

func (p *linear) paint(out *strings.Builder, frame Frame, width, _ int) {
	news, others := frame.Settled, frame.Rows
	var line style.Row
	if frame.Cursor && len(frame.Rows) > 0 {
		line, others = frame.Rows[frame.Y].Cut(width-1), slices.Delete(slices.Clone(others), frame.Y, frame.Y+1)
	}
	for _, row := range others {
		if row != "" && !slices.Contains(p.announced, row) {
			news = append(slices.Clip(news), row)
		}
	}
	p.announced = others
	if len(news) > 0 {
		p.edit(out, "", 0)
		for _, row := range news {
			out.WriteString(string(row) + "\r\n")
		}
	}
	p.edit(out, line, min(frame.X, line.Width()))
}

func (p *linear) edit(out *strings.Builder, line style.Row, x int) {
	if line == p.line && x == p.x {
		return
	}
	kept := 0 // bytes before the cursor that stay as they are
	for columns := 0; kept < len(line); {
		character, width := style.FirstCell(string(line[kept:]))
		if columns += width; columns > p.x || !strings.HasPrefix(string(p.line[kept:]), character) {
			break
		}
		kept += len(character)
	}
	end := max(line.Width(), p.line.Width())
	out.WriteString(strings.Repeat("\b", p.x-line[:kept].Width()))
	out.WriteString(string(line.Pad(end)[kept:]) + strings.Repeat("\b", end-x))
	p.line, p.x = line, x
}
