package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"kilogo/internal/server/route"
)

const (
	// wrongPasswordPause holds all guessers together to ten guesses a second.
	wrongPasswordPause = 100 * time.Millisecond

	ticketLife, credentialLife = 5 * time.Minute, 30 * 24 * time.Hour
	maxTokens                  = 1000
	redeemPath                 = "/kilogo/browser/token"
)

// refusal is an error with a status of its own.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// ServeHTTP lets a request through to its route only if it is the user's.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	if err := s.checkSite(header, r); err != nil {
		s.reply(w, r, nil, err)
		return
	}
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if reads && s.Pages != nil && (r.URL.Path == "/" || strings.HasPrefix(r.URL.Path, "/assets/")) {
		s.Pages.ServeHTTP(w, r)
		return
	}
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	limit := int64(maxBodyBytes)
	switch {
	case r.Method == http.MethodOptions:
		header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID, X-Kilo-Directory")
		w.WriteHeader(http.StatusNoContent)
		return
	case r.Method == http.MethodPost && r.URL.EscapedPath() == redeemPath:
		limit = 1 << 10
	case reads && r.URL.EscapedPath() == messagesPath: // it holds nothing of the user's, and tells a browser how to sign in
		limit = 0
	case !s.authorized(r):
		// Asked for a password, a browser would keep it, and send it along for any page that it shows.
		if r.Header.Get("Sec-Fetch-Site") == "" {
			header.Set("WWW-Authenticate", `Basic realm="kilogo"`)
		}
		s.reply(w, r, nil, refuse(http.StatusUnauthorized, "the password is missing or wrong; send the server's KILO_SERVER_PASSWORD by Basic authentication"))
		return
	}
	if r.ContentLength > limit {
		s.reply(w, r, nil, refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d KiB; send less, or name a file by its path", limit>>10))
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	if dir, query := r.Header.Get("X-Kilo-Directory"), r.URL.Query(); dir != "" && query.Get("directory") == "" {
		if unescaped, err := url.PathUnescape(dir); err == nil {
			dir = unescaped
		}
		query.Set("directory", dir)
		r.URL.RawQuery = query.Encode()
	}
	s.routes.Mux.ServeHTTP(w, r)
}

// checkSite refuses what a foreign page makes a browser send: under the page's own name, pointed at
// this machine, or from its own origin.
func (s *Server) checkSite(header http.Header, r *http.Request) error {
	name := (&url.URL{Host: r.Host}).Hostname()
	_, notAddress := netip.ParseAddr(name)
	_, onSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	known := func(each string) bool { return strings.EqualFold(each, name) }
	if notAddress != nil && !onSocket && !known("localhost") && !slices.ContainsFunc(s.Names, known) {
		return refuse(http.StatusForbidden, "the server does not answer to the name %.100q; use its address, or start it with --name", name)
	}
	switch origin := r.Header.Get("Origin"); {
	case origin == "" || origin == "http://"+r.Host:
	case slices.Contains(s.Origins, origin):
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Vary", "Origin")
	default:
		return refuse(http.StatusForbidden, "pages of %.100q may not use the server; to let them, start it with --cors", origin)
	}
	return nil
}

func (s *Server) authorized(r *http.Request) bool {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return s.tokens.valid(token, false)
	}
	username, password, ok := r.BasicAuth()
	if !ok || s.Password == "" {
		return false
	}
	given, wanted := sha256.Sum256([]byte(username+":"+password)), sha256.Sum256([]byte(s.Username+":"+s.Password))
	s.guessing.Lock()
	defer s.guessing.Unlock()
	if r.Context().Err() != nil {
		return false
	}
	right := subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
	if !right {
		time.Sleep(wrongPasswordPause)
	}
	return right
}

// tokens are tickets, which work once, and the credentials for which browsers exchange them. A
// credential is no cookie, as a browser would send that to every port of the machine.
type tokens struct {
	mu     sync.Mutex
	issued []token
}

type token struct {
	digest  [sha256.Size]byte // so that the time of a comparison tells nothing
	ticket  bool
	expires time.Time
}

func (t *tokens) issue(ticket bool, life time.Duration) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := rand.Text()
	t.issued = slices.DeleteFunc(t.issued, func(each token) bool { return time.Now().After(each.expires) })
	t.issued = append(t.issued[max(len(t.issued)+1-maxTokens, 0):], token{sha256.Sum256([]byte(text)), ticket, time.Now().Add(life)})
	return text
}

func (t *tokens) valid(text string, ticket bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	digest := sha256.Sum256([]byte(text))
	i := slices.IndexFunc(t.issued, func(each token) bool {
		return each.digest == digest && each.ticket == ticket && time.Now().Before(each.expires)
	})
	if i >= 0 && ticket {
		t.issued = slices.Delete(t.issued, i, i+1)
	}
	return i >= 0
}

// Ticket returns a token with which one browser can sign in, once and soon.
func (s *Server) Ticket() string { return s.tokens.issue(true, ticketLife) }

type ticket struct {
	Ticket string `json:"ticket"`
}

type credential struct {
	Token string `json:"token" desc:"Send it as 'Authorization: Bearer TOKEN'. It ends with the server"`
}

func (s *Server) browserRoutes() {
	route.Add(s.routes, "POST /kilogo/browser/ticket", "browser.ticket", "Get a ticket for the link /#ticket=TICKET",
		func(context.Context, route.None) (ticket, error) { return ticket{s.Ticket()}, nil })
	route.Add(s.routes, "POST "+redeemPath, "browser.token", "Exchange a ticket for a credential; needs no password",
		func(_ context.Context, in struct{ Body ticket }) (credential, error) {
			if !s.tokens.valid(in.Body.Ticket, true) {
				return credential{}, refuse(http.StatusUnauthorized, "this link was used already or has expired; `kilogo web --attach URL` makes a new one")
			}
			return credential{s.tokens.issue(false, credentialLife)}, nil
		})
}
