package limits_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

const (
	asModel        = `{"provider": {"fake": {"options": {"baseURL": %q}}}}`
	asMCP          = `{"mcp": {"m": {"type": "remote", "transport": "streamable-http", "oauth": false, "timeout": 170000, "url": %q}}}`
	asInstructions = `{"instructions": [%q]}`
)

func ofServers() []crossing {
	list := words{"mcp", "list"}
	tool := func(size int) string {
		return `{"name": "t", "inputSchema": {"type": "object"}, "description": "` + strings.Repeat("x", size) + `"}`
	}
	return []crossing{
		{name: "an event of a reply", given: given(server(asModel, endless(200, "data: ", "x"))), says: words{"event of over 16 MiB", "Check the"}},
		{name: "a reply", given: given(server(asModel, endless(200, "", ": "+strings.Repeat("x", 30*kib)+"\n\n"))), says: words{"256 MiB", "Set limit.output"}},
		{name: "the text of an error", given: given(server(asModel, endless(400, "Refused. ", "x"))), says: words{"Refused."}},
		{name: "redirects of a model", given: given(server(asModel, http.RedirectHandler("/again", http.StatusTemporaryRedirect))), says: words{"redirect"}},
		{name: "retries", model: slices.Repeat([]llmtest.Step{{Status: 503, RetryAfter: "0.001", Body: "Busy."}}, 8), says: words{"Busy", "Gave up after attempt 8"}},
		{name: "a wait for a retry", model: []llmtest.Step{{Status: 429, RetryAfter: "121", Body: "Later."}}, says: words{"Later", "wait of 2m1s; try again then"}},
		{name: "instructions from an address", given: given(server(asInstructions, endless(200, "", "x"))), goesOn: true, model: told(), says: words{"larger than 512 KiB"}},
		{name: "entries of an MCP list", given: given(server(asMCP, endlessList(strings.Repeat(tool(1)+",", 999)+tool(1)))), args: list, goesOn: true, says: words{"10000 entries", "offer less"}},
		{name: "size of an MCP list", given: given(server(asMCP, endlessList(tool(2*mib)))), args: list, goesOn: true, says: words{"32 MiB", "offer less"}},
		{name: "a message of a remote MCP server", given: given(server(asMCP, endless(200, `{"a": "`, "x"))), args: list, goesOn: true, says: words{"over 64 MiB; check the address"}},
		{name: "a message of a local MCP server", given: given(settings(`{"mcp": {"m": {"type": "local", "command": ["cat", "/dev/zero"]}}}`)), args: list, goesOn: true, says: words{"more than 64 MiB"}},
	}
}

// server starts handler, and fills its address into the user's settings.
func server(format string, handler http.Handler) maker {
	return func(t *testing.T, r *rig.Rig) {
		s := httptest.NewServer(handler)
		t.Cleanup(s.Close)
		r.Config(fmt.Sprintf(format, s.URL))
	}
}

// endless repeats unit until the client hangs up.
func endless(status int, start, unit string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasPrefix(start, "{") {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(status)
		piece := []byte(strings.Repeat(unit, 64*kib/len(unit)))
		for _, err := io.WriteString(w, start); err == nil; {
			_, err = w.Write(piece)
		}
	}
}

// endlessList is an MCP server that has another page after each.
func endlessList(tools string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(r.Body).Decode(&call) != nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		answer := `"error": {"code": -32601, "message": "no such method"}`
		switch {
		case call.ID == nil:
			w.WriteHeader(http.StatusAccepted)
			return
		case call.Method == "initialize":
			answer = `"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "m", "version": "1"}}`
		case call.Method == "tools/list":
			answer = fmt.Sprintf(`"result": {"nextCursor": %q, "tools": [%s]}`, call.ID, tools)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, %s}`, call.ID, answer)
	}
}
