package chatgpt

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

const callbackPath = "/auth/callback"

// callback is where the browser brings the outcome of one sign-in.
type callback struct {
	server      *http.Server
	port, state string
	answers     chan url.Values
}

func listen(port, state string) (*callback, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return nil, fmt.Errorf("cannot await the browser: %w; end any other sign-in that is under way", err)
	}
	c := &callback{state: state, answers: make(chan url.Values, 1)}
	_, c.port, _ = net.SplitHostPort(listener.Addr().String())
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: 10 * time.Second}
	go c.server.Serve(listener) //nolint:errcheck // it ends at Close
	return c, nil
}

func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Any page can make the browser call this port, so a stranger's call must not end the wait.
	if r.URL.Path != callbackPath || r.URL.Query().Get("state") != c.state {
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

// await returns an answer that has a code.
func (c *callback) await(ctx context.Context) (url.Values, error) {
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
