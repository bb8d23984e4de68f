package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"kilogo/internal/llm"
	"kilogo/internal/rest"
)

// Exchange is one request of a protocol, and the way to read its answer.
type Exchange struct {
	Path      string            // escaped; follows the base URL's path and may have a query
	Header    map[string]string // defaults, which Endpoint.Header overrides; empty ones are left out
	KeyHeader string            // the header for the API key, if it is not a bearer token
	Body      *Body
	// Read fills the draft from the body of a successful answer.
	Read func(body io.Reader, draft *Draft) error
}

// Stream performs x, which encodes req, and keeps the contract of llm.Model.
func (e *Endpoint) Stream(ctx context.Context, req llm.Request, emit func(llm.Event), x Exchange) (llm.Reply, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	draft := &Draft{emit: emit}
	request, err := e.newRequest(watched, x)
	if err == nil {
		if e.SessionHeader != "" && req.SessionID != "" {
			request.Header.Set(e.SessionHeader, req.SessionID)
		}
		err = e.perform(request, x, &watchdog{endpoint: e, draft: draft, cancel: cancel})
	}
	switch {
	case err == nil:
		return draft.reply(e.Origin, req.Messages), nil
	case ctx.Err() != nil:
		return llm.Reply{}, ctx.Err()
	case context.Cause(watched) != nil:
		err = context.Cause(watched)
	}
	failure := e.explain(err, request)
	if refusesImage(failure.Status, strings.TrimPrefix(failure.Message, e.Origin)) && failure.Failure != llm.Overflow &&
		slices.ContainsFunc(req.Messages, (*llm.Message).HasImage) {
		failure.Failure = llm.BadImage
	}
	// Servers count the output limit against the window, so with this one no request would ever fit.
	if failure.Window > 0 && e.MaxOutput > failure.Window/2 {
		e.MaxOutput = failure.Window / 4
	}
	if neverConnected(err) {
		return llm.Reply{}, Unreachable{failure}
	}
	return llm.Reply{}, failure
}

func (e *Endpoint) newRequest(ctx context.Context, x Exchange) (*http.Request, error) {
	address, err := e.address(x.Path)
	if err != nil {
		return nil, err
	}
	x.Body.close()
	request := (&http.Request{
		Method: http.MethodPost, URL: address, Host: address.Host, ContentLength: x.Body.size, GetBody: x.Body.open,
		Header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"kilogo"}},
	}).WithContext(ctx)
	request.Body, _ = x.Body.open()
	for name, value := range x.Header {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	switch key := strings.TrimSpace(e.APIKey); {
	case key == "" || e.Authorize != nil:
	case x.KeyHeader != "":
		request.Header.Set(x.KeyHeader, key)
	default:
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for name, values := range e.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values[:len(values):len(values)]
	}
	if e.Authorize != nil {
		if err = e.Authorize(request); err != nil && !errors.As(err, new(*llm.Error)) {
			err = &llm.Error{Failure: llm.Auth, Message: err.Error()}
		}
	}
	return request, err
}

func (e *Endpoint) address(path string) (*url.URL, error) {
	address, ok := rest.ParseURL(strings.TrimSpace(e.BaseURL))
	if !ok {
		return nil, &llm.Error{Message: "the provider's baseURL must be an address that starts with http:// or https://"}
	}
	path, query, _ := strings.Cut(path, "?")
	// Users often paste the whole address from a vendor's example.
	address.RawPath = strings.TrimSuffix(strings.TrimRight(address.EscapedPath(), "/"), path) + path
	address.RawQuery = strings.Trim(address.RawQuery+"&"+query, "&")
	var err error
	address.Path, err = url.PathUnescape(address.RawPath)
	return address, err
}

func (e *Endpoint) perform(request *http.Request, x Exchange, dog *watchdog) error {
	dog.arm()
	response, err := e.send(request)
	dog.disarm()
	if err != nil {
		return err
	}
	defer response.Body.Close()
	dog.body = response.Body
	if response.StatusCode/100 != 2 || strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		const enough = 64 << 10
		body, _ := io.ReadAll(io.LimitReader(dog, enough)) // the status alone still says much
		failure := Classify(response.StatusCode, body)
		if wait := retryAfter(response.Header); wait > 0 {
			failure.RetryAfter = wait
		}
		return failure
	}
	err = x.Read(dog, dog.draft)
	switch {
	case errors.As(err, new(*llm.Error)):
		return err
	case dog.draft.Finish != "": // a connection that breaks after the finish loses at most the usage
		dog.drain()
		return nil
	case err == nil || errors.Is(err, ErrDone):
		return &llm.Error{Failure: llm.Transient, Message: "the stream ended before the reply was complete"}
	}
	return err
}

// send tries once more if a kept connection fails before any answer. Servers close those without
// notice: llama.cpp does after every stream, just as a quick tool's result is on its way.
func (e *Endpoint) send(request *http.Request) (*http.Response, error) {
	client := http.Client{}
	if e.Client != nil {
		client = *e.Client
	}
	client.CheckRedirect = sameServerOnly
	var kept, answered atomic.Bool
	response, err := client.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GotConn:              func(conn httptrace.GotConnInfo) { kept.Store(conn.Reused) },
		GotFirstResponseByte: func() { answered.Store(true) },
	})))
	if err == nil || !kept.Load() || answered.Load() || request.Context().Err() != nil {
		return response, err
	}
	request.Body, _ = request.GetBody() // it is in memory
	return client.Do(request)
}

// sameServerOnly keeps the credential and the conversation from going where the user did not send them.
func sameServerOnly(next *http.Request, via []*http.Request) error {
	const most = 5
	first := via[0]
	if next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host && next.Method == first.Method && len(via) < most {
		return nil
	}
	return &llm.Error{Message: fmt.Sprintf("the server redirects to %s://%s%s, which was not followed. "+
		"If that is the right address, change the provider's baseURL", next.URL.Scheme, next.URL.Host, next.URL.Path)}
}

// watchdog reads an answer, and cancels the request if the server is silent for too long. It runs
// only while waiting for the server, so a slow consumer is not taken for a stall.
type watchdog struct {
	endpoint *Endpoint
	draft    *Draft
	cancel   context.CancelCauseFunc
	body     io.Reader
	timer    *time.Timer
	total    int
}

func (w *watchdog) Read(p []byte) (int, error) {
	const most = 256 << 20 // over five times the stream of the longest reply that a model can write
	if w.total > most {
		return 0, &llm.Error{Message: "the reply has passed 256 MiB and does not end. Set limit.output for the model"}
	}
	w.arm()
	defer w.disarm()
	n, err := w.body.Read(p)
	w.total += n
	return n, err
}

func (w *watchdog) arm() {
	limit, when, option := w.endpoint.FirstByteTimeout, "before the reply began", "headerTimeout"
	if w.draft.started {
		limit, when, option = w.endpoint.StallTimeout, "in mid-reply", "chunkTimeout"
	}
	if limit <= 0 {
		return
	}
	w.timer = time.AfterFunc(limit, func() {
		w.cancel(&llm.Error{Failure: llm.Transient, Message: fmt.Sprintf(
			"the server was silent for %v %s. If the model is just slow, raise the provider's option %s (milliseconds)", limit, when, option)})
	})
}

func (w *watchdog) disarm() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

// drain reads to the end of the body, without which the connection is not used again.
func (w *watchdog) drain() {
	const patience = 100 * time.Millisecond // about what a new connection would cost
	defer time.AfterFunc(patience, func() { w.cancel(nil) }).Stop()
	_, _ = io.Copy(io.Discard, w.body)
}
