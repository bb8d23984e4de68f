package wire

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"kilogo/internal/llm"
)

var vendorErrors = []struct {
	name   string
	status int
	body   string
	want   llm.Failure
	window int
	says   string
}{
	{"OpenAI", 400, `{"error":{"message":"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.","code":"context_length_exceeded"}}`, llm.Overflow, 8192, "9000"},
	{"over the allowance per minute", 429, `{"error":{"message":"Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 40000.","code":"rate_limit_exceeded"}}`, llm.Overflow, 30000, ""},
	{"Anthropic", 400, `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, llm.Overflow, 200000, ""},
	{"Anthropic with output", 400, `{"error":{"message":"input length and max_tokens exceed context limit: 190000 + 32000 > 200000"}}`, llm.Overflow, 200000, ""},
	{"vLLM", 400, `{"object":"error","message":"The decoder prompt (length 5000) is longer than the maximum model length of 4096.","code":400}`, llm.Overflow, 4096, ""},
	{"llama.cpp", 400, `{"error":{"code":400,"message":"request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it","type":"exceed_context_size_error","n_ctx":4096}}`, llm.Overflow, 4096, ""},
	{"llama.cpp as a server error", 500, `{"error":{"code":500,"message":"Context size has been exceeded."}}`, llm.Overflow, 0, ""},
	{"an upstream of OpenRouter", 400, `{"error":{"message":"Input length 140000 exceeds the maximum allowed input length of 131040 tokens."}}`, llm.Overflow, 131040, ""},
	{"reasoning that cannot be read, in mid-stream", 0, `{"code":"invalid_encrypted_content","message":"The encrypted content for item rs_1 could not be verified."}`, llm.Rejected, 0, "encrypted content"},
	{"DS4", 400, `{"error":{"message":"Prompt has 40000 tokens, but the configured context size is 32768 tokens"}}`, llm.Overflow, 32768, ""},
	{"Ollama", 400, `{"error":"the input length exceeds the context length"}`, llm.Overflow, 0, ""},
	{"LM Studio", 400, `{"error":"Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens"}`, llm.Overflow, 4096, ""},
	{"Gemini", 400, `[{"error":{"code":400,"message":"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).","status":"INVALID_ARGUMENT"}}]`, llm.Overflow, 1048576, ""},
	{"Mistral", 400, `{"message":"Prompt contains 40000 tokens, too large for model with 32768 maximum context length"}`, llm.Overflow, 32768, ""},
	{"xAI", 400, `{"code":"invalid","error":"This model's maximum prompt length is 131072 but the request contains 140000 tokens."}`, llm.Overflow, 131072, ""},
	{"gateway", 400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, llm.Overflow, 0, "error: prompt is too long"},
	{"proxy", 413, `<html><head><title>413 Request Entity Too Large</title></head></html>`, llm.Overflow, 0, "Too Large"},
	{"input echoed", 422, `{"detail":[{"msg":"Field required","input":"maximum context length"}]}`, llm.Rejected, 0, "Field required"},
	{"Bedrock throttles", 429, `{"message":"Too many tokens, please wait before trying again."}`, llm.Transient, 0, ""},
	{"OpenAI quota", 429, `{"error":{"message":"You exceeded your current quota.","type":"insufficient_quota"}}`, llm.Rejected, 0, "Add credit"},
	{"Gemini per minute", 429, `{"error":{"message":"You exceeded your current quota.","status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"RequestsPerMinute"}]}]}}`, llm.Transient, 0, ""},
	{"Gemini per day", 429, `{"error":{"message":"You exceeded your current quota.","status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"RequestsPerDayPerProject"}]}]}}`, llm.Rejected, 0, ""},
	{"Anthropic credit", 400, `{"error":{"message":"Your credit balance is too low to access the API."}}`, llm.Rejected, 0, "Add credit"},
	{"top-up link", 402, `{"error":{"title":"Low credit","message":"Add credits","buyCreditsUrl":"https://example.org/top-up"}}`, llm.Rejected, 0, "https://example.org/top-up"},
	{"Gemini key", 400, `{"error":{"message":"API key not valid.","details":[{"reason":"API_KEY_INVALID"}]}}`, llm.Auth, 0, ""},
	{"no tools", 500, `{"error":{"message":"tools param requires --jinja flag"}}`, llm.Rejected, 0, "tool_call"},
	{"Groq's model botches a call", 0, `{"error":{"message":"Failed to parse tool call arguments as JSON","type":"invalid_request_error","code":"tool_use_failed"}}`, llm.Transient, 0, ""},
	{"tools only in Responses", 400, `{"error":{"message":"Function tools with reasoning_effort are not supported for gpt-5.6-luna in /v1/chat/completions."}}`, llm.Rejected, 0, "@ai-sdk/openai"},
	{"Bedrock has no such profile", 400, `{"message":"The provided model identifier is invalid."}`, llm.Rejected, 0, "global."},
	{"Z.ai", 400, `{"error":{"code":"1210","message":"tokens in request more than max tokens allowed"}}`, llm.Overflow, 0, ""},
	{"Z.ai's plan", 429, `{"error":{"code":"1310","message":"Weekly/Monthly Limit Exhausted. Your limit will reset at 2026-07-14 07:49:08"}}`, llm.Rejected, 0, "wait for the quota"},
	{"Alibaba per minute", 429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota. See https://example.org/error-code#token-limit"}}`, llm.Transient, 0, ""},
	{"Alibaba's trial", 429, `{"error":{"message":"Free allocated quota exceeded. See https://example.org/error-code#token-limit"}}`, llm.Rejected, 0, "Add credit"},
	{"Azure's filter", 400, `{"error":{"message":"The response was filtered","type":null,"code":"content_filter","status":400,"innererror":{"code":"ResponsibleAIPolicyViolation"}}}`, llm.Rejected, 0, llm.RewordAdvice},
	{"Azure's filter behind a gateway", 400, `{"error":{"code":400,"message":"The response was filtered due to the prompt triggering Azure OpenAI's content management policy."}}`, llm.Rejected, 0, llm.RewordAdvice},
	{"Azure's deployment", 404, `{"error":{"code":"DeploymentNotFound","message":"The API deployment for this resource does not exist."}}`, llm.Rejected, 0, "named by its deployment"},
	{"SAP in mid-stream", 0, `{"error":[{"request_id":"1","code":400,"message":"prompt is too long","location":"LLM Module"}]}`, llm.Overflow, 0, ""},
	{"no body", 503, ``, llm.Transient, 0, "Service Unavailable"},
	{"plain text", 404, "404 page not found\n", llm.Rejected, 0, "baseURL"},
	{"unknown shape", 400, `{"problem":"odd"}`, llm.Rejected, 0, "odd"},
}

func TestClassify(t *testing.T) {
	for _, test := range vendorErrors {
		got := Classify(test.status, []byte(test.body))
		if got.Failure != test.want || got.Window != test.window || !strings.Contains(got.Message, test.says) {
			t.Errorf("%s: got %+v, want failure %d, window %d and %q", test.name, *got, test.want, test.window, test.says)
		}
	}
}

func TestWaits(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`{"error":{"details":[{"retryDelay":"34s"}]}}`:                     34 * time.Second,
		`{"error":{"type":"usage_limit_reached","resets_in_seconds":500}}`: 500 * time.Second,
	} {
		if got := Classify(429, []byte(body)).RetryAfter; got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
	for value, want := range map[string]time.Duration{"2": 2 * time.Second, "0.5": time.Second / 2, "-1": 0, "NaN": 0, "soon": 0, "1e99": 365 * 24 * time.Hour} {
		if got := retryAfter(http.Header{"Retry-After": {value}}); got != want {
			t.Errorf("Retry-After %s: got %v", value, got)
		}
	}
	if got := retryAfter(http.Header{"Retry-After": {time.Now().Add(48 * time.Hour).UTC().Format(http.TimeFormat)}}); got.Round(time.Hour) != 48*time.Hour {
		t.Errorf("a date: got %v", got)
	}
	if got := retryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}); got != time.Second/4 {
		t.Errorf("milliseconds: got %v", got)
	}
}

func FuzzClassify(f *testing.F) {
	for _, test := range vendorErrors {
		f.Add(test.status, test.body)
	}
	f.Fuzz(func(t *testing.T, status int, body string) {
		if got := Classify(status, []byte(body)); got.Message == "" || got.Window < 0 || got.RetryAfter < 0 {
			t.Fatalf("got %+v", *got)
		}
	})
}
