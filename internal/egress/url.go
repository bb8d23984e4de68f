package egress

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// Target returns the host:port that an http or https URL leads to.
func Target(address *url.URL) string {
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))
}

// Spelling returns a host as it is looked up: in lower case, in ASCII, and with no final dot.
func Spelling(host string) string {
	if name, err := canonicalName(host); err == nil && net.ParseIP(host) == nil {
		return name
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// IsLoopback reports whether clients take a host for their own machine, and so pass the proxy by.
func IsLoopback(host string) bool {
	name, err := canonicalName(host)
	return err == nil && isLoopbackName(name) || net.ParseIP(host).IsLoopback()
}
