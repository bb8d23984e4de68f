package confine

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"kilogo/internal/config"
	"kilogo/internal/confine/record"
	"kilogo/internal/egress"
	"kilogo/internal/subtree"
)

// Server says how to confine a long-lived program that the user has configured. It gets none of
// the grants of the session's commands, and can only read the workspace unless its own say more.
type Server struct {
	Name   string
	Grants config.MCPSandbox
	// Lacks is told of each grant that would lift a refusal, and returns how the user can give it.
	Lacks func(kind Kind, target string) (advice string)
	// InProject says that the user has it start there, and so lets the project choose its code.
	InProject bool

	writable subtree.Set
}

// settings returns the sandbox's settings. What an administrator has fixed stays as it is.
func (v *Server) settings(cfg *config.Config) config.Sandbox {
	s, locked := cfg.Sandbox, cfg.Sandbox.Locked
	s.Env = nil
	if v.Grants.Enabled != nil && !*v.Grants.Enabled && !locked.Enabled {
		s.Enabled = false
	}
	if v.Grants.Network != "" && !locked.Network {
		s.Network = v.Grants.Network
	} else if s.Network == config.NetworkAsk {
		s.Network = config.NetworkDeny // a server outlives the sessions in which one could ask
	}
	if !locked.AllowedHosts {
		s.AllowedHosts = v.Grants.AllowedHosts
	}
	if s.ReadablePaths = v.Grants.ReadablePaths; locked.ReadablePaths {
		s.ReadablePaths = cfg.Sandbox.ReadablePaths
	}
	s.WritablePaths = slices.DeleteFunc(slices.Clone(v.Grants.WritablePaths), func(path string) bool {
		// To write is also to read.
		open := append(subtree.Set{cfg.Root}, cfg.Sandbox.WritablePaths...)
		return (locked.WritablePaths || locked.ReadablePaths) && !open.Has(subtree.Real(path))
	})
	return s
}

// Writes reports whether the server can change anything in the workspace.
func (v *Server) Writes(cfg *config.Config) bool {
	own := *cfg
	own.Sandbox = v.settings(cfg)
	return !Enforced(&own) || slices.ContainsFunc(own.Sandbox.WritablePaths, func(path string) bool {
		return subtree.Has(cfg.Root, subtree.Real(path)) || subtree.Has(subtree.Real(path), cfg.Root)
	})
}

// Start is like the package's Start.
func (v *Server) Start(cfg *config.Config, notify func(message string)) *Sandbox {
	own, server := *cfg, *v
	if own.Sandbox = v.settings(cfg); !v.InProject {
		own.Env = cfg.Outside().Environ() // or a command could leave a program to run with the server's grants
	}
	for _, path := range own.Sandbox.WritablePaths {
		server.writable = append(server.writable, path, subtree.Real(path))
	}
	return Start(Options{Config: &own, Session: server.id(), ReadOnly: !v.Writes(cfg), Notify: notify, server: &server})
}

func (v *Server) id() string {
	sum := sha256.Sum256([]byte(v.Name))
	return fmt.Sprintf("mcp-%x", sum[:8])
}

// caches returns the folder of the sandbox's caches. A server has its own, or a command could
// leave code there for the server to run with its credentials.
func (s *Sandbox) caches() string {
	if s.opts.server == nil {
		return cacheStore(s.cfg)
	}
	return cacheStore(s.cfg) + "-" + s.opts.server.id()
}

// readOnly reports whether a path of the project or of a grant is kept from being written.
func (s *Sandbox) readOnly(path string) bool {
	server := s.opts.server
	if server == nil {
		return s.opts.ReadOnly
	}
	return !server.writable.Has(path) && (!server.writable.Has(s.places.workspace) || !subtree.Set(s.git.outside).Has(path))
}

// Refresh hides the secrets that have appeared in the workspace since the last look.
func (s *Sandbox) Refresh() error { return s.act(func() error { return nil }) }

func (s *Sandbox) adviseServer(kind Kind, target string) string {
	var err error
	if kind != Host {
		_, err = s.checkPath(kind, target)
	}
	if locked := s.cfg.Sandbox.Locked; kind == Host && locked.AllowedHosts || kind != Host && locked.ReadablePaths || kind == Write && locked.WritablePaths {
		err = errManaged
	}
	if err != nil {
		return fmt.Sprintf("That cannot be granted: %v.", err)
	}
	return s.opts.server.Lacks(kind, target)
}

func (s *Sandbox) refusedServer(event egress.Event) {
	message := fmt.Sprintf("The sandbox refused the MCP server %s a connection to %s: %s.", s.opts.server.Name, event.Host, event.Reason)
	if event.Grant != (egress.Host{}) {
		message += " " + s.adviseServer(Host, event.Grant.String())
	}
	if s.record(record.Refused, event.Host.String(), event.Reason) {
		s.notify("%s", message)
	}
	s.note(message)
}
