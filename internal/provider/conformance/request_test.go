package conformance

import (
	"fmt"
	"strings"
	"testing"

	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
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
		{"chat-mistral", "", "", nil, []string{"!stream_options", `"prompt_cache_key":"ses_1"`}},
		{"chat-deepseek", "kimi-k3", "", wire.Object{"temperature": 0.2}, []string{"!temperature"}},
		{"chat", "grok-4.5", "", nil, []string{"X-Grok-Conv-Id:[ses_1]"}},
		{"chat", "claude-opus-4-7", "", wire.Object{"temperature": 0.2}, []string{"!temperature"}},
		{"chat-openai", "gpt-5.5", "none", wire.Object{"temperature": 0.2}, []string{`"temperature":0.2`}},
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
		{"anthropic", "claude-sonnet-4-6", "none", wire.Object{"temperature": 0.2}, []string{"!thinking", `"temperature":0.2`}},
		{"anthropic", "claude-sonnet-5", "", wire.Object{"thinking": wire.Object{"type": "disabled"}}, []string{`"thinking":{"type":"disabled"}`}},
		{"bedrock", "us.anthropic.claude-opus-5", "none", nil, []string{`"thinking":{"type":"disabled"}`}},
		{"anthropic", "claude-opus-5-5", "none", nil, []string{"!thinking", `"effort":"low"`}},
		{"bedrock", "us.openai.gpt-5.6-sol", "low", nil, []string{`"reasoning":{"effort":"low"}`}},
		{"bedrock", "openai.gpt-oss-120b-1:0", "low", nil, []string{`"reasoning_effort":"low"`}},
		{"gemini", "gemini-3.5-flash", "none", nil, []string{`"thinkingLevel":"MINIMAL"`}},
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

func TestEveryEffortIsSentInAFormThatTheModelTakes(t *testing.T) {
	for model, name := range map[string]string{
		"claude-sonnet-5-5": "anthropic", "claude-fable-5": "anthropic", "gemini-3.7-flash": "gemini", "gemini-4-argon": "gemini",
		"us.amazon.nova-2-lite-v1:0": "bedrock", "us.openai.gpt-5.6-sol": "bedrock", "gpt-5.2": "chat-openai",
	} {
		for _, effort := range []string{"", "none", "high"} {
			t.Run(model+"/"+effort, func(t *testing.T) {
				tg := named(name)
				c := start(t, tg, "say Yes.", llmtest.Options{})
				e := tg.endpoint(c.server.URL)
				e.Model, e.Effort, e.Options = model, effort, wire.Object{"temperature": 0.2}
				c.model = tg.build(e)
				c.step(done)
			})
		}
	}
}

func TestKimiGetsSchemasInMoonshotsSubset(t *testing.T) {
	tg := named("chat-deepseek")
	tg.model = "kimi-k3"
	c := start(t, tg, "say Yes.", llmtest.Options{})
	const ordered = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}}}`
	c.req.Tools[0].Schema = []byte(ordered)
	c.req.Tools[1].Schema = []byte(`{"type":"object","$defs":{"x":{"properties":{}}},"properties":{
		"ref":{"$ref":"#/$defs/x","description":"d"}, "mode":{"enum":["a"]}, "list":{"items":{}},
		"size":{"type":"integer","anyOf":[{"const":1},{"minimum":5}]},
		"either":{"type":"object","properties":{"a":{"const":true}},"anyOf":[{"required":["a"]}]}}}`)
	c.step(done)
	holds(t, string(c.last().Body), ordered, `"mode":{"enum":["a"],"type":"string"}`, `{"minimum":5,"type":"integer"}`, `"x":{"properties":{},"type":"object"}`)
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
