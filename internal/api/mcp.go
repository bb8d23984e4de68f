package api

import "context"

// MCP controls the folder's MCP servers, which all sessions share. Their prompts are among the
// project's commands, as "server:prompt".
type MCP interface {
	// MCPServers returns the configured servers by name. It starts those that are enabled, and does
	// not wait for them.
	MCPServers() []MCPServer
	// ConnectMCP starts a server afresh, also a disabled one, and waits for the outcome.
	ConnectMCP(ctx context.Context, name string) error
	// DisconnectMCP stops a server until it is connected again or kilogo restarts.
	DisconnectMCP(name string) error
	// SignInMCP passes visit the address to open in a browser, waits for the sign-in, and connects.
	SignInMCP(ctx context.Context, name string, visit func(address string)) error
}

// MCPStatus is the state of an MCP server.
type MCPStatus string

// The states.
const (
	MCPStarting  MCPStatus = "starting"
	MCPConnected MCPStatus = "connected"
	MCPDisabled  MCPStatus = "disabled"
	MCPFailed    MCPStatus = "failed"
	MCPNeedsAuth MCPStatus = "needs_auth"
)

// MCPServer describes a server. Its text may be the server's own.
type MCPServer struct {
	Name   string    `json:"name"`
	Status MCPStatus `json:"status"`
	Error  string    `json:"error,omitempty"`
	Tools  []string  `json:"tools,omitempty"` // as the model knows them
}
