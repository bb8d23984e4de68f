// Package mcp_test drives MCP servers through the real binary. The test binary doubles as a local server.
package mcp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/e2e/rig"
)

type object = map[string]any

func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "serve":
		fmt.Println("A banner, which is no message")
		fmt.Println(`{"level": "info"}`)
		_ = newServer(os.Args[2:]...).Run(context.Background(), &sdk.StdioTransport{}) // it ends with its input
	case "count":
		_ = newServer(os.Getenv("COUNT")).Run(context.Background(), &sdk.StdioTransport{}) // it ends with its input
	case "install": // like npx, it serves only once it has fetched something through the proxy
		proxy := func(*http.Request) (*url.URL, error) { return url.Parse(os.Getenv("HTTP_PROXY")) }
		http.DefaultTransport = &http.Transport{Proxy: proxy}
		if browse(os.Args[2]) == nil {
			_ = newServer().Run(context.Background(), &sdk.StdioTransport{}) // it ends with its input
		}
	case "hang":
		_ = exec.Command(os.Args[0], "sleep", os.Args[2]).Run() // it is to be killed
	case "sleep":
		time.Sleep(time.Minute)
	case "conform":
		if err := conform(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	default:
		os.Exit(rig.Main(m))
	}
}

// newServer returns a server with tools for trying things out or, given a number, with that many dull ones.
func newServer(args ...string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "sample", Version: "1"}, nil)
	type input struct {
		Text string `json:"text,omitempty"`
	}
	add := func(name, doc string, run func(context.Context, *sdk.CallToolRequest, string) (string, error)) {
		sdk.AddTool(server, &sdk.Tool{Name: name, Description: doc}, func(ctx context.Context, req *sdk.CallToolRequest, in input) (*sdk.CallToolResult, any, error) {
			text, err := run(ctx, req, in.Text)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
		})
	}
	plain := func(name string, run func(string) (string, error)) {
		add(name, "A tool.", func(_ context.Context, _ *sdk.CallToolRequest, text string) (string, error) { return run(text) })
	}
	if len(args) > 0 {
		count, _ := strconv.Atoi(args[0])
		for i := range count {
			add(fmt.Sprint("look_up_record_", i), strings.Repeat("Looks up a record. ", 10), func(context.Context, *sdk.CallToolRequest, string) (string, error) {
				return fmt.Sprint("record ", i), nil
			})
		}
		return server
	}
	plain("echo", func(text string) (string, error) { return "echo: " + text, nil })
	plain("dotted.name", func(string) (string, error) { return "reached the dotted one", nil })
	plain("env", func(name string) (string, error) { return name + "=[" + os.Getenv(name) + "]", nil })
	plain("big", func(string) (string, error) { return "start" + strings.Repeat("x", 20<<20) + "finish", nil })
	plain("write", func(path string) (string, error) { return "written", os.WriteFile(path, []byte("new"), 0o600) })
	plain("crash", func(string) (string, error) { os.Exit(3); return "", nil })
	plain("read", func(path string) (string, error) { data, err := os.ReadFile(path); return string(data), err })
	plain("get", func(address string) (string, error) {
		resp, err := http.Get(address)
		if err != nil {
			return "", err
		}
		return "got " + resp.Status, resp.Body.Close()
	})
	plain("grow", func(string) (string, error) {
		plain("grown", func(string) (string, error) { return "a new tool", nil })
		return "grew", nil
	})
	add("stall", "Never answers.", func(ctx context.Context, _ *sdk.CallToolRequest, _ string) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	add("ask", "Asks the user.", func(ctx context.Context, req *sdk.CallToolRequest, _ string) (string, error) {
		form := object{"type": "object", "properties": object{"age": object{"type": "integer"}, "ok": object{"type": "boolean", "default": true}}}
		reply, err := req.Session.Elicit(ctx, &sdk.ElicitParams{Message: "Who are you?", RequestedSchema: form})
		return rig.JSON(reply), err
	})
	server.AddTool(&sdk.Tool{Name: "picture", InputSchema: object{"type": "object"}}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var picture bytes.Buffer
		err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
		const afterHeader, noteWithBadChecksum = 33, "\x00\x00\x00\x01tEXtx\x00\x00\x00\x00"
		data := slices.Insert(picture.Bytes(), afterHeader, []byte(noteWithBadChecksum)...)
		return &sdk.CallToolResult{Content: []sdk.Content{
			&sdk.ImageContent{MIMEType: "image/png", Data: data}, &sdk.ImageContent{MIMEType: "image/png", Data: []byte{0, 1}},
		}}, err
	})
	server.AddResource(&sdk.Resource{URI: "note://one", Name: "one"}, func(context.Context, *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: "note://one", Text: "the first note"}}}, nil
	})
	greet := &sdk.Prompt{Name: "greet", Arguments: []*sdk.PromptArgument{{Name: "who", Required: true}, {Name: "how"}}}
	server.AddPrompt(greet, func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		text := fmt.Sprintf("Greet <%s> <%s>", req.Params.Arguments["who"], req.Params.Arguments["how"])
		return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: text}}}}, nil
	})
	return server
}

func self() string {
	path, _ := os.Executable() // an empty one fails the test
	return path
}

// local returns the entry of a server that this binary plays.
func local(args ...string) object {
	return object{"type": "local", "cwd": ".", "command": append([]string{self()}, args...), "sandbox": object{"readable_paths": []string{filepath.Dir(self())}}}
}

func with(server object, key string, value any) object {
	if inner, ok := strings.CutPrefix(key, "sandbox."); ok {
		server["sandbox"].(object)[inner] = value
	} else {
		server[key] = value
	}
	return server
}

func configure(r *rig.Rig, servers object) { r.Config(rig.JSON(object{"mcp": servers})) }

// eventually waits for something that gives no signal.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// browse does what a browser would for a user who approves at once.
func browse(address string) error {
	resp, err := http.Get(address)
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		err = errors.New(resp.Status)
	}
	return errors.Join(err, resp.Body.Close())
}
