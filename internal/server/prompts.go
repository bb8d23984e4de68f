package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

type choices struct {
	MessageID string             `json:"messageID,omitempty"`
	Agent     string             `json:"agent,omitempty"`
	Variant   string             `json:"variant,omitempty"`
	Editor    *api.EditorContext `json:"editorContext,omitempty"`
}

type promptInput struct {
	choices
	Parts   []partInput     `json:"parts"`
	Model   *api.ModelRef   `json:"model,omitempty"`
	System  string          `json:"system,omitempty" desc:"Goes with the message, so that the system prompt stays cached"`
	Tools   map[string]bool `json:"tools,omitempty" desc:"false takes a tool away for this turn"`
	NoReply bool            `json:"noReply,omitempty"`
	Format  *struct {
		Type string `json:"type" enum:"text"`
	} `json:"format,omitempty"`
}

type partInput struct {
	Type      string `json:"type" enum:"text,file,agent,subtask"`
	Text      string `json:"text,omitempty"`
	Synthetic bool   `json:"synthetic,omitempty"`
	Ignored   bool   `json:"ignored,omitempty"`
	URL       string `json:"url,omitempty" desc:"A data: URL, or a file: URL in the workspace"`
	MIME      string `json:"mime,omitempty"`
	Filename  string `json:"filename,omitempty"`
	Name      string `json:"name,omitempty" desc:"Of an agent part's agent"`
	Agent     string `json:"agent,omitempty" desc:"Of a subtask"`
	Prompt    string `json:"prompt,omitempty" desc:"Of a subtask"`
}

type commandInput struct {
	choices
	Command   string      `json:"command"`
	Arguments string      `json:"arguments,omitempty"`
	Model     string      `json:"model,omitempty" desc:"provider/model"`
	Parts     []partInput `json:"parts,omitempty"`
}

type shellInput struct {
	choices
	Command string        `json:"command"`
	Model   *api.ModelRef `json:"model,omitempty"`
}

type modelInput struct {
	ProviderID string `json:"providerID,omitempty"`
	ModelID    string `json:"modelID,omitempty"`
}

func (s *Server) promptRoutes() {
	onSession(s, "POST /session/{sessionID}/message", "session.prompt", "Run a turn, and get its last message",
		func(ctx context.Context, session *hub.Session, in sessionBody[promptInput]) (protocol.Message, error) {
			prompt, err := in.Body.prompt(session.Folder)
			if err != nil {
				return protocol.Message{}, err
			}
			return converse(ctx, session, prompt)
		})
	onSession(s, "POST /session/{sessionID}/prompt_async", "session.promptAsync", "Queue a turn",
		func(_ context.Context, session *hub.Session, in sessionBody[promptInput]) (route.None, error) {
			prompt, err := in.Body.prompt(session.Folder)
			if err == nil {
				_, err = session.Prompt(prompt, "")
			}
			return route.None{}, err
		})
	onSession(s, "POST /session/{sessionID}/command", "session.command", "Run a command's turn",
		func(ctx context.Context, session *hub.Session, in sessionBody[commandInput]) (protocol.Message, error) {
			prompt := in.Body.with(nil)
			prompt.Command, prompt.Text, prompt.Model = in.Body.Command, in.Body.Arguments, in.Body.Model
			if err := addParts(&prompt, session.Folder, in.Body.Parts); err != nil {
				return protocol.Message{}, err
			}
			return converse(ctx, session, prompt)
		})
	onSession(s, "POST /session/{sessionID}/shell", "session.shell", "Run the user's own shell line in the sandbox",
		func(ctx context.Context, session *hub.Session, in sessionBody[shellInput]) (protocol.Message, error) {
			prompt := in.Body.with(in.Body.Model)
			prompt.Shell, prompt.Text = true, in.Body.Command
			return converse(ctx, session, prompt)
		})
	onSession(s, "POST /session/{sessionID}/summarize", "session.summarize", "Compact the conversation", builtIn("compact"))
	onSession(s, "POST /session/{sessionID}/init", "session.init", "Write the project's AGENTS.md", builtIn("init"))
	type abort struct {
		inSession
		Token string `query:"token" desc:"Stop only the turn that was given this token"`
	}
	onStored(s, "POST /session/{sessionID}/abort", "session.abort", "Stop the running turn and those that wait",
		func(_ context.Context, f *hub.Folder, info api.Session, in abort) (bool, error) {
			f.Abort(info.ID, in.Token)
			return true, nil
		})
	type drain struct {
		Token string `json:"token"`
	}
	onStored(s, "POST /kilocode/session/{sessionID}/drain", "kilocode.drainSession", "Wait for a session's turns, then send session.drained",
		func(ctx context.Context, f *hub.Folder, info api.Session, in sessionBody[drain]) (bool, error) {
			return done(f.Drain(ctx, info.ID, in.Body.Token))
		})

	onSession(s, "POST /kilogo/session/{sessionID}/turn", "kilogo.turn", "Queue a turn, with all of kilogo's options",
		func(_ context.Context, session *hub.Session, in sessionBody[protocol.Turn]) (route.None, error) {
			prompt := in.Body.Prompt
			if isEmpty(prompt) || prompt.MaxSteps < 0 || prompt.MaxCost < 0 {
				return route.None{}, route.Invalid("a prompt needs text, a file or a command, and no limit below 0")
			}
			_, err := session.Prompt(prompt, in.Body.Token)
			return route.None{}, err
		})
	onStored(s, "POST /kilogo/session/{sessionID}/steer", "kilogo.steer", "Add a message to the running turn; false if there is none",
		func(_ context.Context, f *hub.Folder, info api.Session, in sessionBody[protocol.Steering]) (bool, error) {
			return f.Steer(info.ID, in.Body.Text), nil
		})
}

// converse runs a turn. Once that has a message, a failure is told in it, as Kilo does.
func converse(ctx context.Context, session *hub.Session, prompt api.Prompt) (protocol.Message, error) {
	turn, err := session.Prompt(prompt, "")
	if err != nil {
		return protocol.Message{}, err
	}
	last, err := turn.Wait(ctx)
	if last == nil || err != nil && last.Info.Role != api.Assistant {
		return protocol.Message{}, cmp.Or(err, route.Invalid("there was nothing to do"))
	}
	if err != nil && last.Info.Error == nil {
		last.Info.Error = api.AsError(err)
	}
	return protocol.MessageOf(*last), nil
}

func builtIn(command string) func(context.Context, *hub.Session, sessionBody[modelInput]) (bool, error) {
	return func(ctx context.Context, session *hub.Session, in sessionBody[modelInput]) (bool, error) {
		prompt := choices{}.with(&api.ModelRef{ProviderID: in.Body.ProviderID, ModelID: in.Body.ModelID})
		prompt.Command = command
		turn, err := session.Prompt(prompt, "")
		if err == nil {
			_, err = turn.Wait(ctx)
		}
		return done(err)
	}
}

func (c choices) with(model *api.ModelRef) api.Prompt {
	prompt := api.Prompt{MessageID: c.MessageID, Agent: c.Agent, Variant: c.Variant, Editor: c.Editor}
	if model != nil && model.ModelID != "" {
		prompt.Model, prompt.Variant = model.ProviderID+"/"+model.ModelID, cmp.Or(c.Variant, model.Variant)
	}
	return prompt
}

func isEmpty(prompt api.Prompt) bool {
	return strings.TrimSpace(prompt.Text+prompt.Piped+prompt.Command) == "" && len(prompt.Files)+len(prompt.Notes) == 0
}

func (in promptInput) prompt(files api.Viewer) (api.Prompt, error) {
	prompt := in.with(in.Model)
	if err := addParts(&prompt, files, in.Parts); err != nil {
		return prompt, err
	}
	if isEmpty(prompt) {
		return prompt, route.Invalid("there is no message; give a part with text or a file")
	}
	if prompt.NoReply = in.NoReply; in.System != "" {
		prompt.Notes = append(prompt.Notes, in.System)
	}
	for _, name := range slices.Sorted(maps.Keys(in.Tools)) {
		rule := api.Rule{Permission: name, Pattern: "*", Action: "deny"}
		if in.Tools[name] {
			rule.Action = "allow" // which only makes an exception from "*": false
		} else if name == "write" || name == "apply_patch" {
			rule.Permission = "edit"
		}
		prompt.Rules = append(prompt.Rules, rule)
	}
	return prompt, nil
}

func addParts(prompt *api.Prompt, files api.Viewer, parts []partInput) error {
	said := []string{prompt.Text}
	for _, part := range parts {
		switch {
		case part.Type == "file":
			data, err := part.content(files)
			if err != nil {
				return err
			}
			prompt.Files = append(prompt.Files, api.Attachment{Name: cmp.Or(part.Filename, "attachment"), Data: data})
		case part.Type == "agent":
			prompt.Notes = append(prompt.Notes, fmt.Sprintf("Hand this request to the subagent %q with the task tool.", part.Name))
		case part.Type == "subtask":
			said = append(said, fmt.Sprintf("Hand this to the subagent %q with the task tool:\n%s", part.Agent, part.Prompt))
		case part.Ignored:
		case part.Synthetic:
			prompt.Notes = append(prompt.Notes, part.Text)
		default:
			said = append(said, part.Text)
		}
	}
	prompt.Text = strings.Join(slices.DeleteFunc(said, func(text string) bool { return text == "" }), "\n")
	return nil
}

func (part *partInput) content(files api.Viewer) ([]byte, error) {
	if rest, ok := strings.CutPrefix(part.URL, "data:"); ok {
		kind, encoded, _ := strings.Cut(rest, ",")
		if strings.HasSuffix(kind, ";base64") {
			return base64.StdEncoding.DecodeString(encoded)
		}
		text, err := url.PathUnescape(encoded)
		return []byte(text), err
	}
	address, err := url.Parse(part.URL)
	if err != nil || address.Scheme != "file" {
		return nil, route.Invalid("a file part needs a data: URL, or a file: URL in the workspace")
	}
	part.Filename = cmp.Or(part.Filename, path.Base(address.Path))
	return files.Read(address.Path)
}
