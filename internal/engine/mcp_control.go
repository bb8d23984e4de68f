package engine

import (
	"context"
	"errors"

	"kilogo/internal/api"
	"kilogo/internal/mcp"
	"kilogo/internal/mcp/oauth"
)

func (e *Engine) serverOptions() mcp.Options {
	return mcp.Options{Version: e.version, Secret: e.masker.Add, Warn: func(message string) {
		e.publish(api.Event{Notice: &api.Notice{Warning: true, Text: e.masker.Mask(message)}})
	}}
}

// MCPServers implements api.MCP.
func (e *Engine) MCPServers() (servers []api.MCPServer) {
	_, _ = e.refresh() // the next turn reports a broken file, and until then the servers stay as they are
	e.servers.Sync(e.view.Load().cfg)
	for _, report := range e.servers.Reports() {
		report.Error = e.masker.Mask(report.Error)
		servers = append(servers, report.MCPServer)
	}
	return servers
}

// ConnectMCP implements api.MCP.
func (e *Engine) ConnectMCP(ctx context.Context, name string) error {
	current, err := e.refresh()
	if err != nil {
		return err
	}
	e.servers.Sync(current.cfg)
	return e.masked(e.servers.Connect(ctx, name))
}

// DisconnectMCP implements api.MCP.
func (e *Engine) DisconnectMCP(name string) error {
	e.servers.Sync(e.view.Load().cfg)
	return e.servers.Disconnect(name)
}

// SignInMCP implements api.MCP.
func (e *Engine) SignInMCP(ctx context.Context, name string, visit func(address string)) error {
	current, err := e.refresh()
	if err != nil {
		return err
	}
	account, err := oauth.NewAccount(current.cfg, name, e.serverOptions().Warn, e.masker.Add)
	if err == nil {
		err = account.SignIn(ctx, "", visit)
	}
	if err != nil {
		return e.masked(err)
	}
	return e.ConnectMCP(ctx, name)
}

func (e *Engine) masked(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(e.masker.Mask(err.Error()))
}
