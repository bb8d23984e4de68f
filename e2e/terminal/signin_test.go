//go:build unix

package terminal

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/internal/llmtest"
)

// site is a loopback server.
type site struct {
	*http.ServeMux
	url string
}

func newSite(t *testing.T) site {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return site{mux, server.URL}
}

func (s site) reply(pattern, body string) {
	s.HandleFunc(pattern, func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		fmt.Fprint(out, strings.ReplaceAll(body, "$URL", s.url))
	})
}

// shownPage returns the parameters of the sign-in page whose address is on the screen.
func (w *window) shownPage() url.Values {
	w.t.Helper()
	page, err := url.Parse(regexp.MustCompile(`http\S+authorize\S+`).FindString(w.await("Open the address above").history()))
	if err != nil {
		w.t.Fatal(err)
	}
	return page.Query()
}

// grant plays the browser in which the user has agreed.
func (w *window) grant(page url.Values) *window {
	w.t.Helper()
	response, err := http.Get(page.Get("redirect_uri") + "?code=granted&state=" + url.QueryEscape(page.Get("state")))
	if err != nil {
		w.t.Fatal(err)
	}
	response.Body.Close()
	return w
}

func TestDeviceSignInAndTheAccount(t *testing.T) {
	w, gateway := newWindow(t, "-"), newSite(t)
	model := llmtest.New(t, "say Billed.", llmtest.Options{})
	var approved atomic.Bool
	gateway.reply("POST /api/device-auth/codes", `{"code": "AB-12", "verificationUrl": "$URL/approve", "expiresIn": 600}`)
	gateway.HandleFunc("GET /api/device-auth/codes/AB-12", func(out http.ResponseWriter, _ *http.Request) {
		if !approved.Load() {
			out.WriteHeader(http.StatusAccepted)
			return
		}
		fmt.Fprint(out, `{"status": "approved", "token": "kilo-dummy-token"}`)
	})
	gateway.reply("GET /api/profile", `{"user": {"email": "user@example.org"}, "organizations": [{"id": "org-1", "name": "Lab"}]}`)
	gateway.reply("GET /api/profile/balance", `{"balance": 1.5}`)
	gateway.reply("GET /api/", `{"defaultModel": "own/model", "data": [{"id": "own/model", "context_length": 90000, "supported_parameters": ["tools"]}]}`)
	gateway.Handle("POST /", &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		request.Out.URL, _ = url.Parse(model.URL + "/chat/completions") // it is a server's own address
	}})
	w.Env = append(w.Env, "KILO_API_URL="+gateway.url)

	pick := func() {
		w.await("Welcome", "Watch the demo").write("kilo code").await("kilo code\n❯ Kilo").press("Enter")
	}
	w.launch()
	pick()
	w.await(gateway.url+"/approve", "Your code is AB-12").press("Escape")
	approved.Store(true)
	pick()
	w.await("Connected to Kilo", "kilo/own/model · sandbox on")
	w.send("/profile").await("user@example.org", "$1.50")
	w.send("/teams").await("Who pays?").press("2", "Enter").await("Using the account: Lab", idle)
	w.send("hi").await("Billed.")
	if payer := model.Requests()[0].Header.Get("X-KiloCode-OrganizationId"); payer != "org-1" {
		t.Errorf("the request was billed to %q", payer)
	}
}

func TestBrowserSignIn(t *testing.T) {
	w, issuer := newWindow(t, "-"), newSite(t)
	w.Config(fmt.Sprintf(`{"provider": {"openai": {"options": {"issuer": %q, "chatgptURL": %[1]q, "callbackPort": 0, "clientId": "app-test"}}}}`, issuer.url))
	page := w.launch().await("Welcome", "Watch the demo").write("openai browser").await("openai browser\n❯ OpenAI").press("Enter").shownPage()
	claims := fmt.Appendf(nil, `{"iss": %q, "aud": ["app-test"], "nonce": %q, "https://api.openai.com/auth": {"chatgpt_account_id": "account-1"}}`, issuer.url, page.Get("nonce"))
	issuer.reply("POST /oauth/token", fmt.Sprintf(`{"access_token": "access-dummy", "refresh_token": "refresh-dummy", "id_token": "e30.%s.x", "expires_in": 3600, "scope": %q}`,
		base64.RawURLEncoding.EncodeToString(claims), page.Get("scope")))
	w.grant(page).await("Connected to OpenAI", idle)
}

func TestMCPSignIn(t *testing.T) {
	w, wiki := newWindow(t, ""), newSite(t)
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
	server.AddTool(&mcp.Tool{Name: "find", InputSchema: map[string]any{"type": "object"}}, nil)
	inner := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	wiki.reply("/.well-known/oauth-protected-resource/mcp", `{"resource": "$URL/mcp", "authorization_servers": ["$URL"]}`)
	wiki.reply("/.well-known/oauth-authorization-server", `{"issuer": "$URL", "authorization_endpoint": "$URL/authorize",
		"token_endpoint": "$URL/token", "registration_endpoint": "$URL/register", "code_challenge_methods_supported": ["S256"]}`)
	wiki.reply("/register", `{"client_id": "registered"}`)
	wiki.reply("/token", `{"access_token": "access-dummy", "token_type": "Bearer", "expires_in": 3600}`)
	wiki.HandleFunc("/mcp", func(out http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer access-dummy" {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(out, request)
	})
	w.Config(fmt.Sprintf(`{"mcp": {"wiki": {"type": "remote", "url": %q}}}`, wiki.url+"/mcp"))
	w.start().send("/mcps").await("needs a sign-in").press("Enter")
	w.grant(w.shownPage()).await("connected, 1 tool")
}
