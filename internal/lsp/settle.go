package lsp

import (
	"context"
	"maps"
	"slices"
	"time"
)

// settle returns once the server has digested all that it was told. The protocol has no message for
// that, so it goes by the signs that servers give.
func (c *client) settle(ctx context.Context, about string) error {
	if !c.unsettled || c.tsserver { // which works through its requests in order
		return nil
	}
	// Any answer shows that the server is alive, and has read what came before.
	if err := c.call(ctx, "textDocument/documentSymbol", object{"textDocument": identifier(about)}, nil); err != nil && !refused(err) {
		return err
	}
	for began := time.Now(); ; {
		left := c.stillNeeds(began)
		if left <= 0 {
			c.unsettled, c.grown = false, false
			return nil
		}
		select {
		case <-c.heard:
		case <-time.After(left):
		case <-c.life.Done():
			return context.Cause(c.life)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// stillNeeds returns how much longer to wait if the server says nothing more.
func (c *client) stillNeeds(began time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Some servers never end a progress report, or never stop talking.
	atMost := c.patience.Hung/3 - time.Since(began)
	if c.announces {
		atMost = c.patience.Hung
	}
	if len(c.working) > 0 && atMost > 0 {
		return atMost
	}
	clear(c.working)
	awaited := !c.pulls && slices.ContainsFunc(slices.Collect(maps.Values(c.documents)), func(d *document) bool { return d.awaited })
	quiet := c.patience.Quiet
	switch {
	case awaited && c.terse:
		quiet = c.patience.Silence / 10
	case awaited:
		quiet = c.patience.Silence
	case c.announces:
		quiet = 0
	case c.grown: // pyright first reports a new file as clean, and then checks it
		quiet *= 6
	}
	left := min(quiet-min(time.Since(began), time.Since(c.lastHeard)), atMost)
	if left <= 0 && awaited {
		c.terse = true
		for _, open := range c.documents {
			open.awaited = false
		}
	}
	return left
}

// diagnose returns the server's current findings. Where a server has to be asked file by file, they
// cover paths and, if that is cheap, the open documents.
func (c *client) diagnose(ctx context.Context, paths []string) (snapshot, error) {
	if err := c.settle(ctx, paths[0]); err != nil {
		return nil, err
	}
	ask := c.askTSServer
	if !c.tsserver {
		if paths, ask = nil, c.pull; c.pulls {
			paths = slices.Sorted(maps.Keys(c.documents))
		}
	}
	c.pulled = map[string][]diagnostic{}
	for _, path := range paths {
		found, err := ask(ctx, path)
		// A file that was asked about only in passing may be gone, or in no project.
		if err != nil && (!refused(err) || c.documents[path] != nil) {
			return nil, err
		}
		c.pulled[path] = found
	}
	return c.snapshot(), nil
}

func (c *client) pull(ctx context.Context, path string) ([]diagnostic, error) {
	var report struct{ Items []diagnostic }
	err := c.call(ctx, "textDocument/diagnostic", object{"textDocument": identifier(path)}, &report)
	return report.Items, err
}

// snapshot returns what the server has said so far.
func (c *client) snapshot() snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	sources := []map[string][]diagnostic{c.pulled, c.published}
	if c.tsserver { // its own reports come late, and in parts
		sources = sources[:1]
	}
	all := snapshot{}
	for _, source := range sources {
		for path, diagnostics := range source {
			var text lines
			if open := c.documents[path]; open != nil && len(diagnostics) > 0 {
				text = splitLines(open.text)
			}
			all.add(path, diagnostics, text)
		}
	}
	return all
}
