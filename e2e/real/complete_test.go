//go:build e2e && unix

package real

import (
	"encoding/json"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// completeOn asks twice for a completion, and returns the requests that reached the chat API.
func completeOn(t *testing.T, s *server) (text string, chats []*exchange) {
	u := newUser(t, s)
	u.Config(`{"autocomplete": {"model": "` + s.provider + `/smol"}}`)
	served := u.Serve()
	const cursor = `{"path": "a.py", "prefix": "days = ['Monday', 'Tuesday', ", "suffix": "]\n", "maxTokens": 6,
		"recentEdits": [{"path": "b.py", "text": "import days"}]}`
	var chunk struct {
		Choices []struct{ Delta struct{ Content string } }
		Usage   map[string]int
	}
	testenv.Must(t, json.Unmarshal([]byte(strings.TrimPrefix(served.Call("POST /kilo/fim", cursor).OK().Body, "data: ")), &chunk))
	if written := chunk.Usage["completion_tokens"]; chunk.Usage["prompt_tokens"] < 10 || written < 1 || written > 6 {
		t.Errorf("the usage is %v", chunk.Usage)
	}
	served.Call("POST /kilo/fim", cursor).OK(`"cached":true`)
	return chunk.Choices[0].Delta.Content, u.exchanges
}

// The small model was not trained to fill in. The servers are told to treat it as if it were, which
// tests the protocols and, with a template that ends in the prefix, gets a real continuation.
func TestOllamaFillsIn(t *testing.T) {
	t.Parallel()
	s := startOllama(t, 2048, part(t, smallModel), oneThread+`TEMPLATE """{{ if .Suffix }}{{ .Prompt }}{{ end }}"""`+"\n")
	if text, chats := completeOn(t, s); text == "" || len(chats) > 0 {
		t.Errorf("got %q, with %d chats", text, len(chats))
	} else {
		t.Log(text)
	}
}

func TestLlamaFillsIn(t *testing.T) {
	t.Parallel()
	const token = "tokenizer.ggml.fim_"
	s := startLlama(t, "--override-kv", token+"pre_token_id=int:3,"+token+"suf_token_id=int:4,"+token+"mid_token_id=int:5")
	if text, chats := completeOn(t, s); len(chats) > 0 {
		t.Errorf("got %q, with %d chats", text, len(chats))
	}
}

func TestModelThatCannotFillInIsAskedInAChat(t *testing.T) {
	t.Parallel()
	for _, s := range []*server{startLlama(t), startOllama(t, 2048, part(t, smallModel), oneThread+ollamaToolTemplate(t))} {
		if _, chats := completeOn(t, s); len(chats) != 1 || !strings.Contains(chats[0].body, "<cursor/>") {
			t.Errorf("%s got the chats %v", s.provider, chats)
		}
	}
}
