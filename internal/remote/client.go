// Package remote is an api.Workbench whose work a `kilogo serve` does.
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/server/protocol"
)

const (
	// callTimeout is for a request that neither waits for the user nor has a context of its own.
	callTimeout   = 2 * time.Minute
	maxReplyBytes = 1 << 30
)

// Options say which server to use.
type Options struct {
	URL                string // http://, https:// or unix://
	Username, Password string
	Directory          string // on the server; empty for its own
	// Unattended is for a client that answers without a person. It hears only of its own turns, so
	// that it cannot answer what was meant for someone else.
	Unattended bool
}

// Client is safe for concurrent use.
type Client struct {
	Options
	base   string
	http   *http.Client
	folder string // Directory, as the server names it
	life   context.Context
	end    context.CancelFunc

	delivering sync.Mutex // held while listeners are called

	mu        sync.Mutex
	listeners []*func(api.Event)
	opened    map[string]bool
	children  map[string]bool // subagents of those, while they run
	shown     map[string]bool // requests that wait
	turns     map[string]*turn
}

var _ api.Workbench = (*Client)(nil)

// Connect returns a client that is following the server's events. It must be closed.
func Connect(options Options) (*Client, error) {
	c := &Client{
		Options: options, base: strings.TrimRight(options.URL, "/"),
		opened: map[string]bool{}, children: map[string]bool{}, shown: map[string]bool{}, turns: map[string]*turn{},
	}
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, IdleConnTimeout: time.Minute}
	if path, onSocket := strings.CutPrefix(options.URL, "unix://"); onSocket {
		c.base = "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return dialer.DialContext(ctx, "unix", path) }
	} else if address, err := url.Parse(c.base); err != nil || address.Host == "" || address.User != nil || !strings.HasPrefix(address.Scheme, "http") {
		return nil, errors.New("give the server's URL as `kilogo serve` printed it, such as http://127.0.0.1:4096, and its password in KILO_SERVER_PASSWORD")
	}
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	c.life, c.end = context.WithCancel(context.Background())
	project, err := c.Project()
	if c.folder = project.Directory; err == nil {
		err = c.startFollowing()
	}
	if err != nil {
		c.end()
		return nil, err
	}
	return c, nil
}

// Close leaves the sessions that were opened. What runs in them goes on.
func (c *Client) Close() (err error) {
	defer c.end()
	for _, id := range c.openSessions() {
		if failure := c.Release(id); !errors.Is(failure, errUnreachable) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

var errUnreachable = errors.New("unreachable")

// send makes a request. The caller closes the body of the response.
func (c *Client) send(ctx context.Context, method, path string, query url.Values, body any) (*http.Response, error) {
	var data []byte
	if body != nil {
		var err error
		if data, err = protocol.Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path+"?"+query.Encode(), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(c.Username, c.Password)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Kilo-Directory", url.PathEscape(c.Directory))
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, api.Errorf(errUnreachable, "cannot reach the server at %s; is `kilogo serve` running? %w", c.URL, failure.Err)
	}
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	return response, err
}

func (c *Client) refusal(response *http.Response) error {
	var failure api.Error
	switch err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&failure); {
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("the server at %s wants another password; give its own in KILO_SERVER_PASSWORD", c.URL)
	case err != nil || failure.Data.Message == "":
		return fmt.Errorf("%s answered %s, and seems to be no kilogo server", c.URL, response.Status)
	}
	return &failure
}

func call[Out any](ctx context.Context, c *Client, method, path string, query url.Values, body any) (out Out, err error) {
	response, err := c.send(ctx, method, path, query, body)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		err = json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxReplyBytes)).Decode(&out)
		if errors.As(err, new(*http.MaxBytesError)) {
			err = fmt.Errorf("it is over %d GiB", maxReplyBytes>>30)
		}
		if err != nil {
			err = fmt.Errorf("cannot read the answer of %s, which may be no kilogo server: %w", c.URL, err)
		}
	}
	return out, err
}

// ask is call with the usual time limit.
func ask[Out any](c *Client, method, path string, query url.Values, body any) (Out, error) {
	ctx, cancel := context.WithTimeout(c.life, callTimeout)
	defer cancel()
	return call[Out](ctx, c, method, path, query, body)
}

// do is ask for a request whose answer says nothing.
func (c *Client) do(method, path string, body any) error {
	_, err := ask[json.RawMessage](c, method, path, nil, body)
	return err
}

// at fills a path's %s with a name.
func at(pattern, name string) string { return fmt.Sprintf(pattern, url.PathEscape(name)) }
