package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"kilogo/internal/llm"
)

// MaxEvent is the most bytes that one event may have. A whole reply is about a thirtieth of it.
const MaxEvent = 16 << 20

// ErrDone is what an event handler returns for the last event of a stream.
var ErrDone = errors.New("end of the stream")

// eventTooLarge is final: another attempt would bring the same.
func eventTooLarge() error {
	return &llm.Error{Message: "the server sent an event of over 16 MiB. Check the provider's address"}
}

// Events reads server-sent events and gives the data of each to handle, which must not keep it.
// It also takes what servers send in their place: data lines with no blank line between them, a
// bare JSON value, and an "error:" field.
func Events(r io.Reader, handle func(data []byte) error) error {
	s := eventScanner{in: bufio.NewReaderSize(r, 8<<10), handle: handle}
	for {
		line, readErr := s.readLine()
		if err := s.take(line); err != nil {
			return err
		}
		switch {
		case errors.Is(readErr, io.EOF):
			return s.dispatch()
		case readErr != nil:
			return readErr
		case len(s.data) > MaxEvent:
			return eventTooLarge()
		}
	}
}

type eventScanner struct {
	in     *bufio.Reader
	handle func([]byte) error
	line   []byte
	data   []byte
	lines  int  // in data
	bare   bool // data is a JSON value outside any field
}

func (s *eventScanner) readLine() ([]byte, error) {
	s.line = s.line[:0]
	for len(s.line) <= MaxEvent {
		piece, err := s.in.ReadSlice('\n')
		s.line = append(s.line, piece...)
		if err == nil || errors.Is(err, io.EOF) {
			return bytes.TrimPrefix(bytes.TrimRight(s.line, "\r\n"), []byte("\uFEFF")), err
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return []byte(":"), err // what there is of the line counts for no more than a comment
		}
	}
	return []byte(":"), eventTooLarge()
}

func (s *eventScanner) take(line []byte) error {
	if len(line) == 0 || s.lines == 1 && json.Valid(s.data) {
		if err := s.dispatch(); err != nil {
			return err
		}
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	start := bytes.TrimSpace(field)
	switch {
	case string(field) == "data":
		s.add(bytes.TrimPrefix(value, []byte(" ")))
	case string(field) == "error":
		s.add(fmt.Appendf(nil, `{"error":%s}`, value))
	case len(start) > 0 && (s.bare || start[0] == '{' || start[0] == '['):
		s.bare = true
		s.add(line)
	}
	return nil
}

func (s *eventScanner) add(line []byte) {
	if s.lines++; s.lines > 1 {
		s.data = append(s.data, '\n')
	}
	s.data = append(s.data, line...)
}

func (s *eventScanner) dispatch() error {
	data := bytes.TrimSpace(s.data)
	s.data, s.lines, s.bare = s.data[:0], 0, false
	if len(data) == 0 {
		return nil
	}
	return s.handle(data)
}

// Decode reads the JSON of an event.
func Decode(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return &llm.Error{Failure: llm.Transient, Message: "the server sent a malformed event: " + err.Error()}
	}
	return nil
}

// Present reports whether an optional JSON member has a value.
func Present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }
