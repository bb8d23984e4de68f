// Package oauth speaks HTTP to a remote MCP server as the user: with its configured headers, and
// with tokens that it gets, stores and refreshes.
package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"mvdan.cc/sh/v3/syntax"

	"kilogo/internal/auth"
	"kilogo/internal/config"
	"kilogo/internal/rest"
)

// Account is the user's standing with one server.
type Account struct {
	name     string
	server   config.MCPServer
	address  *url.URL
	key      string // in the store
	kiloData string
	store    *auth.Store
	plain    *http.Client

	mu      sync.Mutex
	loaded  bool
	current auth.Credential
}

// NewAccount returns the account of a configured server. secret is told each token.
func NewAccount(cfg *config.Config, name string, warn func(string), secret func(...string)) (*Account, error) {
	server, found := cfg.MCP[name]
	if !found || server.Local() {
		return nil, fmt.Errorf("there is no remote MCP server %q; see `kilogo mcp list`", name)
	}
	address, ok := rest.ParseURL(server.URL)
	if !ok {
		return nil, errors.New("its url must begin with https:// or http://")
	}
	// A token belongs to an address, so that none follows a name to another server.
	sum := sha256.Sum256([]byte(server.URL))
	return &Account{
		name: name, server: server, address: address, key: fmt.Sprintf("%s %x", name, sum[:8]), kiloData: cfg.Dirs.KiloData,
		store: auth.NewStore(auth.Options{Dir: cfg.Dirs.Data, Profile: "MCP servers", Getenv: cfg.Getenv, Secret: secret}),
		plain: rest.NewClient(cfg.Getenv, warn),
	}, nil
}

// Needed is the error of a request for which the user must sign in.
type Needed struct {
	Server string
	Scope  string // that the present token lacks
}

func (n *Needed) Error() string {
	quote := func(word string) string {
		quoted, _ := syntax.Quote(word, syntax.LangBash) // it fails only on NUL, which no header holds
		return quoted
	}
	if n.Scope != "" {
		return fmt.Sprintf("it needs further permission; run `kilogo mcp auth %s --scope %s`", quote(n.Server), quote(n.Scope))
	}
	return fmt.Sprintf("it needs a sign-in; run `kilogo mcp auth %s`", quote(n.Server))
}

// Client returns the client for the server's endpoint.
func (a *Account) Client() *http.Client {
	return &http.Client{Transport: a, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= 10 || next.Method != via[0].Method {
			return http.ErrUseLastResponse
		}
		return nil // RoundTrip refuses another origin
	}}
}

// RoundTrip implements http.RoundTripper.
func (a *Account) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, a.address) {
		return nil, fmt.Errorf("it points to another address, %s://%s, which is sent nothing; if that is right, make it the server's url", req.URL.Scheme, req.URL.Host)
	}
	if !a.usesTokens() {
		return a.send(req, "")
	}
	token, err := a.token(req.Context(), "", nil)
	if err != nil {
		return nil, err
	}
	for retried := false; ; retried = true {
		resp, err := a.send(req, token)
		if err != nil {
			return nil, err
		}
		challenge := challengeOf(resp)
		lacksScope := resp.StatusCode == http.StatusForbidden && challenge["error"] == "insufficient_scope"
		if resp.StatusCode != http.StatusUnauthorized && !lacksScope {
			return resp, nil
		}
		resp.Body.Close()
		refused, needed := token, &Needed{Server: a.name}
		if lacksScope {
			needed.Scope = challenge["scope"]
		}
		switch {
		case retried:
		case lacksScope: // a refresh would not help, but the user may have signed in again since
			a.forget()
			token, err = a.token(req.Context(), "", nil)
		default:
			token, err = a.token(req.Context(), refused, challenge)
		}
		if err != nil {
			return nil, err
		}
		if token == refused || token == "" {
			return nil, needed
		}
		if req = req.Clone(req.Context()); req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func (a *Account) usesTokens() bool {
	for name := range a.server.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	return !a.server.OAuth.Disabled
}

func (a *Account) send(req *http.Request, token string) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range a.server.Headers {
		req.Header.Set(name, value)
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := a.plain.Transport.RoundTrip(req)
	if err == nil && !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		resp.Body = rest.Bounded(resp.Body) // the SDK bounds only the events of a stream
	}
	return resp, err
}

// probe returns the challenge with which the server meets a stranger, if any.
func (a *Account) probe(ctx context.Context) (map[string]string, error) {
	method, body := http.MethodPost, io.Reader(strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"tools/list"}`))
	if a.server.Transport == "sse" {
		method, body = http.MethodGet, nil
	}
	req, err := http.NewRequestWithContext(ctx, method, a.server.URL, body)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := a.send(req, "")
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return challengeOf(resp), nil
}

// challengeOf returns the parameters of a reply's Bearer challenge. It is never nil.
func challengeOf(resp *http.Response) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate")) // discovery works without one
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" && challenge.Params != nil {
			return challenge.Params
		}
	}
	return map[string]string{}
}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}
