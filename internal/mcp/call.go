package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/mcp/oauth"
	"kilogo/internal/policy"
	"kilogo/internal/rest"
	"kilogo/internal/tool"
)

const titleBytes = 120

// Caller is the agent on whose behalf servers are called.
type Caller struct {
	Limits clip.Limits
	Spill  *clip.Spill
	// Inquire puts a server's questions to the user. If nil, they are declined.
	Inquire func(context.Context, []api.QuestionItem) [][]string
	// Changing is called before a call that can change the workspace, and may refuse it. What it
	// returns is called afterwards.
	Changing func(context.Context) (done func() error, err error)
}

// call is a request under way.
type call struct {
	ctx      context.Context
	caller   Caller
	deadline *time.Timer
	limit    time.Duration
}

// Entries returns the tools that the servers have at the moment.
func (h *Hub) Entries() (entries []Entry) {
	for _, s := range h.all() {
		entries = append(entries, s.now().catalog.tools...)
	}
	return entries
}

// Tool returns the tool that calls an entry.
func (h *Hub) Tool(entry Entry, caller Caller) tool.Tool {
	return tool.Tool{ToolSpec: entry.Spec, Prepare: func(args json.RawMessage) (tool.Invocation, error) {
		if args = bytes.TrimSpace(args); len(args) == 0 || string(args) == "null" {
			args = []byte("{}")
		}
		if args[0] != '{' || !json.Valid(args) {
			return tool.Invocation{}, errors.New("the arguments must be a JSON object")
		}
		return tool.Invocation{
			Needs: []policy.Access{{Permission: entry.Permission(), Subject: "*"}},
			Run:   func(ctx context.Context) (tool.Result, error) { return h.run(ctx, entry, args, caller) },
		}, nil
	}}
}

func (h *Hub) run(ctx context.Context, entry Entry, args json.RawMessage, caller Caller) (tool.Result, error) {
	s, err := h.find(entry.Server)
	if err != nil {
		return tool.Result{}, err
	}
	// The session's list of tools may be older than this setting.
	if s.settings.Disables(entry.Tool) {
		return tool.Result{}, fmt.Errorf("the user has disabled %s", entry.Spec.Name)
	}
	reply, notes, err := s.request(ctx, caller, func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
		if entry.Builtin {
			return useResources(ctx, session, entry.Tool, args)
		}
		return session.CallTool(ctx, &sdk.CallToolParams{Name: entry.Tool, Arguments: args})
	})
	if err != nil {
		reply = &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: err.Error()}}}
	}
	text, images := render(reply)
	output := clip.NewOutput(caller.Limits, caller.Spill)
	_, _ = io.WriteString(output, cmp.Or(text, "(no text)")) // it reports a failure to save in its text
	text, truncated := output.Close()
	if text = strings.Join(append([]string{text}, notes...), "\n\n"); reply.IsError {
		return tool.Result{}, &failure{text, err}
	}
	return tool.Result{Text: text, Images: images, Title: clip.Line(string(args), 0, titleBytes), Metadata: map[string]any{"truncated": truncated}}, nil
}

// failure is an error whose message has been clipped.
type failure struct {
	text  string
	cause error
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.cause }

type exchange func(context.Context, *sdk.ClientSession) (*sdk.CallToolResult, error)

// request is the one path to a server. Its notes tell the model what the sandbox did meanwhile.
func (s *server) request(ctx context.Context, caller Caller, send exchange) (reply *sdk.CallToolResult, notes []string, err error) {
	if s.writes() {
		done, err := caller.Changing(ctx)
		if err != nil {
			return nil, nil, err
		}
		defer func() {
			if err := done(); err != nil {
				notes = append(notes, fmt.Sprintf("This call may not be undoable: %v", err))
			}
		}()
	}
	ctx, end := s.begin(ctx, caller)
	defer end()
	l, reply, err := s.send(ctx, send)
	if errors.Is(err, sdk.ErrSessionMissing) { // the server has restarted, and has not acted on the request
		l, reply, err = s.send(ctx, send)
	}
	if l != nil && l.process != nil {
		complaint := ""
		if err == nil && reply.IsError {
			complaint, _ = render(reply)
		}
		notes = l.process.box.AfterCommand(l.process.dir, complaint, 0)
	}
	if needed, ok := errors.AsType[*oauth.Needed](err); ok {
		err = s.unavailable(needed)
		s.hub.options.Warn(err.Error())
	}
	return reply, notes, err
}

func (s *server) begin(ctx context.Context, caller Caller) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &call{ctx: ctx, caller: caller, limit: s.timeout(cmp.Or(time.Duration(s.cfg.Experimental.MCPTimeout)*time.Millisecond, defaultCallTimeout))}
	c.deadline = time.AfterFunc(c.limit, func() {
		cancel(fmt.Errorf("the MCP server %s did not answer within %v, and may or may not have acted; the user can raise its timeout", s.name, c.limit))
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, c)
	return ctx, func() {
		c.deadline.Stop()
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls = slices.DeleteFunc(s.calls, func(each *call) bool { return each == c })
	}
}

func (s *server) send(ctx context.Context, send exchange) (*link, *sdk.CallToolResult, error) {
	l, err := s.connected(ctx)
	if err == nil && l.process != nil {
		err = l.process.box.Refresh()
	}
	if err != nil {
		return nil, nil, err
	}
	reply, err := rest.Await(ctx, func() (*sdk.CallToolResult, error) { return send(ctx, l.session) })
	if err == nil || ctx.Err() != nil {
		return l, reply, cmp.Or(context.Cause(ctx), err)
	}
	if errors.Is(err, sdk.ErrSessionMissing) || errors.Is(err, sdk.ErrConnectionClosed) || errors.Is(err, io.EOF) {
		if l.process != nil {
			err = l.process.explain(err)
		}
		l.lose(err)
		s.until(ctx, func(now state) bool { return now.link != l })
		err = fmt.Errorf("the connection to the MCP server %s was lost, and is being made again: %w", s.name, err)
	}
	return l, nil, err
}

func needsSignIn(err error) bool {
	_, needed := errors.AsType[*oauth.Needed](err)
	return needed
}
