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
// in which the user agrees to what is put to them, and fails unless they were shown answer.
type opener func(p project, session string) (ask func(put dialog, answer string), stop func())

// dialog is how each interface puts something to the user, and how they agree.
type dialog struct {
	line, typed string // of `run --interactive`
	hint        string // ends it in the terminal
	kind, reply string // over HTTP
}

var approval = dialog{"[n]o: ", "y\r", "esc refuses", "permission", `{"reply": "once", "interactive": true}`}

// question is one whose first option has this label.
func question(label string) dialog {
	return dialog{"Your answer: ", "1\r", "esc dismisses", "question", rig.JSON(object{"answers": [][]string{{label}}})}
}

var nothing dialog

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

func openRun(p project, session string) (func(dialog, string), func()) {
	stop := func() {}
	return func(put dialog, answer string) {
		if put == nothing {
			p.Run(resuming(session, "run", "go")...).OK(answer)
			return
		}
		terminal := rig.OnTerminal(p.b, p.Command("run", "--interactive", "go"))
		stop = terminal.Close
		terminal.Await(put.line)
		terminal.Timed(put.typed, answer)
	}, func() { stop() }
}

func openTerminal(p project, session string) (func(dialog, string), func()) {
	const idle = "Ask anything"
	terminal := rig.OnTerminal(p.b, p.Command(resuming(session)...))
	terminal.Await(idle)
	return func(put dialog, answer string) {
		keys := "go\r"
		if put != nothing {
			terminal.Timed(keys, put.hint)
			keys = "\r"
		}
		terminal.Timed(keys, answer)
		terminal.Await(idle)
	}, terminal.Close
}

func openHTTP(p project, session string) (func(dialog, string), func()) {
	server := p.Serve()
	events := server.Follow("/event")
	if session == "" {
		session = create(server, "")
	}
	return func(put dialog, answer string) {
		server.Call("POST /session/"+session+"/prompt_async", message).Is(204)
		if put != nothing {
			server.Call("POST /"+put.kind+"/"+events.AwaitID(put.kind+".asked")+"/reply", put.reply).OK()
		}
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

// editor keeps the end of what the agent has said, and picks the first of any options.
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

func (*editor) RequestPermission(_ context.Context, request acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(request.Options[0].OptionId)}, nil
}

func openACP(p project, session string) (func(dialog, string), func()) {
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
	return func(_ dialog, answer string) {
		_, err := agent.Prompt(p.b.Context(), acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock("go")}})
		if said, _ := client.said.Load().(string); err != nil || !strings.Contains(said, answer) {
			p.b.Fatalf("want %q, got %q, %v", answer, said, err)
		}
	}, stop
}
