package config

import "time"

// Provider defines a provider or changes a known one. Zero values are not set.
type Provider struct {
	Name      string           `json:"name" doc:"Its name in the interface."`
	NPM       string           `json:"npm" doc:"Its protocol, named by Kilo's driver package, such as @ai-sdk/openai-compatible."`
	API       string           `json:"api" doc:"Its base URL; options.baseURL outranks it."`
	Env       []string         `json:"env" doc:"Environment variables that may hold its key."`
	Whitelist []string         `json:"whitelist" doc:"If set, the only models that may be used."`
	Blacklist []string         `json:"blacklist" doc:"Models that may not be used."`
	Models    map[string]Model `json:"models" doc:"Models by id."`
	Options   ProviderOptions  `json:"options" doc:"How to connect."`
}

// ProviderOptions says how to connect to a provider.
type ProviderOptions struct {
	APIKey        string            `json:"apiKey" doc:"The key. Prefer a reference such as {env:NAME}."`
	BaseURL       string            `json:"baseURL" doc:"The base URL."`
	Headers       map[string]string `json:"headers" doc:"Headers to add to each request."`
	Timeout       Timeout           `json:"timeout" doc:"Milliseconds of silence allowed before and within a reply, or false."`
	HeaderTimeout Timeout           `json:"headerTimeout" doc:"Milliseconds allowed until a reply begins, or false."`
	ChunkTimeout  Timeout           `json:"chunkTimeout" doc:"Milliseconds allowed between parts of a reply, or false."`
	SetCacheKey   bool              `json:"setCacheKey" doc:"Whether requests carry a prompt cache key."`
	// Other holds every other key, such as region, with values as encoding/json decodes them.
	Other map[string]any `json:"*"`
}

// Timeout is a time limit. Zero is not set.
type Timeout time.Duration

// NoTimeout is a limit that was switched off.
const NoTimeout Timeout = -1

// Model defines a model or changes a known one. Zero values are not set.
type Model struct {
	ID          string                    `json:"id" doc:"Its name in requests, if that differs."`
	Name        string                    `json:"name" doc:"Its name in the interface."`
	Family      string                    `json:"family" doc:"Its family."`
	Status      string                    `json:"status" doc:"Such as beta or deprecated."`
	ToolCall    *bool                     `json:"tool_call" doc:"Whether it has native tool calls."`
	Reasoning   *bool                     `json:"reasoning" doc:"Whether it reasons."`
	Attachment  *bool                     `json:"attachment" doc:"Whether it takes images and files."`
	Temperature *bool                     `json:"temperature" doc:"Whether it takes a temperature."`
	Limit       ModelLimit                `json:"limit" doc:"Its limits, in tokens."`
	Cost        *Cost                     `json:"cost" doc:"Its prices, in US dollars per million tokens."`
	Modalities  Modalities                `json:"modalities" doc:"What it takes and gives."`
	Interleaved *Interleaved              `json:"interleaved" doc:"Whether its reasoning is sent back: a boolean, or the field to send it in."`
	Options     map[string]any            `json:"options" doc:"Options for each request."`
	Headers     map[string]string         `json:"headers" doc:"Headers to add to each request."`
	Variants    map[string]map[string]any `json:"variants" doc:"Named sets of options; \"disabled\": true removes one."`
	Provider    ModelProvider             `json:"provider" doc:"Its protocol and address, where they differ from the provider's."`
}

// ModelLimit is in tokens.
type ModelLimit struct {
	Context int `json:"context" doc:"Input and output together."`
	Input   int `json:"input" doc:"Input."`
	Output  int `json:"output" doc:"Output."`
}

// Cost is in US dollars per million tokens.
type Cost struct {
	Input           float64 `json:"input" doc:"Input."`
	Output          float64 `json:"output" doc:"Output."`
	CacheRead       float64 `json:"cache_read" doc:"Input read from the cache."`
	CacheWrite      float64 `json:"cache_write" doc:"Input written to the cache."`
	ContextOver200K *Cost   `json:"context_over_200k" doc:"Prices above 200,000 tokens of context."`
}

// Modalities lists kinds of content, such as text and image.
type Modalities struct {
	Input  []string `json:"input" doc:"What it takes."`
	Output []string `json:"output" doc:"What it gives."`
}

// Interleaved says whether, and in which field, a model's reasoning is sent back to it.
type Interleaved struct {
	Enabled bool   `json:"-"`
	Field   string `json:"field" doc:"Such as reasoning_content."`
}

// ModelProvider overrides the provider's protocol and address for one model.
type ModelProvider struct {
	NPM string `json:"npm" doc:"The protocol."`
	API string `json:"api" doc:"The base URL."`
}
