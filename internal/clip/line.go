// Package clip keeps text for the model within limits, in bounded memory, and says what it cut.
package clip

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits bounds one tool result.
type Limits struct {
	Lines, Bytes int
}

// OrDefault fills the limits that are not set with Kilo's defaults.
func (l Limits) OrDefault() Limits {
	if l.Lines <= 0 {
		l.Lines = 2000
	}
	if l.Bytes <= 0 {
		l.Bytes = 50 << 10
	}
	return l
}

// Line returns about limit bytes of line, as valid UTF-8, that include the byte at focus.
func Line(line string, focus, limit int) string {
	from := max(0, min(focus-limit/4, len(line)-limit))
	start := wordStart(line, from)
	kept := cutLine(line[start:], len(line)-start, limit+from-start)
	if start == 0 {
		return kept
	}
	return fmt.Sprintf("[%d bytes cut]%s", start, kept)
}

// OneLine returns about limit bytes from the start of text, with each run of white space as a space.
func OneLine(text string, limit int) string {
	return Line(strings.Join(strings.Fields(text), " "), 0, limit)
}

// cutLine shortens a line of the given size to about limit bytes, given enough of its start.
func cutLine(start string, size, limit int) string {
	if start = start[:wordEnd(start, min(limit, len(start)))]; len(start) == size {
		return valid(start)
	}
	return fmt.Sprintf("%s[%d bytes cut]", valid(start), size-len(start))
}

// maxWord is above the length of an API key. Cuts avoid words, since credentials are masked
// afterwards, and half of one would not be recognised.
const maxWord = 256

func inWord(b byte) bool { return b > ' ' && strings.IndexByte(`"'(),:;<>[]{}&?`, b) < 0 }

// wordStart moves a cut back to the start of its word or, in a very long word, of its character.
func wordStart(s string, at int) int {
	for i := at; i >= at-maxWord; i-- {
		if i == 0 || !inWord(s[i-1]) {
			return i
		}
	}
	for floor := at - utf8.UTFMax + 1; at > floor && at < len(s) && !utf8.RuneStart(s[at]); {
		at--
	}
	return at
}

// wordEnd moves a cut on to the end of its word or, in a very long word, of its character.
func wordEnd(s string, at int) int {
	for i := at; i <= at+maxWord; i++ {
		if i == len(s) || !inWord(s[i]) {
			return i
		}
	}
	for ceiling := at + utf8.UTFMax - 1; at < ceiling && !utf8.RuneStart(s[at]); {
		at++
	}
	return at
}

func valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// Decode returns a reader of the text in r: without its BOM, and in UTF-8 if the BOM says UTF-16.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// DecodeAll is Decode for content in memory.
func DecodeAll(content []byte) []byte {
	decoded, _, _ := transform.Bytes(decoder(), content) // replaces bad input, never fails
	return decoded
}

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Sniff is how many bytes of a file Binary looks at.
const Sniff = 8000

// Binary reports whether decoded content that starts like this is not text. It is git's test, and
// knows PDF too, which can start with a long stretch of text.
func Binary(start []byte) bool {
	return bytes.IndexByte(start[:min(len(start), Sniff)], 0) >= 0 || bytes.HasPrefix(start, []byte("%PDF-"))
}

// Text returns the content of a file as valid UTF-8, or false if it is binary.
func Text(content []byte) (string, bool) {
	decoded := DecodeAll(content)
	if Binary(decoded) {
		return "", false
	}
	return valid(string(decoded)), true
}

// UnixLines returns text with each line ending, be it CRLF or a lone CR, as LF.
func UnixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// LineReader reads lines of any length.
type LineReader struct {
	in    *bufio.Reader
	limit int
}

// NewLineReader returns a reader that cuts the lines of text to limit bytes.
func NewLineReader(text io.Reader, limit int) *LineReader {
	return &LineReader{bufio.NewReaderSize(text, max(4096, limit+2*maxWord)), limit}
}

// Next returns the next line, without its ending and as valid UTF-8, or io.EOF.
func (r *LineReader) Next() (string, error) {
	part, err := r.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		start := string(part)
		rest, err := r.Skip()
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return cutLine(start, len(start)+rest, r.limit), err
	}
	if err != nil && (len(part) == 0 || !errors.Is(err, io.EOF)) {
		return "", err
	}
	line, ended := strings.CutSuffix(string(part), "\n")
	if ended {
		line = strings.TrimSuffix(line, "\r")
	}
	return cutLine(line, len(line), r.limit), nil
}

// Skip passes over the next line and returns its size, or io.EOF.
func (r *LineReader) Skip() (size int, err error) {
	for {
		part, err := r.in.ReadSlice('\n')
		size += len(part)
		switch {
		case err == nil:
			return size - 1, nil
		case errors.Is(err, io.EOF) && size > 0:
			return size, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return size, err
		}
	}
}

// Names lists the first limit of names, and counts the rest.
func Names(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}
