// Package browser_test tries the web tools through the real binary, sandbox and Chromium. Every
// server is the test's own, on loopback; other hosts exist only in the test's proxy.
package browser_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type args = map[string]any

// agent lets a test play the model, one call at a time.
type agent struct {
	*rig.Rig
	t        *testing.T
	requests chan *llmtest.Request
	steps    chan llmtest.Step
	last     *llmtest.Request
	pid      int
	ended    chan struct{}
	output   strings.Builder
}

func newAgent(t *testing.T, settings string) *agent {
	t.Parallel()
	a := &agent{Rig: rig.New(t), t: t, requests: make(chan *llmtest.Request), steps: make(chan llmtest.Step), ended: make(chan struct{})}
	a.Script("", llmtest.Options{Next: func(request *llmtest.Request) llmtest.Step {
		select {
		case a.requests <- request:
		case <-t.Context().Done():
		}
		select {
		case step := <-a.steps:
			return step
		case <-t.Context().Done():
			return llmtest.Step{Say: "The test is over."}
		}
	}})
	a.Config(settings)
	return a
}

func needsChromium(t *testing.T) string { return testenv.Program(t, "chromium") }

// run starts `kilogo run`.
func (a *agent) run(flags ...string) {
	cmd := a.Command(append([]string{"run", "go"}, flags...)...)
	a.launch(cmd, cmd.Start)
}

func (a *agent) launch(cmd *exec.Cmd, start func() error) {
	a.t.Helper()
	cmd.Stdout, cmd.Stderr = &a.output, &a.output
	if err := start(); err != nil {
		a.t.Fatal(err)
	}
	a.pid = cmd.Process.Pid
	go func() { _ = cmd.Wait(); close(a.ended) }() // its output tells
	a.t.Cleanup(func() { <-a.ended })
	a.await()
}

func (a *agent) await() text {
	a.t.Helper()
	select {
	case a.last = <-a.requests:
	case <-a.ended:
		a.t.Fatalf("kilogo ended:\n%s", &a.output)
	}
	return text{a.t, a.last.New}
}

// finish ends the turn of `kilogo run`, and returns all that it printed.
func (a *agent) finish() text {
	a.steps <- llmtest.Step{Say: "Done."}
	<-a.ended
	return text{a.t, a.output.String()}
}

func (a *agent) send(tool string, arguments args) {
	encoded, _ := json.Marshal(arguments)
	a.steps <- llmtest.Step{Calls: []llmtest.Call{{Name: tool, Args: string(encoded)}}}
}

func (a *agent) call(tool string, arguments args) text {
	a.t.Helper()
	a.send(tool, arguments)
	result := a.await()
	a.t.Logf("%s %v\n%.3000s", tool, arguments, result.string)
	return result
}

func pairs(into args, pairs []any) args {
	for i := 0; i < len(pairs); i += 2 {
		into[pairs[i].(string)] = pairs[i+1]
	}
	return into
}

func (a *agent) browse(action string, more ...any) text {
	a.t.Helper()
	return a.call("call_tool", args{"name": "browser", "arguments": pairs(args{"action": action}, more)})
}

func (a *agent) fetch(url string, more ...any) text {
	a.t.Helper()
	return a.call("webfetch", pairs(args{"url": url}, more))
}

// images returns how many the model has been shown.
func (a *agent) images() int {
	return strings.Count(string(a.last.Body), "data:image/")
}

type text struct {
	t *testing.T
	string
}

func (x text) has(parts ...string) text {
	x.t.Helper()
	for _, part := range parts {
		if !strings.Contains(x.string, part) {
			x.t.Errorf("want %q in:\n%.3000s", part, x.string)
		}
	}
	return x
}

func (x text) lacks(parts ...string) text {
	x.t.Helper()
	for _, part := range parts {
		if strings.Contains(x.string, part) {
			x.t.Errorf("want no %q in:\n%.3000s", part, x.string)
		}
	}
	return x
}

func (x text) find(pattern string) string {
	x.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(x.string)
	if match == nil {
		x.t.Fatalf("want %s in:\n%.3000s", pattern, x.string)
	}
	return match[1]
}

// ref returns the reference of the element with that name.
func (x text) ref(name string) string {
	x.t.Helper()
	return x.find(`"` + regexp.QuoteMeta(name) + `" \[(e\d+)\]`)
}

// site serves pages by path, and notes what was asked for. As the user's proxy, it is every host.
type site struct {
	*httptest.Server
	*http.ServeMux
	secure *httptest.Server // the same over TLS, and where a tunnel leads
	host   string           // as an entry of allowed_hosts

	mu    sync.Mutex
	asked []string
}

func newSite(t *testing.T, pages map[string]string) *site {
	s := &site{ServeMux: http.NewServeMux()}
	for path, content := range pages {
		s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, content)
		})
	}
	s.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("to"), http.StatusFound) })
	s.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.Host+r.URL.Path)
		s.mu.Unlock()
		if r.Method == http.MethodConnect {
			s.tunnel(w)
		} else {
			s.ServeHTTP(w, r)
		}
	}))
	s.secure = httptest.NewUnstartedServer(s.ServeMux)
	s.secure.Config.ErrorLog = log.New(io.Discard, "", 0) // clients are meant to refuse its certificate
	s.secure.StartTLS()
	t.Cleanup(s.secure.Close)
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	s.host = "localhost:" + s.URL[strings.LastIndex(s.URL, ":")+1:]
	return s
}

func (s *site) secureHost() string { return s.secure.Listener.Addr().String() }

func (s *site) tunnel(w http.ResponseWriter) {
	far, err := net.Dial("tcp", s.secureHost())
	if err != nil {
		return
	}
	defer far.Close()
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go io.Copy(near, far) //nolint:errcheck // the client sees any failure
	_, _ = io.Copy(far, near)
}

func (s *site) log(t *testing.T) text {
	s.mu.Lock()
	defer s.mu.Unlock()
	return text{t, fmt.Sprint(s.asked)}
}

// behind makes s the user's proxy.
func (a *agent) behind(s *site) { a.Env = append(a.Env, "HTTP_PROXY="+s.URL, "HTTPS_PROXY="+s.URL) }
