// Package acp is the front end for editors that speak the Agent Client Protocol.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	protocol "github.com/coder/acp-go-sdk"

	"kilogo/internal/api"
)

const sessionsPerPage = 100

// Bench is a workbench that its user closes.
type Bench interface {
	api.Workbench
	io.Closer
}

// Options connect the agent to an editor and to the engine.
type Options struct {
	In      io.Reader
	Out     io.Writer
	Version string
	// Open returns a bench for dir, or for the default folder if dir is empty. servers are the
	// editor's own MCP servers, as the `mcp` setting would hold them.
	Open func(dir string, servers map[string]any) (Bench, error)
}

// Serve answers the editor until it hangs up or ctx ends.
func Serve(ctx context.Context, options Options) error {
	a := &agent{Options: options, sessions: map[protocol.SessionId]*session{}}
	out, ended := &output{to: options.Out}, make(chan error, 1)
	in, screened := io.Pipe()
	go func() {
		ended <- screen(options.In, screened, out)
		screened.Close()
	}()
	a.mu.Lock() // the connection starts to read before it is returned
	a.editor = protocol.NewAgentSideConnection(a, out, in)
	a.mu.Unlock()
	select {
	case <-a.editor.Done():
	case <-ctx.Done():
	}
	a.mu.Lock()
	ids := slices.Collect(maps.Keys(a.sessions))
	a.mu.Unlock()
	var errs []error
	if len(ended) > 0 {
		errs = append(errs, <-ended)
	}
	for _, id := range ids {
		errs = append(errs, a.drop(id))
	}
	return errors.Join(errs...)
}

type agent struct {
	Options

	mu       sync.Mutex
	editor   *protocol.AgentSideConnection
	sessions map[protocol.SessionId]*session
}

func (a *agent) Initialize(context.Context, protocol.InitializeRequest) (protocol.InitializeResponse, error) {
	return protocol.InitializeResponse{
		ProtocolVersion: protocol.ProtocolVersionNumber,
		AgentInfo:       &protocol.Implementation{Name: "kilogo", Version: a.Version},
		AgentCapabilities: protocol.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    protocol.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: protocol.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: protocol.SessionCapabilities{
				Close: &protocol.SessionCloseCapabilities{}, Delete: &protocol.SessionDeleteCapabilities{},
				Fork: &protocol.SessionForkCapabilities{}, List: &protocol.SessionListCapabilities{},
				Resume: &protocol.SessionResumeCapabilities{},
			},
		},
	}, nil
}

func (a *agent) Authenticate(context.Context, protocol.AuthenticateRequest) (protocol.AuthenticateResponse, error) {
	return protocol.AuthenticateResponse{}, invalid(errors.New("sign in with `kilogo auth login`, in a terminal"))
}

func (a *agent) Logout(context.Context, protocol.LogoutRequest) (protocol.LogoutResponse, error) {
	return protocol.LogoutResponse{}, invalid(errors.New("sign out with `kilogo auth logout`, in a terminal"))
}

func (a *agent) NewSession(ctx context.Context, request protocol.NewSessionRequest) (protocol.NewSessionResponse, error) {
	s, err := a.open(ctx, request.Cwd, request.McpServers, api.Target{})
	if err != nil {
		return protocol.NewSessionResponse{}, err
	}
	return protocol.NewSessionResponse{SessionId: s.id, Modes: s.modes(), ConfigOptions: s.settings()}, nil
}

func (a *agent) LoadSession(ctx context.Context, request protocol.LoadSessionRequest) (protocol.LoadSessionResponse, error) {
	s, err := a.open(ctx, request.Cwd, request.McpServers, api.Target{SessionID: string(request.SessionId)})
	if err != nil {
		return protocol.LoadSessionResponse{}, err
	}
	return protocol.LoadSessionResponse{Modes: s.modes(), ConfigOptions: s.settings()}, failed(s.replay())
}

func (a *agent) ResumeSession(ctx context.Context, request protocol.ResumeSessionRequest) (protocol.ResumeSessionResponse, error) {
	s, err := a.open(ctx, request.Cwd, request.McpServers, api.Target{SessionID: string(request.SessionId)})
	if err != nil {
		return protocol.ResumeSessionResponse{}, err
	}
	return protocol.ResumeSessionResponse{Modes: s.modes(), ConfigOptions: s.settings()}, nil
}

func (a *agent) UnstableForkSession(ctx context.Context, request protocol.UnstableForkSessionRequest) (protocol.UnstableForkSessionResponse, error) {
	s, err := a.open(ctx, request.Cwd, request.McpServers, api.Target{SessionID: string(request.SessionId), Fork: true})
	if err != nil {
		return protocol.UnstableForkSessionResponse{}, err
	}
	return protocol.UnstableForkSessionResponse{SessionId: s.id, Modes: s.modes(), ConfigOptions: s.settings()}, nil
}

// open gives each session a bench of its own, because each may come with other MCP servers.
func (a *agent) open(ctx context.Context, dir string, servers []protocol.McpServer, target api.Target) (*session, error) {
	if !filepath.IsAbs(dir) {
		return nil, invalid(fmt.Errorf("cwd is %q; it must be an absolute path", dir))
	}
	if !target.Fork {
		if err := a.drop(protocol.SessionId(target.SessionID)); err != nil {
			return nil, failed(err)
		}
	}
	bench, err := a.Open(dir, serverSettings(servers))
	if err != nil {
		return nil, failed(err)
	}
	a.mu.Lock()
	editor := a.editor
	a.mu.Unlock()
	s, err := openSession(ctx, editor, bench, target)
	if err != nil {
		return nil, failed(errors.Join(err, bench.Close()))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sessions[s.id] = s
	// An editor drops updates for an id that it has yet to learn. A request's context ends once it is answered.
	context.AfterFunc(ctx, func() { s.offer(s.project.Commands) })
	return s, nil
}

func (a *agent) find(id protocol.SessionId) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[id]; s != nil {
		return s, nil
	}
	return nil, invalid(fmt.Errorf("session %q is not open; create or load it first", id))
}

func (a *agent) drop(id protocol.SessionId) error {
	a.mu.Lock()
	s := a.sessions[id]
	delete(a.sessions, id)
	a.mu.Unlock()
	if s == nil {
		return nil
	}
	return s.bench.Close()
}

func (a *agent) CloseSession(_ context.Context, request protocol.CloseSessionRequest) (protocol.CloseSessionResponse, error) {
	return protocol.CloseSessionResponse{}, failed(a.drop(request.SessionId))
}

func (a *agent) DeleteSession(_ context.Context, request protocol.DeleteSessionRequest) (protocol.DeleteSessionResponse, error) {
	remove := func(bench Bench) error { return bench.Delete(string(request.SessionId)) }
	s, notOpen := a.find(request.SessionId)
	if notOpen != nil {
		return protocol.DeleteSessionResponse{}, failed(a.visit("", remove))
	}
	// Until its first message, only its own bench knows of a session.
	return protocol.DeleteSessionResponse{}, failed(errors.Join(remove(s.bench), a.drop(s.id)))
}

func (a *agent) ListSessions(_ context.Context, request protocol.ListSessionsRequest) (response protocol.ListSessionsResponse, err error) {
	dir, skipped := "", 0
	if request.Cwd != nil {
		dir = *request.Cwd
	}
	if request.Cursor != nil {
		if skipped, err = strconv.Atoi(*request.Cursor); err != nil || skipped < 0 {
			return response, invalid(errors.New("the cursor is not one that kilogo gave"))
		}
	}
	var found []api.Session
	err = a.visit(dir, func(bench Bench) (err error) {
		found, err = bench.Sessions(api.SessionQuery{Everywhere: dir == "", Limit: skipped + sessionsPerPage + 1})
		return err
	})
	if found = found[min(skipped, len(found)):]; len(found) > sessionsPerPage {
		found, response.NextCursor = found[:sessionsPerPage], new(strconv.Itoa(skipped+sessionsPerPage))
	}
	for _, each := range found {
		response.Sessions = append(response.Sessions, protocol.SessionInfo{
			SessionId: protocol.SessionId(each.ID), Cwd: each.Directory, Title: &each.Title,
			UpdatedAt: new(time.UnixMilli(each.Time.Updated).UTC().Format(time.RFC3339)),
		})
	}
	return response, failed(err)
}

func (a *agent) visit(dir string, work func(Bench) error) error {
	bench, err := a.Open(dir, nil)
	if err != nil {
		return err
	}
	return errors.Join(work(bench), bench.Close())
}

func (a *agent) Prompt(ctx context.Context, request protocol.PromptRequest) (protocol.PromptResponse, error) {
	s, err := a.find(request.SessionId)
	if err != nil {
		return protocol.PromptResponse{}, err
	}
	reason, err := s.prompt(ctx, request.Prompt)
	return protocol.PromptResponse{StopReason: reason}, err
}

// Cancel has nothing left to do: the connection has cancelled the prompt's context.
func (a *agent) Cancel(context.Context, protocol.CancelNotification) error { return nil }

func (a *agent) SetSessionMode(_ context.Context, request protocol.SetSessionModeRequest) (protocol.SetSessionModeResponse, error) {
	s, err := a.find(request.SessionId)
	if err == nil {
		err = s.choose(modeSetting, string(request.ModeId))
	}
	return protocol.SetSessionModeResponse{}, err
}

func (a *agent) SetSessionConfigOption(_ context.Context, request protocol.SetSessionConfigOptionRequest) (response protocol.SetSessionConfigOptionResponse, err error) {
	choice := request.ValueId
	if choice == nil {
		return response, invalid(errors.New("kilogo has no boolean option"))
	}
	s, err := a.find(choice.SessionId)
	if err != nil {
		return response, err
	}
	err = s.choose(choice.ConfigId, string(choice.Value))
	response.ConfigOptions = s.settings()
	return response, err
}

// Editors show an error's message and not its data, so the cause goes there.
func invalid(err error) error {
	failure := protocol.NewInvalidParams(nil)
	failure.Message = err.Error()
	return failure
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	failure := protocol.NewInternalError(nil)
	failure.Message = err.Error()
	return failure
}
