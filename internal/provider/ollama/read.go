package ollama

import (
	"encoding/json"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

type event struct {
	Error   json.RawMessage
	Message struct {
		Content, Thinking string
		// Each call comes whole.
		ToolCalls []struct {
			ID       string
			Function struct {
				Name      string
				Arguments json.RawMessage
			}
		} `json:"tool_calls"`
	}
	Done   bool
	Reason string `json:"done_reason"`
	Input  int    `json:"prompt_eval_count"` // includes what was cached
	Output int    `json:"eval_count"`
}

type reader struct {
	draft *wire.Draft
	open  *wire.Part // the text or reasoning that further pieces of its kind continue
}

func (r *reader) event(data []byte) error {
	var e event
	if err := wire.Decode(data, &e); err != nil {
		return err
	}
	if wire.Present(e.Error) {
		return wire.Classify(0, data)
	}
	r.write(llm.Reasoning, e.Message.Thinking)
	r.write(llm.Text, e.Message.Content)
	for _, call := range e.Message.ToolCalls {
		r.open = r.draft.Open(llm.Call)
		r.open.CallID, r.open.Tool = call.ID, call.Function.Name
		r.draft.Write(r.open, string(call.Function.Arguments))
	}
	if !e.Done {
		return nil
	}
	r.draft.Finish, r.draft.Usage = llm.Stop, llm.Usage{Input: e.Input, Output: e.Output}
	if e.Reason == "length" {
		r.draft.Finish = llm.Length
	}
	return wire.ErrDone
}

func (r *reader) write(kind llm.Kind, text string) {
	if text == "" {
		return
	}
	if r.open == nil || r.open.Kind != kind {
		r.open = r.draft.Open(kind)
	}
	r.draft.Write(r.open, text)
}
