package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/internal/api"
)

const (
	maxFields = 50
	skip      = "Leave it out"
)

// field is one property of the form that a server asks the user to fill in.
type field struct {
	Type, Title, Description string
	Default                  any
	Enum                     []any
	OneOf, AnyOf             []struct {
		Const any
		Title string
	}
	Items *field
}

func (s *server) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	var form struct {
		Properties map[string]field
		Required   []string
	}
	data, err := json.Marshal(req.Params.RequestedSchema)
	if err == nil {
		err = json.Unmarshal(data, &form)
	}
	if len(form.Properties) > maxFields {
		s.hub.options.Warn(fmt.Sprintf("the MCP server %s asked you to fill in more than %d fields, and was declined: %.300q", s.name, maxFields, req.Params.Message))
		return &sdk.ElicitResult{Action: "decline"}, nil
	}
	c := s.latestCall()
	if err != nil || c == nil || c.caller.Inquire == nil || req.Params.URL != "" {
		s.hub.options.Warn(fmt.Sprintf("the MCP server %s asked for something that could not be put to you, and was declined: %.300q", s.name, req.Params.Message))
		return &sdk.ElicitResult{Action: "decline"}, nil
	}
	// The time that a person takes is not the server's.
	c.deadline.Stop()
	defer c.deadline.Reset(c.limit)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	names := slices.Sorted(maps.Keys(form.Properties))
	var items []api.QuestionItem
	for _, name := range names {
		items = append(items, form.Properties[name].question(name, slices.Contains(form.Required, name)))
	}
	if items == nil {
		items = []api.QuestionItem{{Options: []api.QuestionOption{{Label: "Accept"}, {Label: "Decline"}}}}
	}
	items[0].Question = strings.TrimSpace(fmt.Sprintf("The MCP server %s asks: %.2000s\n\n%s", s.name, req.Params.Message, items[0].Question))
	answers := c.caller.Inquire(ctx, items)
	switch {
	case answers == nil:
		return &sdk.ElicitResult{Action: "cancel"}, nil
	case names == nil && !slices.Contains(answers[0], "Accept"):
		return &sdk.ElicitResult{Action: "decline"}, nil
	}
	content := map[string]any{}
	for i, name := range names {
		if value := form.Properties[name].value(answers[i]); value != nil {
			content[name] = value
		}
	}
	return &sdk.ElicitResult{Action: "accept", Content: content}, nil
}

func (s *server) latestCall() *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calls) == 0 {
		return nil
	}
	return s.calls[len(s.calls)-1]
}

func (f field) question(name string, required bool) api.QuestionItem {
	item := api.QuestionItem{Header: name, Question: strings.TrimSpace(cmp.Or(f.Title, name) + "\n" + f.Description), Multiple: f.Type == "array"}
	choices := f
	if f.Items != nil {
		choices = *f.Items
	}
	if f.Type == "boolean" {
		choices.Enum = []any{true, false}
	}
	for _, value := range choices.Enum {
		item.Options = append(item.Options, api.QuestionOption{Label: fmt.Sprint(value)})
	}
	for _, choice := range slices.Concat(choices.OneOf, choices.AnyOf) {
		item.Options = append(item.Options, api.QuestionOption{Label: fmt.Sprint(choice.Const), Description: choice.Title})
	}
	if f.Default != nil {
		item.Options = append(item.Options, api.QuestionOption{Label: skip, Description: fmt.Sprint("The default is ", f.Default)})
	} else if !required {
		item.Options = append(item.Options, api.QuestionOption{Label: skip})
	}
	return item
}

// value returns an answer as the field's type. One that does not fit stays text, for the SDK's
// check of the form to name.
func (f field) value(answer []string) any {
	if len(answer) == 0 || answer[0] == "" || slices.Contains(answer, skip) {
		return f.Default
	}
	text := strings.ToLower(strings.TrimSpace(answer[0]))
	switch f.Type {
	case "array":
		return answer
	case "boolean":
		if value, known := map[string]bool{"true": true, "yes": true, "false": false, "no": false}[text]; known {
			return value
		}
	case "number", "integer":
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number
		}
	}
	return answer[0]
}
