package bedrock

import (
	"bufio"
	"encoding/binary"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

type event struct {
	ContentBlockIndex int
	Start             struct {
		ToolUse *struct{ ToolUseID, Name string }
	}
	Delta struct {
		Text             string
		ToolUse          *struct{ Input string }
		ReasoningContent *struct {
			Text, Signature string
			RedactedContent []byte
		}
	}
	StopReason string
	Usage      struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheWriteInputTokens int }
}

type key struct {
	kind  llm.Kind
	index int
}

type reader struct {
	draft *wire.Draft
	parts map[key]*wire.Part
	seals map[*wire.Part][2][]byte // the signature and the redacted content so far
}

func read(body io.Reader, draft *wire.Draft) error {
	r := reader{draft: draft, parts: map[key]*wire.Part{}, seals: map[*wire.Part][2][]byte{}}
	in, decoder := bufio.NewReader(body), eventstream.NewDecoder()
	for {
		length, err := in.Peek(4)
		if err != nil {
			return err
		}
		if binary.BigEndian.Uint32(length) > wire.MaxEvent { // also what any text looks like
			return &llm.Error{Message: "the answer is not an AWS event stream. Check the provider's baseURL"}
		}
		frame, err := decoder.Decode(in, nil)
		if err == nil {
			err = r.frame(frame)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) frame(frame eventstream.Message) error {
	header := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	switch header(":message-type") {
	case "exception":
		return wire.Classify(statusOf(header(":exception-type")), frame.Payload)
	case "error":
		return wire.Classify(statusOf(header(":error-code")), []byte(header(":error-message")))
	}
	var e event
	if err := wire.Decode(frame.Payload, &e); err != nil {
		return err
	}
	switch header(":event-type") {
	case "contentBlockStart":
		if call := e.Start.ToolUse; call != nil {
			part := r.draft.Open(llm.Call)
			part.CallID, part.Tool, r.parts[key{llm.Call, e.ContentBlockIndex}] = call.ToolUseID, call.Name, part
		}
	case "contentBlockDelta":
		r.delta(e)
	case "messageStop":
		return r.finish(e.StopReason)
	case "metadata":
		u := e.Usage
		r.draft.Usage = llm.Usage{Input: u.InputTokens, Output: u.OutputTokens, CacheRead: u.CacheReadInputTokens, CacheWrite: u.CacheWriteInputTokens}
	}
	return nil
}

func (r *reader) delta(e event) {
	kind, content := llm.Text, e.Delta.Text
	reasoning := e.Delta.ReasoningContent
	if reasoning != nil {
		kind, content = llm.Reasoning, reasoning.Text
	} else if e.Delta.ToolUse != nil {
		kind, content = llm.Call, e.Delta.ToolUse.Input
	}
	part := r.parts[key{kind, e.ContentBlockIndex}]
	if part == nil {
		part = r.draft.Open(kind)
		r.parts[key{kind, e.ContentBlockIndex}] = part
	}
	r.draft.Write(part, content)
	if reasoning != nil && (reasoning.Signature != "" || len(reasoning.RedactedContent) > 0) {
		sofar := r.seals[part]
		r.seals[part] = [2][]byte{append(sofar[0], reasoning.Signature...), append(sofar[1], reasoning.RedactedContent...)}
	}
}

func (r *reader) finish(reason string) error {
	switch reason {
	case "max_tokens", "model_context_window_exceeded":
		r.draft.Finish = llm.Length
	case "content_filtered", "guardrail_intervened", "refusal":
		r.draft.Finish = llm.Filtered
	case "malformed_model_output", "malformed_tool_use":
		return &llm.Error{Failure: llm.Transient, Message: "the server gave up the reply, with the reason " + reason}
	default:
		r.draft.Finish = llm.Stop
	}
	for part, s := range r.seals {
		part.Opaque = wire.JSON(seal{string(s[0]), s[1]})
	}
	return nil
}

// statusOf returns the HTTP status that an exception has outside a stream.
func statusOf(exception string) int {
	switch strings.ToLower(exception) {
	case "validationexception":
		return http.StatusBadRequest
	case "accessdeniedexception":
		return http.StatusForbidden
	case "throttlingexception":
		return http.StatusTooManyRequests
	}
	return http.StatusInternalServerError
}
