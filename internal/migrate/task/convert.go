package task

import (
	"cmp"
	"encoding/json"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/config"
)

// converter walks a task's history. Kilo 5 puts a call's result in the user's next message, and
// speaks to the user through calls; a session keeps the result with its call, and speech as text.
type converter struct {
	Task
	sessionID string
	messages  []*api.Message

	now, serial int64
	model       string
	request     string          // the id of the user's latest message
	calls       map[string]call // by the provider's id
	awaited     *call           // the latest reply's call in XML, which has no id
}

// call is a call whose result is yet to come. One with no state spoke to the user.
type call struct {
	state *api.ToolState
	owner *api.Message
}

func (c *converter) add(source Message, later []Message) {
	if source.Time > c.now {
		c.now, c.serial = source.Time, 0
	} else if c.now == 0 {
		c.now = c.Time
	}
	switch {
	case source.Marker: // kilogo shortens a history by itself
	case source.Summary:
		c.summary(source, later)
	case source.Role == api.User:
		c.user(source)
	case source.Role == api.Assistant:
		c.reply(source)
	}
}

func (c *converter) start(role api.Role) *api.Message {
	agent := config.CurrentAgentName(cmp.Or(c.Mode, "code"))
	info := api.MessageInfo{ID: c.newID("msg"), SessionID: c.sessionID, Role: role, Agent: agent, Time: api.MessageTime{Created: c.now}}
	if role == api.Assistant {
		info.ParentID, info.Mode, info.ModelID, info.Time.Completed = c.request, info.Agent, c.model, c.now
		info.Path, info.Cost, info.Tokens, info.Finish = &api.Path{Cwd: c.Workspace, Root: c.Workspace}, new(0.0), &api.Tokens{}, "stop"
	} else {
		c.request = info.ID
	}
	c.messages = append(c.messages, &api.Message{Info: info})
	return c.messages[len(c.messages)-1]
}

func (c *converter) owned(part api.Part, owner *api.Message) api.Part {
	part.ID, part.SessionID, part.MessageID = c.newID("prt"), c.sessionID, owner.Info.ID
	return part
}

func (c *converter) put(message *api.Message, parts ...api.Part) {
	for _, part := range parts {
		if isText := part.Type == api.TextPart || part.Type == api.ReasoningPart; isText {
			if part.Text, part.Time = strings.TrimSpace(part.Text), (&api.Span{Start: c.now, End: c.now}); part.Text == "" {
				continue
			}
		}
		message.Parts = append(message.Parts, c.owned(part, message))
	}
}

func (c *converter) summary(source Message, later []Message) {
	marker := api.Part{Type: api.CompactionPart, Auto: new(true)}
	// Kilo 5 may cut between a call and its result, which belong together here.
	if len(later) > 0 && later[0].Role == api.User && len(c.messages) > 0 {
		if last := c.messages[len(c.messages)-1].Info; last.Role == api.Assistant {
			marker.TailStartID = last.ID
		}
	}
	c.put(c.start(api.User), marker)
	message := c.start(api.Assistant)
	message.Info.Summary = true
	c.put(message, api.Part{Type: api.TextPart, Text: textOf(source.Content)})
}

func textOf(content blocks) string {
	var texts []string
	for _, b := range content {
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (c *converter) reply(source Message) {
	message := c.start(api.Assistant)
	c.awaited = nil
	c.put(message, api.Part{Type: api.ReasoningPart, Text: source.Reasoning})
	native := false
	for _, b := range source.Content {
		native = native || b.Type == "tool_use"
	}
	for _, b := range source.Content {
		switch b.Type {
		case "reasoning", "thinking":
			if source.Reasoning == "" {
				c.put(message, api.Part{Type: api.ReasoningPart, Text: cmp.Or(b.Text, b.Thinking)})
			}
		case "tool_use":
			c.calls[b.ID] = c.call(message, b.ID, b.Name, b.Input)
		case "text":
			before, name, input, after := splitCall(b.Text)
			if name == "" || native || c.awaited != nil { // Kilo 5 ran only a reply's first call in XML
				c.put(message, api.Part{Type: api.TextPart, Text: b.Text})
				continue
			}
			c.put(message, api.Part{Type: api.TextPart, Text: before})
			c.awaited = new(c.call(message, c.newID("call"), name, input))
			c.put(message, api.Part{Type: api.TextPart, Text: after})
		}
	}
}

func (c *converter) call(message *api.Message, id, name string, input json.RawMessage) call {
	if said, speaks := speech(name, input); speaks {
		c.put(message, api.Part{Type: api.TextPart, Text: said})
		return call{}
	}
	name, input = modernize(name, input)
	// Until its result comes, the message is unfinished, and a later migration may complete it.
	message.Info.Finish, message.Info.Time.Completed = "tool-calls", 0
	state := &api.ToolState{Status: api.Running, Input: input, Time: api.Span{Start: c.now}}
	c.put(message, api.Part{Type: api.ToolPart, CallID: id, Tool: name, State: state})
	return call{state, message}
}

func (c *converter) user(source Message) {
	content := c.withoutEnvironment(source.Content)
	var parts []api.Part
	for i := 0; i < len(content); i++ {
		switch b := content[i]; {
		case b.Type == "tool_result":
			parts = append(parts, c.result(c.calls[b.CallID], b.Content, b.Failed)...)
		case c.awaited != nil && isResultHeading(b):
			// Whatever follows is the tool's, unless the call was to ask the user.
			_, rest, _ := strings.Cut(b.Text, resultHeadingEnd)
			content[i].Text = rest
			parts, i = append(parts, c.result(*c.awaited, content[i:], false)...), len(content)
			c.awaited = nil
		default:
			parts = append(parts, c.said(b)...)
		}
	}
	if len(parts) > 0 {
		c.put(c.start(api.User), parts...)
	}
}

const resultHeadingEnd = "] Result:"

func isResultHeading(b block) bool {
	return strings.HasPrefix(b.Text, "[") && strings.Contains(b.Text, resultHeadingEnd)
}

// withoutEnvironment drops the state of the editor, which Kilo 5 added to each message, after noting
// the mode, model and folder in it.
func (c *converter) withoutEnvironment(content blocks) (rest blocks) {
	for _, b := range content {
		if !strings.HasPrefix(strings.TrimSpace(b.Text), "<environment_details>") {
			rest = append(rest, b)
			continue
		}
		for line := range strings.Lines(b.Text) {
			if mode, _, found := between(line, "<slug>", "</slug>"); found {
				c.Mode = mode
			} else if model, _, found := between(line, "<model>", "</model>"); found {
				c.model = model
			} else if folder, _, found := between(line, "# Current Workspace Directory (", ") Files"); found {
				c.Workspace = cmp.Or(c.Workspace, folder)
			}
		}
	}
	return rest
}

// result completes a call, or returns the parts of the user's answer to one that spoke.
func (c *converter) result(to call, content blocks, failed bool) (answer []api.Part) {
	if to.state == nil {
		for _, b := range content {
			answer = append(answer, c.said(b)...)
		}
		return answer
	}
	state := to.state
	state.Time.End, to.owner.Info.Time.Completed = c.now, c.now
	output := strings.TrimSpace(textOf(content))
	if failed {
		state.Status, state.Error = api.Failed, output
		return nil
	}
	state.Status, state.Output, state.Metadata = api.Completed, output, map[string]any{}
	for _, b := range content {
		if b.Type == "image" {
			state.Attachments = append(state.Attachments, c.owned(image(b), to.owner))
		}
	}
	return nil
}

// said tells the user's own words, which Kilo 5 put in a tag, from what it added to them.
func (c *converter) said(b block) []api.Part {
	if b.Type == "image" {
		return []api.Part{image(b)}
	}
	first, words, added := len(b.Text), "", b.Text
	if len(c.messages) == 0 {
		words, added = b.Text, ""
	}
	for _, tag := range []string{"task", "user_message", "feedback", "answer"} {
		// The contents of mentioned files follow the words, and may hold such tags too.
		start := strings.Index(b.Text, "<"+tag+">")
		if start < 0 || start > first {
			continue
		}
		if inside, after, closed := strings.Cut(b.Text[start+len(tag)+2:], "</"+tag+">"); closed {
			first, words, added = start, inside, after
		}
	}
	var parts []api.Part
	for _, part := range []api.Part{{Text: words}, {Text: added, Synthetic: true}} {
		if part.Type = api.TextPart; strings.TrimSpace(part.Text) != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

func image(b block) api.Part {
	return api.Part{Type: api.FilePart, MIME: b.Source.MIME, URL: "data:" + b.Source.MIME + ";base64," + b.Source.Data}
}
