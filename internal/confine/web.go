package confine

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"kilogo/internal/egress"
)

// Proxy returns the URL of the proxy that commands use, or "" if they connect directly, and the
// hosts besides loopback that pass it by.
func (s *Sandbox) Proxy() (address, except string) {
	<-s.started
	for _, entry := range s.proxyEnv {
		if address, ok := strings.CutPrefix(entry, "HTTPS_PROXY="); ok {
			return address, ""
		}
	}
	either := func(name string) string { return cmp.Or(s.cfg.Getenv(strings.ToLower(name)), s.cfg.Getenv(name)) }
	return cmp.Or(either("HTTPS_PROXY"), either("HTTP_PROXY"), either("ALL_PROXY")), either("NO_PROXY")
}

// Admit decides on a connection to address, a host:port, as the proxy would: it waits if the user
// must be asked. AfterCommand gives the reason for a refusal.
func (s *Sandbox) Admit(ctx context.Context, address string) error {
	if err := s.Ready(); err != nil || s.proxy == nil {
		return err
	}
	err := s.proxy.Check(ctx, address)
	if egress.IsRefusal(err) {
		return errors.New("the sandbox refused the connection")
	}
	return err
}

// IsUsersPort reports whether a port of the sandbox's loopback leads to the user's machine.
func (s *Sandbox) IsUsersPort(port int) bool {
	<-s.started
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hostPorts[port]
}
