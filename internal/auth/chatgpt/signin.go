// Package chatgpt signs in to a ChatGPT subscription and keeps the sign-in fresh.
package chatgpt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"kilogo/internal/auth"
	"kilogo/internal/rest"
)

// OpenAI's addresses.
const (
	Issuer       = "https://auth.openai.com"
	Backend      = "https://chatgpt.com/backend-api/codex"
	CallbackPort = "1455"
)

// App is an OAuth client of the issuer.
type App struct {
	HTTP             *http.Client
	Issuer, ClientID string
}

func (a App) config(redirect string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: a.ClientID, RedirectURL: redirect,
		Scopes:   []string{"openid", "profile", "email", "offline_access"},
		Endpoint: oauth2.Endpoint{AuthURL: a.Issuer + "/oauth/authorize", TokenURL: a.Issuer + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams},
	}
}

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, 15*time.Minute, errors.New("the sign-in was not completed within 15 minutes"))
}

// Browser signs in through a browser on this machine, which calls back on port.
func (a App) Browser(ctx context.Context, port string, show func(address string)) (auth.Credential, error) {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return auth.Credential{}, fmt.Errorf("cannot await the browser: %w; end any other sign-in, or use --method device", err)
	}
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	config := a.config("http://localhost:" + port + "/auth/callback")
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	type answer struct{ code, refusal string }
	answers := make(chan answer, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		// Any page can make the browser call this port, so a stranger's call must not end the wait.
		if r.URL.Path != "/auth/callback" || query.Get("state") != state {
			http.Error(w, "This is not the sign-in that kilogo is waiting for.", http.StatusBadRequest)
			return
		}
		const page = "You can close this tab and return to kilogo.\n"
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush() // the answer counts even if the tab is gone
		select {
		case answers <- answer{query.Get("code"), cmp.Or(query.Get("error_description"), query.Get("error"))}:
		default:
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends at Close
	defer server.Close()
	show(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier),
		oauth2.SetAuthURLParam("id_token_add_organizations", "true"),
		oauth2.SetAuthURLParam("codex_cli_simplified_flow", "true"),
		oauth2.SetAuthURLParam("originator", "kilogo")))
	select {
	case <-ctx.Done():
		return auth.Credential{}, context.Cause(ctx)
	case got := <-answers:
		if got.code == "" {
			return auth.Credential{}, fmt.Errorf("the sign-in was refused: %s", cmp.Or(got.refusal, "no code came back"))
		}
		return a.exchange(ctx, config, got.code, verifier)
	}
}

// Device signs in through a code that the user enters in a browser anywhere.
func (a App) Device(ctx context.Context, show func(address, code string)) (auth.Credential, error) {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	post := func(path string, body map[string]string, out any) error {
		return rest.Call{Method: http.MethodPost, URL: a.Issuer + "/api/accounts/deviceauth/" + path, Body: body}.Do(ctx, a.HTTP, out)
	}
	var device struct {
		ID       string `json:"device_auth_id"`
		Code     string `json:"user_code"`
		Interval any    // seconds, as a number or a string
	}
	if err := post("usercode", map[string]string{"client_id": a.ClientID}, &device); err != nil {
		return auth.Credential{}, fmt.Errorf("cannot begin the sign-in: %w", err)
	}
	show(a.Issuer+"/codex/device", device.Code)
	seconds, _ := strconv.Atoi(strings.TrimSpace(fmt.Sprint(device.Interval)))
	var grant struct {
		Code     string `json:"authorization_code"`
		Verifier string `json:"code_verifier"`
	}
	err := rest.Poll(ctx, time.Duration(cmp.Or(max(seconds, 0), 5))*time.Second, func() (bool, error) {
		err := post("token", map[string]string{"device_auth_id": device.ID, "user_code": device.Code}, &grant)
		if status := rest.Status(err); status == http.StatusForbidden || status == http.StatusNotFound {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return auth.Credential{}, err
	}
	return a.exchange(ctx, a.config(a.Issuer+"/deviceauth/callback"), grant.Code, grant.Verifier)
}

func (a App) exchange(ctx context.Context, config *oauth2.Config, code, verifier string) (auth.Credential, error) {
	token, err := config.Exchange(context.WithValue(ctx, oauth2.HTTPClient, a.HTTP), code, oauth2.VerifierOption(verifier))
	if err != nil {
		return auth.Credential{}, fmt.Errorf("cannot complete the sign-in: %w", err)
	}
	return a.credential(token, ""), nil
}
