package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

const providerKiloToken = "Authorization: Bearer kilo-dummy-token"

// mockGateway answers the polls of a sign-in with statuses, in order.
func (p *providerRig) mockGateway(statuses ...int) {
	p.setenv("KILO_API_URL=$URL")
	p.reply("POST /api/device-auth/codes", `{"code": "AB-12", "verificationUrl": "$URL/approve", "expiresIn": 600}`, "Authorization: ")
	var polls atomic.Int32
	p.mux.HandleFunc("GET /api/device-auth/codes/AB-12", func(w http.ResponseWriter, _ *http.Request) {
		status := statuses[polls.Add(1)-1]
		if w.WriteHeader(status); status == http.StatusOK {
			fmt.Fprint(w, `{"status": "approved", "token": "kilo-dummy-token", "userEmail": "user@example.org"}`)
		}
	})
	p.reply("GET /api/profile", `{"user": {"email": "user@example.org", "name": "User"}, "organizations": [{"id": "org-1", "name": "Lab"}]}`, providerKiloToken)
	p.mux.Handle("GET /api/profile/balance", p.guard(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"balance": %s}`, map[string]string{"": "1.5", "org-1": "70"}[r.Header.Get("X-KiloCode-OrganizationId")])
	}, providerKiloToken))
	p.reply("GET /api/users/notifications", `{"notifications": [
		{"id": "1", "title": "News\u001b[2J", "message": "Read this", "action": {"actionText": "Open", "actionURL": "https://example.org/news"}},
		{"id": "2", "title": "Editor only", "message": "", "showIn": ["extension"]}]}`, providerKiloToken)
	const models = `{"data": [{"id": "no/tools", "supported_parameters": []},
		{"id": "%s", "context_length": 40000, "supported_parameters": ["tools"], "pricing": {"prompt": "0.000002", "completion": "-1"}}]}`
	p.reply("GET /api/defaults", `{"defaultModel": "own/model"}`, providerKiloToken)
	p.reply("GET /api/openrouter/models", fmt.Sprintf(models, "own/model"), providerKiloToken)
	p.reply("GET /api/organizations/org-1/defaults", `{"defaultModel": "lab/model"}`, providerKiloToken)
	p.reply("GET /api/organizations/org-1/models", fmt.Sprintf(models, "lab/model"), providerKiloToken)
	p.reply("GET /api/organizations/org-1/modes", `{"modes": [{"id": "1", "slug": "scribe", "name": "Scribe",
		"config": {"roleDefinition": "You keep the manual.", "groups": ["read"]}}]}`, providerKiloToken)
}

func TestProviderKiloSignIn(t *testing.T) {
	p := newProviderRig(t)
	p.mockGateway(http.StatusAccepted, http.StatusOK)
	p.Run("profile").Fails("kilogo auth login kilo")
	p.lacks(p.Run("auth", "login", "kilo").OK(p.url+"/approve", "AB-12", "now uses kilo/own/model"), "kilo-dummy-token")
	p.lacks(p.Run("profile").OK("user@example.org", "$1.50", "https://app.kilo.ai/credits", "Lab (org-1)", "https://example.org/news"), "\x1b", "Editor only")
	p.lacks(p.Run("models", "--verbose").OK("kilo/own/model", `"input": 2,`, `"output": 0`), "no/tools")

	p.serveModel("/api/openrouter/chat/completions", "say one\nexpect-anywhere You keep the manual.\nsay two\nstatus 402 no credit", providerKiloToken)
	p.Run("run", "hi").OK("one")
	p.wantOutputLimit(10000)
	p.Run("profile", "select", "Lba").Fails("personal, Lab")
	p.Run("profile", "select", "lab").OK("Lab")
	p.Run("profile", "--json").OK(`"team":"Lab"`, `"balance":70`, `"modes":["scribe"]`)
	p.Run("run", "-m", "kilo", "--agent", "scribe", "hi").OK("two")
	p.Run("profile", "select", "personal").OK()
	p.Run("run", "hi").Fails("no credit", "https://app.kilo.ai/credits")
	var billed []string
	for _, request := range p.Model.Requests() {
		billed = append(billed, request.Header.Get("X-KiloCode-OrganizationId")+":"+request.Model)
		if task := request.Header.Get("X-KiloCode-TaskId"); task == "" || task != request.Header.Get("X-Session-Id") {
			t.Errorf("the gateway's cache is keyed by %q", task)
		}
	}
	p.equal("requests", billed, "[:own/model org-1:lab/model :own/model]")
}

func TestProviderKiloSignInDeniedOrExpired(t *testing.T) {
	p := newProviderRig(t)
	p.mockGateway(http.StatusForbidden, http.StatusGone)
	p.Run("auth", "login", "kilo").Fails("denied")
	p.Run("auth", "login", "kilo").Fails("expired")
	p.Run("auth", "list").OK("no credentials")
}

func TestProviderKilosOwnSignInKeepsItsOrganization(t *testing.T) {
	p := newProviderRig(t)
	p.mockGateway()
	const kilos = `{"kilo": {"type": "oauth", "access": "kilo-dummy-token", "refresh": "kilo-dummy-token", "expires": 1, "accountId": "org-1"}}`
	p.Write(p.kiloStore(), kilos)
	p.Run("profile").OK("$70.00")
	p.Run("profile", "select", "personal").OK()
	p.Run("profile").OK("$1.50")
	p.equal("Kilo's file", p.Read(p.kiloStore()), kilos)

	// The selection was for that token, not for whichever comes next.
	p.Write(p.kiloStore(), strings.ReplaceAll(kilos, "kilo-dummy-token", "next-dummy-token"))
	p.serveModel("/api/openrouter/chat/completions", "say hello", "X-KiloCode-OrganizationId: org-1")
	p.Run("run", "hi").OK("hello")
}

func TestProviderKilosFreeModelOnRequest(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("KILO_API_URL=$URL")
	p.serveModel("/api/openrouter/chat/completions", "say hello", "Authorization: Bearer anonymous")
	p.Run("run", "hi").Fails("no model is connected")
	p.Run("run", "-m", "kilo/kilo-auto/free", "hi").OK("hello")
}
