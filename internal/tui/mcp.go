package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/style"
)

// The engine has no event for a server's state, so it is asked while one is starting.
const mcpPoll = 500 * time.Millisecond

// watchMCP starts the servers, and takes in their prompts as commands once they have all settled.
func (a *app) watchMCP() {
	a.background(func() func() {
		servers := a.bench.MCPServers()
		if slices.ContainsFunc(servers, func(each api.MCPServer) bool { return each.Status == api.MCPStarting }) {
			return func() { a.after(mcpPoll, a.watchMCP) }
		}
		return func() {
			if len(servers) > 0 {
				fetch(a, a.bench.Project, func(project api.Project) { a.project = project })
			}
		}
	})
}

func (a *app) showMCP(string) {
	list := &dialog.List{Title: i18n.T("MCP servers"), Search: true}
	get := func() ([]api.MCPServer, error) { return a.bench.MCPServers(), nil }
	fill(a, list, i18n.T("There are none. `kilogo mcp add` adds one."), get, func(servers []api.MCPServer) (items []dialog.Item, _ int) {
		for _, server := range servers {
			item := dialog.Item{Label: server.Name, Pick: func() { a.connectMCP(server) }}
			switch server.Status {
			case api.MCPConnected:
				item.Detail = i18n.Count(len(server.Tools), "connected, {count} tool · enter disconnects", "connected, {count} tools · enter disconnects")
				item.Pick = func() {
					a.perform(func() error { return a.bench.DisconnectMCP(server.Name) }, func() { a.showMCP("") })
				}
			case api.MCPNeedsAuth:
				item.Detail = i18n.T("needs a sign-in · enter starts it")
			default:
				states := map[api.MCPStatus]string{api.MCPStarting: i18n.T("starting"), api.MCPDisabled: i18n.T("disabled"), api.MCPFailed: i18n.T("failed")}
				item.Detail = states[server.Status] + " · " + i18n.T("enter connects")
			}
			item.Preview = func(width, _ int) []style.Row {
				if server.Error != "" {
					return style.Hang("  ", a.env.Theme.Bad.Wrap(server.Error, width-2))
				}
				return style.Hang("  ", a.env.Theme.Faint.Wrap(strings.Join(server.Tools, ", "), width-2))
			}
			items = append(items, item)
		}
		return items, 0
	})
}

func (a *app) connectMCP(server api.MCPServer) {
	a.connect(server.Name, func(ctx context.Context, steps signInSteps) error {
		if server.Status == api.MCPNeedsAuth {
			return a.bench.SignInMCP(ctx, server.Name, func(address string) { steps.Visit(address, "") })
		}
		return a.bench.ConnectMCP(ctx, server.Name)
	}, func(bool) {
		a.watchMCP()
		a.showMCP("")
	})
}
