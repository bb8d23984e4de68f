package lsp

import (
	"fmt"
	"io"
	"strings"

	"kilogo/internal/edit"
	"kilogo/internal/workspace"
)

// maxFile is far above written source, and below what makes a server crawl.
const maxFile = 4 << 20

// Files is what one agent may see. Nothing else is sent to a server, or shown of its answers.
type Files struct {
	Workspace *workspace.Dir
	// Readable reports whether the user's rules let a file's content be shown without asking.
	Readable func(path string) bool
}

// content is a file as the model is shown it: without a BOM, and with LF for CRLF.
type content struct {
	path string // without links
	text string
	err  error
}

func (f Files) open(path string) (*workspace.File, error) {
	file, err := f.Workspace.Open(path)
	switch {
	case err != nil:
		return nil, err
	case file.IsDir:
		err = fmt.Errorf("%s is a folder; name a file", f.Workspace.Name(path))
	case !f.Readable(path) || !f.Readable(file.Path):
		err = fmt.Errorf("%s: the user's rules keep it from language servers; try read", f.Workspace.Name(path))
	default:
		return file, nil
	}
	file.Close()
	return nil, err
}

func (f Files) allows(path string) bool {
	file, err := f.open(path)
	if err == nil {
		file.Close()
	}
	return err == nil
}

var errTooLarge = fmt.Errorf("files over %d MiB are not given to language servers", maxFile>>20)

func (f Files) read(path string) content {
	file, err := f.open(path)
	if err != nil {
		return content{path: path, err: err}
	}
	defer file.Close()
	if file.Size > maxFile {
		return content{path: file.Path, err: fmt.Errorf("%s: %w", f.Workspace.Name(path), errTooLarge)}
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFile))
	// To a server a lone CR ends a line, and to the model it does not. Nor do Unicode's separators,
	// which leave TypeScript with a garbled copy of the file after a change.
	breaks := strings.NewReplacer("\r", " ", "\u2028", " ", "\u2029", " ")
	return content{file.Path, breaks.Replace(edit.Text(string(data))), err}
}

// place names a position in the model's terms. line is the text of its line.
func (f Files) place(path string, at position, line string) string {
	return fmt.Sprintf("%s:%d:%d", f.Workspace.Name(path), at.Line+1, columnAt(line, at.Character))
}
