package config

import (
	"fmt"
	"net/url"
	"slices"

	"kilogo/internal/egress"
)

// CheckService decides on a service that the user has configured for a tool. That choice stands for
// the grant of its host, wherever the user could be asked for one.
func (s Sandbox) CheckService(address *url.URL) error {
	if closed := s.Network == NetworkDeny || s.Network == NetworkAsk && s.Locked.AllowedHosts; !closed {
		return nil
	}
	target, err := egress.ParseHost(egress.Target(address))
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(s.AllowedHosts, func(entry string) bool {
		host, err := egress.ParseHost(entry)
		return err == nil && host.Covers(target)
	}) {
		return fmt.Errorf("only the hosts in sandbox.allowed_hosts may be reached, and %s is not among them", target)
	}
	return nil
}
