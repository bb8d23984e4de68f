package scale

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// This file has the turns that need an outside part: a service on loopback, or a real program.

// serve returns the host of a service that lasts as long as the row.
func (p project) serve(handler http.Handler) string {
	service := httptest.NewServer(handler)
	p.b.Cleanup(service.Close)
	return strings.Replace(service.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
}

func (p project) serveText(kind, body string) string {
	return p.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the result shows a loss, of this or of the reply
		w.Header().Set("Content-Type", kind)
		_, _ = io.WriteString(w, body)
	}))
}

// page returns the address of a page that the sandbox may reach.
func (p project) page(parts int, part string) string {
	host := p.serveText("text/html", "<title>Guide</title>"+p.repeat(parts, part))
	p.Config(rig.JSON(object{"sandbox": object{"allowed_hosts": []string{host}}}))
	return "http://" + host
}

const section = "<h2>Part %d</h2><p>Some <b>text</b> with <a href=next>a link</a>.</p><ul><li>One<li>Two</ul>"

func webfetch(p project) plan {
	return call("webfetch", object{"url": p.page(500, section)}, "## Part 7")
}

func browser(p project) plan {
	testenv.Program(p.b, "chromium")
	return callRare("browser", object{"action": "navigate", "url": p.page(50, section)}, "Part 7")
}

func websearch(p project) plan {
	results := p.repeat(10, `{"title": "Guide %d", "url": "https://example.org/%[1]d", "content": "`+strings.Repeat("How to begin. ", 20)+`"}, `)
	host := p.serveText("application/json", `{"results": [`+strings.TrimSuffix(results, ", ")+`]}`)
	p.Config(rig.JSON(object{"web_search": object{"provider": "searxng", "base_url": "http://" + host}}))
	return call("websearch", object{"query": "guide"}, "Guide 3")
}

// picture is a PNG of 800 by 600 pixels, or of ten times as many.
func (p project) picture() string {
	canvas := image.NewNRGBA(map[int]image.Rectangle{1: image.Rect(0, 0, 800, 600), 10: image.Rect(0, 0, 2560, 1875)}[p.size])
	for y := range canvas.Rect.Dy() {
		for x := range canvas.Rect.Dx() {
			canvas.SetNRGBA(x, y, color.NRGBA{uint8(x / 8 * 5), uint8(y / 8 * 3), uint8(x / 16 * (y / 16)), 255})
		}
	}
	var data bytes.Buffer
	testenv.Must(p.b, (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&data, canvas))
	return data.String()
}

func generateImage(p project) plan {
	address := "data:image/png;base64," + base64.StdEncoding.EncodeToString([]byte(p.picture()))
	host := p.serveText("application/json", `{"choices": [{"message": {"images": [{"type": "image_url", "image_url": {"url": "`+address+`"}}]}}]}`)
	p.Config(rig.JSON(object{
		"sandbox":      object{"allowed_hosts": []string{host}},
		"provider":     object{"openrouter": object{"options": object{"baseURL": "http://" + host, "apiKey": rig.APIKey}}},
		"experimental": object{"image_generation": true, "image_generation_model": "lab/painter"},
	}))
	return call("generate_image", object{"prompt": "a fox", "path": "fox.png"}, "Wrote fox.png").leaving("fox.png", "IEND")
}

func languageServer(p project) plan {
	testenv.Program(p.b, "gopls")
	p.Config(`{"lsp": true}`)
	p.Write("lib/go.mod", "module example.org/lib\n\ngo 1.22\n")
	p.Write("lib/lib.go", "package lib\n\nconst Limit = 1\n\n"+p.repeat(50, "func Use%d() int { return Limit }\n"))
	pl := callRare("lsp", object{"operation": "findReferences", "filePath": "lib/lib.go", "line": 3, "character": 7}, "Use7()")
	pl.rehearsed = true
	return pl
}

// serveMCP is the argument that makes this binary a local MCP server. The next is the size.
const serveMCP = "serve-mcp"

func runLocalMCP(size string) {
	n, _ := strconv.Atoi(size)
	_ = mcpServer(n).Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
}

func mcpServer(size int) *mcp.Server {
	server, records := mcp.NewServer(&mcp.Implementation{Name: "lab", Version: "1"}, nil), project{size: size}.repeat(200, "Record %d is here.\n")
	schema := object{"type": "object", "properties": object{"key": object{"type": "string"}}}
	for n := range 20 * size {
		tool := &mcp.Tool{Name: fmt.Sprint("look_up_", n), Description: strings.Repeat("Looks up a record. ", 10), InputSchema: schema}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: records}}}, nil
		})
	}
	server.AddResource(&mcp.Resource{URI: "note://all", Name: "all"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "note://all", Text: records}}}, nil
	})
	return server
}

func withLocalMCP(p project) string {
	self, err := os.Executable()
	testenv.Must(p.b, err)
	p.Config(rig.JSON(object{"mcp": object{"lab": object{
		"type": "local", "command": []string{self, serveMCP, strconv.Itoa(p.size)}, "sandbox": object{"readable_paths": []string{filepath.Dir(self)}},
	}}}))
	return ""
}

func lookUp() plan { return callRare("lab_look_up_7", object{"key": "all"}, "Record 7 ") }

func localMCP(p project) plan {
	withLocalMCP(p)
	return lookUp()
}

func (p project) remoteTools() http.Handler {
	server := mcpServer(p.size)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func remoteMCP(p project) plan {
	host := p.serve(p.remoteTools())
	p.Config(rig.JSON(object{"mcp": object{"lab": object{"type": "remote", "url": "http://" + host}}}))
	return lookUp()
}

func resourceOfMCP(p project) plan {
	withLocalMCP(p)
	return callRare("lab_read_resource", object{"uri": "note://all"}, "Record 7 ")
}
