// Package outline finds the definitions in a file, and cuts the file into chunks along them.
package outline

import (
	"context"
	"errors"
	"path"
	"strings"

	"kilogo/internal/index/grammar"
)

// MaxSize is the size of the largest file that is parsed. Larger ones are data, or generated.
const MaxSize = 1 << 20

// Definition is a named part of a file.
type Definition = grammar.Definition

// ErrNoParser says that nothing can parse a file of that name.
var ErrNoParser = errors.New("no parser knows its language")

// ErrTooLarge says that a file has more than MaxSize bytes.
var ErrTooLarge = errors.New("it is larger than 1 MiB")

// language returns the name of the language that this build parses a file as, or "".
func language(file string) string {
	extension := strings.ToLower(path.Ext(file))
	if extension == ".go" {
		return "Go"
	}
	if !grammar.Available {
		return ""
	}
	switch extension {
	case ".ts", ".mts", ".cts":
		return "TypeScript"
	case ".tsx":
		return "TSX"
	case ".js", ".mjs", ".cjs", ".jsx":
		return "JavaScript"
	case ".py", ".pyi":
		return "Python"
	case ".rs":
		return "Rust"
	case ".java":
		return "Java"
	case ".c":
		return "C"
	case ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx":
		return "C++"
	case ".rb", ".rake":
		return "Ruby"
	case ".php":
		return "PHP"
	}
	return ""
}

// Languages says, for the user, what this build parses.
func Languages() string {
	if !grammar.Available {
		return "Go only: this kilogo was built without cgo, so it has no tree-sitter"
	}
	return "Go, TypeScript, JavaScript, Python, Rust, Java, C, C++, Ruby, PHP"
}

// Parser parses one file at a time. Its zero value is ready, and must be closed.
type Parser struct {
	worker *worker
}

// Definitions returns those of a file's text, in the order of their starts.
func (p *Parser) Definitions(ctx context.Context, file, text string) ([]Definition, error) {
	name := language(file)
	switch {
	case name == "":
		return nil, ErrNoParser
	case len(text) > MaxSize:
		return nil, ErrTooLarge
	case name == "Go":
		return goDefinitions(text), nil
	}
	if p.worker == nil {
		var err error
		if p.worker, err = startWorker(); err != nil {
			return nil, err
		}
	}
	found, err := p.worker.parse(ctx, request{name, text}, parseTime)
	if err != nil {
		p.Close()
	}
	return found, err
}

// Close ends the parser's process, if it has one.
func (p *Parser) Close() {
	if p.worker != nil {
		p.worker.stop()
		p.worker = nil
	}
}
