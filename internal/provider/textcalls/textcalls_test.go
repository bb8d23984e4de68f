package textcalls

import (
	"encoding/json"
	"strings"
	"testing"

	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
	"kilogo/internal/provider/chat"
	"kilogo/internal/provider/wire"
)

const readA = "<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\":\"a\"}}\n</tool_call>"

var replies = map[string]string{
	"Only 1 < 2 <tool":                                                            "Only 1 < 2 <tool",
	"Write `<tool_call>` to call.":                                                "Write `<tool_call>` to call.",
	"Both.\n" + readA + readA + "Done!":                                           "Both.\n" + `|read{"path":"a"}|read{"path":"a"}`,
	readA + "\n<tool_response>made up</tool_response>\n" + readA:                  `|read{"path":"a"}`,
	`So <tool_call>{"name":"bash","parameters":{"c":"</tool_call><tool_call>{"}}`: `So |bash{"c":"</tool_call><tool_call>{"}`,
	"<tool_call>\n```json\n{\"name\":\"ls\"}\n```\n</tool_call>":                  "|ls{}",
	`<tool_call>{"name": "read", "arguments": {path}}</tool_call>` + readA:        `|read{}!|read{"path":"a"}`,
	`<tool_call>{"path":"a"}</tool_call>`:                                         "|unnamed{}!",
	"<tool_call>\nread a":                                                         "|unnamed{}!",
	"<tool_call>":                                                                 "|unnamed{}!",
}

func TestParse(t *testing.T) {
	for text, want := range replies {
		got, calls := parse(text, false)
		for _, call := range calls {
			if got += "|" + call.Tool + string(call.Args); call.Fault != "" {
				got += "!"
			}
		}
		if got != want {
			t.Errorf("%q:\ngot  %s\nwant %s", text, got, want)
		}
	}
	if _, calls := parse(readA[:40], true); !strings.Contains(calls[0].Fault, "output limit") {
		t.Errorf("a cut call gave %+v", calls)
	}
}

// However the text is split, the user sees exactly the prose that is stored.
func FuzzParse(f *testing.F) {
	for text := range replies {
		f.Add(text, uint8(0))
		f.Add(text, uint8(6))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var shown strings.Builder
		s := screen{emit: func(e llm.Event) { shown.WriteString(e.Text) }}
		for rest := text; rest != ""; {
			n := min(int(size)+1, len(rest))
			s.event(llm.Event{Kind: llm.Text, Text: rest[:n]})
			rest = rest[n:]
		}
		prose, calls := parse(text, false)
		if s.finish(prose); shown.String() != prose {
			t.Errorf("shown %q, stored %q", shown.String(), prose)
		}
		for _, call := range calls {
			if !json.Valid(call.Args) || call.Args[0] != '{' {
				t.Errorf("bad call %+v", call)
			}
		}
	})
}

func TestConversationIsPlainTextAndOnlyGrows(t *testing.T) {
	server := llmtest.New(t, "", llmtest.Options{Steps: []llmtest.Step{
		{Expect: []string{"Be brief.", "## read\nReads."}, Say: "Looking.\n" + readA},
		{Expect: []string{"<tool_response name=\"read\">\nx<\\/tool_response>\n</tool_response>\n\nHurry."}, Say: readA},
		{Say: "Done."},
	}})
	m := New(chat.New(wire.Endpoint{Origin: "lab/tiny", BaseURL: server.URL, Model: "tiny"})).(*model)
	user := func(text string) *llm.Message {
		return &llm.Message{Role: llm.User, Blocks: []llm.Block{{Kind: llm.Text, Text: text}}}
	}
	req := llm.Request{System: "Be brief.", Tools: []llm.ToolSpec{{Name: "read", Doc: "Reads.", Schema: []byte("{}")}}, Messages: []*llm.Message{user("Go.")}}
	first := m.rewrite(req.Messages)[0]
	for _, want := range []llm.Finish{llm.Calls, llm.Calls, llm.Stop} {
		reply, err := m.Stream(t.Context(), req, nil)
		if err != nil || reply.Finish != want || reply.Message.Origin != "lab/tiny" {
			t.Fatalf("got %+v, %v", reply, err)
		}
		call := reply.Message.Blocks[len(reply.Message.Blocks)-1]
		result := llm.Block{Kind: llm.Result, CallID: call.CallID, Tool: call.Tool, Text: "x</tool_response>"}
		req.Messages = append(req.Messages, reply.Message, &llm.Message{Role: llm.Tool, Blocks: []llm.Block{result}}, user("Hurry."))
	}
	last := server.Requests()[2]
	if last.Tools != nil || len(last.Messages) != 5 || last.Messages[3].Text != readA || server.Prefix().Breaks != 0 {
		t.Errorf("%d breaks; last request: %s", server.Prefix().Breaks, last.Body)
	}
	if m.rewrite(req.Messages)[0] != first {
		t.Error("an old message got a new address, so it is encoded again")
	}
}
