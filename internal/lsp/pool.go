// Package lsp runs language servers, to tell the model which errors an edit has caused and to answer
// its questions about code.
package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"kilogo/internal/config"
	"kilogo/internal/subtree"
	"kilogo/internal/workspace"
)

// maxServers bounds the memory that a session in a repository of many projects can take.
const maxServers = 8

// Sandbox is where the servers run.
type Sandbox interface {
	workspace.Sandbox
	// Refresh hides the secrets that have appeared since the last look.
	Refresh() error
	// PrivateTemp returns the private temporary folder, or "" if there is none.
	PrivateTemp() string
}

// Patience holds the times after which a server's silence is given a meaning.
type Patience struct {
	Quiet   time.Duration // after a report: no further one belongs to it
	Silence time.Duration // after a change: there is nothing to report
	Hung    time.Duration // for one job: it will never finish
}

// Options describe a session's servers.
type Options struct {
	Settings map[string]config.LanguageServer
	Root     string
	Getenv   func(string) string
	// Sandbox is called when a server is first needed.
	Sandbox func() Sandbox
	// Warn tells the user of a server's failure, from any goroutine.
	Warn     func(string)
	Patience Patience // zero for the default
}

// Pool is the servers of a session and its subagents. It is safe for concurrent use.
type Pool struct {
	Options
	definitions []definition
	life        context.Context
	end         context.CancelCauseFunc
	workers     sync.WaitGroup

	mu      sync.Mutex
	servers []*server
}

// New returns a pool, and starts nothing.
func New(options Options) *Pool {
	options.Patience = cmp.Or(options.Patience, Patience{Quiet: 150 * time.Millisecond, Silence: 10 * time.Second, Hung: 3 * time.Minute})
	options.Sandbox = sync.OnceValue(options.Sandbox)
	p := &Pool{Options: options}
	for _, each := range definitions(options.Settings) {
		if err := each.check(); err != nil {
			options.Warn(err.Error())
		} else {
			p.definitions = append(p.definitions, each)
		}
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

var errClosed = errors.New("the language servers were stopped")

// Close ends the servers.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end(errClosed)
	p.mu.Unlock()
	p.workers.Wait()
}

func (p *Pool) serves(path string) bool {
	return slices.ContainsFunc(p.definitions, func(d definition) bool { return d.serves(path) })
}

// serversFor returns those for the file at a real path, which need not be running. The error tells of
// those that cannot be had.
func (p *Pool) serversFor(path string) (servers []*server, err error) {
	for _, each := range p.definitions {
		if each.serves(path) && subtree.Has(p.Root, path) {
			if s, failure := p.server(each, each.root(p.Root, path)); failure == nil {
				servers = append(servers, s)
			} else {
				err = errors.Join(err, failure)
			}
		}
	}
	return servers, err
}

func (p *Pool) server(d definition, root string) (*server, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := context.Cause(p.life); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(p.servers, func(s *server) bool { return s.name == d.name && s.root == root }); i >= 0 {
		return p.servers[i], nil
	}
	s := &server{definition: d, pool: p, root: root, wake: make(chan struct{}, 1)}
	if _, err := s.executable(); err != nil {
		return nil, err
	}
	if len(p.servers) == maxServers {
		return nil, fmt.Errorf("%s is not started for %s: a session has at most %d language servers; start another session for that folder", d.name, root, maxServers)
	}
	p.servers = append(p.servers, s)
	p.workers.Go(s.work)
	return s, nil
}

// Status describes a server that has been needed.
type Status struct {
	Name, Root string
	Failed     bool
}

// Status lists the servers in the order of their first use.
func (p *Pool) Status() (all []Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.servers {
		all = append(all, Status{s.name, s.root, s.failures.Load() > 0})
	}
	return all
}
