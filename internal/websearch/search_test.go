package websearch

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"kilogo/internal/config"
)

func search(t *testing.T, provider string, handler http.HandlerFunc) ([]Result, error) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	cfg := &config.Config{}
	cfg.WebSearch = config.WebSearch{Provider: provider, APIKey: "dummy\r\n", BaseURL: server.URL + "/gateway/"}
	service, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return service.Search(t.Context(), "a&b é", 1)
}

func TestProviders(t *testing.T) {
	const more = `, {"url": "https://example.org/more"}]`
	for _, c := range []struct{ provider, header, request, reply string }{
		{
			"exa", "X-Api-Key", `POST /gateway/search dummy {"contents":{"highlights":{"maxCharacters":1000}},"numResults":1,"query":"a\u0026b é"}`,
			`{"results": [{"title": "T", "url": "https://example.org", "publishedDate": "2030-01-02T00:00:00Z", "highlights": ["x &\ny"]}` + more + `}`,
		},
		{
			"brave", "X-Subscription-Token", `GET /gateway/res/v1/web/search?count=1&q=a%26b+%C3%A9&text_decorations=false dummy `,
			`{"query": {}, "web": {"results": [{"title": "T", "url": "https://example.org", "page_age": "2030-01-02T00:00:00", "description": "x &amp; y"}` + more + `}}`,
		},
		{
			"tavily", "Authorization", `POST /gateway/search Bearer dummy {"max_results":1,"query":"a\u0026b é"}`,
			`{"query": "q", "results": [{"title": "T", "url": "https://example.org", "content": "x & y"}` + more + `}`,
		},
		{
			"searxng", "Authorization", `GET /gateway/search?format=json&q=a%26b+%C3%A9  `,
			`{"query": "q", "results": [{"url": null}, {"title": "T", "url": "https://example.org", "publishedDate": "2030-01-02T00:00:00", "content": "x & y"}` + more + `}`,
		},
	} {
		got, err := search(t, c.provider, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if request := fmt.Sprintf("%s %s %s %s", r.Method, r.URL, r.Header.Get(c.header), body); request != c.request {
				t.Errorf("%s was asked %s", c.provider, request)
			}
			_, _ = io.WriteString(w, c.reply)
		})
		want := Result{"T", "https://example.org", "2030-01-02", "x & y"}
		if c.provider == "tavily" {
			want.Date = ""
		}
		if err != nil || !slices.Equal(got, []Result{want}) {
			t.Errorf("%s: got %v, %v", c.provider, got, err)
		}
	}
}

func TestTheConnectionIsClosedAfterASearch(t *testing.T) {
	closed := make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"results": []}`) }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			close(closed)
		}
	}
	server.Start()
	defer server.Close()
	cfg := &config.Config{}
	cfg.WebSearch = config.WebSearch{Provider: "searxng", BaseURL: server.URL}
	service, err := New(cfg)
	if err == nil {
		_, err = service.Search(t.Context(), "q", 1)
	}
	if err != nil {
		t.Fatal(err)
	}
	select {
	case <-closed:
	case <-time.After(time.Minute): // the client itself would give it up after 90 seconds
		t.Error("it is still open")
	}
}

func TestFailures(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the key followed a redirect") }))
	defer elsewhere.Close()
	for _, c := range []struct {
		provider   string
		status     int
		body, want string
	}{
		{"searxng", 403, "", "search.formats"},
		{"searxng", 200, `{"query": "q", "results": [], "unresponsive_engines": [["duckduckgo", "CAPTCHA"]]}`, "duckduckgo CAPTCHA"},
		{"searxng", 200, `{"query": "q", "results": [{"url": "https://example.org"}], "unresponsive_engines": [["brave", "timeout"]]}`, "<nil>"},
		{"searxng", 200, `{"query": "q", "results": [], "unresponsive_engines": []}`, "<nil>"},
		{"exa", 403, "", "web_search.api_key"},
		{"exa", 307, "", "307"},
		{"tavily", 200, "<html>", "cannot read the reply"},
		{"tavily", 200, `{"status": "ok"}`, "did not answer with search results"},
		{"brave", 200, `{"query": {"original": "q"}}`, "<nil>"},
	} {
		_, err := search(t, c.provider, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
