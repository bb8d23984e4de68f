// Package llmtest is a scripted model on loopback, for tests, benchmarks and the demo.
//
// A request's path selects the protocol, so one script plays in all of them. Like the real
// services, the server refuses a malformed conversation.
package llmtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
	"unicode/utf8"
)

// Options configure a Server.
type Options struct {
	Steps []Step
	// Next computes the answer once Steps have run out. Calls to it do not overlap. It must not call
	// the Server's methods.
	Next func(*Request) Step
	// Window is the most tokens that a request may have; 0 means any number.
	Window int
	// Lean keeps the content of the latest request only, and the times and counts of the others.
	Lean bool
	// Foreign is for other agents than kilogo. It drops the checks that hold kilogo to the part of a
	// protocol that it uses, and does not count a request without tools, as for a title, in the prefix.
	Foreign bool
}

// Server is a running scripted model.
type Server struct {
	// URL is the base URL for every protocol, such as "http://127.0.0.1:40123/v1".
	URL string

	http    *http.Server
	idStem  string // differs between servers, as a conversation may outlive one
	mu      sync.Mutex
	changed chan struct{} // closed and replaced when a request arrives or a hold is released

	options  Options
	requests []*Request
	accepted *Request // the latest that was played
	released map[string]bool
	thoughts map[string]thought // by call id
	calls    int
	problems []error
}

// Start listens on a free loopback port.
func Start(options Options) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	options.Steps = slices.Clone(options.Steps)
	s := &Server{
		URL:      "http://" + listener.Addr().String() + "/v1",
		idStem:   rand.Text()[:4],
		changed:  make(chan struct{}),
		options:  options,
		accepted: &Request{},
		released: map[string]bool{},
		thoughts: map[string]thought{},
	}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // it returns only because of Close
	return s, nil
}

// T is the part of testing.TB that New needs.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// New starts a server that plays script and then options' steps. When the test ends, whatever
// Close reports fails it.
func New(t T, script string, options Options) *Server {
	t.Helper()
	steps, err := Parse(script)
	if err != nil {
		t.Fatalf("%v", err)
	}
	options.Steps = append(steps, options.Steps...)
	s, err := Start(options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("scripted model: %v", err)
		}
	})
	return s
}

// Add appends steps to the script.
func (s *Server) Add(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options.Steps = append(s.options.Steps, steps...)
}

// Requests returns the requests so far, refused ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := make([]Request, len(s.requests))
	for i, req := range s.requests {
		requests[i] = *req
	}
	return requests
}

// Await returns once n requests have arrived.
func (s *Server) Await(ctx context.Context, n int) error {
	return s.wait(ctx, func() bool { return len(s.requests) >= n })
}

// Release lets the steps that hold for name go on, now or when they are reached.
func (s *Server) Release(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released[name] = true
	s.notify()
}

// Close stops the server. It reports malformed requests, unmet expectations and unplayed steps.
func (s *Server) Close() error {
	err := s.http.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if left := s.options.Steps; len(left) > 0 {
		err = errors.Join(err, fmt.Errorf("%d steps were never played, starting with: say %q, calls %v, status %d",
			len(left), left[0].Say, left[0].Calls, left[0].Status))
	}
	return errors.Join(errors.Join(s.problems...), err)
}

func (s *Server) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) wait(ctx context.Context, ready func() bool) error {
	for {
		s.mu.Lock()
		done, changed := ready(), s.changed
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	proto := protocolAt(r.URL.Path)
	if proto == nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 64<<20)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return // the client went away
	}
	req := &Request{
		Protocol: proto.name, URL: r.URL, Header: r.Header, Body: body.Bytes(), Remote: r.RemoteAddr, Arrived: time.Now(),
	}
	req.foreign = s.options.Foreign
	malformed := proto.parse(req)
	if !utf8.Valid(req.Body) {
		malformed = errors.New("the body is not valid UTF-8")
	}
	step, content := s.choose(proto, req, malformed)
	if step.Hold != "" && s.wait(r.Context(), func() bool { return s.released[step.Hold] }) != nil {
		return
	}
	play(r.Context(), w, proto, content, step, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		req.Answered = time.Now()
	})
}

// choose records req and returns its answer, with a copy of req that later requests leave alone.
func (s *Server) choose(proto *protocol, req *Request, problem error) (Step, *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.notify()
	req.measure(s.accepted)
	if n := len(s.requests); n > 0 && s.options.Lean {
		old := s.requests[n-1]
		old.Body, old.Messages, old.pieces, old.System, old.New = nil, nil, nil, "", ""
	}
	s.requests = append(s.requests, req)
	content := *req
	if problem == nil && !req.foreign {
		problem = s.validate(req)
	}
	if window := s.options.Window; problem == nil && window > 0 && req.Tokens > window {
		req.TooLong = true
		return Step{Status: http.StatusBadRequest, Body: proto.tooLong(req.Tokens, window)}, &content
	}
	var step Step
	if problem == nil {
		if !req.foreign || len(req.Tools) > 0 {
			s.accepted = &content
		}
		step, problem = s.nextStep(&content)
	}
	if problem != nil {
		problem = fmt.Errorf("request %d: %w", len(s.requests), problem)
		s.problems = append(s.problems, problem)
		// The detail quotes the request, whose words could make the client take this for another error.
		summary, _, _ := bytes.Cut([]byte(problem.Error()), []byte("\n"))
		return Step{Status: http.StatusBadRequest, Body: "scripted model: " + string(summary)}, &content
	}
	return s.complete(step, req), &content
}

func (s *Server) nextStep(req *Request) (step Step, err error) {
	switch {
	case len(s.options.Steps) > 0:
		step, s.options.Steps = s.options.Steps[0], s.options.Steps[1:]
	case s.options.Next != nil:
		step = s.options.Next(req)
	default:
		return step, fmt.Errorf("the script has ended; new in the request:\n%.2000s", req.New)
	}
	return step, step.unmet(req)
}
