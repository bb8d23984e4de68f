// Package webfetch gets a web page as text. The request is made, and the page parsed, by a second
// kilogo process inside the sandbox: the kernel holds it to the hosts that commands may reach, and
// a page that is slow or large to parse costs the agent nothing.
package webfetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"kilogo/internal/workspace"
)

// Format is the form that an HTML page is given.
type Format string

// The formats.
const (
	Markdown Format = "markdown"
	Text     Format = "text"
	HTML     Format = "html"
)

// maxBytes bounds a response, after decompression.
const maxBytes = 10 << 20

// Request names one address. A redirect is not followed, so that the caller can check it.
type Request struct {
	URL    string
	Format Format
	// Document, if set, is the HTML at URL, which is then only converted.
	Document *string
}

// Page is what an address answered.
type Page struct {
	Status   int
	Redirect string // an absolute URL
	MIME     string
	Title    string
	Text     string
	Binary   []byte // in place of Text
	// NeedsScript says that the page has scripts, and next to no text without them.
	NeedsScript bool
}

type reply struct {
	Page  Page
	Error string
}

// Get answers request in the workspace's sandbox.
func Get(ctx context.Context, ws *workspace.Dir, request Request) (_ Page, err error) {
	self, err := os.Executable()
	if err != nil {
		return Page{}, err
	}
	child, err := ws.Pipe([]string{self, "sandbox", "fetch"})
	if err != nil {
		return Page{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = child.Close(0) })() // the Close below reports a failure
	var answer reply
	if err = json.NewEncoder(child).Encode(request); err == nil {
		// In JSON, a byte of text takes up to six.
		err = json.NewDecoder(io.LimitReader(child, 8*maxBytes)).Decode(&answer)
	}
	switch closing := child.Close(0); {
	case ctx.Err() != nil:
		return Page{}, context.Cause(ctx)
	case err != nil:
		return Page{}, fmt.Errorf("the process that reads the page failed: %s", cmp.Or(child.Stderr(), err.Error()))
	case answer.Error != "":
		return Page{}, errors.New(answer.Error)
	default:
		return answer.Page, closing
	}
}

// Serve is the other side of Get.
func Serve(ctx context.Context, getenv func(string) string, in io.Reader, out io.Writer) error {
	var request Request
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		return err
	}
	var answer reply
	var err error
	if request.Document != nil {
		err = answer.Page.readHTML(*request.Document, request)
	} else {
		answer.Page, err = download(ctx, getenv, request)
	}
	if err != nil {
		answer = reply{Error: err.Error()}
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(answer)
}
