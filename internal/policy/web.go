package policy

import (
	"net"
	"net/url"
	"strings"

	"kilogo/internal/egress"
)

const (
	permFetch       = "webfetch"
	permSearch      = "websearch"
	permBrowser     = "browser"
	permUserBrowser = "user_browser"
)

// Fetch is the access of reading what is at an address.
func Fetch(address string) Access { return Access{Permission: permFetch, Subject: plainURL(address)} }

// Search is the access of sending a query to the user's search service.
func Search(query string) Access { return Access{Permission: permSearch, Subject: query} }

// Browse is the access of opening a page in the browser, or acting on it.
func Browse(address string) Access {
	return Access{Permission: permBrowser, Subject: plainURL(address)}
}

// BrowseAsUser is what Browse needs besides, if the browser is the user's own.
func BrowseAsUser(address string) Access {
	return Access{Permission: permUserBrowser, Subject: plainURL(address)}
}

// plainURL returns one spelling for all that lead to the same page, so that none slips past a rule.
func plainURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return address
	}
	host, port := egress.Spelling(parsed.Hostname()), strings.TrimLeft(parsed.Port(), "0")
	if host = net.JoinHostPort(host, port); port == "" || parsed.Scheme+":"+port == "http:80" || parsed.Scheme+":"+port == "https:443" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	root := url.URL{Scheme: parsed.Scheme, Host: host, Path: "/"}
	return root.ResolveReference(&url.URL{Path: parsed.Path, RawQuery: parsed.RawQuery}).String()
}

// Site returns the scheme and host of an address, or "" if it has no host.
func Site(address string) string {
	if parsed, err := url.Parse(plainURL(address)); err == nil && parsed.Host != "" {
		return parsed.Scheme + "://" + parsed.Host
	}
	return ""
}

// webCheck fits c to an access that names a page.
func (p *Policy) webCheck(c *check) {
	if site := Site(c.subject); site != "" && !hasWildcard(site) {
		c.always = append([]string{site + "/*"}, c.always...)
	}
	if c.permission == permUserBrowser {
		c.asks = "acts in the user's own browser, with their sign-ins"
	} else if !p.opts.Sandboxed {
		c.asks = "there is no sandbox to limit the hosts that it reaches"
	}
}
