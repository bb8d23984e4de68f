// Package document turns PDF, DOCX, XLSX and notebook files into text for a model.
package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"kilogo/internal/clip"
)

const (
	// PDFMemory is how much a reader of PDFs may take.
	PDFMemory = 512 << 20
	// MaxBytes is the size of the largest file that is read.
	MaxBytes = 64 << 20
	// MaxText is where a document's text is cut off.
	MaxText = 16 << 20
	// Patience is the time that one document may take.
	Patience = time.Minute
	// maxLine keeps a long paragraph below the length at which read would cut it.
	maxLine = 1900
)

// Document is a file's content.
type Document struct {
	Text   string
	Images []Image
	Notes  []string // about the reading, not the file
}

// Image is a picture in a notebook.
type Image struct {
	Line int // of the Text, from 1, that stands for it
	Data []byte
}

// PDFReader returns a PDF file's text with a form feed after each page. It may stop past MaxText.
type PDFReader func(ctx context.Context, pdf []byte) (string, error)

// ErrOther is Extract's error for a file that proves to be no document.
var ErrOther = errors.New("it is no PDF, DOCX, XLSX or notebook file")

var errFull = fmt.Errorf("its text is over %d MiB", MaxText>>20)

const zipStart, compoundStart = "PK\x03\x04", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

// Likely reports whether a file that begins with start may be a document.
func Likely(name string, start []byte) bool {
	return isPDF(name, start) || isNotebook(name) || bytes.HasPrefix(start, []byte(zipStart)) || bytes.HasPrefix(start, []byte(compoundStart))
}

// Viewers allow something before the header, but so would any text that speaks of PDF.
func isPDF(name string, start []byte) bool {
	at := bytes.Index(start[:min(len(start), 1024)], []byte("%PDF-"))
	return at == 0 || at > 0 && strings.EqualFold(path.Ext(name), ".pdf")
}

func isNotebook(name string) bool { return strings.EqualFold(path.Ext(name), ".ipynb") }

// Extract returns a document's content. If a limit or damage stops it on the way, the text says so
// at its end.
func Extract(ctx context.Context, name string, data []byte, readPDF PDFReader) (Document, error) {
	if !Likely(name, data) {
		return Document{}, ErrOther
	}
	if len(data) > MaxBytes {
		return Document{}, fmt.Errorf("it is over %d MiB; take what you need from it with a command", MaxBytes>>20)
	}
	limited, cancel := context.WithTimeoutCause(ctx, Patience, fmt.Errorf("reading it takes over %.0f seconds", Patience.Seconds()))
	defer cancel()
	out, err := &sheet{}, ErrOther
	switch {
	case isPDF(name, data):
		err = extractPDF(limited, data, readPDF, out)
	case bytes.HasPrefix(data, []byte(zipStart)):
		err = extractOffice(limited, name, data, out)
	case bytes.HasPrefix(data, []byte(compoundStart)):
		err = refuseCompound(name, data)
	case isNotebook(name):
		err = extractNotebook(data, out)
	}
	if err == nil && out.full {
		err = errFull
	}
	switch {
	case ctx.Err() != nil:
		return Document{}, context.Cause(ctx)
	case err != nil && out.lines == 0:
		return Document{}, err
	case err != nil:
		out.write(strings.ToValidUTF8(fmt.Sprintf("[The rest is not shown: %v]", err), "\uFFFD"))
	}
	return Document{Text: out.text.String(), Images: out.images}, nil
}

// sheet collects a document's lines.
type sheet struct {
	text   strings.Builder
	images []Image
	lines  int
	gap    bool // an empty line comes before the next
	full   bool // something did not fit
}

// add appends text, which may have several lines.
func (s *sheet) add(text string) {
	for line := range strings.SplitSeq(strings.ToValidUTF8(text, "\uFFFD"), "\n") {
		for line = strings.TrimRight(line, " \t\r"); !s.full; {
			if s.full = s.text.Len() >= MaxText; s.full {
				return
			}
			end := breakAt(line)
			s.write(line[:end])
			if line = strings.TrimPrefix(line[end:], " "); line == "" {
				break
			}
		}
	}
}

func breakAt(line string) int {
	if len(line) <= maxLine {
		return len(line)
	}
	if space := strings.LastIndexByte(line[:maxLine], ' '); space > maxLine/2 {
		return space
	}
	return len(clip.Start(line, maxLine))
}

func (s *sheet) write(line string) {
	if s.gap && s.lines > 0 {
		s.text.WriteByte('\n')
		s.lines++
	}
	s.text.WriteString(line)
	s.text.WriteByte('\n')
	s.lines, s.gap = s.lines+1, false
}

// block appends text with an empty line before it.
func (s *sheet) block(text string) {
	s.gap = true
	s.add(text)
}

// status tells a loop whether to go on.
func (s *sheet) status() error {
	if s.full {
		return errFull
	}
	return nil
}
