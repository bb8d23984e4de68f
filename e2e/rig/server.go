package rig

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"kilogo/internal/testenv"
)

// Password is that of a server that Serve starts.
const Password = "pw-dummy-4c8e1a7b"

// Server is a running `kilogo serve`.
type Server struct {
	URL      string // as it printed it
	Password string
	Cmd      *exec.Cmd
	Client   *http.Client
	// Stop interrupts it and waits. The test's end does so too.
	Stop func()
	// Stacks ends it at once, and returns those of its goroutines.
	Stacks func() string

	base string
	t    testing.TB
}

// Serve starts a server on a free port, with Password.
func (r *Rig) Serve(args ...string) *Server {
	r.t.Helper()
	cmd := r.ServeCommand(args...)
	cmd.Env = append(slices.Clone(cmd.Env), "KILO_SERVER_PASSWORD="+Password)
	return r.Listen(cmd, cmd.Start)
}

// ServeCommand returns a server with no password set, for the caller to adjust and pass to Listen.
func (r *Rig) ServeCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, append([]string{"serve"}, args...)...)
	cmd.Dir, cmd.Env = r.Dir, r.Env
	return cmd
}

// Listen calls start, which starts cmd, and waits until the server listens.
func (r *Rig) Listen(cmd *exec.Cmd, start func() error) *Server {
	r.t.Helper()
	stdout, err := cmd.StdoutPipe()
	testenv.Must(r.t, err)
	stderr, err := os.CreateTemp(r.Base, "serve")
	testenv.Must(r.t, err)
	defer stderr.Close()
	cmd.Stderr = stderr
	testenv.Must(r.t, start())
	transport := &http.Transport{MaxIdleConnsPerHost: 64, ExpectContinueTimeout: time.Minute}
	s := &Server{Cmd: cmd, Password: Password, Client: &http.Client{Transport: transport}, t: r.t}
	var ended sync.Once
	end := func(signal os.Signal) (err error) {
		ended.Do(func() {
			_ = cmd.Process.Signal(signal) // Wait tells if it has ended already
			defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
			err = cmd.Wait()
		})
		return err
	}
	s.Stop = func() {
		if err := end(os.Interrupt); err != nil {
			r.t.Errorf("the server ended with %v:\n%s", err, r.Read(stderr.Name()))
		}
	}
	s.Stacks = func() string {
		_ = end(syscall.SIGQUIT) // which always fails the program
		return r.Read(stderr.Name())
	}
	r.t.Cleanup(s.Stop)
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	address, listens := strings.CutPrefix(strings.TrimSpace(line), "kilo server listening on ")
	if !listens {
		r.t.Fatalf("the server printed %q", line)
	}
	s.URL, s.base = address, address
	if path, onSocket := strings.CutPrefix(address, "unix://"); onSocket {
		s.base = "http://localhost"
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", path) }
	}
	if _, file, generated := strings.Cut(r.Read(stderr.Name()), " is in "); generated {
		s.Password = r.Read(filepath.Clean(strings.TrimSpace(file)))
	}
	return s
}

// Request returns a request with the password, for a route such as "POST /session".
func (s *Server) Request(route, body string) *http.Request {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.base+path, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.SetBasicAuth("kilo", s.Password)
	return request
}

// Reply is a server's answer. Its Status is 0 if there was none, and Body then says why.
type Reply struct {
	Status int
	Header http.Header
	Body   string

	route string
	t     testing.TB
}

// Send makes a request. It may be called from any goroutine.
func (s *Server) Send(request *http.Request) Reply {
	reply := Reply{route: request.Method + " " + request.URL.RequestURI(), t: s.t}
	response, err := s.Client.Do(request)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	if err != nil {
		reply.Body = err.Error()
		return reply
	}
	reply.Status, reply.Header, reply.Body = response.StatusCode, response.Header, string(body)
	return reply
}

// Call is Send for Request.
func (s *Server) Call(route, body string) Reply { return s.Send(s.Request(route, body)) }

// Is fails the test unless the reply has status and holds each of texts.
func (r Reply) Is(status int, texts ...string) Reply {
	r.t.Helper()
	if r.Status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.Body, text) }) {
		r.t.Fatalf("%s: want %d with %q, got %d %.3000s", r.route, status, texts, r.Status, r.Body)
	}
	return r
}

// OK is Is for status 200.
func (r Reply) OK(texts ...string) Reply {
	r.t.Helper()
	return r.Is(http.StatusOK, texts...)
}

// Lacks fails the test if the reply holds any of texts.
func (r Reply) Lacks(texts ...string) Reply {
	r.t.Helper()
	if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(r.Body, text) }) {
		r.t.Fatalf("%s: want none of %q, got %.3000s", r.route, texts, r.Body)
	}
	return r
}

// Into decodes a successful reply.
func (r Reply) Into(value any) {
	r.t.Helper()
	testenv.Must(r.t, json.Unmarshal([]byte(r.OK().Body), value))
}

// ID returns the id of the record in a successful reply.
func (r Reply) ID() string {
	r.t.Helper()
	var record struct{ ID string }
	r.Into(&record)
	return record.ID
}

// ServerEvent is one event of a stream.
type ServerEvent struct {
	ID, Type   string
	Properties json.RawMessage
}

// Stream is an open stream of events.
type Stream struct {
	io.Closer
	lines *bufio.Reader
	t     testing.TB
}

// NewSession creates a session, and returns the path of its routes.
func (s *Server) NewSession() (path string) { return "/session/" + s.Call("POST /session", "").ID() }

// Follow opens a folder's event stream at path, and reads its first event.
func (s *Server) Follow(path string) *Stream {
	s.t.Helper()
	response, err := s.Client.Do(s.Request("GET "+path, ""))
	testenv.Must(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	stream := &Stream{Closer: response.Body, lines: bufio.NewReader(response.Body), t: s.t}
	stream.Await("server.connected")
	return stream
}

// Next returns the next event, or false at the stream's end. It may be called from any goroutine.
func (s *Stream) Next() (event ServerEvent, ok bool) {
	for {
		line, err := s.lines.ReadBytes('\n')
		if err != nil {
			return event, false
		}
		if data, isData := bytes.CutPrefix(line, []byte("data: ")); isData {
			return event, json.Unmarshal(data, &event) == nil
		}
	}
}

// Await returns the events up to and with the first of a type whose properties hold each of texts.
func (s *Stream) Await(name string, texts ...string) (events []ServerEvent) {
	s.t.Helper()
	defer time.AfterFunc(time.Minute, func() { s.Close() }).Stop()
	for {
		event, ok := s.Next()
		if !ok {
			s.t.Fatalf("no %s with %q came, after %.3000s", name, texts, events[max(len(events)-6, 0):])
		}
		events = append(events, event)
		if event.Type == name && !slices.ContainsFunc(texts, func(text string) bool { return !bytes.Contains(event.Properties, []byte(text)) }) {
			return events
		}
	}
}

// AwaitID returns the id in the properties of the next event of a type, such as that of an approval.
func (s *Stream) AwaitID(name string, texts ...string) string {
	s.t.Helper()
	events := s.Await(name, texts...)
	var record struct{ ID string }
	testenv.Must(s.t, json.Unmarshal(events[len(events)-1].Properties, &record))
	return record.ID
}
