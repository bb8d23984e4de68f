package remote

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/server/protocol"
)

// Project implements api.Catalog.
func (c *Client) Project() (api.Project, error) {
	return ask[api.Project](c, http.MethodGet, "/kilogo/project", nil, nil)
}

// Models implements api.Catalog.
func (c *Client) Models(ctx context.Context) ([]api.Model, error) {
	return call[[]api.Model](ctx, c, http.MethodGet, "/kilogo/model", nil, nil)
}

// Files implements api.Catalog.
func (c *Client) Files(ctx context.Context) ([]string, error) {
	return call[[]string](ctx, c, http.MethodGet, "/kilogo/file", nil, nil)
}

// Providers implements api.Setup.
func (c *Client) Providers(ctx context.Context) ([]api.Provider, error) {
	return call[[]api.Provider](ctx, c, http.MethodGet, "/kilogo/provider", nil, nil)
}

// SignIn implements api.Setup.
func (c *Client) SignIn(ctx context.Context, provider, method string, dialog api.SignInDialog) (model string, err error) {
	request := protocol.SignIn{Method: method}
	if method == "key" {
		if request.Key, err = dialog.Secret("API key for " + provider); err != nil {
			return "", err
		}
	}
	return c.signIn(ctx, at("/kilogo/provider/%s/signin", provider), request, dialog.Visit)
}

func (c *Client) signIn(ctx context.Context, path string, body any, visit func(address, code string)) (model string, err error) {
	step, err := call[protocol.SignInStep](ctx, c, http.MethodPost, path, nil, body)
	if step.URL != "" {
		visit(step.URL, step.Code)
		step, err = call[protocol.SignInStep](ctx, c, http.MethodPost, path+"/wait", nil, nil)
	}
	return step.Model, err
}

// SignOut implements api.Setup.
func (c *Client) SignOut(ctx context.Context, provider string) error {
	_, err := call[bool](ctx, c, http.MethodDelete, at("/auth/%s", provider), nil, nil)
	return err
}

// Set implements api.Setup.
func (c *Client) Set(keys []string, value any) (err error) {
	change := protocol.Change{Keys: keys}
	if value != nil {
		if change.Value, err = json.Marshal(value); err != nil {
			return err
		}
	}
	return c.do(http.MethodPut, "/kilogo/settings", change)
}

// Untrusted implements api.Setup.
func (c *Client) Untrusted() (*api.TrustReview, error) {
	shown, err := ask[protocol.Trust](c, http.MethodGet, "/kilogo/trust", nil, nil)
	if shown.ID == "" {
		return nil, err
	}
	approve := func() error { return c.do(http.MethodPost, at("/kilogo/trust/%s", shown.ID), nil) }
	return &api.TrustReview{Files: shown.Files, Lines: shown.Lines, Approve: approve}, nil
}

// MCPServers implements api.MCP.
func (c *Client) MCPServers() []api.MCPServer {
	servers, err := ask[map[string]api.MCPServer](c, http.MethodGet, "/mcp", nil, nil)
	c.report(err)
	return slices.SortedFunc(maps.Values(servers), func(a, b api.MCPServer) int { return strings.Compare(a.Name, b.Name) })
}

// ConnectMCP implements api.MCP.
func (c *Client) ConnectMCP(ctx context.Context, name string) error {
	_, err := call[bool](ctx, c, http.MethodPost, at("/mcp/%s/connect", name), nil, nil)
	return err
}

// DisconnectMCP implements api.MCP.
func (c *Client) DisconnectMCP(name string) error {
	return c.do(http.MethodPost, at("/mcp/%s/disconnect", name), nil)
}

// SignInMCP implements api.MCP.
func (c *Client) SignInMCP(ctx context.Context, name string, visit func(address string)) error {
	_, err := c.signIn(ctx, at("/kilogo/mcp/%s/signin", name), nil, func(address, _ string) { visit(address) })
	return err
}

// Ticket returns a token with which one browser can sign in to the server.
func (c *Client) Ticket() (string, error) {
	issued, err := ask[struct{ Ticket string }](c, http.MethodPost, "/kilogo/browser/ticket", nil, nil)
	return issued.Ticket, err
}
