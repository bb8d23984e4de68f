package e2e

import (
	"net/http"
	"testing"
)

func TestServerSignsInWithAPage(t *testing.T) {
	p := newProviderRig(t)
	p.mockGateway(http.StatusForbidden, http.StatusOK)
	s := p.Serve()
	other := "?directory=" + p.Home
	s.Call("GET /kilogo/model"+other, "").OK("[]")
	s.Call("POST /provider/kilo/oauth/callback", "").Is(404, "no sign-in")
	s.Call("POST /provider/kilo/oauth/authorize", `{"method": 1}`).Is(400, "no oauth method")

	s.Call("POST /provider/kilo/oauth/authorize", `{"method": 0}`).OK(p.url+"/approve", "AB-12")
	s.Call("POST /provider/kilo/oauth/callback", `{"method": 0}`).Is(400, "denied")
	s.Call("POST /kilogo/provider/kilo/signin", `{"method": "device"}`).OK(`"code":"AB-12"`)
	s.Call("POST /kilogo/provider/kilo/signin/wait", "").OK(`{"model":"kilo/own/model"}`)
	s.Call("GET /kilogo/model"+other, "").OK("kilo/own/model")
	s.Call("GET /provider", "").OK(`"connected":["kilo"]`).Lacks("kilo-dummy-token")
}
