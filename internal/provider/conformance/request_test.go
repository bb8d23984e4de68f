package conformance

import (
	"fmt"
	"strings"
	"testing"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

func TestAddressHeadersAndSettings(t *testing.T) {
	for _, test := range []struct {
		target, model, effort string
		options               wire.Object
		want                  []string
	}{
		{"chat", "", "", nil, []string{"/v1/chat/completions ", "Authorization:[Bearer " + key, "X-Session-Affinity:[ses_1]",
			`"max_tokens":32000`, `"include_usage":true`, `"content":"Be brief."`, "!cache_control", "!reasoning"}},
		{"chat", "", "low", wire.Object{"topP": 0.5, "min_p": 0.1, "stream_options": nil, "model": "other"}, []string{
			`"reasoning_effort":"low"`, `"top_p":0.5`, `"min_p":0.1`, "!stream_options", "!other"}},
		{"chat-openai", "", "", nil, []string{`"max_completion_tokens":32000`, `!"max_tokens"`, `"prompt_cache_key":"ses_1"`}},
		{"chat-openrouter", "", "high", nil, []string{`"reasoning":{"effort":"high"}`, "!reasoning_effort", `"usage":{"include":true}`}},
		{"chat-openrouter", "", "", wire.Object{"cacheControl": false}, []string{"!cache"}},
		{"chat-mistral", "", "", nil, []string{"!stream_options"}},
		{"responses", "", "", wire.Object{"temperature": 0.2}, []string{"/v1/responses ", `"store":false`, `"strict":false`, `"temperature":0.2`, "!reasoning"}},
		{"responses", "", "xhigh", wire.Object{"temperature": 0.2, "textVerbosity": "low"}, []string{
			`"reasoning":{"effort":"xhigh","summary":"auto"}`, "reasoning.encrypted_content", `"verbosity":"low"`, "!temperature"}},
		{"responses-azure", "", "", nil, []string{"Api-Key:[" + key, "!Authorization"}},
		{"responses-chatgpt", "", "", nil, []string{"Session_id:[ses_1]", "!max_output_tokens"}},
		{"responses-plan", "", "", nil, []string{`"input":[{"role":"developer","tools":[`, "!max_output_tokens", "!Session_id"}},
		{"anthropic", "", "", wire.Object{"temperature": 0.2}, []string{"/v1/messages ", "X-Api-Key:[" + key, "!Authorization", "!thinking", `"temperature":0.2`}},
		{"anthropic", "", "max", wire.Object{"temperature": 0.2}, []string{`{"budget_tokens":24000,"type":"enabled"}`, "interleaved-thinking", "!temperature"}},
		{"anthropic", "claude-opus-4-6", "", wire.Object{"thinking": wire.Object{"type": "enabled", "budgetTokens": 2000.0}}, []string{`"budget_tokens":2000`}},
		{"anthropic", "claude-opus-5", "", wire.Object{"thinking": wire.Object{"type": "enabled", "budgetTokens": 2000.0}}, []string{`"adaptive"`, "!budget"}},
		{"anthropic", "claude-sonnet-4-6", "", wire.Object{"temperature": 0.2, "topP": 0.4}, []string{`"temperature":0.2`, "!top_p"}},
		{"anthropic", "claude-opus-4-7", "", wire.Object{"temperature": 0.2, "topK": 5}, []string{"!temperature", "!top_k"}},
		{"bedrock", "us.anthropic.claude-opus-4-7", "", wire.Object{"topP": 0.4}, []string{"!topP"}},
		{"anthropic", "claude-opus-5", "none", nil, []string{"!thinking"}},
		{"anthropic-vertex", "", "xhigh", nil, []string{"/publishers/anthropic/models/claude-opus-4-7@default:streamRawPredict ",
			"Bearer", `"output_config":{"effort":"xhigh"}`, `{"display":"summarized","type":"adaptive"}`}},
		{"anthropic-compatible", "", "low", nil, []string{"X-Api-Key", "Bearer", `"budget_tokens":4096`, "!Beta"}},
		{"gemini", "", "max", nil, []string{"/v1/models/gemini-3-flash:streamGenerateContent?alt=sse ", "X-Goog-Api-Key:[" + key, `"thinkingLevel":"HIGH"`}},
		{"gemini", "gemini-3-pro", "none", nil, []string{`{"includeThoughts":false,"thinkingLevel":"LOW"}`}},
		{"gemini", "gemini-2.5-flash", "none", nil, []string{`"thinkingBudget":0`}},
		{"gemini-vertex", "", "none", nil, []string{"/publishers/google/models/", `"thinkingBudget":128`}},
		{"ollama", "", "minimal", wire.Object{"topP": 0.5}, []string{"/api/chat ", "!/v1", `"options":{"num_predict":32000,"top_p":0.5}`, `"think":"low"`}},
		{"ollama", "", "none", nil, []string{`"think":false`, `"truncate":false`, `"shift":false`}},
		{"bedrock", "", "low", nil, []string{"-v1%3A0/converse-stream ", `"maxTokens":32000`, `"budget_tokens":4096`, `"anthropic_beta":["interleaved`}},
		{"bedrock", "arn:aws:bedrock:us-east-1:1:application-inference-profile/a", "", nil, []string{"/model/arn%3Aaws", "profile%2Fa/converse-stream"}},
		{"bedrock-nova", "", "low", nil, []string{`"maxReasoningEffort":"low"`, "cachePoint"}},
		{"bedrock-llama", "", "", nil, []string{"!cachePoint", "!additionalModelRequestFields"}},
	} {
		t.Run(test.target+"/"+test.model+"/"+test.effort, func(t *testing.T) {
			server := &canned{}
			server.talk(t, named(test.target), func(e *wire.Endpoint) {
				if e.Effort, e.Options = test.effort, test.options; test.model != "" {
					e.Model = test.model
				}
			}).fails(llm.Transient)
			holds(t, fmt.Sprint(server.request.URL, " ", server.request.Header, string(server.body)), test.want...)
			equal(t, server.request.ContentLength, int64(len(server.body)))
		})
	}
}

func TestCacheMarkersEndTheSystemPromptAndTheLastTwoRequests(t *testing.T) {
	for _, name := range []string{"chat-openrouter", "anthropic", "bedrock"} {
		server := &canned{}
		c := server.talk(t, named(name))
		for _, text := range []string{"second", "third", "fourth"} {
			c.add(llm.Assistant, llm.Block{Kind: llm.Text, Text: "Yes."})
			c.say(text)
		}
		c.fails(llm.Transient)
		body := strings.NewReplacer(`,"type":"text"`, "", `,"cache_control":{"type":"ephemeral"}`, "*", `},{"cachePoint"`, "*",
			`"cache_control":{"type":"ephemeral"},"text":"Be brief."`, `"Be brief."*`).Replace(string(server.body))
		holds(t, body, `"Be brief."*`, `"third"*`, `"fourth"*`)
		equal(t, strings.Count(body, "*"), 3)
	}
}

func TestDialectsRepairForeignHistory(t *testing.T) {
	for name, want := range map[string][]string{
		"chat":          {`!functions.read:0`, `"id":"call_`, "!reasoning_content"},
		"chat-deepseek": {`"reasoning_content":" "`},
		"chat-mistral":  {`"tool_call_id":"` + wire.Digest("functions.read:0", 9) + `"`, `{"role":"assistant","content":"(empty)"},{"role":"user"`},
		"gemini":        {"skip_thought_signature_validator", `!"id"`, `"response":{"error":"no such file"}`},
		"gemini-vertex": {"!thoughtSignature"},
		"anthropic":     {`"is_error":true`, "!thinking"},
		"bedrock":       {`"status":"error"`, `}},{"text":"Stop."}`},
		"bedrock-llama": {"!status", "!Reading.", `"assistant","content":[{"text":"(empty)"}]`},
	} {
		server := &canned{}
		c := server.talk(t, named(name), func(e *wire.Endpoint) {
			if name == "anthropic" {
				e.Effort = "high"
			}
		})
		c.add(llm.Assistant, llm.Block{Kind: llm.Reasoning, Text: "Private."}, llm.Block{Kind: llm.Text, Text: "Reading."},
			llm.Block{Kind: llm.Call, CallID: "functions.read:0", Tool: "read", Args: []byte("{}"), Opaque: []byte(`{"signature":"Private."}`)})
		c.add(llm.Tool, llm.Block{Kind: llm.Result, CallID: "functions.read:0", Tool: "read", Text: "no such file", Failed: true})
		c.say("Stop.")
		c.fails(llm.Transient)
		holds(t, string(server.body), append(want, "!Private.")...)
	}
}

func TestDeepSeekGetsReasoningWithEveryReply(t *testing.T) {
	server := &canned{}
	c := server.talk(t, named("chat-deepseek"))
	c.add(llm.Assistant, llm.Block{Kind: llm.Text, Text: "Yes."})
	c.say("second")
	c.fails(llm.Transient)
	holds(t, string(server.body), `"reasoning_content":" ","content":"Yes."`)
}
