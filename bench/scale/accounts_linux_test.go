package scale

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// These commands sign in and out, at a service on loopback where the user approves at once.
var ofAccounts = []command{
	{name: "auth-login-key", args: "auth login xai", prepare: configured, use: withKey, check: signOut("xai")},
	{name: "auth-login-kilo", args: "auth login kilo", prints: "kilo/lab/model0", prepare: withAccounts, check: signOut("kilo")},
	{name: "auth-login-browser", args: "auth login openai -m browser", prepare: withAccounts, use: inBrowser, check: signOut("openai")},
	{name: "auth-login-device", args: "auth login openai -m device", prints: "CD-34", prepare: withAccounts, check: signOut("openai")},
	{name: "auth-logout", args: "auth logout kilo", prints: "Signed out", prepare: signedInToKilo},
	{name: "profile", args: "profile", prints: "Team9", prepare: signedInToKilo, check: signOut("kilo")},
	{name: "profile-select", args: "profile select Team9", prints: "Team9", prepare: signedInToKilo, check: signOut("kilo")},
	{name: "mcp-auth", args: "mcp auth wiki", prepare: withAccounts, use: inBrowser, check: func(p project, _ string) {
		p.Run("mcp", "auth", "list").OK("wiki: signed in")
		p.Run("mcp", "logout", "wiki").OK()
	}},
	{name: "mcp-auth-list", args: "mcp auth list", prints: "wiki: signed in", prepare: signedInToMCP, check: func(p project, _ string) { p.Run("mcp", "logout", "wiki").OK() }},
	{name: "mcp-logout", args: "mcp logout wiki", prints: "wiki: not signed in", prepare: signedInToMCP},
}

func withKey(p project, args []string) func() {
	login := p.Command(args...)
	login.Stdin = strings.NewReader("sk-dummy-key")
	p.Finish(login).OK()
	return nil
}

// inBrowser visits the first address that the command prints.
func inBrowser(p project, args []string) func() {
	login := p.Command(args...)
	output, err := login.StdoutPipe()
	testenv.Must(p.b, err)
	login.Stderr = login.Stdout
	testenv.Must(p.b, login.Start())
	for lines, visited := bufio.NewScanner(output), false; lines.Scan(); {
		if page := address.FindString(lines.Text()); page != "" && !visited {
			get(p, page)
			visited = true
		}
	}
	testenv.Must(p.b, login.Wait())
	return nil
}

var address = regexp.MustCompile(`http://\S+`)

func get(p project, page string) string {
	response, err := http.Get(page)
	testenv.Must(p.b, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		p.b.Fatalf("%s: %s, %v", page, response.Status, err)
	}
	return string(body)
}

// signOut fails unless there was a credential.
func signOut(provider string) func(project, string) {
	return func(p project, _ string) { p.Run("auth", "logout", provider).OK("Signed out") }
}

func signedInToKilo(p project) string {
	withAccounts(p)
	return p.Run("auth", "login", "kilo").OK().Stdout
}

func signedInToMCP(p project) string {
	withAccounts(p)
	inBrowser(p, []string{"mcp", "auth", "wiki"})
	return ""
}

// withAccounts starts one service that is Kilo's gateway, OpenAI's issuer and a guarded MCP server.
func withAccounts(p project) string {
	list := func(usual int, format string) string {
		return "[" + strings.TrimSuffix(p.repeat(usual, format+","), ",") + "]"
	}
	models := `{"data": ` + list(300, `{"id": "lab/model%d", "context_length": 40000, "supported_parameters": ["tools"]}`) + `}`
	mux := http.NewServeMux()
	for path, body := range map[string]string{
		"/api/device-auth/codes":       `{"code": "AB-12", "verificationUrl": "$URL/approve", "expiresIn": 600}`,
		"/api/device-auth/codes/AB-12": `{"status": "approved", "token": "kilo-dummy-token", "userEmail": "user@example.org"}`,
		"/api/profile":                 `{"user": {"email": "user@example.org"}, "organizations": ` + list(extras, `{"id": "org-%d", "name": "Team%[1]d"}`) + `}`,
		"/api/profile/balance":         `{"balance": 70}`,
		"/api/users/notifications":     `{"notifications": ` + list(extras, `{"id": "%d", "title": "News", "message": "Read this"}`) + `}`,
		"/api/defaults":                `{"defaultModel": "lab/model0"}`,
		"/api/openrouter/models":       models,

		"/api/organizations/org-9/defaults": `{"defaultModel": "lab/model0"}`,
		"/api/organizations/org-9/models":   models,
		"/api/organizations/org-9/modes":    `{"modes": ` + list(extras, `{"id": "%d", "slug": "mode%[1]d", "name": "Mode", "config": {"roleDefinition": "Review.", "groups": ["read"]}}`) + `}`,

		"/api/accounts/deviceauth/usercode": `{"device_auth_id": "device", "user_code": "CD-34", "interval": "1"}`,
		"/api/accounts/deviceauth/token":    `{"authorization_code": "granted", "code_verifier": "verifier"}`,
		"/oauth/revoke":                     `{}`,

		"/.well-known/oauth-protected-resource/mcp": `{"resource": "$URL/mcp", "authorization_servers": ["$URL"]}`,
		"/.well-known/oauth-authorization-server": `{"issuer": "$URL", "authorization_endpoint": "$URL/oauth/authorize", "token_endpoint": "$URL/oauth/token",
			"registration_endpoint": "$URL/register", "code_challenge_methods_supported": ["S256"]}`,
		"/register": `{"client_id": "registered"}`,
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(body, "$URL", "http://"+r.Host))
		})
	}
	// The code carries the nonce to the token.
	mux.HandleFunc("/oauth/authorize", func(w http.ResponseWriter, r *http.Request) {
		granted := url.Values{"code": {"code-" + r.FormValue("nonce")}, "state": {r.FormValue("state")}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+granted.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/oauth/token", func(w http.ResponseWriter, r *http.Request) {
		claims := rig.JSON(object{"iss": "http://" + r.Host, "aud": []string{"app-test"}, "nonce": strings.TrimPrefix(r.FormValue("code"), "code-")})
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "access-dummy", "refresh_token": "refresh-dummy", "token_type": "Bearer", "expires_in": 3600, "id_token": "e30.%s.x"}`,
			base64.RawURLEncoding.EncodeToString([]byte(claims)))
	})
	tools := p.remoteTools()
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer access-dummy" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	})
	service := "http://" + p.serve(mux)
	p.Env = append(p.Env, "KILO_API_URL="+service)
	p.Config(rig.JSON(object{
		"provider": object{"openai": object{"options": object{"issuer": service, "chatgptURL": service, "callbackPort": 0, "clientId": "app-test"}}},
		"mcp":      object{"wiki": object{"type": "remote", "url": service + "/mcp"}},
	}))
	return ""
}
