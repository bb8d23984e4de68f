// Package chat speaks OpenAI's Chat Completions, as most vendors and local servers do.
package chat

import (
	"context"
	"io"
	"slices"

	"kilogo/internal/llm"
	"kilogo/internal/provider/anthropic"
	"kilogo/internal/provider/wire"
)

// The dialects. The empty one suits any other compatible server.
const (
	OpenAI     = "openai"     // also Azure: max_completion_tokens and prompt_cache_key
	OpenRouter = "openrouter" // also Kilo's gateway: a reasoning object, and the cost in the usage
	Mistral    = "mistral"    // call ids of nine characters; no user message straight after a result; reasoning in the content
	DeepSeek   = "deepseek"   // also Moonshot: every reply needs reasoning_content, whoever wrote it
	ZAI        = "zai"        // also Zhipu: reasoning is kept and calls are streamed only on request
	Alibaba    = "alibaba"    // a switch and a budget in place of an effort
	Vercel     = "vercel"     // a reasoning object; the gateway places the cache markers
	SAP        = "sap"        // the orchestration service: reasoning_content is a list of signed blocks
)

// New returns the model at e.
func New(e wire.Endpoint) llm.Model {
	e = *anthropic.Sampling(e)
	effort := e.ReasoningEffort()
	fixedByMoonshot := e.Dialect == DeepSeek && e.IsModel("kimi-k2.", "kimi-k3")
	if fixedByMoonshot || e.Dialect == OpenAI && (e.Reasons || effort != "") && effort != "none" {
		delete(e.Options, "temperature")
		delete(e.Options, "topP")
	}
	marks, chosen := e.Options["cacheControl"].(bool)
	return &model{Endpoint: e, marks: marks || !chosen && e.Dialect != Vercel && e.IsModel("claude", "anthropic/")}
}

type model struct {
	wire.Endpoint
	cache wire.Cache
	marks bool // Claude caches only what is marked
}

func (m *model) Stream(ctx context.Context, req llm.Request, emit func(llm.Event)) (llm.Reply, error) {
	preamble := m.cache.Preamble(req, m.preamble)
	body := wire.NewBody(m.settings(req), preamble[0], "messages")
	body.MarkedItem(preamble[1], m.marks)
	last, previous := wire.CachePoints(req.Messages)
	for i, message := range m.cache.Messages(req.Messages, m.encode) {
		body.MarkedItem(message, m.marks && (i == last || i == previous))
	}
	// With these a load balancer can keep a conversation on the machine that has it cached.
	header := map[string]string{"X-Session-Id": req.SessionID, "X-Session-Affinity": req.SessionID}
	if m.IsModel("grok") {
		header["X-Grok-Conv-Id"] = req.SessionID
	}
	return m.Endpoint.Stream(ctx, req, emit, wire.Exchange{
		Path: "/chat/completions", Header: header, Body: body,
		Read: func(r io.Reader, draft *wire.Draft) error {
			return (&reader{draft: draft}).read(r)
		},
	})
}

// fieldNames translates the options that Kilo spells differently from the protocol.
var fieldNames = map[string]string{
	"topP": "top_p", "topK": "top_k", "textVerbosity": "verbosity", "serviceTier": "service_tier",
	"frequencyPenalty": "frequency_penalty", "presencePenalty": "presence_penalty",
	"parallelToolCalls": "parallel_tool_calls", "promptCacheKey": "prompt_cache_key",
}

// notFields are options that are read elsewhere or belong to another protocol, and fields that
// an option must not replace.
var notFields = []string{
	"reasoningEffort", "reasoningSummary", "cacheControl", "setCacheKey", "include", "model", "messages", "tools", "stream",
}

func (m *model) settings(req llm.Request) wire.Object {
	fields := wire.Object{"model": m.Model, "stream": true}
	if m.Dialect != Mistral {
		fields["stream_options"] = wire.Object{"include_usage": true}
	}
	limit := "max_tokens"
	if m.Dialect == OpenAI || m.Dialect == SAP && m.IsModel("gpt-") {
		limit = "max_completion_tokens"
	}
	if m.MaxOutput > 0 {
		fields[limit] = m.MaxOutput
	}
	if req.SessionID != "" && (m.Dialect == OpenAI || m.Dialect == Mistral || m.Options["setCacheKey"] == true) {
		fields["prompt_cache_key"] = req.SessionID
	}
	switch {
	case m.Dialect == OpenRouter:
		fields["usage"] = wire.Object{"include": true}
	case m.Dialect == Vercel && m.Options["cacheControl"] == nil:
		fields["providerOptions"] = wire.Object{"gateway": wire.Object{"caching": "auto"}}
	case m.Dialect == ZAI && len(req.Tools) > 0 && !m.IsModel("glm-4.5", "glm-4-"):
		fields["tool_stream"] = true // or writing a long file looks like a stall
	}
	m.steerReasoning(fields)
	for name, value := range m.Options {
		if slices.Contains(notFields, name) {
			continue
		}
		if field, ok := fieldNames[name]; ok {
			name = field
		}
		if fields[name] = value; value == nil {
			delete(fields, name)
		}
	}
	return fields
}

func (m *model) steerReasoning(fields wire.Object) {
	if m.Dialect == ZAI && m.Reasons {
		fields["thinking"] = wire.Object{"type": "enabled", "clear_thinking": false}
	}
	switch effort := m.ReasoningEffort(); {
	case effort == "":
	case m.Dialect == OpenRouter, m.Dialect == Vercel:
		fields["reasoning"] = wire.Object{"effort": effort}
	case m.Dialect == Alibaba:
		if fields["enable_thinking"] = effort != "none"; effort != "none" {
			fields["thinking_budget"] = wire.Budget(effort)
		}
	case effort == "none" && (m.Dialect == DeepSeek || m.Dialect == ZAI):
		fields["thinking"] = wire.Object{"type": "disabled"}
	case effort == "none" && m.IsModel("mercury"):
		fields["reasoning_effort"] = "instant"
	default:
		fields["reasoning_effort"] = effort
	}
}
