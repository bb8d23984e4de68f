// Package markdown shows Markdown while it arrives. What scrolls out of a terminal cannot be
// redrawn, so the text is cut into pieces that nothing later can change, and each is laid out once.
package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kilogo/internal/tui/style"
	"kilogo/internal/tui/syntax"
)

// maxPiece bounds what is laid out again for each frame. A longer block is shown in parts.
const maxPiece = 16 << 10

// Stream is one text. How it is divided among calls to Write does not affect the rows.
type Stream struct {
	theme *style.Theme

	partial string          // the line that has not ended
	piece   strings.Builder // whole lines that may yet change their look
	fence   string          // that opened the code block in which the text is
	code    *syntax.Highlighter
	blank   bool // the last line was
	gap     bool // an empty row is due before the next one
	begun   bool

	begunLine       bool // the partial line has begun a piece already
	sent, sentWidth int  // how many of the piece's rows are final, and for what width
}

// NewStream returns an empty stream.
func NewStream(theme *style.Theme) *Stream { return &Stream{theme: theme} }

// Write adds text, and returns the rows that are now final. Those of code are not folded: the
// terminal does that, and so can copy them as whole lines.
func (s *Stream) Write(text string, width int) (rows []style.Row) {
	s.partial += text
	for {
		head := s.partial[:min(len(s.partial), maxPiece)]
		line, _, ended := strings.Cut(head, "\n")
		switch {
		case ended:
			s.partial = s.partial[len(line)+1:]
		case len(s.partial) > maxPiece:
			line = head[:cutPoint(s.partial)]
			s.partial = s.partial[len(line):]
		default:
			return rows
		}
		rows = append(rows, s.take(strings.TrimSuffix(line, "\r"), width)...)
	}
}

// cutPoint returns where to end a line that is longer than maxPiece.
func cutPoint(line string) int {
	if space := strings.LastIndexByte(line[:maxPiece], ' '); space > maxPiece/2 {
		return space + 1
	}
	at := maxPiece
	for at > maxPiece-utf8.UTFMax && !utf8.RuneStart(line[at]) {
		at--
	}
	return at
}

// Close returns the remaining rows.
func (s *Stream) Close(width int) (rows []style.Row) {
	if s.partial != "" {
		rows = s.Write("\n", width)
	}
	return append(rows, s.flush(width)...)
}

// Pending returns the rows of the unfinished piece: first those that nothing can change any more,
// which no later call repeats, and then the others as they look for now. Few rows stay live that
// way, and so few can be pushed out of reach when the window shrinks.
func (s *Stream) Pending(width int) (final, live []style.Row) {
	if s.code != nil {
		if strings.Trim(s.partial, "`~ ") != "" {
			live = style.Fold([]style.Span{{Text: s.partial}}, width)
		}
		return nil, s.spaced(live)
	}
	source := s.piece.String() + s.partial
	undecided := s.partial != "" && len(s.partial) <= len("123456789. ") // what kind of line it begins
	if apart, cuts := s.boundary(s.partial); cuts && !undecided {
		final, source = s.flush(width), s.partial
		s.gap, s.blank, s.begunLine = s.gap || apart, false, true
	}
	rows := s.unsent(source, width)
	settled := 0
	if len(rows) > 2 && !undecided && !mayChange(source) && !slices.ContainsFunc(rows, mayOpen) {
		settled = len(rows) - 2 // the last word may yet move from one row to the next
	}
	if s.sent == 0 {
		s.sentWidth = width
	}
	s.sent += settled
	final = append(final, s.emit(rows[:settled])...)
	for _, row := range s.spaced(rows[settled:]) {
		live = append(live, row.Fold(width)...)
	}
	return final, live
}

// mayChange reports whether source may be a table, whose columns any row can widen, or holds code,
// or ends in a mark whose meaning depends on what follows.
func mayChange(source string) bool {
	return strings.Contains(source, "|") || strings.Contains(source, "```") || strings.Contains(source, "~~~") || strings.TrimRight(source, "*_~`") != source
}

// mayOpen reports whether a row shows a mark that later text could close, and so remove.
func mayOpen(shown style.Row) bool {
	row := shown.Text()
	for i := range len(row) {
		if row[i] == '_' && (i == 0 || !unicode.IsLetter(rune(row[i-1])) || row[i-1] >= utf8.RuneSelf) {
			return true
		}
	}
	return strings.ContainsAny(row, "*`~[<")
}

// unsent lays out a piece. Once some of it has been sent, it keeps the width that it had then.
func (s *Stream) unsent(source string, width int) []style.Row {
	if s.sent > 0 {
		width = s.sentWidth
	}
	rows := renderBlocks(s.theme, source, width)
	return rows[min(s.sent, len(rows)):]
}

// boundary reports whether line begins a new piece, and whether an empty row goes before that.
func (s *Stream) boundary(line string) (apart, cuts bool) {
	if s.begunLine || s.fence != "" || line == "" || line[0] == ' ' || line[0] == '\t' {
		return false, false
	}
	apart = s.blank || line[0] == '#' || strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
	return apart, apart || startsItem(line)
}

func (s *Stream) take(line string, width int) (rows []style.Row) {
	trimmed := strings.TrimLeft(line, " \t")
	closes := s.fence != "" && strings.HasPrefix(trimmed, s.fence) && strings.Trim(trimmed, s.fence[:1]+" \t") == ""
	if s.code != nil {
		if closes {
			s.fence, s.code, s.gap = "", nil, true
			return nil
		}
		return s.emit([]style.Row{style.Join(s.code.Line(line))})
	}
	if apart, cuts := s.boundary(line); cuts || s.piece.Len()+len(line) > maxPiece && s.piece.Len() > 0 {
		rows = s.flush(width)
		s.gap = s.gap || apart
	}
	s.begunLine = false
	fence, language := openingFence(trimmed)
	switch s.blank = trimmed == ""; {
	case closes:
		s.fence = ""
	case s.fence == "" && fence != "":
		if s.fence = fence; trimmed == line {
			s.code = syntax.ForLanguage(s.theme, language)
			return rows
		}
	}
	s.piece.WriteString(line + "\n")
	return rows
}

func (s *Stream) flush(width int) []style.Row {
	rows := s.unsent(s.piece.String(), width)
	s.piece.Reset()
	s.sent = 0
	return s.emit(rows)
}

func (s *Stream) emit(rows []style.Row) []style.Row {
	if rows = s.spaced(rows); len(rows) > 0 {
		s.gap, s.begun = false, true
	}
	return rows
}

func (s *Stream) spaced(rows []style.Row) []style.Row {
	if s.gap && s.begun && len(rows) > 0 {
		return append([]style.Row{""}, rows...)
	}
	return rows
}

func openingFence(line string) (fence, language string) {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info := strings.TrimLeft(line, line[:1])
	if strings.Contains(info, "`") {
		return "", ""
	}
	language, _, _ = strings.Cut(strings.TrimSpace(info), " ")
	return line[:len(line)-len(info)], language
}

func startsItem(line string) bool {
	marker, _, spaced := strings.Cut(line, " ")
	afterDigits := strings.TrimLeft(marker, "0123456789")
	numbered := afterDigits != marker && (afterDigits == "." || afterDigits == ")")
	return spaced && (numbered || marker == "-" || marker == "*" || marker == "+")
}
