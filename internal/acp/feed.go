package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	protocol "github.com/coder/acp-go-sdk"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

// feed turns a session's messages into the protocol's updates.
type feed struct {
	send      func(protocol.SessionUpdate)
	directory string

	reply string          // the id of the model's latest message
	shown map[string]bool // its parts that the editor has, whole or in pieces
}

func (f *feed) show(event api.Event) {
	switch {
	case event.Message != nil && event.Message.ID != f.reply && event.Message.Role == api.Assistant && !event.Message.Summary:
		f.reply, f.shown = event.Message.ID, map[string]bool{}
	case event.Delta != nil:
		f.shown[event.Delta.PartID] = true
		f.prose(event.Delta.Type, event.Delta.Text)
	case event.Retry != nil:
		next := cmp.Or(event.Retry.Fallback, "again")
		f.remark(fmt.Sprintf("%v. Trying %s in %s; the reply starts over.", event.Retry.Error, next, event.Retry.Wait.Round(time.Second)))
	case event.Part != nil && event.Part.MessageID == f.reply:
		f.part(*event.Part)
	}
}

func (f *feed) replay(message api.Message) {
	if text := message.Text(); message.Info.Role == api.User && text != "" {
		f.send(protocol.UpdateUserMessageText(text))
	}
	f.show(api.Event{Message: &message.Info})
	for _, part := range message.Parts {
		if part.State != nil && part.State.Status == api.Running {
			part.State = &api.ToolState{Status: api.Failed, Input: part.State.Input, Error: "interrupted"}
		}
		f.show(api.Event{Part: &part})
	}
}

// remark is kilogo's own word. It may quote a repository, so it is fenced and not read as Markdown.
func (f *feed) remark(text string) {
	f.send(protocol.UpdateAgentMessageText("\n\n" + term.Fence("", text) + "\n\n"))
}

func (f *feed) prose(kind api.PartType, text string) {
	switch {
	case text == "":
	case kind == api.TextPart:
		f.send(protocol.UpdateAgentMessageText(text))
	case kind == api.ReasoningPart:
		f.send(protocol.UpdateAgentThoughtText(text))
	}
}

func (f *feed) part(part api.Part) {
	if part.Type != api.ToolPart || part.State == nil {
		if !f.shown[part.ID] {
			f.prose(part.Type, part.Text)
		}
		return
	}
	id, state, call := protocol.ToolCallId(part.CallID), part.State, f.describe(part.Tool, part.State.Input)
	if !f.shown[part.ID] {
		f.shown[part.ID] = true
		f.send(protocol.StartToolCall(id, call.title, protocol.WithStartKind(call.kind), protocol.WithStartLocations(call.locations),
			protocol.WithStartRawInput(state.Input), protocol.WithStartStatus(protocol.ToolCallStatusInProgress)))
	}
	status, content := protocol.ToolCallStatusCompleted, call.content
	diff, _ := state.Metadata["diff"].(string)
	latest, _ := state.Metadata["output"].(string)
	switch {
	case state.Status == api.Running && latest == "":
		return
	case state.Status == api.Running:
		status, content = protocol.ToolCallStatusInProgress, []protocol.ToolCallContent{fenced("", latest)}
	case state.Status == api.Failed:
		status, content = protocol.ToolCallStatusFailed, []protocol.ToolCallContent{fenced("", state.Error)}
	case diff != "" && (content == nil || part.Tool == "write" && !strings.Contains(diff, "@@ -0,0 ")):
		content = []protocol.ToolCallContent{fenced("diff", diff)}
	case content == nil:
		content = []protocol.ToolCallContent{fenced("", state.Output)}
	}
	f.send(protocol.UpdateToolCall(id, protocol.WithUpdateStatus(status), protocol.WithUpdateContent(content)))
	if part.Tool == "todowrite" && state.Status == api.Completed {
		f.send(protocol.UpdatePlan(call.plan...))
	}
}

// callView is what a call's arguments say about it.
type callView struct {
	title     string
	kind      protocol.ToolKind
	locations []protocol.ToolCallLocation
	content   []protocol.ToolCallContent // the change that it asks for
	plan      []protocol.PlanEntry
}

func (f *feed) describe(tool string, input json.RawMessage) callView {
	var args struct {
		FilePath, Command, Pattern, Description, OldString, NewString, Content, PatchText string
		Todos                                                                             []struct{ Content, Status, Priority string }
	}
	_ = json.Unmarshal(input, &args) // a call with other arguments goes by its name alone
	subject := cmp.Or(args.FilePath, args.Pattern, args.Description)
	view := callView{title: term.Line(cmp.Or(args.Command, strings.TrimSpace(tool+" "+subject))), kind: protocol.ToolKindOther}
	path := args.FilePath
	if path != "" {
		if !filepath.IsAbs(path) {
			path = filepath.Join(f.directory, path)
		}
		view.locations = []protocol.ToolCallLocation{{Path: path}}
	}
	switch tool {
	case "read":
		view.kind = protocol.ToolKindRead
	case "grep", "glob":
		view.kind = protocol.ToolKindSearch
	case "bash", "background_process":
		view.kind = protocol.ToolKindExecute
	case "plan_exit":
		view.kind = protocol.ToolKindSwitchMode
	case "edit":
		view.kind, view.content = protocol.ToolKindEdit, append(view.content, protocol.ToolDiffContent(path, args.NewString, args.OldString))
	case "write":
		view.kind, view.content = protocol.ToolKindEdit, append(view.content, protocol.ToolDiffContent(path, args.Content))
	case "apply_patch":
		view.kind, view.content = protocol.ToolKindEdit, append(view.content, fenced("diff", args.PatchText))
	}
	for _, todo := range args.Todos {
		entry := protocol.PlanEntry{Content: todo.Content, Status: protocol.PlanEntryStatus(todo.Status), Priority: protocol.PlanEntryPriorityMedium}
		if todo.Priority == "high" || todo.Priority == "low" {
			entry.Priority = protocol.PlanEntryPriority(todo.Priority)
		}
		if todo.Status != "cancelled" {
			view.plan = append(view.plan, entry)
		}
	}
	return view
}

func fenced(language, text string) protocol.ToolCallContent {
	return protocol.ToolContent(protocol.TextBlock(term.Fence(language, text)))
}
