package limits_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

const (
	asModel        = `{"provider": {"fake": {"options": {"baseURL": %q}}}}`
	asMCP          = `{"mcp": {"m": {"type": "remote", "transport": "streamable-http", "oauth": false, "timeout": 170000, "url": %q}}}`
	callMCP        = `{"name": "m_t", "arguments": {}}`
	asInstructions = `{"instructions": [%q]}`
)

func ofServers() []crossing {
	list := words{"mcp", "list"}
	tool := func(size int) string {
		return `{"name": "t", "inputSchema": {"type": "object"}, "description": "` + strings.Repeat("x", size) + `"}`
	}
	const pixel = `{"type": "image", "mimeType": "image/gif", "data": "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"}`
	return []crossing{
		{
			name: "the reply of another service", args: words{"models", "ollama"}, says: words{"64 MiB"},
			given: given(server(`{"provider": {"ollama": {"options": {"baseURL": %q}}}}`, endless(200, `{"a": "`, "x"))),
		},
		{
			name: "start of an MCP server", args: list, goesOn: true, says: words{"timeout"},
			given: given(settings(`{"mcp": {"m": {"type": "local", "command": ["sleep", "600"], "timeout": 100}}}`)),
		},
		{
			name: "images from an MCP server", given: given(server(asMCP, answering(strings.Repeat(pixel+",", 8)+pixel))),
			args: words{"run", "--auto", "go"}, goesOn: true, model: calls("call_tool", callMCP, "[image 8]\n[a further image, not shown]"),
		},
		{
			name: "files of skills at an address", goesOn: true, model: told(), says: words{"more than 1000 files"},
			given: given(server(`{"skills": {"urls": [%q]}}`, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"skills": [{"name": "s", "files": [%s"SKILL.md"]}]}`, numbered(`"f%d",`, 1000))
			}))),
		},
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
	return mcpServer(func(_ *http.Request, method string, id []byte) (int, string) {
		if method == "tools/list" {
			return 0, fmt.Sprintf(`{"nextCursor": %q, "tools": [%s]}`, id, tools)
		}
		return 0, ""
	})
}

// mcpServer has one tool, m_t. For each request, special may give a status or a result of its own.
func mcpServer(special func(r *http.Request, method string, id []byte) (status int, result string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			ID     json.RawMessage
			Method string
		}
		if data, _ := io.ReadAll(r.Body); json.Unmarshal(data, &call) != nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		} else if call.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		answer := `"error": {"code": -32601, "message": "no such method"}`
		switch status, result := special(r, call.Method, call.ID); {
		case status != 0:
			w.WriteHeader(status)
			return
		case result != "":
			answer = `"result": ` + result
		case call.Method == "initialize":
			w.Header().Set("Mcp-Session-Id", "s")
			answer = `"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "m", "version": "1"}}`
		case call.Method == "tools/list":
			answer = `"result": {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, %s}`, call.ID, answer)
	}
}

// answering is an MCP server whose tool returns content.
func answering(content string) http.HandlerFunc {
	return mcpServer(func(_ *http.Request, method string, _ []byte) (int, string) {
		if method == "tools/call" {
			return 0, `{"content": [` + content + `]}`
		}
		return 0, ""
	})
}

func TestAnMCPServerIsRestartedFiveTimesInARow(t *testing.T) {
	t.Parallel()
	var starts atomic.Int32
	failing := mcpServer(func(_ *http.Request, method string, _ []byte) (int, string) {
		switch {
		case method == "tools/call": // it has forgotten the session
			return http.StatusNotFound, ""
		case method == "initialize" && starts.Add(1) > 1:
			return http.StatusBadRequest, ""
		}
		return 0, ""
	})
	crossing{
		given: given(server(asMCP, failing)), args: words{"run", "--auto", "go"}, goesOn: true, says: words{"the MCP server m is not available"},
		model: append([]llmtest.Step{llmtest.Use("call_tool", callMCP)}, calls("call_tool", callMCP, "is not available")...),
	}.try(t)
	if starts.Load() != 1+5 {
		t.Errorf("it was started %d times", starts.Load())
	}
}

func TestFetchingHoldsUnderACap(t *testing.T) {
	pages := http.NewServeMux()
	pages.Handle("/endless", endless(200, "", "x"))
	pages.Handle("/again", http.RedirectHandler("/again", http.StatusFound))
	pages.HandleFunc("/packed", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer, piece := gzip.NewWriter(w), bytes.Repeat([]byte("x"), mib)
		for err := error(nil); err == nil; err = packer.Flush() {
			_, _ = packer.Write(piece) // Flush reports it
		}
	})
	s := httptest.NewServer(pages)
	t.Cleanup(s.Close)
	var all []crossing
	for page, says := range map[string]string{"endless": "10 MiB", "packed": "10 MiB", "again": "redirects"} {
		all = append(all, crossing{
			name: page, args: words{"run", "--allow-host", s.Listener.Addr().String(), "go"}, goesOn: true,
			model: calls("webfetch", `{"url": "`+s.URL+"/"+page+`"}`, says),
		})
	}
	tryAll(t, all)
}
