package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/llm"
)

func geminiProtocol() *protocol {
	return &protocol{
		name: "gemini", contentType: "text/event-stream", parse: parseGemini, stream: streamGemini,
		failure: func(status int, message string) any {
			kinds := map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED"}
			return object{"error": object{"code": status, "message": message, "status": cmp.Or(kinds[status], "UNAVAILABLE")}}
		},
		tooLong: func(tokens, window int) string {
			return fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, window)
		},
	}
}

type geminiContent struct {
	Role  string
	Parts []geminiPart
}

type geminiPart struct {
	Text, ThoughtSignature string
	Thought                bool
	InlineData             *struct {
		MimeType string
		Data     []byte
	}
	FunctionCall, FunctionResponse *struct {
		ID, Name string
		Args     json.RawMessage
		Response struct{ Output, Error string }
	}
}

func parseGemini(req *Request) error {
	var body struct {
		SystemInstruction                               geminiContent
		Tools, GenerationConfig, SafetySettings, Labels json.RawMessage
		Contents                                        []json.RawMessage
	}
	if err := decodeExact(req.Body, &body); err != nil {
		return err
	}
	req.Model = req.modelInPath("/models/", ":streamGenerateContent")
	if req.URL.Query().Get("alt") != "sse" {
		return errors.New("alt=sse is required")
	}
	if strings.Contains(string(body.GenerationConfig), `"MINIMAL"`) && containsAny(req.Model, "-pro", "gemini-3.7", "gemini-3.8", "gemini-4") {
		return errors.New("thinking level MINIMAL is not supported for this model")
	}
	for _, part := range body.SystemInstruction.Parts {
		req.System = joinLines(req.System, part.Text)
	}
	err := req.addTools(body.Tools)
	req.addPiece([]byte(req.System))
	return errors.Join(err, req.addMessages(body.Contents, parseGeminiContent))
}

func parseGeminiContent(req *Request, raw []byte) error {
	var content geminiContent
	if err := decodeExact(raw, &content); err != nil {
		return err
	}
	m := Message{Role: map[string]llm.Role{"user": llm.User, "model": llm.Assistant}[content.Role]}
	if m.Role == "" || len(content.Parts) == 0 {
		return errors.New("content needs parts, and the role user or model")
	}
	for _, part := range content.Parts {
		if err := part.addTo(&m, req); err != nil {
			return err
		}
	}
	if m.Results != nil {
		if m.Role = llm.Tool; len(m.Results) != len(content.Parts) {
			return errors.New("a turn of function responses can hold nothing else")
		}
	}
	req.Messages = append(req.Messages, m)
	return nil
}

func onVertex(req *Request) bool { return strings.Contains(req.URL.Path, "/publishers/") }

func (p *geminiPart) addTo(m *Message, req *Request) error {
	if p.ThoughtSignature != "" && p.ThoughtSignature != "skip_thought_signature_validator" {
		m.Signature = p.ThoughtSignature
	}
	// Where calls have no ids, they are matched to their results by name and place.
	switch call, response := p.FunctionCall, p.FunctionResponse; {
	case call != nil && call.ID != "" && onVertex(req):
		return errors.New(`unknown name "id" in function_call`)
	case call != nil && m.Calls == nil && p.ThoughtSignature == "" && !strings.HasPrefix(req.Model, "gemini-2"):
		return errors.New("the first function call of a step has no signature")
	case call != nil:
		m.Calls = append(m.Calls, Call{cmp.Or(call.ID, fmt.Sprint(call.Name, "#", len(req.Messages), ".", len(m.Calls))), call.Name, string(call.Args)})
	case response != nil:
		id := cmp.Or(response.ID, fmt.Sprint(response.Name, "#", len(req.Messages)-1, ".", len(m.Results)))
		m.Results = append(m.Results, Result{id, response.Response.Output + response.Response.Error})
	case p.InlineData != nil:
		m.Images++
	case p.Text == "" && p.ThoughtSignature == "":
		return errors.New("a part is empty")
	case p.Thought:
		m.Reasoning += p.Text
	default:
		m.Text = joinLines(m.Text, p.Text)
	}
	return nil
}

func streamGemini(req *Request, step Step) (content, ending []string) {
	candidate := func(part object) object { return object{"content": object{"role": "model", "parts": []object{part}}} }
	add := func(part object) {
		content = append(content, dataEvent(object{"candidates": []object{candidate(part)}}))
	}
	for _, text := range fragments(step.Think) {
		add(object{"text": text, "thought": true})
	}
	for _, text := range fragments(step.Say) {
		add(object{"text": text})
	}
	signature := object{"thoughtSignature": sign(req, step.Think)} // on the first call, or else at the end
	for _, call := range step.Calls {
		function := object{"name": call.Name, "args": json.RawMessage(call.Args)}
		if !json.Valid([]byte(call.Args)) {
			function["args"] = call.Args // the real service withholds such a call; this lets every script play
		}
		if !onVertex(req) {
			function["id"] = call.ID
		}
		signature["functionCall"] = function
		add(signature)
		signature = object{}
	}
	signature["text"] = ""
	last, u := candidate(signature), step.Usage
	last["finishReason"] = cmp.Or(map[llm.Finish]string{llm.Length: "MAX_TOKENS", llm.Filtered: "SAFETY"}[step.Finish], "STOP")
	return content, []string{dataEvent(object{"candidates": []object{last}, "usageMetadata": object{
		"promptTokenCount": u.Input + u.CacheRead + u.CacheWrite, "cachedContentTokenCount": u.CacheRead,
		"candidatesTokenCount": u.Output, "thoughtsTokenCount": u.Reasoning, "totalTokenCount": u.Total(),
	}})}
}
