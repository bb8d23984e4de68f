// Package wire is what the model protocols share: HTTP, event streams and the reading of errors.
package wire

import (
	"net/http"
	"time"
)

// Endpoint is one model at one address. Each protocol package has New(Endpoint) llm.Model.
type Endpoint struct {
	Origin  string // "provider/model", as in llm.Message
	BaseURL string // the protocol adds its own path; a query is kept
	Model   string // the model's name on the wire
	Dialect string // a vendor's departure from the protocol; each protocol lists those it knows
	Client  *http.Client
	Header  http.Header
	// APIKey goes in the protocol's usual header, unless Authorize is set.
	APIKey string
	// Authorize signs a request. It can read the body through GetBody.
	Authorize func(*http.Request) error

	MaxOutput int            // tokens
	Reasons   bool           // the model can reason
	Effort    string         // "none", "minimal", "low", "medium", "high", "xhigh", "max", or ""
	Options   map[string]any // the model's and variant's options, as Kilo's configuration spells them

	// Zero means no limit. Nothing limits a stream that still delivers.
	FirstByteTimeout time.Duration
	StallTimeout     time.Duration
}
