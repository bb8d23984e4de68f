package rest

import "net/url"

// ParseURL returns text as a URL, or false unless it is an http or https address with a host.
func ParseURL(text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	return address, err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}
