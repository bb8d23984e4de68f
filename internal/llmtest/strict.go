package llmtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/llm"
)

// thought is reasoning that the server sent along with a call, and wants back with it.
type thought struct {
	protocol, model, text string
}

// validate applies the rules that all the services share.
func (s *Server) validate(req *Request) error {
	if n := len(req.Messages); n == 0 || req.Messages[0].Role != llm.User || req.Messages[n-1].Role == llm.Assistant {
		return errors.New("a conversation must start with a user message and must not end with an assistant message")
	}
	for i, name := range req.Tools {
		if !isName(name, 64) || slices.Contains(req.Tools[:i], name) {
			return fmt.Errorf("tool name %q is invalid or repeated", name)
		}
	}
	used := map[string]bool{}
	var open []Call
	for i, m := range req.Messages {
		err := answers(m.Results, open)
		if err == nil && m.Role == llm.Assistant {
			err = s.validateAssistant(req, m, used)
		}
		if err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
		open = m.Calls
	}
	return nil
}

func answers(results []Result, calls []Call) error {
	for _, call := range calls {
		if !slices.ContainsFunc(results, func(r Result) bool { return r.ID == call.ID }) {
			return fmt.Errorf("tool call %q is not followed by its result", call.ID)
		}
	}
	if len(results) > len(calls) {
		return errors.New("a tool result is repeated or answers no call of the message before")
	}
	return nil
}

func (s *Server) validateAssistant(req *Request, m Message, used map[string]bool) error {
	if strings.TrimSpace(m.Text) == "" && len(m.Calls) == 0 {
		return errors.New("an assistant message needs text or a tool call")
	}
	if m.Signature != "" && m.Signature != sign(req, m.Reasoning) {
		return errors.New("invalid signature: the reasoning was changed, or another model wrote it")
	}
	for _, call := range m.Calls {
		sent, thoughtful := s.thoughts[call.ID]
		own := sent.protocol == req.Protocol && sent.model == req.Model
		switch {
		case call.ID == "" || used[call.ID]:
			return fmt.Errorf("tool call id %q is empty or repeated", call.ID)
		case containsAny(req.Model, "mistral.", "devstral") && (len(call.ID) != 9 || containsAny(call.ID, "_", "-")):
			return fmt.Errorf("tool call id %q must be nine letters or digits", call.ID)
		case !isName(call.Name, 64):
			return fmt.Errorf("tool call %q has the invalid name %q", call.ID, call.Name)
		case !isObject(call.Args):
			return fmt.Errorf("the arguments of tool call %q are not a JSON object", call.ID)
		case thoughtful && own && m.Reasoning != sent.text:
			return fmt.Errorf("the reasoning that came with tool call %q must be passed back unchanged", call.ID)
		case thoughtful && !own && m.Reasoning == sent.text:
			return fmt.Errorf("tool call %q carries the reasoning of another model", call.ID)
		}
		used[call.ID] = true
	}
	return nil
}

// checkThinking applies Claude's rules for reasoning with a budget.
func checkThinking(req *Request, t thinking, maxTokens int, sampled bool) error {
	switch {
	case t.Type == "disabled" && containsAny(req.Model, "fable", "opus-5-5", "opus-5-6", "sonnet-5-5", "sonnet-5-6"):
		return errors.New("thinking.type.disabled is not supported for this model")
	case t.Type != "" && t.Type != "disabled" && sampled:
		return errors.New("temperature cannot be set together with thinking")
	case t.Type != "enabled":
		return nil
	case t.Budget < 1024 || t.Budget >= maxTokens:
		return errors.New("thinking.budget_tokens must be at least 1024 and less than max_tokens")
	}
	signed := true // whether the run of calls at the end, if any, starts with reasoning
	for _, m := range slices.Backward(req.Messages) {
		if m.Role == llm.Assistant && len(m.Calls) == 0 {
			break
		}
		if m.Role == llm.Assistant {
			signed = m.Signature != ""
		}
	}
	if !signed && strings.Contains(req.Model, "claude") {
		return errors.New("when thinking is enabled, the final assistant turn must start with a thinking block")
	}
	return nil
}

type thinking struct {
	Type   string
	Budget int `json:"budget_tokens"`
}

// sign depends on nothing that the server stores, so a conversation can resume against another.
func sign(req *Request, reasoning string) string {
	sum := sha256.Sum256([]byte(req.Protocol + "\x00" + req.Model + "\x00" + reasoning))
	return base64.StdEncoding.EncodeToString(sum[:])
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

func isName(name string, limit int) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= limit && strings.Trim(name, allowed) == ""
}

// decodeExact refuses fields that the protocol does not define.
func decodeExact(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
