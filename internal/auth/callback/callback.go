// Package callback awaits the browser at the end of an OAuth sign-in.
package callback

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Listener is where the browser brings the outcome of one sign-in.
type Listener struct {
	server      *http.Server
	Port        string
	path, state string
	answers     chan url.Values
}

// Listen awaits, at a path of 127.0.0.1, the answer that bears state. Port "0" is any.
func Listen(port, path, state string) (*Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return nil, fmt.Errorf("cannot await the browser: %w; end any other sign-in that is under way", err)
	}
	c := &Listener{path: path, state: state, answers: make(chan url.Values, 1)}
	_, c.Port, _ = net.SplitHostPort(listener.Addr().String())
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: 10 * time.Second}
	go c.server.Serve(listener) //nolint:errcheck // it ends at Close
	return c, nil
}

func (c *Listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Any page can make the browser call this port, so a stranger's call must not end the wait.
	if r.URL.Path != c.path || r.URL.Query().Get("state") != c.state {
		http.Error(w, "This is not the sign-in that kilogo is waiting for.", http.StatusBadRequest)
		return
	}
	const page = "You can close this tab and return to kilogo.\n"
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	fmt.Fprint(w, page)
	_ = http.NewResponseController(w).Flush() // the answer counts even if the tab is gone
	select {
	case c.answers <- r.URL.Query():
	default:
	}
}

// Await returns an answer that has a code.
func (c *Listener) Await(ctx context.Context) (url.Values, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-c.answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("the sign-in was refused: %s", cmp.Or(answer.Get("error_description"), answer.Get("error"), "no code came back"))
		}
		return answer, nil
	}
}

// Close stops listening.
func (c *Listener) Close() error { return c.server.Close() }
