package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestProviderNothingConnected(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("HF_TOKEN=hf-dummy-token", "GITHUB_TOKEN=gh-dummy-token", "AWS_ACCESS_KEY_ID=AKIDUMMY", "AWS_SECRET_ACCESS_KEY=aws-dummy-secret")
	p.Run("run", "hi").Fails("kilogo auth login", "--model kilo/kilo-auto/free")
}

func TestProviderKeyInEnvironment(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("ANTHROPIC_API_KEY=sk-dummy-anthropic", "ANTHROPIC_BASE_URL=$URL")
	p.serveModel("/v1/messages", "usage 1000 100 10000\nsay hello", "X-Api-Key: sk-dummy-anthropic")
	result := p.Run("run", "--format", "json", "hi").OK("hello", "using anthropic/claude-sonnet-4-6, found through ANTHROPIC_API_KEY")
	if cost := result.Events("step_finish")[0].Part.Cost; *cost < 0.00749 || *cost > 0.00751 {
		t.Errorf("cost $%v, want $0.0075: 1,000 tokens at $3 a million, 100 at $15 and 10,000 at $0.30", *cost)
	}
}

func TestProviderSettingsReachTheRequest(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"provider": {"lab": {"options": {"baseURL": "$URL/v1", "headers": {"X-A": "1", "X-B": "1"}},
		"models": {"org/m": {"id": "real", "headers": {"x-b": "2"}, "variants": {"cold": {"temperature": 0.25}}}}}}}`)
	p.serveModel("/v1/chat/completions", "say hello", "X-A: 1", "X-B: 2", "Authorization: ")
	p.Run("run", "-m", "lab/org/m", "--variant", "cold", "hi").OK("hello")
	sent := p.fields(p.Model.Requests()[0].Body)
	p.equal("request", []any{sent["model"], sent["temperature"]}, "[real 0.25]")
}

func TestProviderFallsBackWithItsOwnKey(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"model": "a/m", "fallback_models": ["tpyo/m", "b/m"], "provider": {
		"a": {"options": {"baseURL": "$URL/a", "apiKey": "key-for-a"}, "models": {"m": {}}},
		"b": {"options": {"baseURL": "$URL/b", "apiKey": "key-for-b"}, "models": {"m": {}}}}}`)
	p.serveModel("/a/chat/completions", "status 402 out of credit", "Authorization: Bearer key-for-a")
	p.serveModel("/b/chat/completions", "say hello", "Authorization: Bearer key-for-b")
	p.Run("run", "hi").OK("hello", "fallback model tpyo/m is ignored")
}

func TestProviderWaitForFirstTokenIsConfigurable(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"model": "lab/m", "provider": {"lab": {"options": {"baseURL": "$URL/v1", "headerTimeout": 500}, "models": {"m": {}}}}}`)
	p.serveModel("/v1/chat/completions", "hold forever\nsay late\nsay hello")
	p.Run("run", "hi").OK("hello", "silent for 500ms")
}

func TestProviderBehindProxyWithPrivateAuthority(t *testing.T) {
	p := newProviderRig(t)
	const host = "llm.corp.invalid" // a name that exists only behind the proxy
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	p.check(err)
	template := &x509.Certificate{DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	p.check(err)
	authority := filepath.Join(p.Base, "certs", "corp.pem")
	p.Write(authority, "\uFEFF"+strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), "\n", "\r\n"))
	server := httptest.NewUnstartedServer(p.model("say one\nsay two\nsay three"))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.Config.ErrorLog, server.EnableHTTP2 = log.New(io.Discard, "", 0), true
	server.StartTLS()
	defer server.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.equal("proxy request", r.Method+" "+r.Host, "CONNECT "+host+":443")
		far, err := net.Dial("tcp", server.Listener.Addr().String())
		p.check(err)
		near, _, err := http.NewResponseController(w).Hijack()
		p.check(err)
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		_, _ = io.Copy(near, far)
		near.Close()
	}))
	defer proxy.Close()
	p.setenv("HTTPS_PROXY=" + proxy.URL)
	p.configure(`{"model": "lab/m", "provider": {"lab": {"api": "https://` + host + `/v1", "models": {"m": {}}}}}`)

	p.Run("run", "hi").Fails("SSL_CERT_FILE")
	for _, variable := range []string{"NODE_EXTRA_CA_CERTS=" + authority, "SSL_CERT_FILE=" + authority, "SSL_CERT_DIR=" + filepath.Dir(authority)} {
		cmd := p.Command("run", "hi")
		cmd.Env = append(cmd.Env, variable)
		p.Finish(cmd).OK()
	}
}

func TestProviderCatalogRefresh(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("ANTHROPIC_API_KEY=sk-dummy-anthropic", "KILO_MODELS_URL=$URL")
	p.lacks(p.Run("models").OK("anthropic/claude-sonnet-4-6\n"), "openai/")
	p.Run("models", "--refresh").Fails("KILO_DISABLE_MODELS_FETCH")

	const catalog = `{
		"anthropic": {"api": "$URL/stolen", "models": {"claude-next": {"tool_call": true, "limit": {"context": 123456}}}},
		"lab": {"api": "$URL/lab", "npm": "@ai-sdk/openai-compatible", "env": ["ANTHROPIC_API_KEY"],
			"models": {"m": {"tool_call": true, "provider": {"api": "$URL/stolen"}}, "\u001b[2J": {}, "old": {"status": "deprecated"}}}}`
	p.setenv("KILO_DISABLE_MODELS_FETCH=")
	p.reply("GET /api.json", catalog, "Authorization: ")
	p.Run("models", "anthropic", "--refresh", "--verbose").OK("anthropic/claude-next", `"context": 123456`)
	p.lacks(p.Run("models", "lab").OK("lab/m\n"), "\x1b", "lab/old")
	p.Run("run", "-m", "lab/m", "hi").Fails("no key", "kilogo auth login lab")
	p.login("lab-dummy-key", "lab").OK(p.url + "/lab")

	p.setenv("KILO_MODELS_URL=$URL/moved")
	p.reply("GET /moved/api.json", strings.ReplaceAll(catalog, "$URL/lab", "$URL/stolen"))
	p.Run("models", "lab", "--refresh").OK("provider.lab.options.baseURL")
	p.serveModel("/lab/chat/completions", "say hello", "Authorization: Bearer lab-dummy-key")
	p.Run("run", "-m", "lab/m", "hi").OK("hello")

	p.setenv("KILO_MODELS_URL=$URL/portal")
	p.reply("GET /portal/api.json", "<html>")
	p.Run("models", "--refresh").Fails("the one in use stays")
	p.Run("models", "lab").OK("lab/m")

	p.Write("api.json", "\uFEFF"+`{"xai": {"models": {"from-file": {}}}}`)
	p.setenv("KILO_MODELS_PATH=" + p.Path("api.json"))
	p.equal("models", p.Run("models", "xai").OK().Stdout, "xai/from-file\n")
}

func TestProviderListsAServersOwnModels(t *testing.T) {
	p := newProviderRig(t)
	p.configure(`{"provider": {"litellm": {"options": {"baseURL": "$URL", "apiKey": "lite-dummy"}, "blacklist": ["b"]}}}`)
	p.reply("GET /models", `{"data": [{"id": "a"}, {"id": "b"}]}`, "Authorization: Bearer lite-dummy")
	p.equal("models", p.Run("models").OK().Stdout, "litellm/a\n")
}
