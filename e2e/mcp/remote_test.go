package mcp_test

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/e2e/rig"
)

func streamable(server *sdk.Server) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}

func serve(t *testing.T, handler http.Handler) string {
	site := httptest.NewServer(handler)
	t.Cleanup(func() { site.CloseClientConnections(); site.Close() })
	return site.URL
}

func remote(address string) object { return object{"type": "remote", "url": address} }

func TestRemoteServersWorkWithTheNetworkDenied(t *testing.T) {
	r := rig.New(t)
	older := sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return newServer("1") }, nil)
	r.Config(rig.JSON(object{"sandbox": object{"network": "deny"}, "experimental": object{"mcp_timeout": 2000}, "mcp": object{
		"new": remote(serve(t, streamable(newServer()))), "old": remote(serve(t, older)),
	}}))
	r.Script(`call new_stall {}
expect did not answer within 2s
call new_big {}
call new_echo {"text": "a"}
expect echo: a
call old_look_up_record_0 {}
expect record 0
say Done.`)
	r.Run("run", "go").OK("Done.")
}

func TestManyToolsBarelyGrowTheFirstRequest(t *testing.T) {
	r := rig.New(t)
	model := r.Script(`say Bare.
call find_tools {"query": "server7_look_up_record_29"}
expect Looks up a record
call call_tool {"name": "server7_look_up_record_29"}
expect record 29
say Done.`)
	r.Run("run", "go").OK()
	servers := object{}
	for i := range 10 {
		servers[fmt.Sprint("server", i)] = remote(serve(t, streamable(newServer("30"))))
	}
	configure(r, servers)
	r.Run("run", "go").OK("Done.")
	requests := model.Requests()
	growth := len(requests[1].Body) - len(requests[0].Body)
	t.Logf("10 servers with 300 tools add %d bytes", growth)
	if growth > 8000 || !strings.Contains(string(requests[1].Body), "server9 (30 tools") {
		t.Errorf("the request grew by %d bytes; want at most 8000, and each server named", growth)
	}
}

func TestHeadersGoToNoOtherAddress(t *testing.T) {
	r := rig.New(t)
	var strays atomic.Int32
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	pointing := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", other)
	})
	key := object{"X-Key": "key-8c1d2e3f4a"}
	configure(r, object{
		"moved":    with(remote(serve(t, http.RedirectHandler(other, http.StatusTemporaryRedirect))), "headers", key),
		"pointing": with(with(remote(serve(t, pointing)), "headers", key), "transport", "sse"),
	})
	r.Run("mcp", "list").OK("moved: failed", "pointing: failed", "points to another address")
	if strays.Load() > 0 {
		t.Error("the other address was called")
	}
}

// guarded is a server with its own authorization server, whose refresh tokens are good once.
type guarded struct {
	url string

	mu                         sync.Mutex
	challenge, access, refresh string
	refreshes                  int
}

func newGuarded(t *testing.T) *guarded {
	g, mux, inner := &guarded{}, http.NewServeMux(), streamable(newServer())
	g.url = serve(t, mux)
	answer := func(pattern string, reply func(*http.Request) (int, object)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			status, body := reply(req)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, rig.JSON(body))
		})
	}
	answer("/.well-known/oauth-protected-resource/mcp", func(*http.Request) (int, object) {
		return 200, object{"resource": g.url + "/mcp", "authorization_servers": []string{g.url}}
	})
	answer("/.well-known/oauth-authorization-server", func(*http.Request) (int, object) {
		return 200, object{
			"issuer": g.url, "authorization_endpoint": g.url + "/authorize", "token_endpoint": g.url + "/token",
			"registration_endpoint": g.url + "/register", "code_challenge_methods_supported": []string{"S256"},
		}
	})
	answer("/register", func(*http.Request) (int, object) { return 201, object{"client_id": "registered"} })
	answer("/token", func(req *http.Request) (int, object) {
		sum := sha256.Sum256([]byte(req.FormValue("code_verifier")))
		switch {
		case req.FormValue("client_id") != "registered" || req.FormValue("resource") != g.url+"/mcp":
			return 400, object{"error": "invalid_request"}
		case g.refresh != "" && req.FormValue("refresh_token") == g.refresh:
			g.refreshes++
		case base64.RawURLEncoding.EncodeToString(sum[:]) != g.challenge:
			return 400, object{"error": "invalid_grant"}
		}
		g.access, g.refresh = "access-7"+rand.Text(), "refresh-7"+rand.Text()
		return 200, object{"access_token": g.access, "refresh_token": g.refresh, "token_type": "Bearer", "expires_in": 3600}
	})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, req *http.Request) {
		g.with(func() { g.challenge = req.FormValue("code_challenge") })
		http.Redirect(w, req, req.FormValue("redirect_uri")+"?"+url.Values{"code": {"c"}, "state": {req.FormValue("state")}}.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, req *http.Request) {
		valid := false
		if g.with(func() { valid = g.access != "" && req.Header.Get("Authorization") == "Bearer "+g.access }); valid {
			inner.ServeHTTP(w, req)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	return g
}

func (g *guarded) with(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

func signIn(t *testing.T, r *rig.Rig) {
	cmd := r.Command("mcp", "auth")
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	if err := browse(strings.TrimSpace(strings.TrimPrefix(line, "Open "))); err != nil {
		t.Errorf("%q: %v", line, err)
		_ = cmd.Process.Kill() // it may have ended
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestSignInRefreshAndSignOut(t *testing.T) {
	r, g := rig.New(t), newGuarded(t)
	configure(r, object{"wiki": remote(g.url + "/mcp")})
	r.Run("mcp", "list").OK("wiki: needs_auth", "kilogo mcp auth wiki")
	signIn(t, r)
	r.Run("mcp", "auth", "list").OK("wiki: signed in")
	g.with(func() { r.Write("log.txt", g.access+" "+g.refresh) })
	r.Script("call wiki_read {\"text\": " + rig.JSON(r.Path("log.txt")) + "}\nexpect [masked secret] [masked secret]\nsay Done.")
	r.Run("run", "go").OK("Done.")

	g.with(func() { g.access = "" })
	var waits []func() rig.Result
	for range 4 {
		waits = append(waits, r.Start(r.Command("mcp", "list")))
	}
	for _, wait := range waits {
		wait().OK("wiki: connected")
	}
	if g.with(func() {}); g.refreshes != 1 {
		t.Errorf("four processes refreshed %d times, want once", g.refreshes)
	}

	configure(r, object{"wiki": remote(g.url + "/mcp?other")})
	r.Run("mcp", "list").OK("wiki: needs_auth")
	configure(r, object{"wiki": remote(g.url + "/mcp")})
	g.with(func() { g.access, g.refresh = "", "" })
	r.Run("mcp", "list").OK("wiki: needs_auth")
	r.Run("mcp", "logout", "wiki").OK("wiki: not signed in")
}

func TestKilosTokenIsUsedForItsAddressAndNeverRefreshed(t *testing.T) {
	r, g := rig.New(t), newGuarded(t)
	g.with(func() { g.access, g.refresh = "access-3a4b5c6d", "refresh-3a4b5c6d" })
	file := filepath.Join(r.Home, ".local/share/kilo/mcp-auth.json")
	entry := object{"serverUrl": g.url + "/mcp", "tokens": object{"accessToken": g.access, "refreshToken": g.refresh}}
	saved := "\ufeff" + rig.JSON(object{"wiki": entry, "moved": entry})
	r.Write(file, saved)
	configure(r, object{"wiki": remote(g.url + "/mcp"), "moved": remote(g.url + "/mcp?other")})
	r.Run("mcp", "list").OK("wiki: connected", "moved: needs_auth")
	g.with(func() { g.access = "" })
	r.Run("mcp", "list").OK("wiki: needs_auth")
	if now, _ := os.ReadFile(file); string(now) != saved || g.refreshes > 0 {
		t.Error("Kilo's sign-in was changed")
	}
}
