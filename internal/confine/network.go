package confine

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"kilogo/internal/atomicfile"
	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/confine/record"
	"kilogo/internal/egress"
	"kilogo/internal/sandbox"
)

// network is a sandbox's ways in and out.
type network struct {
	proxy    *egress.Proxy // nil if commands share the host's network
	proxyEnv []string
	allowed  []egress.Host
	program  string // this one, which carries ssh to the proxy

	// These are guarded by Sandbox.mu.
	hostPorts map[int]bool   // of the user's machine, that answer inside
	forwards  map[int]string // URLs of servers inside, by port
}

//go:embed fetch-proxy.cjs
var nodeShim []byte

func (s *Sandbox) nodeShimPath() string { return filepath.Join(s.scratch.support(), "fetch-proxy.cjs") }

func (s *Sandbox) writeNodeShim() error { return os.WriteFile(s.nodeShimPath(), nodeShim, 0o600) }

// HostsFile returns the file that lists the hosts allowed always for a project, one on each line.
// kilogo's worktrees share their checkout's.
func HostsFile(cfg *config.Config) string {
	return filepath.Join(Store(&config.Config{Dirs: cfg.Dirs, Root: cfg.Origin()}), "hosts")
}

func (s *Sandbox) mayAskForHosts() bool {
	return s.cfg.Sandbox.Network == config.NetworkAsk && !s.cfg.Sandbox.Locked.AllowedHosts
}

func (s *Sandbox) prepareNetwork() error {
	s.program, _ = os.Executable() // without it, only ssh does not work
	s.hostPorts, s.forwards = map[int]bool{}, map[int]string{}
	for _, entry := range s.cfg.Sandbox.AllowedHosts {
		host, err := egress.ParseHost(entry)
		if err != nil {
			return err
		}
		s.allowed = append(s.allowed, host)
	}
	if !s.mayAskForHosts() {
		return nil
	}
	saved, err := s.savedHosts()
	if err != nil {
		s.notify("%v", err)
	}
	for _, entry := range saved {
		if host, err := egress.ParseHost(entry); err != nil {
			s.notify("%s: %v", HostsFile(s.cfg), err)
		} else {
			s.allowed = append(s.allowed, host)
		}
	}
	return nil
}

func (s *Sandbox) sharesNetwork() bool { return s.cfg.Sandbox.Network == config.NetworkAllow }

// startNetwork starts the proxy, and returns once commands can use it.
func (s *Sandbox) startNetwork(env []string) error {
	if s.sharesNetwork() {
		return nil
	}
	opts := egress.Options{Allowed: s.allowed, Getenv: s.cfg.Getenv, OnEvent: s.onConnection}
	if s.mode == sandbox.Seatbelt {
		opts.Token = rand.Text() // the listener is on the host's loopback, open to other users
	}
	if s.mayAskForHosts() {
		if opts.Hint = "Ask for it with the request_access tool."; s.opts.Direct {
			opts.Hint = "Pass --allow-host to grant it."
		}
		if s.opts.Ask != nil {
			opts.Ask = s.ask
		}
	}
	listener, err := s.box.Listen(0)
	if err != nil {
		return fmt.Errorf("the sandbox's proxy cannot start: %w", err)
	}
	if s.mode == sandbox.Reduced {
		listener = ownUserListener{listener, os.Geteuid()}
	}
	s.proxy = egress.New(opts)
	s.chores.Go(func() { _ = s.proxy.Serve(listener) }) // it ends with the proxy
	for _, entry := range env {
		if strings.HasPrefix(entry, "JAVA_TOOL_OPTIONS=") || strings.HasPrefix(entry, "NODE_OPTIONS=") {
			s.proxyEnv = append(s.proxyEnv, entry)
		}
	}
	s.proxyEnv = addOptions(s.proxyEnv, append(egress.Env(listener.Addr().String(), opts.Token), "NODE_OPTIONS=--require "+strconv.Quote(s.nodeShimPath()))...)
	for _, host := range s.allowed {
		if err := s.openHostPort(host); err != nil {
			s.notify("%v; it answers only through the proxy", err)
		}
	}
	return nil
}

func (s *Sandbox) closeNetwork() {
	if s.proxy != nil {
		s.proxy.Close()
	}
}

func (s *Sandbox) ask(ctx context.Context, host egress.Host) egress.Answer {
	answer := s.opts.Ask(ctx, host)
	switch answer {
	case egress.Refuse:
	case egress.Once:
		s.record(record.Granted, host.String(), "host, once")
	case egress.Always:
		s.record(record.Granted, host.String(), "host, always for this project")
		if err := errors.Join(s.saveHost(host), s.openHostPort(host)); err != nil {
			s.notify("the grant of %s may not last: %v", host, err)
		}
	}
	return answer
}

func (s *Sandbox) saveHost(host egress.Host) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	saved, err := s.savedHosts()
	if err != nil {
		return err
	}
	return atomicfile.Write(HostsFile(s.cfg), []byte(strings.Join(append(saved, host.String()), "\n")+"\n"))
}

func (s *Sandbox) savedHosts() ([]string, error) {
	saved, err := os.ReadFile(HostsFile(s.cfg))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("the hosts that you allowed for good are not known: %w; mend or remove that file", err)
	}
	return strings.Fields(string(clip.DecodeAll(saved))), nil
}

func (s *Sandbox) onConnection(event egress.Event) {
	if event.Allowed {
		s.record(record.Reached, event.Host.String(), "")
		return
	}
	if s.opts.server != nil {
		s.refusedServer(event)
		return
	}
	advice, forUser := "", ""
	if event.Grant != (egress.Host{}) {
		advice = " " + s.howToAsk(Host, event.Grant.String())
		if !s.cfg.Sandbox.Locked.AllowedHosts {
			forUser = "; to allow it, pass --allow-host " + event.Grant.String()
		}
	}
	if s.record(record.Refused, event.Host.String(), event.Reason) {
		s.notify("the sandbox refused a connection to %s: %s%s", event.Host, event.Reason, forUser)
	}
	s.note(fmt.Sprintf("Sandbox policy blocked a connection to %s: %s.%s", event.Host, event.Reason, advice))
}

func (s *Sandbox) grantHost(entry string) error {
	host, err := egress.ParseHost(entry)
	if err != nil || s.proxy == nil {
		return err
	}
	s.proxy.Grant(host)
	return s.openHostPort(host)
}

// openHostPort makes a granted port of the user's machine answer inside, for any client.
func (s *Sandbox) openHostPort(host egress.Host) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if host.Name != egress.Localhost || s.hostPorts[host.Port] {
		return nil
	}
	listener, err := s.box.Listen(host.Port)
	if err != nil {
		return fmt.Errorf("cannot make %s reachable in the sandbox: %w", host, err)
	}
	s.hostPorts[host.Port] = true
	s.relay(listener, func(ctx context.Context) (net.Conn, error) {
		s.record(record.Reached, host.String(), "")
		return new(net.Dialer).DialContext(ctx, "tcp", host.String())
	})
	return nil
}

func (s *Sandbox) relay(listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	go egress.Forward(s.life, listener, dial) //nolint:errcheck // it ends with the sandbox
}

// Dial connects to a port on which a command listens.
func (s *Sandbox) Dial(ctx context.Context, port int) (net.Conn, error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	return s.box.Dial(ctx, port)
}

// Forward makes a server that a command runs reachable on the user's machine, at the same port if
// that is free and no service is expected there, and returns its URL.
func (s *Sandbox) Forward(port int) (url string, err error) {
	if err := s.Ready(); err != nil {
		return "", err
	}
	if port < 1 || port > 65535 {
		return "", fmt.Errorf("%d is not a port", port)
	}
	if s.mode != sandbox.Full || s.sharesNetwork() {
		return fmt.Sprintf("http://127.0.0.1:%d", port), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hostPorts[port] {
		return "", fmt.Errorf("port %d is the user's own, granted to the sandbox; run the server on another", port)
	}
	if s.forwards[port] == "" {
		same := port
		if expectsService(s.cfg, port) {
			same = 0
		}
		listener, err := net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", same))
		if err != nil {
			listener, err = net.Listen("tcp4", "127.0.0.1:0")
		}
		if err != nil {
			return "", fmt.Errorf("cannot forward port %d: %w", port, err)
		}
		s.forwards[port] = "http://" + listener.Addr().String()
		s.relay(listener, func(ctx context.Context) (net.Conn, error) { return s.box.Dial(ctx, port) })
	}
	return s.forwards[port], nil
}
