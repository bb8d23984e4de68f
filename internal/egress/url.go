package egress

import (
	"cmp"
	"net"
	"net/url"
)

// Target returns the host:port that an http or https URL leads to.
func Target(address *url.URL) string {
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))
}

// IsLoopback reports whether clients take a host for their own machine, and so pass the proxy by.
func IsLoopback(host string) bool {
	name, err := canonicalName(host)
	return err == nil && isLoopbackName(name) || net.ParseIP(host).IsLoopback()
}
