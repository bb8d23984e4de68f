package lsp

import (
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf16"

	"kilogo/internal/clip"
)

// position is the protocol's: it counts from 0, and a line's characters in UTF-16 units. The model
// counts from 1, in code points.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct {
	Start position `json:"start"`
}

// unitsBefore returns the protocol's offset of the model's column in a line.
func unitsBefore(line string, column int) (units int) {
	for _, r := range line {
		if column--; column <= 0 {
			break
		}
		units += utf16.RuneLen(r)
	}
	return units
}

// columnAt is the inverse of unitsBefore. Past the line's end, each unit is a column.
func columnAt(line string, units int) int {
	column := 1
	for _, r := range line {
		if units < utf16.RuneLen(r) {
			return column
		}
		column, units = column+1, units-utf16.RuneLen(r)
	}
	return column + max(units, 0)
}

// lines are those of a file.
type lines []string

func splitLines(text string) lines { return strings.Split(text, "\n") }

// at returns "" for a line that there is not.
func (l lines) at(index int) string {
	if index < 0 || index >= len(l) {
		return ""
	}
	return l[index]
}

func toURI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// toPath returns false for what is not a file of this machine. Servers differ in what they escape.
func toPath(uri string) (string, bool) {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" || parsed.Host != "" && parsed.Host != "localhost" || !strings.HasPrefix(parsed.Path, "/") {
		return "", false
	}
	path := parsed.Path
	if runtime.GOOS == "windows" && len(path) > 2 && path[2] == ':' {
		path = strings.ToUpper(path[1:2]) + path[2:]
	}
	return filepath.Clean(filepath.FromSlash(path)), true
}

// oneLine keeps a server's text from passing for further lines of a result.
func oneLine(text string) string {
	const maxBytes = 500
	return clip.OneLine(text, maxBytes)
}
