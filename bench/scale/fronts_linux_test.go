package scale

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// An opener starts an interface in a session, which is new if its id is empty. ask takes one turn,
// and fails unless the user was shown answer.
type opener func(p project, session string) (ask func(answer string), stop func())

var fronts = []struct {
	name string
	open opener
}{{"run", openRun}, {"terminal", openTerminal}, {"http", openHTTP}, {"acp", openACP}}

func resuming(session string, args ...string) []string {
	if session == "" {
		return args
	}
	return append(args, "--session", session)
}

func openRun(p project, session string) (func(string), func()) {
	return func(answer string) { p.Run(resuming(session, "run", "go")...).OK(answer) }, func() {}
}

func openTerminal(p project, session string) (func(string), func()) {
	const idle = "Ask anything"
	terminal := rig.OnTerminal(p.b, p.Command(resuming(session)...))
	terminal.Await(idle)
	return func(answer string) {
		terminal.Timed("go\r", answer)
		terminal.Await(idle)
	}, terminal.Close
}

func openHTTP(p project, session string) (func(string), func()) {
	server := p.Serve()
	events := server.Follow("/event")
	if session == "" {
		session = create(server, "")
	}
	return func(answer string) {
		server.Call("POST /session/"+session+"/prompt_async", message).Is(204)
		events.Await("message.part.updated", answer)
		events.Await("session.idle", session)
	}, server.Stop
}

const message = `{"parts": [{"type": "text", "text": "go"}]}`

func create(server *rig.Server, title string) string {
	return server.Call("POST /session", rig.JSON(object{"title": title})).OK().ID()
}

func prompt(server *rig.Server, session, answer string) {
	server.Call("POST /session/"+session+"/message", message).OK(answer)
}

// editor keeps the end of what the agent has said.
type editor struct {
	acp.Client // the agent must call nothing else
	said       atomic.Value
}

func (e *editor) SessionUpdate(_ context.Context, notification acp.SessionNotification) error {
	if chunk := notification.Update.AgentMessageChunk; chunk != nil && chunk.Content.Text != nil {
		said, _ := e.said.Load().(string)
		e.said.Store(said[max(len(said)-100, 0):] + chunk.Content.Text.Text)
	}
	return nil
}

func openACP(p project, session string) (func(string), func()) {
	client, id := &editor{}, acp.SessionId(session)
	agent, stop := p.ACP(client)
	if session == "" {
		created, err := agent.NewSession(p.b.Context(), acp.NewSessionRequest{Cwd: p.Dir, McpServers: []acp.McpServer{}})
		testenv.Must(p.b, err)
		id = created.SessionId
	} else {
		_, err := agent.LoadSession(p.b.Context(), acp.LoadSessionRequest{SessionId: id, Cwd: p.Dir, McpServers: []acp.McpServer{}})
		testenv.Must(p.b, err)
	}
	return func(answer string) {
		_, err := agent.Prompt(p.b.Context(), acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock("go")}})
		if said, _ := client.said.Load().(string); err != nil || !strings.Contains(said, answer) {
			p.b.Fatalf("want %q, got %q, %v", answer, said, err)
		}
	}, stop
}
