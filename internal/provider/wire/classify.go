package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"kilogo/internal/llm"
)

// Classify reads a server's error. status is 0 for one inside a stream that began well.
func Classify(status int, body []byte) *llm.Error {
	var r report
	r.read(body)
	// Inside a stream, OpenAI refuses an image by a code alone.
	if status == 0 && r.status == 0 && containsAny(r.labels, "_image", "image_") {
		r.status = http.StatusBadRequest
	}
	failure := &llm.Error{Status: cmp.Or(status, r.status), RetryAfter: r.wait}
	status = failure.Status
	// Past its start, a message may be quoting the request.
	words := strings.ToLower(fmt.Sprintf("%s %.1000s", r.labels, r.message))
	var advice string
	switch {
	case status == http.StatusPaymentRequired || isSpentQuota(words):
		advice = "Add credit, wait for the quota to renew, or choose another model"
	case isOverflow(status, words):
		failure.Failure, failure.Window = llm.Overflow, cmp.Or(r.window, namedWindow(words))
	case status == http.StatusUnauthorized || status == http.StatusForbidden || containsAny(words, authWords...):
		failure.Failure, advice = llm.Auth, "Check the credential and what it may use, or run `kilogo auth login`"
	case strings.Contains(words, "deploymentnotfound"):
		advice = "On Azure a model is named by its deployment, which the Foundry portal lists"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 2:
		advice = "Check the model's name and the provider's baseURL, which usually ends in /v1"
	case containsAny(words, "does not support tools", "tool choice requires", "requires --jinja", "support tool use"):
		advice = `Turn on tool calls in the server, or set "tool_call": false for this model`
	case containsAny(words, "provided model identifier is invalid", "on-demand throughput"): // Bedrock
		advice = "Check the model's name. This region may have it only with the prefix global., which lets AWS serve it from any country"
	case strings.Contains(words, "function tools with reasoning_effort"):
		advice = `Set the provider's npm to @ai-sdk/openai, or on Azure leave out useCompletionUrls and useDeploymentBasedUrls`
	case status < 500 && containsAny(words, "content_filter", "content_policy", "content management policy", "invalid_prompt", "data_inspection_failed"):
		advice = "To go on, " + llm.RewordAdvice
	case isTransient(status, words):
		failure.Failure = llm.Transient
	}
	failure.Message = cmp.Or(strings.TrimRight(r.message, ". \n"), strings.TrimSpace(r.labels), http.StatusText(status), "the server reported an error")
	if status != 0 {
		failure.Message += fmt.Sprintf(" (HTTP %d)", status)
	}
	if advice != "" {
		failure.Message += ". " + advice
	}
	return failure
}

var authWords = []string{"authentication_error", "invalid_api_key", "api_key_invalid", "api key not valid", "incorrect api key", "unauthenticated"}

func isSpentQuota(words string) bool {
	// Gemini words its limit per minute as OpenAI words an empty account.
	if strings.Contains(words, "resource_exhausted") {
		return containsAny(words, "perday", "limit: 0", "credits are depleted")
	}
	if strings.Contains(words, "error-code#token-limit") { // and so does Alibaba
		return strings.Contains(words, "free allocated quota")
	}
	return containsAny(words, "insufficient_quota", "exceeded your current quota", "exceeded_current_quota", "credit balance is too low",
		"insufficient balance", "insufficient credits", "usage_limit_reached", "usage_limit_exceeded", "usage_not_included", "billing_hard_limit",
		"spending limit", "api usage limits", "budget_exceeded", "too many tokens per day", "free-models-per-day",
		"monthly limit exhausted") // Z.ai
}

func isOverflow(status int, words string) bool {
	if status == http.StatusTooManyRequests {
		// A request that alone exceeds the allowance per minute never gets through by waiting.
		return strings.Contains(words, "request too large")
	}
	return status == http.StatusRequestEntityTooLarge || containsAny(words,
		"context_length_exceeded", "maximum context length", "exceeds the context window", // OpenAI, vLLM, OpenRouter, Mistral
		"prompt is too long", "exceed context limit", "request_too_large", // Anthropic
		"maximum model length", "max_model_len", "model's context length", // vLLM, SGLang
		"exceed_context_size", "available context size", "context size has been exceeded", // llama.cpp
		"exceeds the context length", "prompt too long", "longer than the context length", // Ollama
		"greater than the context length", "context length of only", "context the overflows", // LM Studio
		"exceeds the maximum number of tokens", "input token count is", // Gemini, Vertex
		"input is too long", "too many input tokens", // Bedrock
		"maximum prompt length", "reduce the length of the messages", "exceeded model token limit", // xAI, Groq, Moonshot
		"context window exceeds", "context_window_exceeded", "contextwindowexceeded", "prompt exceeds max length", // MiniMax, LiteLLM, Z.ai
		"more than max tokens allowed",                            // Z.ai
		"maximum allowed input length", "configured context size", // some of OpenRouter's upstreams, DS4
		"range of input length", "`inputs` tokens + `max_new_tokens`", "max_prompt_tokens_exceeded") // Alibaba, TGI, Copilot
}

// refusesImage knows no vendor's wording: each has its own limits on the number, size and format of images.
func refusesImage(status int, message string) bool {
	message = strings.ToLower(message)
	if status == 0 || status == http.StatusInternalServerError { // llama.cpp and Ollama, when the model cannot see
		return containsAny(message, "image input", "valid image")
	}
	return containsAny(message, "image", "multimodal", "multi-modal") && slices.Contains([]int{
		http.StatusBadRequest, http.StatusNotFound, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity}, status)
}

func isTransient(status int, words string) bool {
	if strings.Contains(words, "tool_use_failed") { // Groq blames the request for a call that the model botched
		return true
	}
	if status == 0 {
		return !containsAny(words, "invalid_request", "invalid_argument", "invalid_encrypted_content", "data_residency_mismatch",
			"validationexception", "policy")
	}
	return status >= 500 && status != http.StatusNotImplemented || slices.Contains([]int{
		http.StatusRequestTimeout, http.StatusConflict, http.StatusFailedDependency, http.StatusTooEarly, http.StatusTooManyRequests}, status)
}

var windowPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:context length (?:is|of)(?: only)?|model length(?: of)?|prompt length is|tokens >|\d \+ \d+ >|` +
		`tokens allowed|context (?:size|length)|token limit:|supports up to|\(tpm\): limit|must be <=|allowed input length of|context size is) \(?(\d{3,9})|(\d{3,9}) maximum context`)
})

func namedWindow(words string) int {
	match := windowPattern().FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	window, _ := strconv.Atoi(match[1] + match[2])
	return window
}

// report is what can be found in an error's body, in whichever shape it comes.
type report struct {
	message string
	labels  string // its types and codes
	status  int
	window  int
	wait    time.Duration
}

func (r *report) read(body []byte) {
	var value any
	text := strings.TrimSpace(string(body))
	switch {
	case json.Unmarshal(body, &value) == nil:
		if r.walk("message", value); r.message == "" && r.labels == "" {
			r.message = text
		}
	case strings.HasPrefix(text, "<"):
		r.message = "the server answered with a web page"
		if _, rest, ok := strings.Cut(text, "<title>"); ok {
			title, _, _ := strings.Cut(rest, "<")
			r.message += `, "` + html.UnescapeString(title) + `"`
		}
	default:
		r.message = text
	}
}

// reportKeys are the members of an error that matter, in the order in which their text is shown.
var reportKeys = []string{
	"message", "Message", "msg", "detail", "error", "errors", "metadata", "raw", "details", "violations", "buyCreditsUrl",
	"type", "code", "status", "reason", "quotaId", "n_ctx", "retryDelay", "resets_in_seconds",
}

func (r *report) walk(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range reportKeys {
			r.walk(key, value[key])
		}
	case []any:
		const enough = 8
		for _, item := range value[:min(len(value), enough)] {
			r.walk(key, item)
		}
	case float64:
		switch {
		case key == "n_ctx" && value > 0 && value < 1e9:
			r.window = int(value)
		case key == "resets_in_seconds":
			r.wait = seconds(value)
		case value >= 400 && value < 600:
			r.status = int(value)
		}
	case string:
		r.text(key, value)
	}
}

func (r *report) text(key, text string) {
	var nested map[string]any
	switch {
	case key == "retryDelay":
		delay, _ := time.ParseDuration(text)
		r.wait = seconds(delay.Seconds())
	case slices.Contains([]string{"type", "code", "status", "reason", "quotaId"}, key):
		r.labels += " " + text
	case json.Unmarshal([]byte(text), &nested) == nil: // a gateway passes on its upstream's error
		r.walk(key, nested)
	case r.message == "":
		r.message = text
	case !strings.Contains(r.message, text):
		r.message += ": " + text
	}
}

func retryAfter(header http.Header) time.Duration {
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		return seconds(ms / 1000)
	}
	value := header.Get("Retry-After")
	if n, err := strconv.ParseFloat(value, 64); err == nil {
		return seconds(n)
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}

func seconds(n float64) time.Duration {
	const year = 365 * 24 * 3600 // far enough, and it cannot overflow
	if n > 0 {
		return time.Duration(min(n, year) * float64(time.Second))
	}
	return 0
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
