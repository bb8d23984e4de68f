// Package fim asks a model for the text between a prefix and a suffix, in the protocol that its
// server has for that or else in a chat.
package fim

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// Protocol is a server's way to fill in the middle.
type Protocol int

// The protocols.
const (
	Chat   Protocol = iota // it has none
	Hosted                 // Mistral's, which Inception and Kilo's gateway share
	Ollama
	Llama
)

// Request is a gap in a document. Its lines end in a line feed alone.
type Request struct {
	Name, Language string
	Prefix, Suffix string
	Snippets       []Snippet // of other files, the most useful last
	OneLine        bool
	MaxTokens      int
	Temperature    float64
}

// Snippet is a passage of a file.
type Snippet struct {
	Name string `json:"filename"`
	Text string `json:"text"`
}

// Result is what a model wrote for the gap.
type Result struct {
	Text   string
	CutOff bool
	Usage  llm.Usage
	Cost   float64
}

// Model is safe for concurrent use.
type Model struct {
	Endpoint wire.Endpoint
	Protocol Protocol
	// Chat returns the model's chat protocol at an endpoint.
	Chat func(wire.Endpoint) llm.Model
	// Meter adds prices and advice to a model.
	Meter  func(llm.Model) llm.Model
	Window int // tokens; 0 if unknown

	chatOnly atomic.Bool // the server has said that this model cannot fill in
}

// Fill makes one attempt: by the time of another, the user has typed on.
func (m *Model) Fill(ctx context.Context, req Request) (Result, error) {
	if m.Protocol == Chat || m.chatOnly.Load() {
		return m.chat(ctx, req)
	}
	reply, err := m.Meter(native{m, req}).Stream(ctx, llm.Request{}, nil)
	if failure, ok := errors.AsType[*llm.Error](err); ok && m.Protocol != Hosted &&
		(failure.Status == http.StatusNotImplemented || strings.Contains(failure.Message, "does not support insert")) {
		m.chatOnly.Store(true)
		return m.chat(ctx, req)
	}
	return resultOf(reply), err
}

func resultOf(reply llm.Reply) Result {
	return Result{cmp.Or(reply.Message, &llm.Message{}).Text(), reply.Finish == llm.Length, reply.Usage, reply.Cost}
}

// native is one request, in the shape of a model so that it can be metered.
type native struct {
	*Model
	Request
}

func (n native) Stream(ctx context.Context, req llm.Request, _ func(llm.Event)) (llm.Reply, error) {
	e, stop := n.Endpoint, "\n\n\n"
	if n.OneLine {
		stop = "\n"
	}
	x := wire.Exchange{Read: read}
	root := strings.TrimSuffix(strings.TrimRight(e.BaseURL, "/"), "/v1")
	fields := wire.Object{"model": e.Model, "stream": false}
	switch n.Protocol {
	case Ollama:
		// With an empty suffix Ollama would use the chat template, and with an empty prompt only load the model.
		fields["prompt"], fields["suffix"] = cmp.Or(n.prompt(), "\n"), cmp.Or(n.Suffix, "\n")
		// A stop would replace the model's own, so the reply is cut afterwards.
		fields["options"] = wire.Object{"num_predict": n.MaxTokens, "temperature": n.Temperature}
		e.BaseURL, x.Path, x.Body = root, "/api/generate", wire.NewBody(fields, nil, "images")
	case Llama:
		fields["input_prefix"], fields["input_suffix"], fields["input_extra"] = n.Prefix, n.Suffix, append([]Snippet{}, n.Snippets...)
		fields["n_predict"], fields["temperature"], fields["cache_prompt"] = n.MaxTokens, n.Temperature, true
		fields["response_fields"] = []string{"content", "stop_type", "tokens_evaluated", "tokens_predicted"}
		e.BaseURL, x.Path, x.Body = root, "/infill", wire.NewBody(fields, nil, "stop")
		x.Body.Item(wire.JSON(stop))
	default:
		fields["prompt"], fields["suffix"], fields["max_tokens"], fields["temperature"] = n.prompt(), n.Suffix, n.MaxTokens, n.Temperature
		x.Path, x.Body = "/fim/completions", wire.NewBody(fields, nil, "stop")
		x.Body.Item(wire.JSON(stop))
	}
	return e.Stream(ctx, req, nil, x)
}

// prompt puts the snippets before the prefix as comments, for a protocol that has no place for them.
func (r Request) prompt() string {
	mark := "// "
	switch path.Ext(r.Name) {
	case ".py", ".rb", ".sh", ".bash", ".pl", ".r", ".ex", ".exs", ".jl", ".nix", ".ps1", ".tf", ".toml", ".yaml", ".yml":
		mark = "# "
	case ".sql", ".lua", ".hs", ".elm":
		mark = "-- "
	}
	var prompt strings.Builder
	for _, snippet := range r.Snippets {
		for line := range strings.Lines("From " + snippet.Name + ":\n" + strings.TrimRight(snippet.Text, "\n") + "\n") {
			prompt.WriteString(mark + line)
		}
		prompt.WriteString("\n")
	}
	if len(r.Snippets) > 0 {
		prompt.WriteString(mark + r.Name + "\n")
	}
	return prompt.String() + r.Prefix
}

// answer has the fields of all three protocols.
type answer struct {
	Choices []struct {
		Text         string // Inception
		Message      struct{ Content string }
		FinishReason string `json:"finish_reason"`
	}
	Usage struct {
		Input  int `json:"prompt_tokens"`
		Output int `json:"completion_tokens"`
	}

	Response     *string
	DoneReason   string `json:"done_reason"`
	OllamaInput  int    `json:"prompt_eval_count"`
	OllamaOutput int    `json:"eval_count"`

	Content     *string
	StopType    string `json:"stop_type"`
	LlamaInput  int    `json:"tokens_evaluated"`
	LlamaOutput int    `json:"tokens_predicted"`
}

func read(body io.Reader, draft *wire.Draft) error {
	return wire.Events(body, func(data []byte) error {
		var a answer
		if err := wire.Decode(data, &a); err != nil {
			return err
		}
		text, reason := cmp.Or(a.Response, a.Content), a.DoneReason+a.StopType
		if len(a.Choices) > 0 {
			text, reason = new(a.Choices[0].Text+a.Choices[0].Message.Content), a.Choices[0].FinishReason
		} else if text == nil {
			return wire.Classify(http.StatusBadGateway, data)
		}
		draft.Write(draft.Open(llm.Text), *text)
		draft.Usage = llm.Usage{Input: a.Usage.Input + a.OllamaInput + a.LlamaInput, Output: a.Usage.Output + a.OllamaOutput + a.LlamaOutput}
		if draft.Finish = llm.Stop; reason == "length" || reason == "limit" {
			draft.Finish = llm.Length
		}
		return nil
	})
}
