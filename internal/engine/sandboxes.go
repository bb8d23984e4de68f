package engine

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/egress"
	"kilogo/internal/lsp"
	"kilogo/internal/sandbox"
	"kilogo/internal/session"
)

// sandboxes are those of a session and its subagents: one with a writable workspace and one with a
// read-only one, each started when an agent first needs it.
type sandboxes struct {
	options   confine.Options
	spill     *clip.Spill
	languages atomic.Pointer[lsp.Pool]

	mu        sync.Mutex
	started   map[bool]*confine.Sandbox // by whether it is read-only
	onlookers *confine.Sandbox          // for language servers
	forwards  map[int]string            // port -> URL
	consents  sync.Map                  // bool by policy.Access: see mayRun
	shown     sync.Map                  // func() error by folder
	widenings []func(box *confine.Sandbox, readOnly bool) error
}

// ownSandboxes returns the session's sandboxes. If it has none yet, cfg shapes them.
func (l *live) ownSandboxes(cfg *config.Config) *sandboxes {
	s := &sandboxes{
		options: confine.Options{Config: cfg, Session: l.id, Notify: l.warn},
		started: map[bool]*confine.Sandbox{}, forwards: map[int]string{},
	}
	if l.engine.attended {
		s.options.Ask = l.askAboutHost
	}
	s.spill = &clip.Spill{Dir: session.OutputDir(cfg.Dirs.Data, l.id), Created: s.Show, FileMB: cfg.Sandbox.Limits.OutputMB}
	l.boxes.CompareAndSwap(nil, s)
	return l.boxes.Load()
}

func (l *live) askAboutHost(ctx context.Context, host egress.Host) egress.Answer {
	approval := api.Approval{
		Permission: "network", Patterns: []string{host.String()}, NeedsPerson: true,
		Reason: "a command is connecting to it, and could send it anything in the workspace",
		Always: []string{host.String() + ", for this project"},
	}
	answers := map[api.Answer]egress.Answer{api.Once: egress.Once, api.Always: egress.Always}
	if answer, approved := answers[l.approve(ctx, approval)]; approved {
		return answer
	}
	return egress.Refuse
}

// get returns a sandbox, which may still be starting.
func (s *sandboxes) get(readOnly bool) *confine.Sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started[readOnly] == nil {
		options := s.options
		options.ReadOnly = readOnly
		s.started[readOnly] = s.start(options)
	}
	return s.started[readOnly]
}

func (s *sandboxes) start(options confine.Options) *confine.Sandbox {
	box := confine.Start(options)
	for _, widen := range s.widenings {
		if err := widen(box, options.ReadOnly); err != nil {
			options.Notify("an earlier grant does not hold for this agent: " + err.Error())
		}
	}
	return box
}

// widen applies a change to the running sandboxes, and to one that starts later.
func (s *sandboxes) widen(change func(box *confine.Sandbox, readOnly bool) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for readOnly, box := range s.started {
		if err := change(box, readOnly); err != nil {
			return err
		}
	}
	if s.onlookers != nil {
		_ = change(s.onlookers, true) // a server that lacks it says so, and commands must not be kept from it
	}
	s.widenings = append(s.widenings, change)
	return nil
}

// Show makes a folder of kilogo's, or of a skill, readable.
func (s *sandboxes) Show(dir string) error {
	show, _ := s.shown.LoadOrStore(dir, sync.OnceValue(func() error {
		return s.widen(func(box *confine.Sandbox, _ bool) error { return box.Show(dir) })
	}))
	return show.(func() error)()
}

// Grant widens the session's sandboxes. A read-only one stays so.
func (s *sandboxes) Grant(kind confine.Kind, target string) error {
	return s.widen(func(box *confine.Sandbox, readOnly bool) error {
		if readOnly && kind == confine.Write {
			return box.Grant(confine.Read, target)
		}
		return box.Grant(kind, target)
	})
}

// failed reports whether a sandbox could not start, so that another try is due.
func (s *sandboxes) failed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, box := range s.started {
		if box.Ready() != nil {
			return true
		}
	}
	return false
}

func (s *sandboxes) close() error {
	if s == nil {
		return nil
	}
	s.stopLanguageServers()
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	if s.onlookers != nil {
		errs = append(errs, s.onlookers.Close())
	}
	for _, box := range s.started {
		errs = append(errs, box.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(s.spill.Dir))...)
}

// reach is what the current agent's tools act through. Its sandboxes differ for an agent that may
// edit only some files: rules can hold file tools to those, but only the kernel can hold commands.
type reach struct {
	files, commands atomic.Pointer[confine.Sandbox]
}

func (r *reach) Open(path string) (*os.File, error)  { return r.files.Load().Open(path) }
func (r *reach) Resolve(path string) (string, error) { return r.files.Load().Resolve(path) }
func (r *reach) Rename(from, to string) error        { return r.files.Load().Rename(from, to) }
func (r *reach) Remove(path string) error            { return r.files.Load().Remove(path) }

func (r *reach) WriteFile(path string, data []byte) error {
	return r.files.Load().WriteFile(path, data)
}

func (r *reach) Explain(path string, write bool) string { return r.files.Load().Explain(path, write) }

func (r *reach) Spawn(cmd sandbox.Command) (sandbox.Process, error) {
	return r.commands.Load().Spawn(cmd)
}

func (r *reach) AfterCommand(dir, output string, exitCode int) []string {
	return r.commands.Load().AfterCommand(dir, output, exitCode)
}

func (r *reach) Dial(ctx context.Context, port int) (net.Conn, error) {
	return r.commands.Load().Dial(ctx, port)
}

// ready waits for the sandboxes, and returns why one could not start.
func (r *reach) ready() error {
	if err := r.files.Load().Ready(); err != nil {
		return err
	}
	return r.commands.Load().Ready()
}
