package config

import (
	"slices"
	"strings"
)

// LanguageServer defines a language server or changes a built-in one. Zero values are not set.
type LanguageServer struct {
	Command        []string          `json:"command" doc:"The program and its arguments. It must speak on standard input and output."`
	Extensions     []string          `json:"extensions" doc:"Endings of the files that it is for, such as .go."`
	Env            map[string]string `json:"env" doc:"Variables to add."`
	Initialization map[string]any    `json:"initialization" doc:"Its initialization options, and its settings."`
	Wait           int               `json:"wait" zero:"refused" doc:"Milliseconds for which an edit waits for its diagnostics. Default: 5000."`
	Disabled       bool              `json:"disabled" doc:"Whether it is switched off."`
}

// HasExtension reports whether a file has one of the endings in an `extensions` setting. Users write
// them as go, .go or *.go.
func HasExtension(file string, extensions []string) bool {
	return slices.ContainsFunc(extensions, func(extension string) bool {
		extension = strings.TrimLeft(extension, "*.")
		dot := len(file) - len(extension) - 1
		return dot >= 0 && file[dot] == '.' && strings.EqualFold(file[dot+1:], extension)
	})
}
