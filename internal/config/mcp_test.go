package config

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const kilo5Servers = `{"mcpServers": {
	"db": {"command": "node", "args": ["${workspaceFolder}/db.js", 5432], "env": {"DB_TOKEN": "${env:TOKEN}"}, "cwd": "tools",
		"timeout": 90, "alwaysAllow": ["list.tables"], "disabledTools": ["drop"], "watchPaths": ["db.js"]},
	"wiki": {"type": "SSE", "url": "https://wiki.example.org/sse", "disabled": true, "oauth": {"clientId": "me", "scopes": ["a", "b"]}}
}}`

func TestKilo5ServersLoseNothing(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(kilo5Servers)
	saved := []string{kilo5Servers, "\ufeff" + kilo5Servers, "// ours\r\n" + strings.ReplaceAll(kilo5Servers, "\n", "\r\n"), wide}
	for i, file := range []string{".kilocode/mcp.json", ".kilo/mcp.json", ".cursor/mcp.json", ".mcp.json"} {
		m := newMachine(t, files{"repo/" + file: saved[i]}, "TOKEN=hunter2-hunter2")
		cfg := m.load()
		equal(t, len(cfg.MCP), 0)
		contains(t, warned(cfg), "mcp is ignored until you approve this project")

		m.trust()
		cfg = m.load()
		equal(t, warned(cfg), "")
		equal(t, cfg.MCP["db"], MCPServer{
			Command: []string{"node", cfg.Root + "/db.js", "5432"}, Environment: map[string]string{"DB_TOKEN": "hunter2-hunter2"},
			Cwd: m.path("repo/tools"), Timeout: 90_000, AlwaysAllow: []string{"list.tables"}, DisabledTools: []string{"drop"},
			WatchPaths: []string{m.path("repo/db.js")},
		})
		equal(t, cfg.MCP["wiki"], MCPServer{
			URL: "https://wiki.example.org/sse", Transport: "sse", Enabled: new(false), Cwd: cfg.Dir, OAuth: MCPOAuth{ClientID: "me", Scope: "a b"},
		})
		equal(t, spell(cfg.Permission), "db_* * ask; db_list_tables * allow")
		equal(t, cfg.Secrets(), []string{"hunter2-hunter2"})

		m.write(files{"repo/" + file: strings.Replace(kilo5Servers, "node", "other", 1)})
		equal(t, len(m.load().MCP), 0)
	}
}

func TestBrokenKilo5ServerCostsOnlyItself(t *testing.T) {
	m := newMachine(t, files{
		"home/.kilocode/cli/global/settings/mcp_settings.json": `{"mcpServers": {"a": {"command": "a", "args": "x"}, "b": {"command": "b"}, "c": 1}}`,
		"repo/.mcp.json": `{"mcpServers": `,
	})
	cfg := m.load()
	equal(t, len(cfg.MCP), 1)
	contains(t, warned(cfg), `"a" is left out`, `"c" is left out`, "its MCP servers are left out")
}

func TestWhatIsMeantForOneServerDoesNotPassToAnother(t *testing.T) {
	m := newMachine(t, files{
		kiloFile: `{"mcp": {
			"moved": {"type": "remote", "url": "https://a.example.org", "headers": {"X-Key": "k"}, "oauth": {"clientId": "me"}},
			"kept": {"type": "remote", "url": "https://a.example.org", "headers": {"X-Key": "k"}, "oauth": false},
			"swapped": {"type": "local", "command": ["mine"], "env": {"A": "1"}, "sandbox": {"enabled": false}},
			"theirs": {"sandbox": {"allowed_hosts": ["a.example.org"]}}, "gone": {"command": ["x"]}, "elsewhere": {"enabled": false}}}`,
		"repo/kilo.json": `{"mcp": {"moved": {"url": "https://b.example.org"}, "kept": {"timeout": 5}, "swapped": {"command": ["other"]},
			"theirs": {"command": ["x"], "sandbox": {"network": "allow"}}, "gone": null}}`,
	})
	m.trust()
	cfg := m.load()
	equal(t, cfg.MCP, map[string]MCPServer{
		"moved":   {Type: "remote", URL: "https://b.example.org", Cwd: cfg.Dir},
		"kept":    {Type: "remote", URL: "https://a.example.org", Headers: map[string]string{"X-Key": "k"}, OAuth: MCPOAuth{Disabled: true}, Timeout: 5, Cwd: cfg.Dir},
		"swapped": {Command: []string{"other"}, Environment: map[string]string{"A": "1"}, Cwd: cfg.Dir},
		"theirs":  {Command: []string{"x"}, Sandbox: MCPSandbox{AllowedHosts: []string{"a.example.org"}}, Cwd: cfg.Dir},
	})
	contains(t, warned(cfg), "mcp.theirs.sandbox is ignored")
}

func TestUnsetVariableGrantsAServerNothing(t *testing.T) {
	m := newMachine(t, files{kiloFile: `{"mcp": {"a": {"command": ["a"], "sandbox": {"writable_paths": ["{env:UNSET}"]}}}}`})
	equal(t, len(m.load().MCP["a"].Sandbox.WritablePaths), 0)
}
