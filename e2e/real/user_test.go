//go:build e2e && unix

package real

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

// protocol is a way to talk to a server.
type protocol struct{ name, driver, path string }

var (
	chat      = protocol{"chat", "@ai-sdk/openai-compatible", "/v1/chat/completions"}
	messages  = protocol{"messages", "@ai-sdk/anthropic", "/v1/messages"}
	responses = protocol{"responses", "@ai-sdk/openai", "/v1/responses"}
	native    = protocol{"native", "", "/api/chat"} // Ollama's own, which no driver names
)

// exchange is a request for a reply, and the status of its answer.
type exchange struct {
	path, body string
	status     int
}

// user runs kilogo against a server, through a relay that notes what passes and changes nothing.
type user struct {
	*rig.Rig
	t      testing.TB
	server *server

	mu        sync.Mutex
	exchanges []*exchange
}

func newUser(t testing.TB, s *server) *user {
	t.Helper()
	u := &user{Rig: rig.New(t), t: t, server: s}
	target, err := url.Parse(s.url)
	testenv.Must(t, err)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the server refuses what is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.Transport = &http.Transport{DisableKeepAlives: true} // llama-server hangs up after each stream
		proxy.ModifyResponse = func(answer *http.Response) error {
			if slices.ContainsFunc(s.protocols, func(p protocol) bool { return p.path == r.URL.Path }) {
				u.mu.Lock()
				defer u.mu.Unlock()
				u.exchanges = append(u.exchanges, &exchange{r.URL.Path, string(body), answer.StatusCode})
			}
			return nil
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(relay.Close)
	u.Env = append(u.Env, s.variable+"="+relay.URL)
	return u
}

// speak sets the protocol. It also keeps prompts and replies short, as each token costs time: the
// only tool is read. The window is left for the server to tell.
func (u *user) speak(p protocol) {
	u.Config(fmt.Sprintf(`{
  "permission": {"*": "deny", "read": "allow"},
  "provider": {%q: {"models": {"smol": {"provider": {"npm": %q}, "limit": {"output": 48}, "options": {"temperature": 0}}}}}
}`, u.server.provider, p.driver))
}

// turn is what one run of kilogo did.
type turn struct {
	rig.Result
	exchanges []*exchange
	steps     []api.Tokens
}

// observe runs kilogo with JSON output.
func (u *user) observe(args ...string) turn {
	u.t.Helper()
	done := turn{Result: u.Run(append([]string{"run", "--format", "json"}, args...)...)}
	u.mu.Lock()
	defer u.mu.Unlock()
	done.exchanges, u.exchanges = u.exchanges, nil
	for _, event := range done.Events("step_finish") {
		done.steps = append(done.steps, *event.Part.Tokens)
	}
	return done
}

// ask runs a turn that must end in text from the server, asked for in protocol p. A tiny model may
// go on until the output limit, which kilogo must then report.
func (u *user) ask(p protocol, args ...string) turn {
	u.t.Helper()
	done := u.observe(args...)
	texts, steps, failures := done.Events("text"), done.Events("step_finish"), done.Events("error", "retry")
	if len(texts) == 0 || len(steps) == 0 || len(done.exchanges) == 0 {
		u.t.Fatalf("no answer from the server: %s", done.Result)
	}
	reason := steps[len(steps)-1].Part.Reason
	ended := reason == "stop" && done.Code == 0 && len(failures) == 0
	cutOff := reason == "length" && done.Code == 1 && len(failures) == 1 && failures[0].Error.Name == api.LengthError
	if !ended && !cutOff {
		u.t.Fatalf("the turn did not end cleanly: %s", done.Result)
	}
	for _, sent := range done.exchanges {
		if sent.path != p.path {
			u.t.Errorf("a request went to %s, want %s", sent.path, p.path)
		}
	}
	u.t.Logf("%s, %+v: %q", reason, done.steps, texts[len(texts)-1].Part.Text)
	return done
}

func (u *user) model() string { return "--model=" + u.server.provider + "/smol" }

func (t turn) lastRequest() string { return t.exchanges[len(t.exchanges)-1].body }

func (t turn) statuses() (all []int) {
	for _, sent := range t.exchanges {
		all = append(all, sent.status)
	}
	return all
}

// prompt returns the size of a step's request.
func prompt(step api.Tokens) int { return step.Input + step.Cache.Read + step.Cache.Write }

func contains(t testing.TB, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in %s:\n%s", want, what, text[max(0, len(text)-3000):])
		}
	}
}

// inEachProtocol runs test against s once for each protocol, with a new user who speaks it.
func inEachProtocol(t *testing.T, s *server, test func(*testing.T, *user, protocol)) {
	for _, p := range s.protocols {
		t.Run(p.name, func(t *testing.T) {
			u := newUser(t, s)
			u.speak(p)
			test(t, u, p)
		})
	}
}
