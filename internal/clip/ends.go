package clip

import (
	"fmt"
	"strings"
)

// Start returns up to limit bytes from the start of text, in whole characters and with no note.
func Start(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// Ends returns text, or if it has more than limit bytes, its start and end around a note.
func Ends(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	start, end := text[:limit/2], text[len(text)-limit/2:]
	if at := strings.LastIndexByte(start, '\n'); at > limit/4 {
		start = start[:at]
	}
	if at := strings.IndexByte(end, '\n'); at < limit/4 {
		end = end[at+1:]
	}
	return valid(fmt.Sprintf("%s\n[%d bytes left out]\n%s", start, len(text)-len(start)-len(end), end))
}
