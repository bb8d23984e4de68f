package editor

import (
	"cmp"
	"math"

	"kilogo/internal/tui/style"
)

// segment is the bytes of the text that one row shows.
type segment struct{ from, to int }

func columnsOf(text string) int { return style.None.Paint(text).Width() }

// layOut wraps the text between words, and returns the rows and which of them has the cursor.
func (e *Editor) layOut() (segments []segment, cursorRow int) {
	width := cmp.Or(e.width, math.MaxInt)
	start, used, afterSpace := 0, 0, 0
	for at := 0; at < len(e.text); {
		character, columns := style.FirstCell(e.text[at:])
		if len(character) > 1 || character[0] < ' ' || character[0] > '~' {
			columns = columnsOf(character)
		}
		if character == "\n" {
			segments, start, used = append(segments, segment{start, at}), at+1, 0
		} else if used += columns; used > width && at > start {
			end := at
			if afterSpace > start && columnsOf(e.text[afterSpace:at])+columns <= width {
				end = afterSpace
			}
			segments, start, used = append(segments, segment{start, end}), end, columnsOf(e.text[end:at])+columns
		}
		if at += len(character); character == " " {
			afterSpace = at
		}
	}
	segments = append(segments, segment{start, len(e.text)})
	for cursorRow+1 < len(segments) && segments[cursorRow+1].from <= e.cursor {
		cursorRow++
	}
	return segments, cursorRow
}

// View returns at most height rows around the cursor, and the cursor's place in them.
func (e *Editor) View(width, height int) (rows []style.Row, x, y int) {
	e.width = max(width-1, 2) // the cursor needs a column after a full row
	segments, row := e.layOut()
	first := max(min(row-height/2, len(segments)-height), 0)
	for _, each := range segments[first:min(first+max(height, 1), len(segments))] {
		rows = append(rows, style.None.Paint(e.text[each.from:each.to]))
	}
	return rows, columnsOf(e.text[segments[row].from:e.cursor]), row - first
}

func (e *Editor) moveRow(step int) bool {
	segments, row := e.layOut()
	if row+step < 0 || row+step >= len(segments) {
		return false
	}
	column, target := columnsOf(e.text[segments[row].from:e.cursor]), segments[row+step]
	wrapped := row+step+1 < len(segments) && segments[row+step+1].from == target.to
	for e.cursor, e.typing = target.from, false; e.cursor < target.to; {
		next := e.right()
		if columnsOf(e.text[target.from:next]) > column || wrapped && next == target.to {
			break
		}
		e.cursor = next
	}
	return true
}
