package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"

	"kilogo/internal/llm"
)

func ollamaProtocol() *protocol {
	return &protocol{
		name: "ollama", contentType: "application/x-ndjson", parse: parseOllama, stream: streamOllama,
		failure: func(_ int, message string) any { return object{"error": message} },
		tooLong: func(int, int) string { return "the input length exceeds the context length" },
	}
}

func parseOllama(req *Request) error {
	body := struct {
		Model                   string
		Stream, Truncate, Shift bool
		Tools, Options, Think   json.RawMessage
		Messages                []json.RawMessage
	}{Truncate: true, Shift: true}
	if err := decodeExact(req.Body, &body); err != nil {
		return err
	}
	if req.Model = body.Model; body.Truncate || body.Shift {
		return errors.New("unless truncate and shift are false, the real server drops the start of a long conversation")
	}
	return errors.Join(req.addTools(body.Tools), req.addMessages(body.Messages, parseOllamaMessage))
}

func parseOllamaMessage(req *Request, raw []byte) error {
	var m struct {
		Role, Content, Thinking string
		Images                  [][]byte
		ToolName                string `json:"tool_name"`
		ToolCallID              string `json:"tool_call_id"`
		ToolCalls               []struct {
			ID       string
			Function struct {
				Name      string
				Arguments json.RawMessage
			}
		} `json:"tool_calls"`
	}
	if err := decodeExact(raw, &m); err != nil {
		return err
	}
	switch m.Role {
	case "system":
		req.System = joinLines(req.System, m.Content)
	case "tool":
		req.addResult(Result{m.ToolCallID, m.Content}, len(m.Images))
	case "user", "assistant":
		message := Message{Role: llm.Role(m.Role), Text: m.Content, Images: len(m.Images), Reasoning: m.Thinking}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, Call{call.ID, call.Function.Name, string(call.Function.Arguments)})
		}
		req.Messages = append(req.Messages, message)
	default:
		return fmt.Errorf("invalid role %q", m.Role)
	}
	return nil
}

func streamOllama(req *Request, step Step) (content, ending []string) {
	add := func(field string, value any) {
		message := object{"role": "assistant", "content": ""}
		message[field] = value
		content = append(content, encode(object{"model": req.Model, "message": message, "done": false})+"\n")
	}
	for _, text := range fragments(step.Think) {
		add("thinking", text)
	}
	for _, text := range fragments(step.Say) {
		add("content", text)
	}
	for i, call := range step.Calls {
		function := object{"index": i, "name": call.Name, "arguments": json.RawMessage(call.Args)}
		if !json.Valid([]byte(call.Args)) {
			function["arguments"] = call.Args // the real server sends no such call; this lets every script play
		}
		add("tool_calls", []object{{"id": call.ID, "function": function}})
	}
	reason, u := "stop", step.Usage
	if step.Finish == llm.Length {
		reason = "length"
	}
	return content, []string{encode(object{
		"model": req.Model, "message": object{"role": "assistant", "content": ""}, "done": true, "done_reason": reason,
		"prompt_eval_count": u.Input + u.CacheRead + u.CacheWrite, "eval_count": u.Output + u.Reasoning,
	}) + "\n"}
}
