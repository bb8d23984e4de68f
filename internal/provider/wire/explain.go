package wire

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"kilogo/internal/llm"
)

// Unreachable is the failure to connect at all. It rarely passes in a moment, as overload does.
type Unreachable struct{ Cause *llm.Error }

func (u Unreachable) Error() string { return u.Cause.Message }
func (u Unreachable) Unwrap() error { return u.Cause }

func neverConnected(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// speaksNoTLS holds for a server's first answer alone, the one whose error has a Conn. Damage to a
// later record may pass.
func speaksNoTLS(err error) bool {
	record, ok := errors.AsType[tls.RecordHeaderError](err)
	return ok && record.Conn != nil || errors.Is(err, http.ErrSchemeMismatch)
}

// explain returns err as the user reads it: short, with the model's name and without credentials.
// request is nil if there was none.
func (e *Endpoint) explain(err error, request *http.Request) *llm.Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // its text has the whole URL, whose query may hold a key
	}
	failure := llm.Error{Failure: llm.Transient}
	known, isKnown := errors.AsType[*llm.Error](err)
	switch text := err.Error(); {
	case isKnown:
		failure = *known
	case neverConnected(err):
		failure.Message = fmt.Sprintf("cannot reach %s (%v). Check that the server is running, the provider's baseURL and the network", request.URL.Host, err)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		failure = llm.Error{Message: text + ". If your network uses its own certificate authority, name its file in SSL_CERT_FILE"}
	case speaksNoTLS(err):
		failure = llm.Error{Message: text + ". Start the provider's baseURL with http://"}
	case strings.Contains(text, "invalid header field"):
		failure = llm.Error{Message: text + ". Look for a line break in the API key and the provider's headers"}
	default:
		failure.Message = "the connection broke before the reply was complete: " + text
	}
	for _, secret := range e.secrets(request) {
		const shortest = 8 // shorter values are placeholders such as "none", and occur in ordinary words
		if len(secret) >= shortest {
			failure.Message = strings.ReplaceAll(failure.Message, secret, "[hidden]")
		}
	}
	failure.Message = e.Origin + ": " + shorten(failure.Message)
	return &failure
}

// secrets lists what a server might echo and the user must not see in a log.
func (e *Endpoint) secrets(request *http.Request) []string {
	secrets := []string{strings.TrimSpace(e.APIKey)}
	if request == nil {
		return secrets
	}
	password, _ := request.URL.User.Password()
	secrets = append(secrets, password)
	for _, fields := range []map[string][]string{request.Header, request.URL.Query()} {
		for name, values := range fields {
			if !containsAny(strings.ToLower(name), "auth", "key", "token", "secret", "cookie", "sig", "pass", "code") {
				continue
			}
			for _, value := range values {
				secrets = append(append(secrets, strings.Fields(value)...), url.QueryEscape(value))
			}
		}
	}
	return secrets
}

// shorten makes one line of text, and keeps its end, which says what to do next.
func shorten(text string) string {
	const head, tail = 700, 200
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > head+tail {
		return string(runes[:head]) + " … " + string(runes[len(runes)-tail:])
	}
	return string(runes)
}
