// Package markdown shows Markdown while it arrives. What scrolls out of a terminal cannot be
// redrawn, so the text is cut into pieces that nothing later can change, and each is laid out once.
package markdown

import (
	"strings"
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
}

// NewStream returns an empty stream.
func NewStream(theme *style.Theme) *Stream { return &Stream{theme: theme} }

// Render lays out a whole text.
func Render(theme *style.Theme, text string, width int) []style.Row {
	s := NewStream(theme)
	return append(s.Write(text, width), s.Close(width)...)
}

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

// Pending returns the rows that are not final, as they look for now.
func (s *Stream) Pending(width int) []style.Row {
	var rows []style.Row
	if s.code == nil {
		rows = renderBlocks(s.theme, s.piece.String()+s.partial, width)
	} else if strings.Trim(s.partial, "`~ ") != "" {
		rows = style.Fold([]style.Span{{Text: s.partial}}, width)
	}
	return s.spaced(rows)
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
	atMargin := s.fence == "" && trimmed != "" && trimmed == line
	fence, language := openingFence(trimmed)
	apart := s.blank || fence != "" || strings.HasPrefix(line, "#")
	if atMargin && (apart || startsItem(line)) || s.piece.Len()+len(line) > maxPiece {
		rows = s.flush(width)
		s.gap = s.gap || atMargin && apart
	}
	switch s.blank = trimmed == ""; {
	case closes:
		s.fence = ""
	case s.fence == "" && fence != "":
		if s.fence = fence; atMargin {
			s.code = syntax.ForLanguage(s.theme, language)
			return rows
		}
	}
	s.piece.WriteString(line + "\n")
	return rows
}

func (s *Stream) flush(width int) []style.Row {
	rows := renderBlocks(s.theme, s.piece.String(), width)
	s.piece.Reset()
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
