package llmtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"kilogo/internal/llm"
)

func bedrockProtocol() *protocol {
	return &protocol{
		name: "bedrock", contentType: "application/vnd.amazon.eventstream", parse: parseBedrock, stream: streamBedrock,
		failure: func(_ int, message string) any { return object{"message": message} },
		tooLong: func(int, int) string {
			return "The model returned the following errors: Input is too long for requested model."
		},
	}
}

type bedrockBlock struct {
	Text       string
	CachePoint object
	Image      *struct {
		Format string
		Source struct{ Bytes []byte }
	}
	ToolUse, ToolResult *struct {
		ToolUseID, Name, Status string
		Input                   json.RawMessage
		Content                 []bedrockBlock
	}
	ReasoningContent *struct {
		ReasoningText   struct{ Text, Signature string }
		RedactedContent []byte
	}
}

func parseBedrock(req *Request) error {
	var body struct {
		System          []bedrockBlock
		ToolConfig      struct{ Tools json.RawMessage }
		InferenceConfig struct {
			MaxTokens         int
			Temperature, TopP *float64
		}
		AdditionalModelRequestFields, GuardrailConfig json.RawMessage
		Messages                                      []struct {
			Role    llm.Role
			Content []json.RawMessage
		}
	}
	if err := decodeExact(req.Body, &body); err != nil {
		return err
	}
	req.Model = req.modelInPath("/model/", "/converse-stream")
	for _, block := range body.System {
		req.System += block.Text
	}
	problems := []error{req.addTools(body.ToolConfig.Tools)}
	req.addPiece([]byte(req.System))
	for i, m := range body.Messages {
		if m.Role != []llm.Role{llm.User, llm.Assistant}[i%2] || len(m.Content) == 0 {
			return errors.New("a conversation must alternate between user and assistant roles, and every message needs content")
		}
		// The prefix is counted in blocks, as a user message can grow.
		blocks := slices.DeleteFunc(m.Content, func(raw json.RawMessage) bool { return bytes.HasPrefix(raw, []byte(`{"cachePoint"`)) })
		problems = append(problems, req.addMessages(blocks, func(req *Request, raw []byte) error { return parseBedrockBlock(req, m.Role, raw) }))
	}
	if bytes.Count(req.Body, []byte(`{"cachePoint":`)) > 4 {
		problems = append(problems, errors.New("at most 4 cache points are allowed"))
	}
	var extra struct {
		Thinking        thinking
		ReasoningConfig struct{ MaxReasoningEffort string }
		Effort          string `json:"reasoning_effort"`
	}
	_ = json.Unmarshal(body.AdditionalModelRequestFields, &extra) // optional
	switch {
	case extra.ReasoningConfig.MaxReasoningEffort == "high" && body.InferenceConfig.MaxTokens > 0:
		return errors.New("maxTokens must be unset when maxReasoningEffort is high")
	case strings.Contains(req.Model, "openai.gpt-5") && (extra.Effort != "" || body.InferenceConfig.Temperature != nil):
		return errors.New("this model takes neither reasoning_effort nor temperature")
	}
	return errors.Join(append(problems, checkThinking(req, extra.Thinking, body.InferenceConfig.MaxTokens, body.InferenceConfig.Temperature != nil))...)
}

func parseBedrockBlock(req *Request, role llm.Role, raw []byte) error {
	var b bedrockBlock
	if err := decodeExact(raw, &b); err != nil {
		return err
	}
	if b.ToolResult == nil {
		return b.addTo(req.last(role))
	}
	if req.Tools == nil {
		return errors.New("the toolConfig field must be defined when using toolUse and toolResult content blocks")
	}
	var result Message
	for _, inner := range b.ToolResult.Content {
		if err := inner.addTo(&result); err != nil {
			return err
		}
	}
	req.addResult(Result{b.ToolResult.ToolUseID, result.Text}, result.Images)
	return nil
}

func (b *bedrockBlock) addTo(m *Message) error {
	switch reasoning := b.ReasoningContent; {
	case strings.TrimSpace(b.Text) != "":
		m.Text = joinLines(m.Text, b.Text)
	case b.Image != nil && slices.Contains([]string{"png", "jpeg", "gif", "webp"}, b.Image.Format):
		m.Images++
	case b.ToolUse != nil && isName(b.ToolUse.ToolUseID, 64):
		m.Calls = append(m.Calls, Call{b.ToolUse.ToolUseID, b.ToolUse.Name, string(b.ToolUse.Input)})
	case reasoning != nil && reasoning.ReasoningText.Signature != "":
		m.Reasoning, m.Signature = reasoning.ReasoningText.Text, reasoning.ReasoningText.Signature
	case reasoning == nil || reasoning.RedactedContent == nil:
		return errors.New("a block is blank, unsigned, or has an invalid id or format")
	}
	return nil
}

// AWSFrame encodes one message of an AWS event stream, for Step.Raw. class is "event" or
// "exception", and kind names the event or exception.
func AWSFrame(class, kind, payload string) string {
	var frame strings.Builder
	err := eventstream.NewEncoder().Encode(&frame, eventstream.Message{Payload: []byte(payload), Headers: eventstream.Headers{
		{Name: ":message-type", Value: eventstream.StringValue(class)},
		{Name: ":" + class + "-type", Value: eventstream.StringValue(kind)},
		{Name: ":content-type", Value: eventstream.StringValue("application/json")},
	}})
	if err != nil {
		panic(fmt.Errorf("encode a %s frame: %w", kind, err))
	}
	return frame.String()
}

func streamBedrock(req *Request, step Step) (content, ending []string) {
	event := func(kind string, payload object) string { return AWSFrame("event", kind, encode(payload)) }
	content = []string{event("messageStart", object{"role": "assistant"})}
	index := -1
	add := func(delta object) {
		content = append(content, event("contentBlockDelta", object{"contentBlockIndex": index, "delta": delta}))
	}
	block := func(start object, text string, delta func(string) object) {
		index++
		if content = append(content, ending...); start != nil {
			content = append(content, event("contentBlockStart", object{"contentBlockIndex": index, "start": start}))
		}
		for _, piece := range fragments(text) {
			add(delta(piece))
		}
		ending = []string{event("contentBlockStop", object{"contentBlockIndex": index})}
	}
	if step.Think != "" {
		block(nil, step.Think, func(text string) object { return object{"reasoningContent": object{"text": text}} })
		add(object{"reasoningContent": object{"signature": sign(req, step.Think)}})
	}
	if step.Say != "" {
		block(nil, step.Say, func(text string) object { return object{"text": text} })
	}
	for _, call := range step.Calls {
		block(object{"toolUse": object{"toolUseId": call.ID, "name": call.Name}}, call.Args,
			func(text string) object { return object{"toolUse": object{"input": text}} })
	}
	reasons := map[llm.Finish]string{llm.Stop: "end_turn", llm.Calls: "tool_use", llm.Length: "max_tokens", llm.Filtered: "content_filtered"}
	u := step.Usage
	return content, append(ending, event("messageStop", object{"stopReason": reasons[step.Finish]}), event("metadata", object{"usage": object{
		"inputTokens": u.Input, "outputTokens": u.Output + u.Reasoning, "totalTokens": u.Total(),
		"cacheReadInputTokens": u.CacheRead, "cacheWriteInputTokens": u.CacheWrite,
	}}))
}
