package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/policy"
)

// MCPServer is a server of the Model Context Protocol. Its paths are absolute.
type MCPServer struct {
	Type          string            `json:"type" enum:"local,remote" doc:"Whether it is a program or a URL."`
	Enabled       *bool             `json:"enabled" doc:"Whether it starts; true if not set."`
	Command       []string          `json:"command" doc:"The program and its arguments."`
	Environment   map[string]string `json:"environment" doc:"Variables for the program."`
	Cwd           string            `json:"cwd" doc:"The folder in which the program starts. Default: the current one for a server of the project, else the top of the file system."`
	Sandbox       MCPSandbox        `json:"sandbox" doc:"What the program can reach. A project cannot set this."`
	WatchPaths    []string          `json:"watchPaths" doc:"Files whose change restarts the server."`
	URL           string            `json:"url" doc:"Its address."`
	Transport     string            `json:"transport" enum:"streamable-http,sse" doc:"How the address is spoken to; if not set, both are tried."`
	Headers       map[string]string `json:"headers" doc:"Headers for each request."`
	OAuth         MCPOAuth          `json:"oauth" doc:"How to sign in, or false never to."`
	Timeout       int               `json:"timeout" doc:"Milliseconds allowed for the start, and for each call."`
	AlwaysAllow   []string          `json:"alwaysAllow" doc:"If set, the only tools that run without asking, unless a permission rule decides."`
	DisabledTools []string          `json:"disabledTools" doc:"Tools that the model does not get."`
}

// Disables reports whether tool is among the DisabledTools. A slip of case must not leave it on.
func (s MCPServer) Disables(tool string) bool {
	return slices.ContainsFunc(s.DisabledTools, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), tool) })
}

// MCPSandbox is what a local server gets beyond reading the workspace.
type MCPSandbox struct {
	Enabled       *bool    `json:"enabled" doc:"Whether the kernel confines it; true if not set."`
	Network       Network  `json:"network" enum:"allow,deny" doc:"What becomes of a connection to a host that is not listed."`
	AllowedHosts  []string `json:"allowed_hosts" doc:"Hosts to allow: host, host:port, *.domain or localhost:PORT."`
	WritablePaths []string `json:"writable_paths" doc:"Files and folders to make writable. A relative path starts at the workspace, and . is all of it."`
	ReadablePaths []string `json:"readable_paths" doc:"Files and folders to make readable."`
}

// MCPOAuth says how to get a token for a remote server.
type MCPOAuth struct {
	Disabled          bool   `json:"disabled" doc:"Whether never to sign in."`
	Grant             string `json:"grant" enum:"authorization_code,client_credentials,token_exchange" doc:"How tokens are got; if not set, through the browser."`
	ClientID          string `json:"clientId" doc:"A client that is registered already."`
	ClientSecret      string `json:"clientSecret" doc:"Its secret."`
	PrivateKey        string `json:"privateKey" doc:"Its RSA or P-256 key in PEM, for client_credentials with no secret."`
	ClientMetadataURL string `json:"clientMetadataUrl" doc:"A client metadata document, used as the client's id where that is supported."`
	Scope             string `json:"scope" doc:"Scopes to ask for, separated by spaces."`
	CallbackPort      int    `json:"callbackPort" doc:"The port to which the browser returns."`
	RedirectURI       string `json:"redirectUri" doc:"The loopback address to which the browser returns."`
	IdentityToken     string `json:"identityToken" doc:"For token_exchange: your identity provider's ID token."`
	IdentityTokenURL  string `json:"identityTokenUrl" doc:"For token_exchange: that provider's token endpoint."`
	IdentityClientID  string `json:"identityClientId" doc:"For token_exchange: the client's id at that provider."`
}

// Local reports whether the server is a program.
func (s MCPServer) Local() bool { return s.Type == "local" || s.Type == "" && s.URL == "" }

// On reports whether the server starts by itself.
func (s MCPServer) On() bool { return s.Enabled == nil || *s.Enabled }

// MCPPermission returns the name under which permission rules know a server's tool.
func MCPPermission(server, tool string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, server+"_"+tool)
}

func addServerKeys(server *shape) {
	alias := *server.fields["environment"]
	alias.index, alias.doc = -1, "Another spelling of environment."
	server.fields["env"] = &alias
	server.fields["oauth"].form = flagOrRecord
	server.fields["sandbox"].strict = true
}

// layServers prepares the settings so far for those of a source to be merged in, so that nothing
// meant for one address or program passes to another.
func (l *loader) layServers(s *source, tree *jsonc.Node) {
	for name, server := range tree.Get("mcp").Members() {
		if env := server.Take("env"); env.Given() {
			server.Set("environment", jsonc.Merge(env, server.Get("environment")))
		}
		if oauth := server.Get("oauth"); oauth.Is(jsonc.Bool) {
			server.Set("oauth", flagNode(oauth.Text == "false", oauth.Pos).Wrap("disabled"))
		}
		if s.servers {
			l.tree.Get("mcp").Take(name) // in Kilo 5, an entry replaces another whole
		}
		inherited := l.tree.Get("mcp", name)
		changes := func(key string) bool {
			return server.Get(key).Given() && server.Get(key).String() != inherited.Get(key).String()
		}
		drop := func(keys ...string) {
			for _, key := range keys {
				inherited.Take(key)
			}
		}
		if s.scope == trusted || s.scope == inline {
			if grants := server.Take("sandbox"); grants != nil {
				l.warnings.add(grants.Pos, "%s is ignored: only your own configuration can widen a server's sandbox; see `kilogo mcp allow`", path{"mcp", name, "sandbox"})
			}
			if inherited.Get("command").Given() && (changes("command") || changes("environment") || changes("cwd")) {
				drop("sandbox")
			}
		}
		switch {
		case changes("url") && inherited.Get("url").Given():
			drop("headers", "oauth", "transport")
		case changes("url"):
			drop("type", "command")
		case changes("command"):
			drop("type", "url")
		}
	}
}

// finishServers makes paths absolute, and turns alwaysAllow into rules that the user's own outrank.
func (l *loader) finishServers() {
	var asks, allows []policy.Rule
	for _, name := range slices.Sorted(maps.Keys(l.MCP)) {
		server := l.MCP[name]
		if server.Type == "" && server.URL == "" && server.Command == nil {
			delete(l.MCP, name) // a switch or grants for a server of some other project
			continue
		}
		l.placeServer(&server, l.tree.Get("mcp", name, "command"))
		for _, paths := range [][]string{server.WatchPaths, server.Sandbox.WritablePaths, server.Sandbox.ReadablePaths} {
			for i, path := range paths {
				paths[i] = l.Dirs.resolve(path, l.Root)
			}
		}
		l.MCP[name] = server
		if server.AlwaysAllow != nil {
			asks = append(asks, policy.Rule{Permission: MCPPermission(name, "") + "*", Pattern: "*", Action: policy.Ask})
		}
		for _, tool := range server.AlwaysAllow {
			permission := MCPPermission(name, tool)
			if tool == "*" {
				permission = MCPPermission(name, "") + "*"
			}
			allows = append(allows, policy.Rule{Permission: permission, Pattern: "*", Action: policy.Allow})
		}
	}
	l.Permission = slices.Concat(asks, allows, l.Permission)
}

// placeServer leaves Cwd empty for a server of the user's that names no folder. Launchers such as npx
// and python -m prefer what they find where they start, so in the workspace a project, or the model,
// would choose what runs with the server's credentials and grants.
func (l *loader) placeServer(server *MCPServer, command *jsonc.Node) {
	if server.Cwd != "" || !server.Local() || command.Given() && l.projectSource(command) != nil {
		server.Cwd = l.Dirs.resolve(server.Cwd, l.Dir)
		return
	}
	for i, word := range server.Command {
		option, value := "", word
		if at := strings.IndexByte(word, '='); at >= 0 && word[0] == '-' {
			option, value = word[:at+1], word[at+1:]
		}
		if first, _, _ := strings.Cut(filepath.ToSlash(value), "/"); first == "." || first == ".." {
			server.Command[i] = option + filepath.Join(l.Dir, value)
		}
	}
}

// GrantMCP adds an entry to one of the lists of a server's sandbox, in kilogo's own file.
func GrantMCP(dirs Dirs, server, list, entry string) error {
	return editFile(dirs.OwnFile(), func(tree *jsonc.Node) bool {
		at := path{"mcp", server, "sandbox", list}
		added := &jsonc.Node{Kind: jsonc.Array, Items: []*jsonc.Node{textNode(entry, jsonc.Pos{})}}
		jsonc.Merge(tree, union(tree.Get(at...), added).Wrap(at...))
		return true
	})
}
