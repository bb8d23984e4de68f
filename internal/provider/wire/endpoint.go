// Package wire is what the model protocols share: HTTP, event streams and the reading of errors.
package wire

import (
	"cmp"
	"net/http"
	"strings"
	"time"
)

// Endpoint is one model at one address. Each protocol package has New(Endpoint) llm.Model.
type Endpoint struct {
	Origin  string       // "provider/model", as in llm.Message
	BaseURL string       // the protocol adds its own path; a query is kept
	Model   string       // the model's name on the wire
	Dialect string       // a vendor's departure from the protocol; each protocol lists those it knows
	Client  *http.Client // nil means http.DefaultClient
	Header  http.Header
	// SessionHeader names a header by which the service keys its cache to the conversation.
	SessionHeader string
	// APIKey goes in the protocol's usual header, unless Authorize is set.
	APIKey string
	// Authorize signs a request. It can read the body through GetBody.
	Authorize func(*http.Request) error

	MaxOutput int            // tokens
	Reasons   bool           // the model can reason
	Effort    string         // "none", "minimal", "low", "medium", "high", "xhigh", "max", or ""
	Options   map[string]any // the model's and variant's options, as Kilo's configuration spells them

	// The longest silence before the reply's first token, and after it. Zero means no limit.
	// Nothing limits a stream that still delivers.
	FirstByteTimeout time.Duration
	StallTimeout     time.Duration
}

// Option returns the option of that name if it is a string.
func (e *Endpoint) Option(name string) string {
	text, _ := e.Options[name].(string)
	return text
}

// ReasoningEffort returns the effort that the variant or the options ask for, or "".
func (e *Endpoint) ReasoningEffort() string { return cmp.Or(e.Effort, e.Option("reasoningEffort")) }

// IsModel reports whether the model's name holds one of the words, which are in lower case.
func (e *Endpoint) IsModel(words ...string) bool {
	return containsAny(strings.ToLower(e.Model), words...)
}

// CopyOptions sets fields from options. names maps an option's name to its field's.
func (e *Endpoint) CopyOptions(fields Object, names map[string]string) {
	for option, field := range names {
		if value := e.Options[option]; value != nil {
			fields[field] = value
		}
	}
}

// Budget returns the tokens of reasoning that stand for an effort, for models that take a number.
func Budget(effort string) int {
	switch effort {
	case "none":
		return 0
	case "minimal":
		return 1024
	case "low":
		return 4096
	case "high":
		return 16384
	case "xhigh", "max":
		return 24576 // the most that Gemini 2.5 Flash takes
	}
	return 8192
}
