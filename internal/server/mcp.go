package server

import (
	"context"
	"encoding/json"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
)

type inServer struct {
	inFolder
	Name string `path:"name"`
}

type newServer struct {
	Name   string          `json:"name"`
	Config json.RawMessage `json:"config" desc:"As in the mcp setting"`
}

func (s *Server) mcpRoutes() {
	onFolder(s, "GET /mcp", "mcp.status", "Get each MCP server's state; starts those that are enabled",
		func(_ context.Context, f *hub.Folder, _ inFolder) (map[string]api.MCPServer, error) {
			return serversByName(f), nil
		})
	onFolder(s, "POST /mcp", "mcp.add", "Add an MCP server to the user's own file, and connect it",
		func(ctx context.Context, f *hub.Folder, in folderBody[newServer]) (map[string]api.MCPServer, error) {
			if err := f.Set([]string{"mcp", in.Body.Name}, in.Body.Config); err != nil {
				return nil, err
			}
			s.Hub.Reconfigured()
			if serversByName(f)[in.Body.Name].Status != api.MCPDisabled {
				_ = f.ConnectMCP(ctx, in.Body.Name) // its state tells of a failure
			}
			return serversByName(f), nil
		})
	onFolder(s, "POST /mcp/{name}/connect", "mcp.connect", "Start an MCP server afresh",
		func(ctx context.Context, f *hub.Folder, in inServer) (bool, error) {
			return done(f.ConnectMCP(ctx, in.Name))
		})
	onFolder(s, "POST /mcp/{name}/disconnect", "mcp.disconnect", "Stop an MCP server",
		func(_ context.Context, f *hub.Folder, in inServer) (bool, error) {
			f.Pin()
			return done(f.DisconnectMCP(in.Name))
		})

	onFolder(s, "POST /kilogo/mcp/{name}/signin", "kilogo.signInMCP", "Sign in to an MCP server; if the answer has a URL, show it and wait",
		func(ctx context.Context, f *hub.Folder, in inServer) (protocol.SignInStep, error) {
			return f.Begin(ctx, "MCP server "+in.Name, func(ctx context.Context, visit func(address, code string)) (string, error) {
				return "", f.SignInMCP(ctx, in.Name, func(address string) { visit(address, "") })
			})
		})
	onFolder(s, "POST /kilogo/mcp/{name}/signin/wait", "kilogo.awaitSignInMCP", "Wait for the end of that sign-in; hanging up cancels it",
		func(ctx context.Context, f *hub.Folder, in inServer) (protocol.SignInStep, error) {
			return f.Finish(ctx, "MCP server "+in.Name)
		})
}

func serversByName(f *hub.Folder) map[string]api.MCPServer {
	servers := map[string]api.MCPServer{}
	for _, server := range f.MCPServers() {
		servers[server.Name] = server
	}
	return servers
}
