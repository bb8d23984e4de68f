// Package egress is the sandbox's only way out: a proxy that reaches granted hosts and no others.
package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Localhost names the user's machine. Every spelling of its loopback address becomes this one.
const Localhost = "localhost"

// Host is one entry of a list of granted hosts. Equal entries compare equal.
type Host struct {
	Name       string // a lower-case ASCII name, an IP address or Localhost
	Subdomains bool   // covers the names below Name, at any depth, and not Name itself
	Port       int    // 0 covers the web's two ports, 80 and 443
}

// ParseHost reads host, host:port, *.domain, *.domain:port, an IP address or localhost:PORT.
func ParseHost(entry string) (Host, error) {
	host, err := parseHost(entry)
	if err != nil {
		return Host{}, fmt.Errorf("host %w", err)
	}
	return host, nil
}

func parseHost(entry string) (host Host, err error) {
	// A URL may hold a password, so it is not repeated.
	if strings.ContainsAny(entry, "/@") {
		return Host{}, errors.New("entry has a scheme, path, user or address range; write only the host, as in example.org or example.org:8443")
	}
	name := strings.TrimSpace(entry)
	if _, notIP := netip.ParseAddr(name); notIP != nil && strings.Contains(name, ":") && !strings.HasSuffix(name, "]") {
		if name, host.Port, err = splitPort(name); err != nil {
			return Host{}, fmt.Errorf("%q: %w", entry, err)
		}
	}
	if name == "*" {
		return Host{}, fmt.Errorf(`%q would grant every host; for that, set sandbox.network to "allow"`, entry)
	}
	name, host.Subdomains = strings.CutPrefix(name, "*.")
	if host.Name, err = canonicalName(name); err != nil {
		return Host{}, fmt.Errorf("%q: %w", entry, err)
	}
	_, notIP := netip.ParseAddr(host.Name)
	switch {
	case host.Subdomains && (notIP == nil || host.Name == Localhost):
		return Host{}, fmt.Errorf("%q: a wildcard needs a domain, as in *.example.org", entry)
	case host.Name == Localhost && host.Port == 0:
		return Host{}, fmt.Errorf("%q: this machine is granted one port at a time, as in localhost:5432", entry)
	}
	return host, nil
}

func splitPort(address string) (string, int, error) {
	name, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, errors.New("write host:port, or [address]:port for IPv6")
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 {
		return "", 0, errors.New("the port must be a number from 1 to 65535")
	}
	return name, int(port), nil
}

// canonicalName gives all spellings of a host one form, so that what is checked is what is dialled.
func canonicalName(name string) (string, error) {
	literal := name
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		literal = name[1 : len(name)-1]
	}
	if addr, err := netip.ParseAddr(literal); err == nil {
		switch addr = addr.Unmap(); {
		case addr.Zone() != "":
			return "", errors.New("an IPv6 zone is not supported")
		case addr == netip.IPv6Loopback(), addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}):
			return Localhost, nil
		}
		return addr.String(), nil
	}
	if strings.Contains(name, "*") {
		return "", errors.New("a wildcard can only stand first, as in *.example.org")
	}
	const longestName, longestLabel = 253, 63
	invalid := errors.New("not a host name; write one such as example.org")
	if len(name) > 4*longestName || !utf8.ValidString(name) {
		return "", invalid
	}
	// Real hosts have underscores and double hyphens, which the strict profile refuses.
	ascii, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(name)
	ascii = strings.TrimSuffix(ascii, ".")
	if err != nil || len(ascii) > longestName {
		return "", invalid
	}
	last := ""
	for last = range strings.SplitSeq(ascii, ".") {
		if last == "" || len(last) > longestLabel || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", invalid
		}
	}
	// Resolvers read 0x7f.1 and 2130706433 as addresses.
	if strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == "" {
		return "", errors.New("write an IPv4 address as four decimal numbers, as in 192.0.2.1")
	}
	return ascii, nil
}

// String returns the entry as ParseHost reads it.
func (h Host) String() string {
	name := h.Name
	if h.Subdomains {
		name = "*." + name
	}
	if h.Port == 0 {
		return name
	}
	return net.JoinHostPort(name, strconv.Itoa(h.Port))
}

// Covers reports whether h grants all that other does.
func (h Host) Covers(other Host) bool {
	if h.Port != other.Port && (h.Port != 0 || !isWebPort(other.Port)) {
		return false
	}
	if h.Name == other.Name {
		return h.Subdomains == other.Subdomains
	}
	return h.Subdomains && strings.HasSuffix(other.Name, "."+h.Name)
}

func isWebPort(port int) bool { return port == 80 || port == 443 }
