// Package mcp runs the configured servers of the Model Context Protocol, and turns what they offer
// into tools and commands.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/config"
)

// Options say to whom a Hub reports. The functions are called from any goroutine.
type Options struct {
	Version string
	Warn    func(message string)   // the message may hold a server's text
	Secret  func(values ...string) // is told each token
}

// Hub holds the servers of one folder. It is safe for concurrent use.
type Hub struct {
	options Options
	running sync.WaitGroup

	mu       sync.Mutex
	cfg      *config.Config
	servers  map[string]*server
	switched map[string]bool // by the user, against the configuration
	closed   bool
	faults   []error // in ending processes
}

// New returns a hub with no servers.
func New(options Options) *Hub {
	return &Hub{options: options, servers: map[string]*server{}, switched: map[string]bool{}}
}

// Sync starts, restarts and stops servers until they are as cfg says. It does not wait for them.
func (h *Hub) Sync(cfg *config.Config) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cfg = cfg
	for name, s := range h.servers {
		if _, kept := cfg.MCP[name]; !kept {
			s.stop()
			delete(h.servers, name)
			delete(h.switched, name)
		} else if s.settings.On() != cfg.MCP[name].On() {
			delete(h.switched, name) // the later word counts
		}
	}
	for name := range cfg.MCP {
		if s := h.servers[name]; s == nil || !s.fits(cfg) {
			h.replace(name)
		}
	}
}

// Revive gives the servers that have been given up on another try, if they are due one.
func (h *Hub) Revive() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, s := range h.servers {
		if s.dueAnotherTry() {
			h.replace(name)
		}
	}
}

// replace stops a server and, unless it is switched off, starts it afresh. The caller holds h.mu.
func (h *Hub) replace(name string) *server {
	before := h.servers[name]
	if before != nil {
		before.stop()
	}
	on, switched := h.switched[name]
	if !switched {
		on = h.cfg.MCP[name].On()
	}
	ctx, stop := context.WithCancel(context.Background())
	s := newServer(h, name, stop)
	h.servers[name] = s
	if on = on && !h.closed; !on {
		s.state.status = api.MCPDisabled
	}
	h.running.Go(func() {
		defer close(s.ended)
		if before != nil {
			<-before.ended // two of them must not share the cache
		}
		if on {
			s.supervise(ctx)
		}
	})
	return s
}

func (h *Hub) all() []*server {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.SortedFunc(maps.Values(h.servers), func(a, b *server) int { return strings.Compare(a.name, b.name) })
}

// find returns a server, after restarting it if a file that it watches has changed.
func (h *Hub) find(name string) (*server, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch s := h.servers[name]; {
	case s == nil:
		return nil, fmt.Errorf("there is no MCP server %q; `kilogo mcp list` shows those that there are", name)
	case !s.fits(h.cfg):
		return h.replace(name), nil
	default:
		return s, nil
	}
}

// Await gives each server until patience after its start, and returns those that are still starting.
func (h *Hub) Await(ctx context.Context, patience time.Duration) (late []string) {
	for _, s := range h.all() {
		waiting, cancel := context.WithDeadline(ctx, s.began.Add(patience))
		if s.settled(waiting).status == api.MCPStarting {
			late = append(late, s.name)
		}
		cancel()
	}
	return late
}

// Connect starts a server afresh, and waits for the outcome.
func (h *Hub) Connect(ctx context.Context, name string) error {
	s, err := h.turn(name, true)
	if err == nil {
		_, err = s.connected(ctx)
	}
	return err
}

// Disconnect stops a server until it is connected again.
func (h *Hub) Disconnect(name string) error {
	_, err := h.turn(name, false)
	return err
}

func (h *Hub) turn(name string, on bool) (*server, error) {
	if _, err := h.find(name); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.switched[name] = on
	return h.replace(name), nil
}

// Report is what is known of a server.
type Report struct {
	api.MCPServer
	Product string   // its own name and version, and the protocol's
	Prompts []string // as commands
	Lacks   []Grant  // what its sandbox has refused it
}

// Reports describes the servers, by name.
func (h *Hub) Reports() []Report {
	var reports []Report
	for _, s := range h.all() {
		now := s.now()
		report := Report{MCPServer: api.MCPServer{Name: s.name, Status: now.status}, Product: now.catalog.product, Lacks: now.lacks}
		if now.err != nil {
			report.Error = now.err.Error()
		}
		for _, entry := range now.catalog.tools {
			report.Tools = append(report.Tools, entry.Spec.Name)
		}
		for _, prompt := range now.catalog.prompts {
			report.Prompts = append(report.Prompts, commandName(s.name, prompt.Name))
		}
		reports = append(reports, report)
	}
	return reports
}

// Close ends every connection, and every process of a server.
func (h *Hub) Close() error {
	h.mu.Lock()
	h.closed = true
	for _, s := range h.servers {
		s.stop()
	}
	h.mu.Unlock()
	h.running.Wait()
	return errors.Join(h.faults...)
}

func (h *Hub) fault(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.faults = append(h.faults, err)
	}
}
