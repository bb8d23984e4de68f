package files

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/document"
	"kilogo/internal/edit"
	"kilogo/internal/picture"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

const maxLineBytes = 2000

//go:embed read.md
var readDoc string

type readArgs struct {
	Path   string `json:"filePath"`
	Offset int    `json:"offset,omitempty" desc:"First line, from 1"`
	Limit  int    `json:"limit,omitempty" desc:"Number of lines"`
}

// Read returns the tool that shows a text file, a document, a folder or an image.
func Read(ws *workspace.Dir, limits clip.Limits, media *Media) tool.Tool {
	return tool.New(tool.Spec[readArgs]{
		Name: "read",
		Doc:  readDoc,
		Needs: func(a readArgs) ([]policy.Access, error) {
			if a.Offset < 0 || a.Limit < 0 {
				return nil, errors.New("offset and limit cannot be negative; for the end of a file, run tail")
			}
			return needFile(ws, a.Path, policy.Read)
		},
		Run: func(ctx context.Context, a readArgs) (tool.Result, error) {
			file, err := ws.Open(a.Path)
			if err != nil {
				return tool.Result{}, err
			}
			defer file.Close()
			out := &page{limits: limits.OrDefault()}
			if a.Limit > 0 {
				out.limits.Lines = min(out.limits.Lines, a.Limit)
			}
			show := reader{ws, media}.readFile
			if file.IsDir {
				show = readFolder
			}
			result, err := show(ctx, file, max(a.Offset, 1), out)
			if err != nil {
				return tool.Result{}, fmt.Errorf("%s: %w", ws.Name(a.Path), err)
			}
			result.Title = ws.Name(a.Path)
			return result, nil
		},
	})
}

func readFolder(_ context.Context, folder *workspace.File, offset int, out *page) (tool.Result, error) {
	names, err := folder.List()
	if err != nil {
		return tool.Result{}, err
	}
	for _, name := range names[min(offset-1, len(names)):] {
		if !out.add(name) {
			break
		}
	}
	return out.finish(offset, len(names), "entries")
}

type reader struct {
	ws    *workspace.Dir
	media *Media
}

func (r reader) readFile(ctx context.Context, file *workspace.File, offset int, out *page) (tool.Result, error) {
	raw := bufio.NewReaderSize(cancellable{ctx, file}, int(min(max(file.Size+1, 512), 64<<10)))
	start, _ := raw.Peek(min(raw.Size(), clip.Sniff)) // a failure comes again with the next read
	_, isText := clip.Text(start)
	var result tool.Result
	var err error
	if isText && !document.Likely(file.Path, start) {
		result, err = readLines(raw, file.Size, offset, out)
	} else {
		result, err = r.readWhole(ctx, raw, file, offset, out)
	}
	if err == nil {
		err = file.MarkSeen()
	}
	return result, err
}

// readWhole shows a document or an image.
func (r reader) readWhole(ctx context.Context, raw io.Reader, file *workspace.File, offset int, out *page) (tool.Result, error) {
	data := make([]byte, min(file.Size, max(document.MaxBytes, picture.MaxBytes)+1))
	n, err := io.ReadFull(raw, data)
	if data = data[:n]; err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return tool.Result{}, err
	}
	content, err := r.media.Document(ctx, r.ws, file.Path, data)
	if errors.Is(err, document.ErrOther) {
		if _, isText := clip.Text(data[:min(len(data), clip.Sniff)]); isText {
			return readLines(bytes.NewReader(data), file.Size, offset, out)
		}
		return r.media.showImage(data, file.Size)
	} else if err != nil {
		return tool.Result{}, err
	}
	result, err := readLines(strings.NewReader(content.Text), int64(len(content.Text)), offset, out)
	images, notes := r.media.Images(content, offset, offset+out.lines-1)
	for _, note := range append(notes, content.Notes...) {
		result.Text += "[" + note + "]\n"
	}
	result.Images = images
	return result, err
}

func readLines(text io.Reader, size int64, offset int, out *page) (tool.Result, error) {
	lines := clip.NewLineReader(clip.Decode(text), maxLineBytes)
	total, full := 0, false
	var err error
	// Counting the lines of a very large file would take longer than it is worth.
	for ; err == nil && (!full || size <= edit.MaxSize); total++ {
		var line string
		if total+1 < offset || full {
			_, err = lines.Skip()
		} else if line, err = lines.Next(); err == nil {
			full = !out.add(strconv.Itoa(total+1) + ": " + line)
		}
	}
	switch {
	case err == nil:
		out.note("The file has %d bytes. Continue with offset=%d", size, offset+out.lines)
		return tool.Result{Text: out.String(), Metadata: map[string]any{"truncated": true}}, nil
	case !errors.Is(err, io.EOF):
		return tool.Result{}, err
	}
	return out.finish(offset, total-1, "lines")
}

// finish ends a page that starts at item number offset of total.
func (p *page) finish(offset, total int, items string) (tool.Result, error) {
	next := offset + p.lines
	switch {
	case total == 0:
		p.note("empty")
	case offset > total:
		return tool.Result{}, fmt.Errorf("offset %d is past the end; it has %d %s", offset, total, items)
	case next <= total:
		p.note("It has %d %s. Continue with offset=%d", total, items, next)
	}
	return tool.Result{Text: p.String(), Metadata: map[string]any{"truncated": next <= total}}, nil
}

// cancellable lets the user interrupt the reading of a huge file.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
