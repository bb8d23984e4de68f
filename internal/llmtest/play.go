package llmtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"kilogo/internal/llm"
)

// protocol is the server's side of one wire format.
type protocol struct {
	name        string
	contentType string
	parse       func(*Request) error
	// stream returns the pieces of a reply. The last of content ends the last text or arguments.
	stream  func(*Request, Step) (content, ending []string)
	failure func(status int, message string) any
	tooLong func(tokens, window int) string
}

func protocolAt(path string) *protocol {
	switch path[strings.LastIndexAny(path, "/:")+1:] {
	case "completions":
		return chatProtocol()
	case "responses":
		return responsesProtocol()
	case "messages", "streamRawPredict":
		return anthropicProtocol()
	case "streamGenerateContent":
		return geminiProtocol()
	case "converse-stream":
		return bedrockProtocol()
	case "chat":
		return ollamaProtocol()
	}
	return nil
}

// complete fills in what a step leaves to the server.
func (s *Server) complete(step Step, req *Request) Step {
	if (step.Cut || step.Stall) && step.Say == "" && step.Calls == nil {
		step.Say = "This reply breaks off before its end."
	}
	output := tokens(step.Say)
	step.Calls = slices.Clone(step.Calls)
	for i := range step.Calls {
		call := &step.Calls[i]
		s.calls++
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%s%d", s.idStem, s.calls))
		output += tokens(call.Name + call.Args)
		if step.Think != "" {
			s.thoughts[call.ID] = thought{req.Protocol, req.Model, step.Think}
		}
		step.Finish = cmp.Or(step.Finish, llm.Calls)
	}
	step.Finish = cmp.Or(step.Finish, llm.Stop)
	if step.Usage == nil {
		cached := int(int64(req.Tokens) * int64(req.Repeated) / int64(max(req.Size, 1)))
		step.Usage = &llm.Usage{Input: req.Tokens - cached, CacheRead: cached, Output: output, Reasoning: tokens(step.Think)}
	}
	return step
}

// play writes the answer. It calls answered before the client can have seen the end.
func play(ctx context.Context, w http.ResponseWriter, proto *protocol, req *Request, step Step, answered func()) {
	pieces := render(w.Header(), proto, req, step)
	w.WriteHeader(cmp.Or(step.Status, http.StatusOK))
	flusher := http.NewResponseController(w)
	// Write errors mean that the client has gone, which is its right.
	for i, piece := range pieces {
		if step.Delay > 0 {
			_ = flusher.Flush()
			select {
			case <-time.After(step.Delay):
			case <-ctx.Done():
				return
			}
		}
		if i == len(pieces)-1 {
			answered()
		}
		_, _ = w.Write([]byte(piece))
	}
	if step.Cut || step.Stall {
		_ = flusher.Flush()
		if step.Stall {
			<-ctx.Done()
		}
		panic(http.ErrAbortHandler)
	}
}

func render(header http.Header, proto *protocol, req *Request, step Step) []string {
	header.Set("Content-Type", proto.contentType)
	if step.RetryAfter != "" {
		header.Set("Retry-After", step.RetryAfter)
	}
	body := step.Raw
	if step.Status != 0 {
		body = cmp.Or(step.Body, http.StatusText(step.Status), "Overloaded")
		if !strings.ContainsAny(body[:1], "{[<") {
			body = encode(proto.failure(step.Status, body))
		}
	}
	if body == "" {
		content, ending := proto.stream(req, step)
		if step.Cut || step.Stall {
			return content[:len(content)-1]
		}
		return append(content, ending...)
	}
	switch body[0] {
	case '{', '[':
		header.Set("Content-Type", "application/json")
	case '<':
		header.Set("Content-Type", "text/html")
	}
	return []string{body}
}

// fragments splits text as a model would deliver it: in up to three pieces, none for no text.
func fragments(text string) []string {
	var pieces []string
	for size := len(text)/3 + 1; text != ""; {
		end := min(size, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return pieces
}

type object = map[string]any

func encode(v any) string {
	raw, err := json.Marshal(v)
	if err != nil {
		panic(err) // only this package's own values are encoded
	}
	return string(raw)
}

// namedEvent is an event whose type is both its name and a member of its data.
func namedEvent(kind string, data object) string {
	data["type"] = kind
	return "event: " + kind + "\n" + dataEvent(data)
}

func dataEvent(v any) string { return "data: " + encode(v) + "\n\n" }
