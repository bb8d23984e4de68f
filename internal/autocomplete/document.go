package autocomplete

import (
	"strings"
	"unicode/utf8"

	"kilogo/internal/api"
	"kilogo/internal/clip"
)

// The most that a model is sent.
const prefixBytes, suffixBytes, snippetBytes = 8 << 10, 3 << 10, 4 << 10

// margin is read beyond what is sent, so that a secret on the edge is still recognized.
const margin = 4 << 10

// document is the text around the cursor, masked, with lines that end in a line feed alone.
type document struct {
	name           string
	prefix, suffix string
	crlf           bool
}

// newDocument returns false if the cursor is inside a secret, whose halves no mask would find.
func newDocument(name string, cursor api.Cursor, mask func(string) string) (document, bool) {
	prefix := strings.TrimPrefix(cursor.Prefix[max(len(cursor.Prefix)-prefixBytes-margin, 0):], "\uFEFF")
	suffix := cursor.Suffix[:min(len(cursor.Suffix), suffixBytes+margin)]
	crlf := strings.Contains(prefix, "\r\n") || strings.Contains(suffix, "\r\n")
	prefix, suffix = plain(prefix), plain(suffix)
	doc := document{name: name, prefix: mask(prefix), suffix: mask(suffix), crlf: crlf}
	return doc, mask(prefix+suffix) == doc.prefix+doc.suffix
}

func plain(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// restore gives text the document's own line endings.
func (d document) restore(text string) string {
	if d.crlf {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

// line returns the cursor's line in two halves.
func (d document) line() (before, after string) {
	after, _, _ = strings.Cut(d.suffix, "\n")
	return d.prefix[strings.LastIndexByte(d.prefix, '\n')+1:], after
}

func (d document) midLine() bool {
	_, after := d.line()
	return strings.TrimSpace(after) != ""
}

// tail returns at most the last limit bytes, from the start of a line if there is one.
func tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-limit:]
	if at := strings.IndexByte(text, '\n'); at >= 0 && at < limit/2 {
		return text[at+1:]
	}
	for text != "" && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return text
}

// head returns at most the first limit bytes, up to the end of a line if there is one.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if at := strings.LastIndexByte(text[:limit], '\n'); at > limit/2 {
		return text[:at+1]
	}
	return clip.Start(text, limit)
}
