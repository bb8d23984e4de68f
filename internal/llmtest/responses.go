package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"

	"kilogo/internal/llm"
)

func responsesProtocol() *protocol {
	return &protocol{
		name: "responses", contentType: "text/event-stream", parse: parseResponses, stream: streamResponses, failure: openAIFailure,
		tooLong: func(int, int) string {
			return encode(object{"error": object{
				"message": "Your input exceeds the context window of this model. Please adjust your input and try again.",
				"type":    "invalid_request_error", "param": "input", "code": "context_length_exceeded",
			}})
		},
	}
}

func parseResponses(req *Request) error {
	var body struct {
		Model, Instructions string
		Stream              bool
		Store               *bool
		Tools               json.RawMessage
		Input               []json.RawMessage
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.System = body.Model, body.Instructions
	if body.Model == "" || !body.Stream || body.Store == nil || *body.Store {
		return errors.New("model and stream must be set, and store must be false")
	}
	err := req.addTools(body.Tools)
	req.addPiece([]byte(body.Instructions))
	return errors.Join(err, req.addMessages(body.Input, parseResponsesItem))
}

// parseResponsesItem knows no "id": with nothing stored, no item can be referred to.
func parseResponsesItem(req *Request, raw []byte) error {
	var item struct {
		Type, Name, Arguments, Phase string
		Input                        string
		Role                         llm.Role
		CallID                       string `json:"call_id"`
		Encrypted                    string `json:"encrypted_content"`
		Content, Output              openAIContent
		Tools                        json.RawMessage
		Summary                      *openAIContent
	}
	decode := decodeExact
	if req.foreign {
		decode = json.Unmarshal
	}
	if err := decode(raw, &item); err != nil {
		return err
	}
	switch {
	case req.foreign && item.Type == "message" && item.Role == "developer":
		req.System = joinLines(req.System, item.Content.text)
	case len(item.CallID) > 64:
		return errors.New("call_id is longer than 64 characters")
	case item.Type == "additional_tools" && item.Role == "developer":
		return req.nameTools(item.Tools)
	case item.Type == "message" && item.Role == llm.User:
		req.Messages = append(req.Messages, Message{Role: llm.User, Text: item.Content.text, Images: item.Content.images})
	case item.Type == "message" && item.Role == llm.Assistant:
		m := req.last(llm.Assistant)
		m.Text = joinLines(m.Text, item.Content.text)
	case item.Type == "reasoning" && item.Summary != nil && item.Encrypted != "":
		m := req.last(llm.Assistant)
		m.Reasoning, m.Signature = item.Summary.text, item.Encrypted
	case item.Type == "function_call", req.foreign && item.Type == "custom_tool_call":
		m := req.last(llm.Assistant)
		m.Calls = append(m.Calls, Call{item.CallID, item.Name, item.Arguments + item.Input})
	case item.Type == "function_call_output", req.foreign && item.Type == "custom_tool_call_output":
		req.addResult(Result{item.CallID, item.Output.text}, item.Output.images)
	default:
		return fmt.Errorf("an item of type %q is unknown or incomplete", item.Type)
	}
	return nil
}

func streamResponses(req *Request, step Step) (content, ending []string) {
	content = []string{namedEvent("response.created", object{"response": object{"id": "resp_1", "status": "in_progress", "output": []any{}, "error": nil}})}
	output := []object{}
	add := func(start, whole object, deltaType, text string) {
		index, id := len(output), fmt.Sprint("item_", len(output))
		start["id"] = id
		content = append(append(content, ending...), namedEvent("response.output_item.added", object{"output_index": index, "item": start}))
		inItem := func(kind, member string, value any) {
			content = append(content, namedEvent("response."+kind, object{
				"output_index": index, "item_id": id, "content_index": 0, "summary_index": 0, member: value,
			}))
		}
		switch start["type"] {
		case "message":
			inItem("content_part.added", "part", object{"type": "output_text", "text": ""})
		case "reasoning":
			inItem("reasoning_summary_part.added", "part", object{"type": "summary_text", "text": ""})
		}
		for _, piece := range fragments(text) {
			inItem(deltaType+".delta", "delta", piece)
		}
		for name, value := range whole {
			start[name] = value
		}
		output = append(output, start)
		ending = []string{namedEvent("response.output_item.done", object{"output_index": index, "item": start})}
	}
	if step.Think != "" {
		add(object{"type": "reasoning", "summary": []any{}},
			object{"summary": []object{{"type": "summary_text", "text": step.Think}}, "encrypted_content": sign(req, step.Think)},
			"reasoning_summary_text", step.Think)
	}
	if step.Say != "" {
		add(object{"type": "message", "role": "assistant", "content": []any{}},
			object{"content": []object{{"type": "output_text", "text": step.Say, "annotations": []any{}}}}, "output_text", step.Say)
	}
	for _, call := range step.Calls {
		kind, member := "function_call", "arguments"
		if step.Freeform {
			kind, member = "custom_tool_call", "input"
		}
		add(object{"type": kind, "call_id": call.ID, "name": call.Name, member: ""}, object{member: call.Args}, kind+"_"+member, call.Args)
	}
	u := step.Usage
	status, response := "completed", object{"id": "resp_1", "output": output, "error": nil, "usage": object{
		"input_tokens": u.Input + u.CacheRead + u.CacheWrite, "output_tokens": u.Output + u.Reasoning, "total_tokens": u.Total(),
		"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}}
	if reason := map[llm.Finish]string{llm.Length: "max_output_tokens", llm.Filtered: "content_filter"}[step.Finish]; reason != "" {
		status, response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	response["status"] = status
	return content, append(ending, namedEvent("response."+status, object{"response": response}))
}
