package conformance

import (
	"testing"

	"kilogo/internal/llm"
	"kilogo/internal/provider/chat"
	"kilogo/internal/provider/wire"
)

func TestVendorsOwnFields(t *testing.T) {
	for _, test := range []struct {
		dialect, model, effort string
		want                   []string
	}{
		{chat.ZAI, "glm-5.2", "high", []string{`"tool_stream":true`, `"thinking":{"clear_thinking":false,"type":"enabled"}`, `"reasoning_effort":"high"`}},
		{chat.ZAI, "glm-4.5", "none", []string{"!tool_stream", `"thinking":{"type":"disabled"}`, "!reasoning_effort"}},
		{chat.DeepSeek, "kimi-k2.6", "none", []string{`"thinking":{"type":"disabled"}`, "!reasoning_effort"}},
		{chat.DeepSeek, "deepseek-v4-pro", "max", []string{"!thinking", `"reasoning_effort":"max"`}},
		{chat.Alibaba, "qwen3.6-plus", "low", []string{`"enable_thinking":true`, `"thinking_budget":4096`, "!reasoning_effort"}},
		{chat.Alibaba, "qwen3.6-plus", "none", []string{`"enable_thinking":false`, "!budget"}},
		{chat.Vercel, "anthropic/claude-opus-5", "low", []string{`"reasoning":{"effort":"low"}`, `{"gateway":{"caching":"auto"}}`, "!cache_control"}},
		{chat.SAP, "gpt-5", "", []string{"max_completion_tokens", `!"max_tokens"`}},
		{"", "mercury-2", "none", []string{`"reasoning_effort":"instant"`}},
	} {
		server := &canned{}
		server.talk(t, target{"vendor", test.model, test.dialect, "", chat.New}, func(e *wire.Endpoint) { e.Effort, e.Reasons = test.effort, true }).fails(llm.Transient)
		holds(t, string(server.body), test.want...)
	}
}

func TestSAPsReasoningBlocksGoBackWhole(t *testing.T) {
	server := &canned{answer: sse(
		`{"choices":[{"delta":{"content":"","reasoning_content":[{"content":"One, "}]}}]}`,
		`{"choices":[{"delta":{"content":"","reasoning_content":[{"content":"two.","signature":"a"}]}}]}`,
		`{"choices":[{"delta":{"content":"","reasoning_content":[{},{"content":" Three.","signature":"b"}]}}]}`,
		`{"choices":[{"delta":{"content":"Done.","reasoning_content":null},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":100,"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":60,"cache_creation_tokens":30}}}`)}
	c := server.talk(t, target{"sap", "anthropic--claude-4.6-sonnet", chat.SAP, "", chat.New})
	reply := c.step(done)
	equal(t, digest(reply), "reasoning:One, two. Three. | text:Done. | stop")
	equal(t, reply.Usage, llm.Usage{Input: 10, CacheRead: 60, CacheWrite: 30, Output: 9})
	c.say("Go on.")
	c.step(done)
	holds(t, string(server.body), `"reasoning_content":[{"content":"One, two.","signature":"a"},{"content":" Three.","signature":"b"}]`)
}

func TestReasoningThatNoTotalCounts(t *testing.T) {
	server := &canned{answer: sse(`{"choices":[{"delta":{"content":"Hi."},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":10,"completion_tokens":4,"total_tokens":14,"completion_tokens_details":{"reasoning_tokens":900}}}`)}
	equal(t, server.talk(t, chatTarget).step(done).Usage, llm.Usage{Input: 10, Output: 4, Reasoning: 900})
}

func TestMistralsModelsElsewhereGetItsCallIDs(t *testing.T) {
	server := &canned{}
	c := server.talk(t, target{"host", "mistralai/Devstral-Small", "", "", chat.New})
	c.add(llm.Assistant, llm.Block{Kind: llm.Call, CallID: "toolu_0123", Tool: "read", Args: []byte("{}")})
	c.add(llm.Tool, llm.Block{Kind: llm.Result, CallID: "toolu_0123", Text: "done"})
	c.fails(llm.Transient)
	holds(t, string(server.body), "!toolu_0123", `"tool_call_id":"`+wire.MistralCallID("toolu_0123"))
}
