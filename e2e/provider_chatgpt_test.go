package e2e

import (
	"encoding/base64"
	"fmt"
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
	challenge, redirect string
	issued              int
}

func (p *providerRig) mockIssuer() *providerIssuer {
	p.configure(`{"provider": {"openai": {"options": {"clientId": "app-test", "issuer": "$URL", "chatgptURL": "$URL/codex", "callbackPort": 0}}}}`)
	issuer := &providerIssuer{}
	p.mux.HandleFunc("POST /oauth/token", func(w http.ResponseWriter, r *http.Request) {
		issuer.Lock()
		defer issuer.Unlock()
		valid, lifetime := r.PostFormValue("refresh_token") == fmt.Sprint("refresh-dummy-", issuer.issued), 3600
		if r.PostFormValue("grant_type") == "authorization_code" {
			valid, lifetime = r.PostFormValue("code") == "granted" && r.PostFormValue("redirect_uri") == issuer.redirect &&
				oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) == issuer.challenge, 1
		}
		w.Header().Set("Content-Type", "application/json")
		if !valid || r.PostFormValue("client_id") != "app-test" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_grant"}`)
			return
		}
		issuer.issued++
		claims := base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth": {"chatgpt_account_id": "account-1"}}`))
		fmt.Fprintf(w, `{"access_token": "access-dummy-%d", "refresh_token": "refresh-dummy-%[1]d", "id_token": "e30.%s.x", "expires_in": %d}`, issuer.issued, claims, lifetime)
	})
	return issuer
}

func TestProviderChatGPTInBrowserThenRefreshedOnce(t *testing.T) {
	p := newProviderRig(t)
	issuer := p.mockIssuer()
	login := p.Command("auth", "login", "openai", "-m", "ChatGPT Pro/Plus (browser)")
	prompts, err := login.StderrPipe()
	p.check(err)
	page, err := url.Parse(regexp.MustCompile(`http\S+`).FindString(p.startUntil(login, prompts, "Waiting")))
	p.check(err)
	query := page.Query()
	p.equal("page", []string{page.Path, query.Get("client_id"), query.Get("code_challenge_method")}, "[/oauth/authorize app-test S256]")
	issuer.Lock()
	issuer.challenge, issuer.redirect = query.Get("code_challenge"), query.Get("redirect_uri")
	issuer.Unlock()
	for _, call := range [][2]string{{"code=planted&state=guess", "400"}, {"code=granted&state=" + query.Get("state"), "200"}} {
		response, err := http.Get(query.Get("redirect_uri") + "?" + call[0])
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		p.equal(call[0], response.StatusCode, call[1])
	}
	p.check(login.Wait())

	p.serveModel("/codex/responses", strings.Repeat("say hello\n", 4), "Authorization: Bearer access-dummy-2", "ChatGPT-Account-Id: account-1")
	var runs []func() rig.Result
	for range 4 {
		runs = append(runs, p.Start(p.Command("run", "hi")))
	}
	for _, wait := range runs {
		wait().OK("hello")
	}
}

func TestProviderChatGPTByDeviceCodeThenRevoked(t *testing.T) {
	p := newProviderRig(t)
	issuer := p.mockIssuer()
	issuer.challenge, issuer.redirect = oauth2.S256ChallengeFromVerifier("verifier"), p.url+"/deviceauth/callback"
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
