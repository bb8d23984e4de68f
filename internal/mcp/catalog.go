package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/internal/config"
	"kilogo/internal/llm"
	"kilogo/internal/rest"
)

const (
	maxListed      = 10_000   // tools, prompts or resources of one server
	maxListedBytes = 32 << 20 // over all pages of such a list
	maxName        = 64
)

// builtinNames are those of kilogo's own tools that a server's could spell.
const builtinNames = "apply_patch background_process call_tool find_tools plan_exit request_access"

// catalog is what a server offers.
type catalog struct {
	product, instructions string
	tools                 []Entry // by name
	prompts               []*sdk.Prompt
}

// Entry is a tool of a server.
type Entry struct {
	Spec   llm.ToolSpec
	Server string
	Tool   string // the server's name for it
	// Builtin says that it is one of the tools that kilogo adds for a server's resources.
	Builtin bool

	portable bool // every provider accepts its schema
}

// Permission returns the name under which rules know the tool.
func (e Entry) Permission() string { return config.MCPPermission(e.Server, e.Tool) }

func (s *server) list(ctx context.Context, session *sdk.ClientSession) (catalog, error) {
	return rest.Await(ctx, func() (c catalog, err error) {
		hello := session.InitializeResult()
		if hello.ServerInfo != nil {
			c.product = hello.ServerInfo.Name + " " + hello.ServerInfo.Version + ", "
		}
		c.product, c.instructions = c.product+"protocol "+hello.ProtocolVersion, hello.Instructions
		has := hello.Capabilities
		if has == nil {
			has = &sdk.ServerCapabilities{}
		}
		// Some servers with tools forget to declare them.
		tools, err := collect(session.Tools(ctx, nil))
		if _, refused := errors.AsType[*jsonrpc.Error](err); err != nil && (has.Tools != nil || !refused || needsSignIn(err)) {
			return c, err
		}
		c.tools = s.entries(tools, has.Resources != nil)
		if has.Prompts != nil {
			if c.prompts, err = collect(session.Prompts(ctx, nil)); err != nil && ctx.Err() == nil {
				s.hub.options.Warn(fmt.Sprintf("the MCP server %s did not list its prompts: %v", s.name, err))
			}
		}
		return c, nil
	})
}

func collect[T any](items iter.Seq2[*T, error]) (all []*T, err error) {
	size := 0
	for item, err := range items {
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
			break
		}
		if err != nil {
			return nil, err
		}
		if item != nil {
			all = append(all, item)
		}
		encoded, _ := json.Marshal(item) // it was decoded from JSON
		if size += len(encoded); len(all) > maxListed || size > maxListedBytes {
			return nil, fmt.Errorf("its list has more than %d entries or %d MiB; set the server to offer less", maxListed, maxListedBytes>>20)
		}
	}
	return all, nil
}

func (s *server) entries(tools []*sdk.Tool, hasResources bool) []Entry {
	var entries []Entry
	for _, each := range tools {
		schema, portable := normalize(each.InputSchema)
		entries = append(entries, Entry{Spec: llm.ToolSpec{Doc: each.Description, Schema: schema}, Tool: each.Name, portable: portable})
	}
	if hasResources {
		entries = append(entries, resourceTools(s.name)...)
	}
	// Providers cache by exact prefix, and a server may list its tools in any order.
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Tool, b.Tool) })
	entries = slices.CompactFunc(entries, func(a, b Entry) bool { return a.Tool == b.Tool && a.Builtin == b.Builtin })
	for i := range entries {
		entries[i].Server = s.name
	}
	var others []string
	for name := range s.cfg.MCP {
		if name != s.name {
			others = append(others, name)
		}
	}
	assignNames(entries, others)
	return slices.DeleteFunc(entries, func(e Entry) bool { return s.settings.Disables(e.Tool) })
}

// assignNames gives one server's tools names that every provider accepts: SERVER_TOOL where that is
// valid and cannot be another's, and else its start with a hash. They depend on the names of the
// other servers, but not on what those offer or when they connect.
func assignNames(entries []Entry, otherServers []string) {
	spellings := map[string]int{}
	for _, e := range entries {
		spellings[strings.ToLower(e.Permission())]++ // models are forgiven the wrong letter case
	}
	for i, e := range entries {
		name := e.Permission()
		lower := strings.ToLower(name)
		taken := spellings[lower] > 1 || slices.Contains(strings.Fields(builtinNames), lower) ||
			slices.ContainsFunc(otherServers, func(other string) bool {
				prefix := strings.ToLower(config.MCPPermission(other, ""))
				return len(prefix) >= len(config.MCPPermission(e.Server, "")) && strings.HasPrefix(lower, prefix)
			})
		if !unicode.IsLetter(rune(name[0])) {
			name, taken = "mcp_"+name, true
		}
		if taken || len(name) > maxName {
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %t", e.Server, e.Tool, e.Builtin))
			suffix := fmt.Sprintf("_%x", sum[:4])
			name = name[:min(len(name), maxName-len(suffix))] + suffix
		}
		entries[i].Spec.Name = name
	}
}
