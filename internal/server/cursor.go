package server

import (
	"bytes"

	"kilogo/internal/api"
)

// nearCursor is more of a prefix or suffix than autocomplete looks at, even if all of it is escaped.
const nearCursor = 40 << 10

// cursorInput is an api.Cursor from a client that may send a whole document.
type cursorInput struct{ api.Cursor }

// Shorten implements route.Shortener: decoding a megabyte would take longer than all else together.
// It cuts at a space, which is never part of an escape, and reuses the body's memory.
func (cursorInput) Shorten(body []byte) []byte {
	short, key := body[:0], ""
	for {
		start := bytes.IndexByte(body, '"') + 1
		size := stringSize(body[start:])
		if start == 0 || size < 0 {
			return append(short, body...)
		}
		text := body[start : start+size]
		if far := size - nearCursor; far > 0 && key == "prefix" {
			text = text[max(bytes.LastIndexByte(text[:far], ' '), 0):]
		} else if far > 0 && key == "suffix" {
			if at := bytes.IndexByte(text[nearCursor:], ' '); at >= 0 {
				text = text[:nearCursor+at]
			}
		}
		if key = ""; size == len("prefix") {
			key = string(text)
		}
		short, body = append(append(append(short, body[:start]...), text...), '"'), body[start+size+1:]
	}
}

// stringSize returns how far it is to the quote that ends a JSON string, or -1.
func stringSize(text []byte) int {
	for size := 0; ; size++ {
		at := bytes.IndexByte(text[size:], '"')
		if at < 0 {
			return -1
		}
		size += at
		if backslashes := size - len(bytes.TrimRight(text[:size], `\`)); backslashes%2 == 0 {
			return size
		}
	}
}
