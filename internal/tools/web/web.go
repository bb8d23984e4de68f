// Package web has the tools that reach the web: webfetch, websearch and browser.
package web

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/egress"
)

const (
	defaultSeconds = 30
	maxSeconds     = 120
	maxURLBytes    = 16 << 10
)

// Output bounds a result, and saves the rest of a long one.
type Output struct {
	Limits clip.Limits
	Spill  *clip.Spill
}

func (o Output) clip(text string) (shown string, truncated bool) {
	output := clip.NewOutput(o.Limits, o.Spill)
	_, _ = io.WriteString(output, text) // it reports a failure to save in its text
	return output.Close()
}

func timeoutOf(seconds int) time.Duration {
	return time.Duration(min(cmp.Or(max(seconds, 0), defaultSeconds), maxSeconds)) * time.Second
}

// parseURL reads an http or https URL.
func parseURL(text string) (*url.URL, error) {
	if len(text) > maxURLBytes {
		return nil, fmt.Errorf("the URL is over %d KiB; use a shorter one", maxURLBytes>>10)
	}
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%.200q is not a URL that starts with http:// or https://", text)
	}
	return address, nil
}

// explain adds the sandbox's notes to an error, and what to do about a local server that is not there.
func explain(err error, address *url.URL, notes []string) error {
	refused := strings.Contains(err.Error(), "CONNECTION_REFUSED") || strings.Contains(err.Error(), "connect: ") || strings.Contains(err.Error(), "ACCESS_DENIED")
	if address != nil && refused && egress.IsLoopback(address.Hostname()) {
		notes = append(notes, "No server of yours listens there; start one with background_process. If it is the user's own, "+
			"ask for the host localhost:PORT with request_access.")
	}
	if len(notes) == 0 {
		return err
	}
	return fmt.Errorf("%w\n%s", err, strings.Join(notes, "\n"))
}
