package conformance

import (
	"strings"
	"testing"

	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
)

// chatCalls streams one piece of a tool call in each chunk.
func chatCalls(pieces ...string) string {
	for i, piece := range pieces {
		pieces[i] = `{"choices":[{"delta":{"tool_calls":[` + piece + `]}}]}`
	}
	return sse(append(pieces, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`)...)
}

func TestChatSortsThePiecesOfCalls(t *testing.T) {
	const (
		head = `"function":{"name":"read","arguments":""}}`
		one  = `"function":{"name":"read","arguments":"{\"n\":1}"}}`
		two  = `"function":{"name":"read","arguments":"{\"n\":2}"}}`
		open = `"function":{"arguments":"{\"n\":"}}`
		end1 = `"function":{"arguments":"1}"}}`
		end2 = `"function":{"arguments":"2}"}}`
	)
	for name, stream := range map[string]string{
		"no index":                chatCalls(`{"id":"a",`+head, `{`+open, `{`+end1, `{"id":"b",`+head, `{`+open, `{`+end2),
		"no id":                   chatCalls(`{"index":0,`+one, `{"index":1,`+two),
		"neither":                 chatCalls(`{`+one, `{`+two),
		"neither, in pieces":      chatCalls(`{`+head, `{`+open, `{`+end1, `{`+head, `{`+open, `{`+end2),
		"all index 0":             chatCalls(`{"index":0,"id":"a",`+one, `{"index":0,"id":"b",`+head, `{"index":0,`+open, `{"index":0,`+end2),
		"all index 0, no id":      chatCalls(`{"index":0,` + one + `,{"index":0,` + two),
		"all index 0, one id":     chatCalls(`{"index":0,"id":"a",`+one, `{"index":0,"id":"a",`+two),
		"one id":                  chatCalls(`{"index":0,"id":"a",`+head, `{"index":1,"id":"a",`+two, `{"index":0,"id":"a",`+open, `{"index":0,`+end1),
		"interleaved":             chatCalls(`{"index":0,"id":"a",`+head, `{"index":1,"id":"b",`+head, `{"index":0,`+open, `{"index":1,`+open, `{"index":0,`+end1, `{"index":1,`+end2),
		"interleaved by id":       chatCalls(`{"id":"a",`+head, `{"id":"b",`+head, `{"id":"a",`+open, `{"id":"b",`+open, `{"id":"a",`+end1, `{"id":"b",`+end2),
		"an id for every piece":   chatCalls(`{"index":0,"id":"a",`+head, `{"index":0,"id":"b",`+open, `{"index":0,"id":"c",`+end1, `{"index":1,"id":"d",`+two),
		"an index for each piece": chatCalls(`{"index":0,"id":"a",`+head, `{"index":1,`+open, `{"index":2,`+end1, `{"index":3,"id":"b",`+two),
		"the head repeated":       chatCalls(`{"index":0,"id":"a","function":{"name":"read","arguments":"{\"n\":"}}`, `{"index":0,"id":"a","function":{"name":"read","arguments":"1}"}}`, `{"index":0,"id":"a",`+head, `{"index":1,`+two),
		"the name repeated":       chatCalls(`{"index":0,"id":"a",`+one, `{"index":0,`+head, `{"index":1,"id":"b",`+two),
		"nulls":                   chatCalls(`{"index":0,"id":"a","function":{"name":"read","arguments":null}}`, `{"index":0,"id":null,"function":{"name":null,"arguments":"{\"n\":1}"}}`, `{"index":1,`+two, `{"index":2}`),
		"objects":                 chatCalls(`{"function":{"name":"read","arguments":{"n": 1}}}`, `{"function":{"name":"read","arguments":"\"{\\\"n\\\":2}\""}}`),
		"not streamed":            "{\n\"choices\": [{\"message\": {\"content\": null, \"tool_calls\": [\n{" + one + ",\n{" + two + "]}}]}",
	} {
		t.Run(name, func(t *testing.T) {
			reply := (&canned{answer: stream}).talk(t, chatTarget).step(done)
			equal(t, digest(reply), `call:read{"n":1} | call:read{"n":2} | tool-calls`)
			if got := calls(reply); len(got) == 2 && (got[0].CallID == got[1].CallID || got[0].CallID == "" || got[1].CallID == "") {
				t.Errorf("the ids are not distinct: %+v", got)
			}
		})
	}
}

// Each stream is read, and then what it brought is looked for in the next request.
func TestStreamsOfRealServers(t *testing.T) {
	for _, test := range []struct {
		name         string
		target       target
		stream, want string
		returned     []string
	}{
		{"reasoning field", chatTarget, sse(`{"choices":[{"delta":{"reasoning":"Hm","content":"Hi"}}]}`, "[DONE]"),
			"reasoning:Hm | text:Hi | stop", []string{`"reasoning":"Hm"`, "!reasoning_content"}},
		{"both reasoning fields", chatTarget, sse(`{"choices":[{"delta":{"reasoning":"Hm","reasoning_content":"Hm","content":"Hi"},"finish_reason":"eos"}]}`),
			"reasoning:Hm | text:Hi | stop", []string{`"reasoning_content":"Hm"`}},
		{"details in fragments", chatTarget, sse(
			`{"choices":[{"delta":{"reasoning":"H","reasoning_details":[{"type":"reasoning.text","text":"H","signature":"","index":0}]}}]}`,
			`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"m","index":0},{"type":"reasoning.text","signature":"s+/=","index":0}]}}]}`,
			`{"choices":[{"delta":{"content":"Hi","reasoning_details":[{"type":"reasoning.encrypted","data":"e+/=","id":"a","index":0}]},"finish_reason":"stop"}]}`),
			"reasoning:Hm | text:Hi | stop", []string{
				`"reasoning_details":[{"index":0,"signature":"s+/=","text":"Hm","type":"reasoning.text"},{"data":"e+/=","id":"a","index":0,"type":"reasoning.encrypted"}]`}},
		{"signature on a call", chatTarget, chatCalls(`{"id":"a|1","extra_content":{"google":{"thought_signature":"s+/="}},"function":{"name":"read"}}`),
			"call:read{} | tool-calls", []string{`{"extra_content":{"google":{"thought_signature":"s+/="}},"function"`, `"tool_call_id":"a|1"`}},
		{"content in parts", named("chat-mistral"), sse(`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"text":"Hm"}],"signature":"s"},{"type":"text","text":"Hi"}]},"finish_reason":"model_length"}]}`),
			"reasoning:Hm | text:Hi | length", []string{
				`"content":[{"closed":true,"signature":"s","thinking":[{"text":"Hm","type":"text"}],"type":"thinking"},{"text":"Hi","type":"text"}]`, "!reasoning_content"}},
		{"no block reason", geminiTarget, sse(`{"promptFeedback":{"blockReason":"BLOCKED_REASON_UNSPECIFIED"},"candidates":[{"content":{"parts":[{"text":"Hi"}]},"finishReason":"CONTINUATION"}]}`),
			"text:Hi | length", nil},
		{"a filter of Vertex", geminiTarget, sse(`{"candidates":[{"finishReason":"MODEL_ARMOR"}]}`), string(llm.Filtered), nil},
		{"redacted", anthropicTarget, sse(
			`{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"xyz"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"server_tool_use"}}`,
			`{"type":"content_block_delta","index":1,"delta":{"partial_json":"{}"}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"read","input":{"n":1}}}`, `{"type":"message_stop"}`),
			`reasoning: | call:read{"n":1} | tool-calls`, []string{`{"data":"xyz","type":"redacted_thinking"}`}},
		{"not streamed", anthropicTarget, `{"type":"message","content":[{"type":"thinking","thinking":"Hm"},{"type":"text","text":"Hi"}],"stop_reason":"max_tokens"}`,
			"reasoning:Hm | text:Hi | length", []string{"!Hm"}},
		{"no deltas or indexes", responsesTarget, sse(
			`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"xyz"}}`,
			`{"type":"response.output_item.done","item":{"type":"message","id":"msg_1","phase":"commentary","content":[{"text":"Hi"}]}}`,
			`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"read","arguments":"{}"}}`,
			`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_2","summary":[],"encrypted_content":"dangling"}}`, `{"type":"response.done","response":{}}`),
			"reasoning: | text:Hi | call:read{} | reasoning: | tool-calls", []string{`"encrypted_content":"xyz","summary":[]`, `"phase":"commentary"`, "!rs_1", "!dangling"}},
		{"not streamed", responsesTarget, `{"object":"response","status":"completed","error":null,"output":[{"type":"message","content":[{"refusal":"No"}]}]}`,
			"text:No | stop", []string{`"text":"No"`}},
		{"summary in parts", responsesTarget, sse(
			`{"type":"response.reasoning_summary_part.added"}`, `{"type":"response.reasoning_summary_text.delta","delta":"One"}`,
			`{"type":"response.reasoning_summary_part.added"}`, `{"type":"response.reasoning_summary_text.delta","delta":"Two"}`,
			`{"type":"response.completed","response":{}}`), "reasoning:One\n\nTwo | stop", []string{"!One"}},
		{"cut but called complete", responsesTarget, sse(`{"type":"response.output_text.delta","delta":"Ha"}`,
			`{"type":"response.completed","response":{"status":"completed","usage":{"output_tokens":32000}}}`), "text:Ha | length", nil},
		{"a list", geminiTarget, "[{\"candidates\":[{\"content\":{\"parts\":[{\"text\":\"H\"}]}}]}\n,\n" + `{"candidates":[{"content":{"parts":[{"text":"i","thoughtSignature":"s"}]},"finishReason":"STOP"}]}]`,
			"text:Hi | stop", []string{`{"text":"Hi","thoughtSignature":"s"}`}},
		{"redacted", bedrockTarget, llmtest.AWSFrame("event", "contentBlockDelta", `{"delta":{"reasoningContent":{"redactedContent":"eHl6"}},"p":"abc"}`) +
			llmtest.AWSFrame("event", "messageStop", `{"stopReason":"end_turn"}`), "reasoning: | stop", []string{`{"redactedContent":"eHl6"}`}},
	} {
		t.Run(test.target.name+"/"+test.name, func(t *testing.T) {
			server := &canned{answer: test.stream}
			c := server.talk(t, test.target)
			equal(t, digest(c.step(done)), test.want)
			c.say("Go on.")
			c.step(done)
			holds(t, string(server.body), test.returned...)
		})
	}
}

func TestChatUsageAndCost(t *testing.T) {
	for usage, want := range map[string]llm.Reply{
		`"usage":{"prompt_tokens":10,"completion_tokens":5,"prompt_cache_hit_tokens":4}`:                   {Usage: llm.Usage{Input: 6, CacheRead: 4, Output: 5}},
		`"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":22}`:                             {Usage: llm.Usage{Input: 10, Output: 5, Reasoning: 7}},
		`"x_groq":{"usage":{"prompt_tokens":10,"completion_tokens":5,"cost":{"odd":1}}}`:                   {Usage: llm.Usage{Input: 10, Output: 5}},
		`"usage":{"prompt_tokens":1,"cost":0.5,"cost_details":{"upstream_inference_cost":0.5}}`:            {Usage: llm.Usage{Input: 1}, Cost: 0.5},
		`"usage":{"prompt_tokens":1,"cost":1,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}`: {Usage: llm.Usage{Input: 1}, Cost: 3},
	} {
		reply := (&canned{answer: sse(`{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}`, "{"+usage+"}")}).talk(t, chatTarget).step(done)
		equal(t, llm.Reply{Usage: reply.Usage, Cost: reply.Cost}, want)
	}
}

func TestClaudesThinkingIsCountedApart(t *testing.T) {
	reply := (&canned{answer: sse(`{"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":30,"output_tokens_details":{"thinking_tokens":20}}}`,
		`{"type":"message_stop"}`)}).talk(t, anthropicTarget).step(done)
	equal(t, reply.Usage, llm.Usage{Input: 10, Output: 10, Reasoning: 20})
}

func TestRefusalsInAStreamAreNotRetried(t *testing.T) {
	(&canned{answer: sse(`{"candidates":[{"finishReason":"PUP_LIMITED_DISABLED"}]}`)}).talk(t, geminiTarget).fails(llm.Rejected)
	for code, want := range map[string]llm.Failure{
		"image_parse_error": llm.BadImage, "invalid_base64_image": llm.BadImage, "image_too_small": llm.BadImage,
		"data_residency_mismatch": llm.Rejected, "server_error": llm.Transient,
	} {
		c := (&canned{answer: sse(`{"type":"response.failed","response":{"error":{"code":"` + code + `","message":"The image was not used."}}}`)}).talk(t, responsesTarget)
		c.add(llm.User, llm.Block{Kind: llm.Picture, Images: []llm.Image{{MIME: "image/png", Data: []byte("x")}}})
		c.fails(want)
	}
}

func TestLongCallInManyPieces(t *testing.T) {
	const pieces = 5000
	piece := `{"index":0,"id":"a","function":{"name":"read","arguments":"{}"}}`
	list := append([]string{`{"index":0,"id":"a","function":{"name":"read","arguments":"{\"s\":\""}}`}, strings.Split(strings.Repeat(piece+"\n", pieces), "\n")...)
	list[len(list)-1] = `{"index":0,"function":{"arguments":"\"}"}}`
	reply := (&canned{answer: chatCalls(list...)}).talk(t, chatTarget).step(done)
	equal(t, digest(reply), `call:read{"s":"`+strings.Repeat("{}", pieces)+`"} | tool-calls`)
}
