package llmtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"kilogo/internal/llm"
)

// Request is one request, in a form that is the same for every protocol.
type Request struct {
	Protocol string // "chat", "responses", "anthropic", "gemini", "bedrock" or "ollama"
	URL      *url.URL
	Header   http.Header
	Body     []byte
	Remote   string    // the client's address, which tells connections apart
	Arrived  time.Time // when the whole body had been read
	Answered time.Time // when the last piece of the answer was about to be written

	Model    string
	System   string
	Tools    []string
	Messages []Message
	// New is the text that the model has not seen or not answered: whatever follows the last
	// assistant message, and anything earlier that the request before lacked, except the model's
	// own words.
	New string

	Tokens   int  // one for four bytes of text, and a fixed number for an image
	TooLong  bool // refused for exceeding Options.Window; no step was played
	Size     int  // bytes of tools, system prompt and messages as sent, without cache markers
	Repeated int  // how many of them repeat the start of the request before
	Break    bool // the request before is not a prefix of this one

	foreign   bool
	toolBytes int
	pieces    [][]byte // what Size counts, in the order in which providers cache it
}

// Message is a message of a Request. The results of one reply's calls share a Tool message.
type Message struct {
	Role      llm.Role
	Text      string
	Images    int
	Reasoning string
	Signature string
	Calls     []Call
	Results   []Result
}

// Result is the outcome of a tool call.
type Result struct {
	ID, Text string
}

// Transcript returns all the text of the request, with a line "tool: NAME" for each tool.
func (r *Request) Transcript() string {
	lines := []string{r.System}
	for _, name := range r.Tools {
		lines = append(lines, "tool: "+name)
	}
	for _, m := range r.Messages {
		lines = append(lines, m.content())
	}
	return strings.Join(lines, "\n")
}

func (m *Message) content() string {
	text := joinLines(m.Reasoning, m.Text)
	for _, call := range m.Calls {
		text = joinLines(text, call.Name+" "+call.Args)
	}
	for _, result := range m.Results {
		text = joinLines(text, result.Text)
	}
	return text
}

// addResult puts a result in the Tool message at the end, which it starts if there is none.
func (r *Request) addResult(result Result, images int) {
	m := r.last(llm.Tool)
	m.Results = append(m.Results, result)
	m.Images += images
}

// last returns the last message, after starting one if that has another role.
func (r *Request) last(role llm.Role) *Message {
	if n := len(r.Messages); n == 0 || r.Messages[n-1].Role != role {
		r.Messages = append(r.Messages, Message{Role: role})
	}
	return &r.Messages[len(r.Messages)-1]
}

// addPiece records part of the cacheable prefix. A marker moves with every request and is no part of it.
func (r *Request) addPiece(raw []byte) {
	marker := []byte(`,"cache_control":{"type":"ephemeral"}`)
	if bytes.Contains(raw, marker) {
		raw = bytes.ReplaceAll(raw, marker, nil)
	}
	r.pieces = append(r.pieces, raw)
	r.Size += len(raw)
}

// addTools records the tools' definitions, which come first in the prefix.
func (r *Request) addTools(raw []byte) error {
	if r.addPiece(raw); raw == nil {
		return nil
	}
	return r.nameTools(raw)
}

var refusedPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"pattern":"(\\.|[^"\\])*(\(\?[=!]|\\\\p\{)`)
})

func (r *Request) nameTools(raw []byte) error {
	r.toolBytes += len(raw)
	if r.Protocol == "responses" && !r.foreign && refusedPattern().Match(raw) {
		return errors.New("invalid schema: a pattern has lookaround or a Unicode class")
	}
	type named struct{ Name string }
	var tools []struct {
		named
		Function, ToolSpec   named
		FunctionDeclarations []named
	}
	if err := json.Unmarshal(raw, &tools); err != nil || len(tools) == 0 {
		return errors.New("tools must be a list that is not empty")
	}
	for _, tool := range tools {
		if tool.FunctionDeclarations == nil {
			r.Tools = append(r.Tools, cmp.Or(tool.Name, tool.Function.Name, tool.ToolSpec.Name))
		}
		for _, function := range tool.FunctionDeclarations {
			r.Tools = append(r.Tools, function.Name)
		}
	}
	return nil
}

// addMessages parses each item of the conversation and records it as a piece of the prefix.
func (r *Request) addMessages(items []json.RawMessage, parse func(*Request, []byte) error) error {
	for i, raw := range items {
		r.addPiece(raw)
		if err := parse(r, raw); err != nil {
			return fmt.Errorf("item %d of the conversation: %w", i, err)
		}
	}
	return nil
}

// modelInPath returns the part of the path between two texts.
func (r *Request) modelInPath(before, after string) string {
	_, model, _ := strings.Cut(r.URL.Path, before)
	return strings.TrimSuffix(model, after)
}

// measure fills the fields that are derived from the content and from the request before.
func (r *Request) measure(before *Request) {
	const imageTokens, messageTokens = 1000, 4
	r.Tokens = tokens(r.System) + r.toolBytes/4
	answered := -1
	for i, m := range r.Messages {
		r.Tokens += tokens(m.content()) + m.Images*imageTokens + messageTokens
		if m.Role == llm.Assistant {
			answered = i
		}
	}
	for i, piece := range before.pieces {
		if r.Break = i >= len(r.pieces) || !bytes.Equal(piece, r.pieces[i]); r.Break {
			break
		}
		r.Repeated += len(piece)
	}
	var fresh []string
	if r.System != before.System {
		fresh = append(fresh, r.System)
	}
	for i, m := range r.Messages {
		seen := i < answered && i < len(before.Messages) && (!r.Break || m.content() == before.Messages[i].content())
		if !seen && m.Role != llm.Assistant {
			fresh = append(fresh, m.content())
		}
	}
	r.New = strings.Join(fresh, "\n")
}

func tokens(text string) int { return (len(text) + 3) / 4 }

// Prefix says how well a series of requests would be served by a provider's cache.
type Prefix struct {
	Breaks   int // requests that do not extend the one before
	Bytes    int
	Repeated int // of Bytes
}

// Prefix sums up the requests so far.
func (s *Server) Prefix() Prefix {
	var p Prefix
	for _, req := range s.Requests() {
		p.Bytes += req.Size
		p.Repeated += req.Repeated
		if req.Break {
			p.Breaks++
		}
	}
	return p
}
