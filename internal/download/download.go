// Package download fetches files that the user has named, such as instructions and skills.
package download

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kilogo/internal/atomicfile"
	"kilogo/internal/config"
	"kilogo/internal/rest"
)

const (
	// maxAge is how long a copy is used before its source is asked again.
	maxAge = time.Hour
	// Patience is how long a turn waits for a source.
	Patience = 10 * time.Second

	maxRedirects = 10
)

// Client fetches over HTTPS, or over HTTP from this machine. What it fetches directs the model, so
// nobody on the way may change it.
type Client struct {
	http  *http.Client
	cache string
}

// New returns a client that honours the proxy and certificate variables.
func New(cfg *config.Config) *Client {
	client := rest.NewQuietClient(cfg.Getenv)
	client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if next.Header.Del("Referer"); len(earlier) > maxRedirects {
			return errors.New("too many redirects")
		}
		if local(next.URL) && !local(earlier[0].URL) {
			return errors.New("it redirects to this machine")
		}
		return secure(next.URL)
	}
	return &Client{http: client, cache: filepath.Join(cfg.Dirs.Cache, "downloads")}
}

func local(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname()) // a name is no loopback address
	return ip.IsLoopback() || address.Hostname() == "localhost"
}

func secure(address *url.URL) error {
	if address.Scheme != "https" && (address.Scheme != "http" || !local(address)) {
		return errors.New("only https addresses are fetched")
	}
	return nil
}

// Shown returns address without the parts that may hold a credential.
func Shown(address string) string {
	parsed, err := url.Parse(address)
	if !strings.Contains(address, "://") {
		return address
	} else if err != nil {
		return "an address that is not valid"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// Get returns what is at address, if that is at most limit bytes.
func (c *Client) Get(ctx context.Context, address string, limit int64) ([]byte, error) {
	data, err := c.get(ctx, address, limit)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot fetch %s: %w", Shown(address), err)
	}
	return data, nil
}

func (c *Client) get(ctx context.Context, address string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if err := secure(request.URL); err != nil {
		return nil, err
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than %d KiB", limit>>10)
	}
	return data, err
}

// Place returns where a copy of what is at address is kept, and whether that is recent.
func (c *Client) Place(address string) (path string, fresh bool) {
	path = filepath.Join(c.cache, fmt.Sprintf("%x", sha256.Sum256([]byte(address))))
	info, err := os.Stat(path)
	return path, err == nil && time.Since(info.ModTime()).Abs() < maxAge
}

// Cached is Get with a copy on disk. If the source fails, it returns an old copy with the error,
// and does not wait for the source again until that copy would have been due.
func (c *Client) Cached(ctx context.Context, address string, limit int64) ([]byte, error) {
	path, fresh := c.Place(address)
	if fresh {
		return os.ReadFile(path)
	}
	ctx, cancel := rest.Within(ctx, Patience)
	defer cancel()
	data, err := c.Get(ctx, address, limit)
	if err == nil {
		if err := atomicfile.Write(path, data); err != nil {
			return data, fmt.Errorf("no copy of %s is kept: %w; make the cache folder writable, or move it with XDG_CACHE_HOME", Shown(address), err)
		}
		return data, nil
	}
	if old, missing := os.ReadFile(path); missing == nil {
		return old, errors.Join(fmt.Errorf("%w; an earlier copy is used", err), os.Chtimes(path, time.Time{}, time.Now()))
	}
	return nil, err
}
