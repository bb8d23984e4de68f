package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"kilogo/e2e/rig"
)

// providerIssuer hands out tokens that expire at once, then lasting ones. As at OpenAI, a refresh
// token works once.
type providerIssuer struct {
	sync.Mutex
	asked  url.Values // the parameters of the page that the user approved
	issued int
}

// mockIssuer takes the Codex route if settings name a client id, and else the open-source one.
func (p *providerRig) mockIssuer(tokenPath, settings string) *providerIssuer {
	p.configure(`{"provider": {"openai": {"options": {"issuer": "$URL", "chatgptURL": "$URL/plan", "callbackPort": 0, ` + settings + `}}}}`)
	issuer := &providerIssuer{}
	p.mux.HandleFunc("POST "+tokenPath, func(w http.ResponseWriter, r *http.Request) {
		issuer.Lock()
		defer issuer.Unlock()
		form, asked := r.PostFormValue, issuer.asked.Get
		valid, lifetime := form("grant_type") == "refresh_token" && form("refresh_token") == fmt.Sprint("refresh-dummy-", issuer.issued), 3600
		if form("grant_type") == "authorization_code" {
			valid, lifetime = form("code") == "granted" && form("redirect_uri") == asked("redirect_uri") &&
				oauth2.S256ChallengeFromVerifier(form("code_verifier")) == asked("code_challenge"), 1
		}
		w.Header().Set("Content-Type", "application/json")
		if !valid || form("client_id") != "app-test" || form("resource") != asked("resource") {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_grant"}`)
			return
		}
		issuer.issued++
		claims := fmt.Appendf(nil, `{"iss": %q, "aud": ["app-test"], "nonce": %q, "https://api.openai.com/auth": {"chatgpt_account_id": "account-1"}}`, p.url, asked("nonce"))
		fmt.Fprintf(w, `{"access_token": "access-dummy-%d", "refresh_token": "refresh-dummy-%[1]d", "id_token": "e30.%s.x", "expires_in": %d, "scope": %q}`,
			issuer.issued, base64.RawURLEncoding.EncodeToString(claims), lifetime, asked("scope"))
	})
	return issuer
}

// browse plays the browser of a sign-in, in which the user may change what was asked for. It returns
// the page that kilogo named, and the rest of what kilogo said.
func (p *providerRig) browse(issuer *providerIssuer, change url.Values) (*url.URL, string) {
	login := p.Command("auth", "login", "openai", "-m", "ChatGPT Pro/Plus (browser)")
	output, err := login.StdoutPipe()
	p.check(err)
	login.Stderr = login.Stdout
	page, err := url.Parse(regexp.MustCompile(`http\S+`).FindString(p.startUntil(login, output, "Waiting")))
	p.check(err)
	asked := page.Query()
	maps.Copy(asked, change)
	issuer.Lock()
	issuer.asked = asked
	issuer.Unlock()
	for _, call := range [][2]string{{"code=planted&state=guess", "400"}, {"code=granted&client_id=app-test&state=" + asked.Get("state"), "200"}} {
		response, err := http.Get(asked.Get("redirect_uri") + "?" + call[0])
		if err != nil {
			p.t.Fatal(err)
		}
		response.Body.Close()
		p.equal(call[0], response.StatusCode, call[1])
	}
	said, _ := io.ReadAll(output)
	_ = login.Wait()
	return page, string(said)
}

func TestProviderChatGPTRegistersAndRefreshesOnce(t *testing.T) {
	p := newProviderRig(t)
	issuer := p.mockIssuer("/api/accounts/oauth/token", "")
	_, said := p.browse(issuer, url.Values{"scope": {"openid"}})
	p.has(said, "not allowed to use the ChatGPT plan")
	_, said = p.browse(issuer, url.Values{"nonce": {"another"}})
	p.has(said, "does not belong to this sign-in")
	first, _ := p.browse(issuer, nil)
	p.has(first.String(), "/api/accounts/authorize?", "client_id=dynamic_agent_client", "agent_name_hint=kilogo", "=urn%3Auuid%3A", "127.0.0.1%3A", "=S256")
	again, said := p.browse(issuer, nil)
	p.has(again.String(), "client_id=app-test", url.QueryEscape(first.Query().Get("ext_agent_host_id")))
	p.has(said, "uses openai/")

	p.serveModel("/plan/responses", strings.Repeat("say hello\n", 4), "Authorization: Bearer access-dummy-5", "ChatGPT-Account-Id: ")
	var runs []func() rig.Result
	for range 4 {
		runs = append(runs, p.Start(p.Command("run", "hi")))
	}
	for _, wait := range runs {
		wait().OK("hello")
	}
	sent := p.fields(p.Model.Requests()[0].Body)
	p.equal("fields that the plan refuses", []any{sent["max_output_tokens"], sent["tools"]}, "[<nil> <nil>]")

	revoked := make(chan string, 1)
	p.mux.HandleFunc("POST /api/accounts/oauth/revoke", func(_ http.ResponseWriter, r *http.Request) { revoked <- r.PostFormValue("token") })
	p.Run("auth", "logout", "openai").OK("Signed out")
	close(revoked)
	p.equal("revoked", <-revoked, "refresh-dummy-5")
}

func TestProviderChatGPTWithTheUsersClientID(t *testing.T) {
	p := newProviderRig(t)
	page, _ := p.browse(p.mockIssuer("/oauth/token", `"clientId": "app-test"`), nil)
	p.has(page.String(), "/oauth/authorize?", "client_id=app-test", "localhost%3A", "originator=kilogo")
	p.serveModel("/plan/responses", "say hello", "Authorization: Bearer access-dummy-2", "ChatGPT-Account-Id: account-1")
	p.Run("run", "hi").OK("hello")
}

func TestProviderChatGPTByDeviceCodeThenRevoked(t *testing.T) {
	p := newProviderRig(t)
	issuer := p.mockIssuer("/oauth/token", `"clientId": "app-test"`)
	issuer.asked = url.Values{"code_challenge": {oauth2.S256ChallengeFromVerifier("verifier")}, "redirect_uri": {p.url + "/deviceauth/callback"}}
	p.reply("POST /api/accounts/deviceauth/usercode", `{"device_auth_id": "device", "user_code": "CD-34", "interval": "1"}`)
	var pending sync.Once
	p.mux.HandleFunc("POST /api/accounts/deviceauth/token", func(w http.ResponseWriter, r *http.Request) {
		p.equal("poll", p.fields(p.body(r)), "map[device_auth_id:device user_code:CD-34]")
		pending.Do(func() { w.WriteHeader(http.StatusForbidden) })
		fmt.Fprint(w, `{"authorization_code": "granted", "code_verifier": "verifier"}`)
	})
	p.Run("auth", "login", "openai", "--method", "device").OK(p.url+"/codex/device", "CD-34", "now uses openai/")
	issuer.Lock()
	issuer.issued++
	issuer.Unlock()
	p.Run("run", "hi").Fails("no longer valid", "kilogo auth login openai")
}

func TestProviderKilosChatGPTSignInIsNeverRefreshed(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"provider": {"openai": {"options": {"clientId": "app-test", "issuer": "$URL", "chatgptURL": "$URL/codex"}}}}`)
	const kilos = `{"openai": {"type": "oauth", "access": "access-dummy", "refresh": "refresh-dummy", "expires": %d, "accountId": "account-1"}}`
	p.Write(p.kiloStore(), fmt.Sprintf(kilos, time.Now().Add(time.Hour).UnixMilli()))
	p.serveModel("/codex/responses", "say hello", "Authorization: Bearer access-dummy", "ChatGPT-Account-Id: account-1")
	p.Run("run", "hi").OK("hello")
	p.Write(p.kiloStore(), fmt.Sprintf(kilos, 1))
	p.Run("run", "hi").Fails("would sign Kilo out")
}
