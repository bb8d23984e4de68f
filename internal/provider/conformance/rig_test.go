package conformance

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
	"kilogo/internal/provider/anthropic"
	"kilogo/internal/provider/bedrock"
	"kilogo/internal/provider/chat"
	"kilogo/internal/provider/gemini"
	"kilogo/internal/provider/ollama"
	"kilogo/internal/provider/responses"
	"kilogo/internal/provider/wire"
)

const key = "dummy-key-0123456789"

// target is a protocol in one of its dialects.
type target struct {
	name, model, dialect, path string
	build                      func(wire.Endpoint) llm.Model
}

var (
	chatTarget      = target{"chat", "tiny", "", "", chat.New}
	responsesTarget = target{"responses", "gpt-5", "", "", responses.New}
	anthropicTarget = target{"anthropic", "claude-sonnet-4-5", "", "", anthropic.New}
	ollamaTarget    = target{"ollama", "qwen3", "", "", ollama.New}
	geminiTarget    = target{"gemini", "gemini-3-flash", "", "", gemini.New}
	bedrockTarget   = target{"bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "", "", bedrock.New}

	protocols = []target{chatTarget, responsesTarget, anthropicTarget, geminiTarget, bedrockTarget, ollamaTarget}
	targets   = append([]target{
		{"chat-openai", "gpt-4.1", chat.OpenAI, "", chat.New},
		{"chat-openrouter", "anthropic/claude-opus-4.7", chat.OpenRouter, "", chat.New},
		{"chat-mistral", "devstral", chat.Mistral, "", chat.New},
		{"chat-deepseek", "deepseek-reasoner", chat.DeepSeek, "", chat.New},
		{"responses-azure", "deployment", responses.Azure, "", responses.New},
		{"responses-chatgpt", "gpt-5-codex", responses.ChatGPT, "", responses.New},
		{"responses-plan", "gpt-5.5", responses.ChatGPTPlan, "", responses.New},
		{"anthropic-vertex", "claude-opus-4-7@default", anthropic.Vertex, "/publishers/anthropic", anthropic.New},
		{"anthropic-compatible", "MiniMax-M2", anthropic.Compatible, "", anthropic.New},
		{"gemini-vertex", "gemini-2.5-pro", gemini.Vertex, "/publishers/google", gemini.New},
		{"bedrock-nova", "us.amazon.nova-pro-v1:0", "", "", bedrock.New},
		{"bedrock-mistral", "us.mistral.pixtral-large-2502-v1:0", "", "", bedrock.New},
		{"bedrock-llama", "us.meta.llama4-scout-v1:0", "", "", bedrock.New},
	}, protocols...)
)

func named(name string) target {
	for _, tg := range targets {
		if tg.name == name {
			return tg
		}
	}
	panic("no target " + name)
}

func each(t *testing.T, list []target, test func(*testing.T, target)) {
	for _, tg := range list {
		t.Run(tg.name, func(t *testing.T) { test(t, tg) })
	}
}

func (tg target) endpoint(url string) wire.Endpoint {
	return wire.Endpoint{
		Origin: tg.name + "/" + tg.model, BaseURL: url + tg.path, Model: tg.model, Dialect: tg.dialect, APIKey: key, MaxOutput: 32000,
	}
}

// talk is a conversation, kept as the agent keeps it.
type talk struct {
	t      testing.TB
	server *llmtest.Server
	model  llm.Model
	req    llm.Request
	shown  map[llm.Kind]string // of the latest reply
}

func newTalk(t testing.TB, model llm.Model) *talk {
	c := &talk{t: t, model: model, req: llm.Request{SessionID: "ses_1", System: "Be brief.", Tools: []llm.ToolSpec{
		{Name: "read", Doc: "Reads a file.", Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)},
		{Name: "bash", Doc: "Runs a command.", Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}}}`)},
	}}}
	c.say("Fix the test.")
	return c
}

func start(t testing.TB, tg target, script string, options llmtest.Options) *talk {
	server := llmtest.New(t, script, options)
	c := newTalk(t, tg.build(tg.endpoint(server.URL)))
	c.server = server
	return c
}

func (c *talk) add(role llm.Role, blocks ...llm.Block) {
	c.req.Messages = append(c.req.Messages, &llm.Message{Role: role, Blocks: blocks})
}

func (c *talk) say(text string) { c.add(llm.User, llm.Block{Kind: llm.Text, Text: text}) }

func (c *talk) try() (llm.Reply, error) {
	c.shown = map[llm.Kind]string{}
	return c.model.Stream(c.t.Context(), c.req, func(e llm.Event) {
		if c.shown[e.Kind] += e.Text; e.Retry != nil {
			clear(c.shown)
		}
	})
}

// step gets a reply, and answers each of its calls with result.
func (c *talk) step(result llm.Block) llm.Reply {
	c.t.Helper()
	reply, err := c.try()
	if err != nil {
		c.t.Fatal(err)
	}
	c.req.Messages = append(c.req.Messages, reply.Message)
	var results []llm.Block
	for _, call := range calls(reply) {
		result.Kind, result.CallID, result.Tool = llm.Result, call.CallID, call.Tool
		results = append(results, result)
	}
	if results != nil {
		c.add(llm.Tool, results...)
	}
	return reply
}

var done = llm.Block{Text: "done"}

func (c *talk) fails(want llm.Failure) llm.Error {
	c.t.Helper()
	reply, err := c.try()
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok || failure.Failure != want || reply.Message != nil {
		c.t.Fatalf("got reply %+v and error %#v, want failure %d", reply, err, want)
	}
	return *failure
}

func (c *talk) last() llmtest.Request {
	requests := c.server.Requests()
	return requests[len(requests)-1]
}

func calls(reply llm.Reply) (calls []llm.Block) {
	for _, b := range reply.Message.Blocks {
		if b.Kind == llm.Call {
			calls = append(calls, b)
		}
	}
	return calls
}

// digest shows a reply's blocks on one line.
func digest(reply llm.Reply) string {
	var blocks []string
	for _, b := range reply.Message.Blocks {
		text := string(b.Kind) + ":" + b.Text + b.Tool + string(b.Args)
		if b.Fault != "" {
			text += "!"
		}
		blocks = append(blocks, text)
	}
	return strings.Join(append(blocks, string(reply.Finish)), " | ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// canned answers every request from memory, and keeps the latest.
type canned struct {
	answer  string
	request *http.Request
	discard bool
	body    []byte
}

func (c *canned) RoundTrip(r *http.Request) (_ *http.Response, err error) {
	if c.request = r; c.discard {
		_, err = io.Copy(io.Discard, r.Body)
	} else {
		c.body, err = io.ReadAll(r.Body)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(c.answer))}, err
}

func (c *canned) talk(t testing.TB, tg target, adjust ...func(*wire.Endpoint)) *talk {
	e := tg.endpoint("https://models.example.org/v1")
	e.Client = &http.Client{Transport: c}
	for _, change := range adjust {
		change(&e)
	}
	return newTalk(t, tg.build(e))
}

// holds checks that text has each of the fragments, and lacks those that start with "!".
func holds(t testing.TB, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if unwanted, negated := strings.CutPrefix(fragment, "!"); strings.Contains(text, unwanted) == negated {
			t.Errorf("want %s in:\n%s", fragment, text)
		}
	}
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }
