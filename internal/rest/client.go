// Package rest makes the program's own HTTP client, and calls small JSON APIs with it.
package rest

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// NewClient returns a client that honours the proxy and certificate variables, and does not let a
// redirect carry a request, with its key and content, to another address.
func NewClient(getenv func(string) string, warn func(string)) *http.Client {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	proxies := httpproxy.Config{
		HTTPProxy:  cmp.Or(either("HTTP_PROXY"), either("ALL_PROXY")),
		HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")),
		NoProxy:    either("NO_PROXY"),
	}
	proxyFor := proxies.ProxyFunc()
	plain := &http.Transport{
		Proxy:               func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) },
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 8,
		ForceAttemptHTTP2:   true,
		// Pings tell a dead connection from a model that thinks in silence.
		HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
	}
	secure := sync.OnceValue(func() *http.Transport {
		transport := plain.Clone()
		transport.TLSClientConfig = &tls.Config{RootCAs: roots(getenv, warn)}
		return transport
	})
	return &http.Client{Transport: lazyTLS{plain, secure}, CheckRedirect: stayAtOrigin}
}

// NewQuietClient is NewClient without warnings, since the model's client gives the same ones.
func NewQuietClient(getenv func(string) string) *http.Client {
	return NewClient(getenv, func(string) {})
}

// lazyTLS spares a local server's user the milliseconds that it takes to parse certificates.
type lazyTLS struct {
	plain  *http.Transport
	secure func() *http.Transport
}

func (t lazyTLS) RoundTrip(req *http.Request) (*http.Response, error) {
	if proxy, _ := t.plain.Proxy(req); req.URL.Scheme == "https" || proxy != nil && proxy.Scheme == "https" {
		return t.secure().RoundTrip(req)
	}
	return t.plain.RoundTrip(req)
}

// CloseIdleConnections is what http.Client's method of that name looks for, or else it does nothing.
func (t lazyTLS) CloseIdleConnections() {
	t.plain.CloseIdleConnections()
	t.secure().CloseIdleConnections()
}

func stayAtOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}

// roots returns the system's certificates with the user's added, or nil if the user has none.
func roots(getenv func(string) string, warn func(string)) *x509.CertPool {
	var extra [][]byte
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		if path := getenv(variable); path != "" {
			pem, err := os.ReadFile(path)
			if err == nil && !strings.Contains(string(pem), "-----BEGIN CERTIFICATE-----") {
				err = errors.New(path + " holds no PEM certificate")
			}
			if err != nil {
				warn(fmt.Sprintf("%s is ignored: %v", variable, err))
			}
			extra = append(extra, pem)
		}
	}
	for _, dir := range filepath.SplitList(getenv("SSL_CERT_DIR")) {
		entries, _ := os.ReadDir(dir) // as in OpenSSL, a folder of the list may be missing
		for _, entry := range entries {
			if pem, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
				extra = append(extra, pem)
			}
		}
	}
	if len(extra) == 0 {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, pem := range extra {
		pool.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\uFEFF")))
	}
	return pool
}
