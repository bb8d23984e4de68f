// Package edit computes a file's new content from a model's description of the change. Its
// functions are pure, demand exactly one match, and keep every byte outside the change.
package edit

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"kilogo/internal/clip"
)

var (
	errBinary = errors.New("it is a binary file, which cannot be edited as text")
	errLegacy = errors.New("the file is not UTF-8, so only ASCII can be added safely and text shown with \uFFFD " +
		"must stay as it is; use escapes, or convert the file with iconv first")
)

// document is a file's content, split into what the model sees and what it does not.
type document struct {
	bom      string
	encoding encoding.Encoding // nil where the bytes are used as they are
	body     string            // after the BOM, decoded
	text     string            // body with LF for CRLF: what matching works on
	legacy   bool              // in some encoding that nothing names, such as Latin-1 or Shift-JIS
}

// splice replaces text[start:end] of a document.
type splice struct {
	start, end int
	with       string
}

func open(src string) (*document, error) {
	d := &document{body: src}
	switch {
	case strings.HasPrefix(src, "\xef\xbb\xbf"):
		d.bom = src[:3]
	case strings.HasPrefix(src, "\xff\xfe"):
		d.bom, d.encoding = src[:2], unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(src, "\xfe\xff"):
		d.bom, d.encoding = src[:2], unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	d.body = src[len(d.bom):]
	if d.encoding != nil {
		d.body, _ = d.encoding.NewDecoder().String(d.body) // bad input is replaced, and caught below
		if d.encode(d.body) != src {
			return nil, errors.New("the file is damaged UTF-16; saving it would change other parts of it")
		}
	}
	if clip.Binary([]byte(d.body[:min(len(d.body), clip.Sniff)])) {
		return nil, errBinary
	}
	d.text, d.legacy = toLF(d.body), !utf8.ValidString(d.body)
	return d, nil
}

func (d *document) encode(body string) string {
	if d.encoding != nil {
		body, _ = d.encoding.NewEncoder().String(body) // UTF-16 holds any text
	}
	return d.bom + body
}

// apply returns the file with splices, which are in order, made. New lines end like the line that
// they replace.
func (d *document) apply(splices []splice) (string, error) {
	var out strings.Builder
	out.Grow(len(d.body))
	inBody, inText := 0, 0
	advance := func(to int) string {
		from := inBody
		if len(d.body) == len(d.text) {
			inBody, inText = to, to
		}
		for ; inText < to; inText, inBody = inText+1, inBody+1 {
			if strings.HasPrefix(d.body[inBody:], "\r\n") {
				inBody++
			}
		}
		return d.body[from:inBody]
	}
	ending, lineEnd := "", -1
	for _, s := range splices {
		out.WriteString(advance(s.start))
		if inBody > lineEnd {
			ending, lineEnd = d.endingAt(inBody)
		}
		out.WriteString(strings.ReplaceAll(s.with, "\n", ending))
		advance(s.end)
	}
	out.WriteString(d.body[inBody:])
	return d.save(out.String())
}

// endingAt returns the ending of the line at body[at], and how far that line goes. A last line
// without an ending has that of the one before.
func (d *document) endingAt(at int) (ending string, until int) {
	until = at + strings.IndexByte(d.body[at:], '\n')
	newline := until
	if until < at {
		newline, until = strings.LastIndexByte(d.body, '\n'), len(d.body)
	}
	if newline > 0 && d.body[newline-1] == '\r' {
		return "\r\n", until
	}
	return "\n", until
}

// save encodes body, unless that would put UTF-8 into a file of another encoding.
func (d *document) save(body string) (string, error) {
	if d.legacy {
		isASCII := func(r rune) bool { return r < utf8.RuneSelf }
		known := map[string]bool{}
		for run := range strings.FieldsFuncSeq(d.body, isASCII) {
			known[run] = true
		}
		for run := range strings.FieldsFuncSeq(body, isASCII) {
			if !known[run] {
				return "", errLegacy
			}
		}
	}
	return d.encode(body), nil
}

// narrow returns splices that have the effect of s but spare the lines that it leaves the same.
func (d *document) narrow(s splice) []splice {
	if len(d.body) == len(d.text) && !d.legacy {
		return []splice{s}
	}
	splices := lineSplices(d.text[s.start:s.end], s.with)
	for i := range splices {
		splices[i].start += s.start
		splices[i].end += s.start
	}
	return splices
}

// Rewrite returns content in the form of the file src: with its BOM, encoding and line endings,
// which the model never saw. Content that has CRLF of its own keeps its endings.
func Rewrite(src, content string) (string, error) {
	d, err := open(src)
	if errors.Is(err, errBinary) {
		return content, nil
	}
	if err != nil {
		return "", err
	}
	if d.bom != "" {
		content = strings.TrimPrefix(content, "\ufeff")
	}
	if strings.Contains(content, "\r\n") {
		return d.save(content)
	}
	return d.apply(d.narrow(splice{0, len(d.text), content}))
}

// Text returns a file's content as the model is shown it, or "" for a binary file.
func Text(src string) string {
	d, err := open(src)
	if err != nil {
		return ""
	}
	return shown(d.text)
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// shown returns s as the read tool presents it.
func shown(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
