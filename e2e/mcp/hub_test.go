package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/mcp"
	"kilogo/internal/mcp/oauth"
)

// client is kilogo's MCP client with one server, "lab", and with a person who gives the same answers each time.
type client struct {
	*mcp.Hub
	cfg     *config.Config
	answers [][]string
}

func newClient(home string, server object) (*client, error) {
	env := []string{"HOME=" + home, "USERPROFILE=" + home, "KILOGO_KEYCHAIN=off", "KILO_CONFIG_CONTENT=" + rig.JSON(object{"mcp": object{"lab": server}})}
	cfg, err := config.Load(config.Options{Dir: home, Env: env, ManagedDir: home})
	if err != nil {
		return nil, err
	}
	c := &client{cfg: cfg, Hub: mcp.New(mcp.Options{Version: "1", Warn: func(string) {}, Secret: func(...string) {}})}
	c.Sync(cfg)
	return c, nil
}

func (c *client) has(name string) bool {
	return slices.ContainsFunc(c.Entries(), func(entry mcp.Entry) bool { return entry.Tool == name })
}

func (c *client) call(name, args string) (string, error) {
	inquire := func(_ context.Context, items []api.QuestionItem) [][]string {
		return append(c.answers, make([][]string, len(items)-len(c.answers))...)
	}
	caller := mcp.Caller{Limits: clip.Limits{}.OrDefault(), Inquire: inquire}
	invocation, err := c.Tool(mcp.Entry{Server: "lab", Tool: name}, caller).Prepare(json.RawMessage(args))
	if err != nil {
		return "", err
	}
	result, err := invocation.Run(context.Background())
	return result.Text, err
}

func connected(t *testing.T, server object) *client {
	c, err := newClient(rig.New(t).Home, server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	c.Await(t.Context(), time.Minute)
	return c
}

func (c *client) expect(t *testing.T, name, want string) {
	t.Helper()
	if got, err := c.call(name, "{}"); !strings.Contains(fmt.Sprint(got, err), want) {
		t.Errorf("%s gave %q, %v; want %q", name, got, err, want)
	}
}

func TestElicitationListChangesAndSwitching(t *testing.T) {
	c := connected(t, remote(serve(t, streamable(newServer()))))
	c.answers = [][]string{{" 42"}}
	c.expect(t, "ask", `{"action":"accept","content":{"age":42,"ok":true}}`)
	c.answers = [][]string{{"old"}}
	c.expect(t, "ask", "does not match")

	c.expect(t, "grow", "grew")
	eventually(t, "the new tool is known", func() bool { return c.has("grown") })

	if err := c.Disconnect("lab"); err != nil {
		t.Fatal(err)
	}
	c.Sync(c.cfg)
	c.expect(t, "echo", "switched off")
	if err := c.Connect(t.Context(), "lab"); err != nil {
		t.Fatal(err)
	}
	c.expect(t, "grown", "a new tool")
}

func TestRestartedRemoteServerAndWatchedFile(t *testing.T) {
	var current atomic.Value
	current.Store(streamable(newServer()))
	var starts atomic.Int32
	address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Mcp-Session-Id") == "" {
			starts.Add(1)
		}
		current.Load().(http.Handler).ServeHTTP(w, req)
	}))
	watched := t.TempDir() + "/server.js"
	c := connected(t, with(remote(address), "watchPaths", []string{watched}))
	current.Store(streamable(newServer()))
	c.expect(t, "echo", "echo: ")
	if err := os.WriteFile(watched, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	c.expect(t, "echo", "echo: ")
	if starts.Load() != 3 {
		t.Errorf("it connected %d times, want 3", starts.Load())
	}
}

// conform is the client that the conformance suite runs. It does what a user would: it configures
// the server, calls each tool, and signs in when it is told to, a few times at most.
func conform(address string) error {
	var given map[string]string
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given) // most scenarios give none
	settings := object{
		"clientMetadataUrl": "https://conformance-test.local/client-metadata.json", "redirectUri": "http://127.0.0.1:0/callback",
		"clientId": given["client_id"], "clientSecret": given["client_secret"], "privateKey": given["private_key_pem"],
		"identityToken": given["idp_id_token"], "identityTokenUrl": given["idp_token_endpoint"], "identityClientId": given["idp_client_id"],
	}
	if strings.Contains(given["name"], "client-credentials") {
		settings["grant"] = "client_credentials"
	} else if given["idp_id_token"] != "" {
		settings["grant"] = "token_exchange"
	}
	home, err := os.MkdirTemp("", "conform")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	c, err := newClient(home, with(remote(address), "oauth", settings))
	if err != nil {
		return err
	}
	defer c.Close()
	ctx := context.Background()
	c.Await(ctx, time.Minute)
	for signIns := 0; ; signIns++ {
		if c.Reports()[0].Status != api.MCPConnected {
			err = c.Connect(ctx, "lab")
		}
		for _, entry := range c.Entries() {
			if !entry.Builtin {
				_, err = c.call(entry.Tool, `{"a": 1, "b": 2}`)
			}
		}
		needed, told := errors.AsType[*oauth.Needed](err)
		if !told || signIns == 3 {
			return err
		}
		account, err := oauth.NewAccount(c.cfg, "lab", func(string) {}, func(...string) {})
		if err == nil {
			err = account.SignIn(ctx, needed.Scope, func(page string) { fmt.Fprintln(os.Stderr, "browser:", browse(page)) })
		}
		if err != nil {
			return err
		}
	}
}

func TestDisabledToolIsOffInAnySpelling(t *testing.T) {
	server := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return newServer() }, nil))
	t.Cleanup(server.Close)
	c := connected(t, object{"type": "remote", "url": server.URL, "disabledTools": []string{"Echo "}})
	if got, err := c.call("echo", "{}"); c.has("echo") || !c.has("env") || strings.Contains(got, "echo: ") {
		t.Errorf("echo is offered: %t, and gave %q, %v", c.has("echo"), got, err)
	}
}
