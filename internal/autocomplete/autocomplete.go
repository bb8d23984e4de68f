// Package autocomplete suggests the text at an editor's cursor. docs/autocomplete.md describes it.
package autocomplete

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/provider/fim"
)

const (
	// debounce is the pause that ends a burst of keys. Only a request within such a burst waits for it.
	debounce = 150 * time.Millisecond
	patience = time.Minute // a local server may have to load the model

	lineTokens, blockTokens, mostTokens = 64, 160, 1000
)

var (
	errSuperseded = errors.New("a newer request has come")
	errSlow       = errors.New("the model for autocomplete took over a minute; set autocomplete.model to a faster one")
)

// Setup is what holds for one request.
type Setup struct {
	Model *fim.Model
	// Shows returns a file's name, or false if its text may not be sent.
	Shows  func(path string) (name string, ok bool)
	Mask   func(string) string
	Search Search
}

// Search returns code from outside file that has to do with names. No request waits for it.
type Search func(file string, names []string) []api.Excerpt

// Completer serves one folder. The zero value is ready, and it is safe for concurrent use.
type Completer struct {
	mu     sync.Mutex
	cache  cache
	latest *flight
	ahead  lookahead
}

// flight is a request that had to go to the model.
type flight struct {
	name     string
	began    time.Time
	cancel   context.CancelCauseFunc
	answered bool
}

// Complete returns the text to insert. It ends an earlier request for the same file.
func (c *Completer) Complete(ctx context.Context, setup Setup, cursor api.Cursor) (api.Completion, error) {
	name, shown := setup.Shows(cursor.Path)
	doc, safe := newDocument(name, cursor, setup.Mask)
	if !shown || !safe {
		return api.Completion{Skipped: "private"}, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	own := &flight{name: name, began: time.Now(), cancel: cancel}

	c.mu.Lock()
	before := c.latest
	typing := before != nil && before.name == name && !before.answered
	if typing {
		before.cancel(errSuperseded)
	}
	text, cached := c.cache.find(setup.Model.Endpoint.Origin, doc)
	if cached = cached && !cursor.Manual; !cached {
		c.latest = own
	}
	c.mu.Unlock()
	if cached {
		return api.Completion{Text: doc.restore(text), Cached: true}, nil
	}

	if typing && !cursor.Manual && own.began.Sub(before.began) < debounce {
		select {
		case <-time.After(debounce):
		case <-ctx.Done():
		}
	}
	result, err := c.ask(ctx, setup, cursor, doc)
	if err != nil && errors.Is(context.Cause(ctx), errSuperseded) {
		return api.Completion{Skipped: "superseded"}, nil
	} else if err != nil {
		return api.Completion{}, err
	}
	text = doc.trim(result.Text, result.CutOff)
	c.mu.Lock()
	defer c.mu.Unlock()
	own.answered = true
	c.cache.add(setup.Model.Endpoint.Origin, doc, text)
	usage := result.Usage
	return api.Completion{Text: doc.restore(text), Input: usage.Input + usage.CacheRead + usage.CacheWrite, Output: usage.Output + usage.Reasoning, Cost: result.Cost}, nil
}

// Wait returns once no search is running.
func (c *Completer) Wait() { c.ahead.running.Wait() }

func (c *Completer) ask(ctx context.Context, setup Setup, cursor api.Cursor, doc document) (fim.Result, error) {
	if ctx.Err() != nil {
		return fim.Result{}, ctx.Err()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSlow)
	defer cancel()
	model := setup.Model
	req := fim.Request{Name: doc.name, Language: cursor.Language, OneLine: doc.midLine(), MaxTokens: blockTokens, Temperature: cursor.Temperature}
	if req.OneLine {
		req.MaxTokens = lineTokens
	}
	req.MaxTokens = min(cmp.Or(max(cursor.MaxTokens, 0), req.MaxTokens), mostTokens)
	room := prefixBytes + suffixBytes + snippetBytes
	if model.Window > 0 {
		const bytesPerToken, overhead = 2, 200 // dense code, and a chat's instructions
		room = min(room, max(model.Window-req.MaxTokens-overhead, overhead)*bytesPerToken)
	}
	share := func(bytes int) int { return room * bytes / (prefixBytes + suffixBytes + snippetBytes) }
	req.Prefix, req.Suffix = tail(doc.prefix, share(prefixBytes)), head(doc.suffix, share(suffixBytes))
	if strings.TrimSpace(req.Prefix) == "" && strings.TrimSpace(req.Suffix) == "" {
		return fim.Result{}, nil
	}
	req.Snippets = c.gather(setup, cursor, req, share(snippetBytes))
	result, err := model.Fill(ctx, req)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}
