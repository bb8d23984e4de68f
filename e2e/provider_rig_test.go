package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

// providerRig is a user with nothing configured, and a mock of a service that fails the test on any
// request that it has no route for. The mock is also the proxy and Google's metadata server, so a
// request meant for anywhere else ends there too.
type providerRig struct {
	*rig.Rig
	t   *testing.T
	url string
	mux *http.ServeMux
}

func newProviderRig(t *testing.T) *providerRig {
	t.Parallel()
	p := &providerRig{Rig: rig.New(t), t: t, mux: http.NewServeMux()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := p.mux.Handler(r); pattern == "" || !strings.HasPrefix(r.RequestURI, "/") {
			t.Errorf("unexpected request: %s %s", r.Method, r.RequestURI)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		p.mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	p.setenv("HTTP_PROXY=$URL", "HTTPS_PROXY=$URL", "GCE_METADATA_HOST="+server.Listener.Addr().String())
	return p
}

func (p *providerRig) expand(text string) string { return strings.ReplaceAll(text, "$URL", p.url) }

func (p *providerRig) setenv(entries ...string) {
	for _, entry := range entries {
		p.Env = append(p.Env, p.expand(entry))
	}
}

func (p *providerRig) configure(settings string) { p.Config(p.expand(settings)) }

// guard returns a handler that first demands each "Name: value" of headers.
func (p *providerRig) guard(next http.HandlerFunc, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, header := range headers {
			if name, want, _ := strings.Cut(header, ": "); r.Header.Get(name) != want {
				p.t.Errorf("%s: the header %s is %q, want %q", r.URL, name, r.Header.Get(name), want)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
		}
		next(w, r)
	}
}

// reply serves a fixed body.
func (p *providerRig) reply(pattern, body string, headers ...string) {
	p.mux.Handle(pattern, p.guard(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, p.expand(body))
	}, headers...))
}

// model returns a handler that plays script, in the protocol that a request's path implies.
func (p *providerRig) model(script string) http.HandlerFunc {
	p.Model = llmtest.New(p.t, script, llmtest.Options{})
	origin, _ := url.Parse(strings.TrimSuffix(p.Model.URL, "/v1"))
	proxy := httputil.NewSingleHostReverseProxy(origin)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ErrorLog = log.New(io.Discard, "", 0) // a client that gives up is no fault
	return proxy.ServeHTTP
}

func (p *providerRig) serveModel(pattern, script string, headers ...string) {
	p.mux.Handle("POST "+pattern, p.guard(p.model(script), headers...))
}

func (p *providerRig) login(key string, args ...string) rig.Result {
	p.t.Helper()
	cmd := p.Command(append([]string{"auth", "login"}, args...)...)
	cmd.Stdin = strings.NewReader(key)
	return p.Finish(cmd)
}

// body returns a request's body, and leaves it to be read again.
func (p *providerRig) body(r *http.Request) []byte {
	body, err := io.ReadAll(r.Body)
	p.check(err)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func (p *providerRig) fields(body []byte) (fields map[string]any) {
	p.check(json.Unmarshal(body, &fields))
	return fields
}

func (p *providerRig) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Error(err)
	}
}

func (p *providerRig) equal(what string, got, want any) {
	p.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (p *providerRig) has(text string, wanted ...string) {
	p.t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			p.t.Errorf("want %q in %s", part, text)
		}
	}
}

func (p *providerRig) lacks(text any, unwanted ...string) {
	p.t.Helper()
	for _, part := range unwanted {
		if strings.Contains(fmt.Sprint(text), part) {
			p.t.Errorf("found %q in %v", part, text)
		}
	}
}

// startUntil starts cmd, and returns its output as soon as that holds marker.
func (p *providerRig) startUntil(cmd *exec.Cmd, output io.Reader, marker string) string {
	p.t.Helper()
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	var seen []byte
	for buffer := make([]byte, 4096); !bytes.Contains(seen, []byte(marker)); {
		n, err := output.Read(buffer)
		if seen = append(seen, buffer[:n]...); err != nil {
			p.t.Fatalf("the output ended without %q: %s", marker, seen)
		}
	}
	return string(seen)
}
