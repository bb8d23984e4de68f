package lsp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// maxFailures is how often in a row a server may fail before it is left alone.
const maxFailures = 3

// server is one definition in one folder. Its worker does one job at a time, so that what the server
// says can be put down to one cause, however long that takes.
type server struct {
	definition
	pool     *Pool
	root     string
	wake     chan struct{}
	failures atomic.Int32

	// The worker's own.
	client  *client
	gaveUp  error
	watched *aftermath

	mu    sync.Mutex
	queue []*job
}

// job is a use of a server: a check of edits, or run.
type job struct {
	ctx   context.Context
	owner *Checker
	edits []fileEdit
	run   func(context.Context, *client) error

	done   chan struct{}
	err    error
	report *report // of edits, unless an earlier job's covers them
	joined []*job  // the later jobs that it covers
}

func (s *server) submit(j *job) *job {
	j.done = make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	if j.err = context.Cause(s.pool.life); j.err != nil {
		close(j.done)
		return j
	}
	s.queue = append(s.queue, j)
	signal(s.wake)
	return j
}

// do runs a job after those before it.
func (s *server) do(ctx context.Context, owner *Checker, run func(context.Context, *client) error) error {
	j := s.submit(&job{ctx: ctx, owner: owner, run: run})
	select {
	case <-j.done:
		return j.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// next takes the first job of the queue, if it fits.
func (s *server) next(fits func(*job) bool) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 || !fits(s.queue[0]) {
		return nil
	}
	first := s.queue[0]
	s.queue = slices.Delete(s.queue, 0, 1)
	return first
}

func (s *server) work() {
	for {
		stopping := s.pool.life.Err() != nil
		if j := s.next(func(*job) bool { return true }); j != nil {
			j.err = s.perform(j)
			close(j.done)
			for _, later := range j.joined {
				close(later.done)
			}
		} else if !stopping {
			s.idle()
		} else {
			if s.client != nil {
				s.client.fail(errClosed)
				s.client.process.stop()
			}
			return
		}
	}
}

func (s *server) idle() {
	var heard, died <-chan struct{}
	if s.client != nil {
		heard, died = s.client.heard, s.client.life.Done()
	}
	select {
	case <-s.wake:
	case <-s.pool.life.Done():
	case <-heard:
		s.reportStragglers()
	case <-died:
		_ = s.failed(context.Cause(s.client.life)) // the user is told, and the next job starts it again
	}
}

func (s *server) perform(j *job) error {
	if err := errors.Join(context.Cause(s.pool.life), context.Cause(j.ctx), s.gaveUp); err != nil {
		return err
	}
	hung := fmt.Errorf("it did not answer within %v", s.pool.Patience.Hung)
	ctx, cancel := context.WithTimeoutCause(s.pool.life, s.pool.Patience.Hung, hung)
	defer cancel()
	if s.client != nil && s.client.life.Err() != nil {
		if err := s.failed(context.Cause(s.client.life)); s.gaveUp != nil {
			return err
		}
	}
	if err := s.start(ctx); err != nil {
		return s.failed(err)
	}
	s.reportStragglers()
	// The start serves later jobs too, so only from here on can this one's caller cut it short.
	wanted, abandon := context.WithCancel(ctx)
	defer abandon()
	defer context.AfterFunc(j.ctx, abandon)()
	var err error
	if j.run != nil {
		err = j.run(wanted, s.client)
	} else {
		err = s.checkEdits(wanted, j)
	}
	switch {
	case err == nil:
		s.failures.Store(0)
	case refused(err):
		return fmt.Errorf("the language server %s refused: %w", s.name, err)
	case ctx.Err() != nil || s.client.life.Err() != nil:
		return s.failed(err)
	}
	return err
}

func (s *server) executable() (string, error) {
	return s.program(s.pool.Root, s.root).Find(s.pool.Getenv)
}

// start makes sure that the server runs.
func (s *server) start(ctx context.Context) error {
	box := s.pool.Sandbox()
	if err := box.Refresh(); err != nil || s.client != nil {
		return err
	}
	path, err := s.executable()
	if err != nil {
		return err
	}
	c := &client{
		conn: newConn(), definition: s.definition, tuning: s.tuning(box.PrivateTemp()), root: s.root, patience: s.pool.Patience,
		warn: s.pool.Warn, heard: make(chan struct{}, 1), documents: map[string]*document{}, published: map[string][]diagnostic{}, working: map[string]bool{},
	}
	var whole bool
	// Before the server reads them, so that no change falls between.
	if c.disk, whole = scan(ctx, s.root, s.watches); !whole && ctx.Err() == nil {
		c.warn(fmt.Sprintf("the language server %s is not told of every change on disk: %s; move generated files to a folder whose name starts with a dot", s.name, tooManyEntries))
	}
	if c.process, err = spawn(box, s.root, append([]string{path}, s.Command[1:]...), c.env); err != nil {
		return fmt.Errorf("%w; if it is installed outside the folders on PATH, add its folder to sandbox.readable_paths", err)
	}
	s.client = c
	return c.initialize(ctx)
}

// failed ends the server's run, and returns what to say of it.
func (s *server) failed(cause error) error {
	if s.client != nil {
		s.client.fail(cause)
		cause = s.client.process.explain(cause)
	}
	if s.client, s.watched = nil, nil; s.pool.life.Err() != nil {
		return errClosed
	}
	err := fmt.Errorf("the language server %s failed: %w", s.name, cause)
	if s.failures.Add(1) >= maxFailures {
		err = fmt.Errorf("the language server %s failed %d times in a row, and stays off in this session: %w", s.name, maxFailures, cause)
		s.gaveUp = err
	}
	s.pool.Warn(err.Error())
	return err
}

// catchUp is the client's, for a job that is no edit.
func (s *server) catchUp(ctx context.Context, files Files) error {
	news, err := s.client.catchUp(ctx, files, holdNone)
	if news && s.watched != nil {
		s.watched.disturbed = true
	}
	return err
}
