package lsp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"kilogo/internal/clip"
)

// Checker is one conversation's use of a pool. It is safe for concurrent use.
type Checker struct {
	pool  *Pool
	files Files

	mu      sync.Mutex
	pending []*pending // in the order of their edits
	told    map[string]bool
}

// pending is a check whose outcome the model has not been given.
type pending struct {
	*job
	server *server
	late   bool // the result of its edit has gone without it
}

// Checker returns a checker for an agent who may see files.
func (p *Pool) Checker(files Files) *Checker {
	return &Checker{pool: p, files: files, told: map[string]bool{}}
}

// Pool returns the pool that it belongs to.
func (c *Checker) Pool() *Pool { return c.pool }

// Warm gets the servers for a file ready in the background, so that an edit to it need not wait.
func (c *Checker) Warm(path string) {
	if !c.pool.serves(path) {
		return
	}
	file := c.files.read(path)
	if file.err != nil {
		return
	}
	servers, _ := c.pool.serversFor(file.path) // an edit tells of those that are missing
	for _, s := range servers {
		if s.failures.Load() > 0 { // only an edit or a question is worth another try
			continue
		}
		s.submit(&job{ctx: context.Background(), owner: c, run: func(_ context.Context, client *client) error {
			if client.documents[file.path] == nil && len(client.documents) < maxOpen {
				client.show(file.path, file.text)
			}
			return nil
		}})
	}
}

// Watch notes what files hold before a call changes them. The function that it returns has them
// checked, waits for a bounded time, and returns notes for the model. What is not ready by then comes
// from a later call of that function, of Late or of Finish.
func (c *Checker) Watch(paths []string) (check func(context.Context) []string) {
	before := map[string]content{}
	for _, path := range paths {
		if c.pool.serves(path) {
			before[path] = c.files.read(path)
		}
	}
	return func(ctx context.Context) (notes []string) {
		var servers []*server
		edits := map[*server][]fileEdit{}
		for _, path := range paths {
			was, served := before[path]
			if !served {
				continue
			}
			edit, err := c.editOf(was, c.files.read(path))
			var found []*server
			if edit != nil {
				found, err = c.pool.serversFor(edit.path)
			}
			if err != nil {
				c.pool.Warn(err.Error())
				notes = append(notes, c.once("Not checked for errors: "+err.Error())...)
			}
			for _, s := range found {
				if edits[s] == nil {
					servers = append(servers, s)
				}
				edits[s] = merge(edits[s], []fileEdit{*edit})
			}
		}
		return append(notes, c.check(ctx, servers, edits)...)
	}
}

// editOf returns nil if there is nothing to check.
func (c *Checker) editOf(before, after content) (*fileEdit, error) {
	known := func(side content) bool { return side.err == nil || errors.Is(side.err, fs.ErrNotExist) }
	switch {
	case errors.Is(after.err, errTooLarge):
		return nil, after.err
	case !known(before) || !known(after) || before.same(after):
		return nil, nil
	case errors.Is(after.err, fs.ErrNotExist):
		return &fileEdit{before.path, before, after}, nil
	}
	return &fileEdit{after.path, before, after}, nil
}

func (c content) same(other content) bool {
	return (c.err == nil) == (other.err == nil) && c.text == other.text
}

func (c *Checker) check(ctx context.Context, servers []*server, edits map[*server][]fileEdit) []string {
	began := time.Now()
	checks, waits := make([]*pending, len(servers)), make([]time.Duration, len(servers))
	c.mu.Lock()
	for i, s := range servers {
		// A server that is behind already is not waited for in full again.
		if waits[i] = s.wait(); slices.ContainsFunc(c.pending, func(p *pending) bool { return p.server == s && !p.finished() }) {
			waits[i] /= 5
		}
		checks[i] = &pending{job: s.submit(&job{ctx: context.Background(), owner: c, edits: edits[s]}), server: s}
	}
	c.pending = append(c.pending, checks...)
	c.mu.Unlock()
	for i, each := range checks {
		each.await(ctx, began.Add(waits[i]))
	}
	notes, unfinished := c.collect()
	for _, each := range checks {
		if slices.Contains(unfinished, each) {
			notes = append(notes, each.server.name+" is still checking this change. Any new errors will come with a later result.")
		}
	}
	return notes
}

func (p *pending) finished() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *pending) await(ctx context.Context, deadline time.Time) {
	select {
	case <-p.done:
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
}

// post takes a report that no job is waiting for.
func (c *Checker) post(r *report) {
	done := make(chan struct{})
	close(done)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, &pending{job: &job{done: done, report: r}, late: true})
}

// Late returns notes on the checks that have finished since their edits returned.
func (c *Checker) Late() []string {
	notes, _ := c.collect()
	return notes
}

// Finish is for the end of a turn. It waits longer than an edit does, returns the notes on new errors,
// and tells the user of checks that remain.
func (c *Checker) Finish(ctx context.Context) (notes []string) {
	began := time.Now()
	c.mu.Lock()
	waiting := slices.Clone(c.pending)
	c.mu.Unlock()
	for _, each := range waiting {
		if each.server != nil {
			each.await(ctx, began.Add(max(c.pool.Patience.Hung/6, each.server.wait())))
		}
	}
	finished, unfinished := c.take()
	for _, each := range finished { // a failure is no reason to go on, and the user has been told of it
		notes = append(notes, c.describe(each)...)
	}
	for _, each := range unfinished {
		c.pool.Warn(fmt.Sprintf("the language server %s has not finished checking %s", each.server.name, c.names(each.edits)))
	}
	return notes
}

func (c *Checker) take() (finished, unfinished []*pending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, each := range c.pending {
		if each.finished() {
			finished = append(finished, each)
		} else {
			each.late, unfinished = true, append(unfinished, each)
		}
	}
	c.pending = slices.Clone(unfinished)
	return finished, unfinished
}

func (c *Checker) collect() (notes []string, unfinished []*pending) {
	finished, unfinished := c.take()
	for _, each := range finished {
		if each.err != nil {
			notes = append(notes, c.once("Not checked for errors: "+each.err.Error())...)
		}
		notes = append(notes, c.describe(each)...)
	}
	return notes, unfinished
}

// once returns a note unless the model has had it.
func (c *Checker) once(note string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.told[note] {
		return nil
	}
	c.told[note] = true
	return []string{note}
}

// describe returns the note on a finished check, if it has found something.
func (c *Checker) describe(check *pending) []string {
	r := check.report
	if r == nil || len(r.errors) == 0 {
		return nil
	}
	heading := fmt.Sprintf("New errors, says %s", r.server)
	if check.late {
		heading = fmt.Sprintf("New errors since you changed %s, says %s", c.names(r.edits), r.server)
		undone, changedAgain := true, false
		for _, each := range r.edits {
			now := c.files.read(each.path)
			undone, changedAgain = undone && now.same(each.before), changedAgain || !now.same(each.after)
		}
		switch {
		case undone:
			return nil
		case changedAgain:
			heading += " (a later change may have fixed or moved them)"
		case r.unsure:
			heading += " (other files have changed too, and may be the cause)"
		}
	}
	described := r.errors.describe(c.files, pathsOf(r.edits), maxFindings)
	if len(described) == 0 {
		return nil
	}
	return []string{heading + ":\n" + strings.Join(described, "\n")}
}

func (c *Checker) names(edits []fileEdit) string {
	const shown = 5
	var names []string
	for _, each := range edits {
		names = append(names, c.files.Workspace.Name(each.path))
	}
	return clip.Names(names, shown)
}
