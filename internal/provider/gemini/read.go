package gemini

import (
	"encoding/json"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

type part struct {
	Text             string
	Thought          bool
	ThoughtSignature string
	FunctionCall     *struct {
		ID, Name string
		Args     json.RawMessage
	}
}

type reader struct {
	draft *wire.Draft
	open  *wire.Part // the text or reasoning that further pieces of its kind continue
}

func (r *reader) event(data []byte) error {
	if string(data) == "[DONE]" { // from gateways
		return wire.ErrDone
	}
	if data[0] != '[' {
		return r.chunk(data)
	}
	var chunks []json.RawMessage // what comes if a proxy drops alt=sse
	err := wire.Decode(data, &chunks)
	for i := 0; err == nil && i < len(chunks); i++ {
		err = r.chunk(chunks[i])
	}
	return err
}

func (r *reader) chunk(data []byte) error {
	var c struct {
		Error      json.RawMessage
		Candidates []struct {
			Content      struct{ Parts []part }
			FinishReason string
		}
		PromptFeedback struct{ BlockReason string }
		UsageMetadata  struct{ PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int }
	}
	switch err := wire.Decode(data, &c); {
	case err != nil:
		return err
	case wire.Present(c.Error):
		return wire.Classify(0, data)
	case c.PromptFeedback.BlockReason != "" && !strings.HasSuffix(c.PromptFeedback.BlockReason, "_UNSPECIFIED"):
		return &llm.Error{Message: "the service blocked the request (" + c.PromptFeedback.BlockReason + "); " + llm.RewordAdvice}
	}
	if u := c.UsageMetadata; u.PromptTokenCount > 0 {
		r.draft.Usage = llm.Usage{
			Input: max(u.PromptTokenCount-u.CachedContentTokenCount, 0), CacheRead: u.CachedContentTokenCount,
			Output: u.CandidatesTokenCount, Reasoning: u.ThoughtsTokenCount,
		}
	}
	if len(c.Candidates) == 0 {
		return nil
	}
	for _, p := range c.Candidates[0].Content.Parts {
		r.part(p)
	}
	switch reason := c.Candidates[0].FinishReason; reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP":
		r.draft.Finish = llm.Stop
	case "MAX_TOKENS", "CONTINUATION": // the second is the service's own limit on one request
		r.draft.Finish = llm.Length
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION", "MODEL_ARMOR",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		r.draft.Finish = llm.Filtered
	case "PUP_LIMITED_DISABLED":
		return &llm.Error{Message: "Google has limited this account under its Prohibited Use Policy; ask Google, or choose another provider"}
	default: // such as MALFORMED_FUNCTION_CALL, after which the call is withheld
		return &llm.Error{Failure: llm.Transient, Message: "the server gave up the reply, with the reason " + reason}
	}
	return nil
}

func (r *reader) part(p part) {
	s := seal{Signature: p.ThoughtSignature}
	kind, content := llm.Text, p.Text
	switch {
	case p.FunctionCall != nil:
		kind, content, s.HasID = llm.Call, string(p.FunctionCall.Args), p.FunctionCall.ID != ""
	case p.Text == "" && s.Signature == "":
		return
	case p.Thought:
		kind = llm.Reasoning
	}
	target := r.open
	if target == nil || target.Kind != kind {
		target = r.draft.Open(kind)
	}
	r.draft.Write(target, content)
	r.open = target
	if kind == llm.Call {
		target.CallID, target.Tool, r.open = p.FunctionCall.ID, p.FunctionCall.Name, nil
	}
	if s != (seal{}) {
		target.Opaque, r.open = wire.JSON(s), nil // a part has room for one signature
	}
}
