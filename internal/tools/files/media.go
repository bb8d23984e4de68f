package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"kilogo/internal/document"
	"kilogo/internal/llm"
	"kilogo/internal/picture"
	"kilogo/internal/programs"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

// maxImages is how many of a notebook's images come with one result.
const maxImages = 8

// Media reads the files that are not plain text.
type Media struct {
	Limits picture.Limits
	Blind  bool // the model takes no images
	// PDFToText returns that program's path, if it is installed.
	PDFToText func() (string, error)
	// OwnPDF is the command that stands in for it.
	OwnPDF []string

	mu     sync.Mutex // one document at a time takes memory
	last   document.Document
	lastOf [sha256.Size]byte // so that each further page does not cost the whole again
}

// Document returns a document's content, or document.ErrOther.
func (m *Media) Document(ctx context.Context, ws *workspace.Dir, name string, data []byte) (document.Document, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sum := sha256.Sum256(data)
	if sum == m.lastOf {
		return m.last, nil
	}
	var notes []string
	content, err := document.Extract(ctx, name, data, func(ctx context.Context, pdf []byte) (string, error) {
		return m.readPDF(ctx, func(argv ...string) (workspace.Exit, error) {
			exit, more, err := ws.Filter(ctx, workspace.Program{Argv: argv, Input: pdf, Timeout: document.Patience}, document.MaxText)
			notes = append(notes, more...)
			return exit, err
		})
	})
	if err != nil {
		for _, note := range notes {
			err = fmt.Errorf("%w\n%s", err, note)
		}
		return content, err
	}
	m.last, m.lastOf = content, sum
	content.Notes = notes
	return content, nil
}

// readPDF leaves the file to a confined process, which cannot take the agent down with it.
func (m *Media) readPDF(ctx context.Context, run func(argv ...string) (workspace.Exit, error)) (string, error) {
	var exit workspace.Exit
	path, err := m.PDFToText()
	if err == nil {
		exit, err = runWithin(document.PDFMemory, run, path, "-layout", "-enc", "UTF-8", "-eol", "unix", "-", "-")
	}
	advice := "get another copy"
	if err != nil && ctx.Err() == nil { // also if it is installed where the sandbox does not reach
		exit, err = run(m.OwnPDF...)
		advice = "pdftotext reads more kinds, and the user can install it with: " + programs.PDFToText().Install.Here()
	}
	reason := exit.Stderr[strings.LastIndexByte(exit.Stderr, '\n')+1:]
	switch {
	case err != nil:
		return "", cmp.Or(context.Cause(ctx), err)
	case exit.Code == 0 || len(exit.Stdout) > document.MaxText:
		return exit.Stdout, nil
	case strings.Contains(exit.Stderr, "bad_alloc") || strings.Contains(exit.Stderr, "Out of memory"):
		return "", fmt.Errorf("the PDF cannot be read (it takes over %d MiB of memory); read some of its pages with pdftotext -f and -l", document.PDFMemory>>20)
	case strings.Contains(reason, "Incorrect password") || strings.Contains(reason, "invalid password"):
		return "", errors.New("the PDF is encrypted with a password; ask for a copy that is saved without one")
	}
	if exit.Code != 1 && exit.Code != 3 || reason == "" { // those two come with a message; 3 is for a ban on copying
		reason = fmt.Sprintf("it is malformed, and its reader ended with code %d", exit.Code)
	}
	return "", fmt.Errorf("the PDF cannot be read (%.200s); %s", strings.TrimPrefix(reason, "error: "), advice)
}

// runWithin holds a program to so many bytes of memory, on the one system that enforces that.
func runWithin(bytes int, run func(argv ...string) (workspace.Exit, error), argv ...string) (workspace.Exit, error) {
	if runtime.GOOS != "linux" {
		return run(argv...)
	}
	// If ulimit fails, a lower limit holds already.
	exit, err := run(append([]string{"/bin/sh", "-c", fmt.Sprintf(`ulimit -c 0; ulimit -d %d 2>&-; exec "$@"`, bytes>>10), "sh"}, argv...)...)
	if err == nil && (exit.Code == 126 || exit.Code == 127) { // how a shell says that it could not start
		err = errors.New(exit.Stderr)
	}
	return exit, err
}

// Images returns those that lines first to last of a document stand for, and notes on any that are
// left out.
func (m *Media) Images(content document.Document, first, last int) (images []llm.Image, notes []string) {
	for _, each := range content.Images {
		if each.Line < first || each.Line > last {
			continue
		}
		if m.Blind {
			return nil, []string{"The images are left out, as this model takes none"}
		}
		if len(images)+len(notes) == maxImages {
			return images, append(notes, fmt.Sprintf("The images from line %d on are left out; read from there to see them", each.Line))
		}
		if image, _, err := m.Limits.Fit(each.Data); err != nil {
			notes = append(notes, fmt.Sprintf("The image of line %d is left out: %v", each.Line, err))
		} else {
			images = append(images, image)
		}
	}
	return images, notes
}

// showImage shows a file that is not text, if it is an image.
func (m *Media) showImage(data []byte, size int64) (tool.Result, error) {
	image, note, err := m.Limits.Fit(data)
	if errors.Is(err, picture.ErrNotImage) {
		err = fmt.Errorf("it is a binary file of %d bytes, and %w, nor a PDF, DOCX or XLSX file; inspect or convert it with a command "+
			"such as file or xxd", size, err)
	}
	text := fmt.Sprintf("%s, %d bytes", image.MIME, size)
	if note != "" {
		text += ", " + note
	}
	return tool.Result{Text: text, Images: []llm.Image{image}}, err
}
