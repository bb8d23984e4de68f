package config

// Indexing steers the code index. No project may say where its code is sent.
type Indexing struct {
	Enabled            *bool    `json:"enabled" doc:"true to rank by the provider's embeddings too, which sends it the code; false for no index at all. Unset, the index ranks by words."`
	FileExtensions     []string `json:"fileExtensions" doc:"If set, the only kinds of file to index, such as .go."`
	SearchMaxResults   int      `json:"searchMaxResults" zero:"refused" project:"free" doc:"How many results a search gives; 8 by default."`
	SearchMinScore     float64  `json:"searchMinScore" project:"free" doc:"The cosine similarity below which a chunk is found only by its words."`
	Provider           string   `json:"provider" project:"never" enum:"kilo,openai,ollama,openai-compatible,gemini,mistral,vercel-ai-gateway,bedrock,openrouter,voyage" doc:"The service that makes embeddings."`
	Model              string   `json:"model" project:"never" doc:"Its model."`
	Dimension          int      `json:"dimension" project:"never" doc:"The length of vectors to ask for, from a model that can vary it."`
	EmbeddingBatchSize int      `json:"embeddingBatchSize" zero:"refused" project:"never" doc:"Chunks in one request; 60 by default."`
	Retries            int      `json:"scannerMaxBatchRetries" zero:"refused" project:"never" doc:"How often a failed request is repeated; 3 by default."`
	VectorStore        string   `json:"vectorStore" project:"never" enum:"embedded,lancedb,qdrant" doc:"Where vectors are kept. Kilo's lancedb means embedded, the default."`
	Qdrant             Qdrant   `json:"qdrant" project:"never" doc:"The Qdrant server."`
	LanceDB            any      `json:"lancedb" project:"free" doc:"Kilo's; it has no effect in kilogo."`

	Kilo             EmbeddingService `json:"kilo" project:"never" doc:"What differs from the provider kilo."`
	OpenAI           EmbeddingService `json:"openai" project:"never" doc:"What differs from the provider openai."`
	Ollama           EmbeddingService `json:"ollama" project:"never" doc:"What differs from the provider ollama."`
	OpenAICompatible EmbeddingService `json:"openai-compatible" project:"never" doc:"Any server with OpenAI's embeddings API, such as llama.cpp."`
	Gemini           EmbeddingService `json:"gemini" project:"never" doc:"What differs from the provider google."`
	Mistral          EmbeddingService `json:"mistral" project:"never" doc:"What differs from the provider mistral."`
	Vercel           EmbeddingService `json:"vercel-ai-gateway" project:"never" doc:"What differs from the provider vercel."`
	Bedrock          EmbeddingService `json:"bedrock" project:"never" doc:"What differs from the provider amazon-bedrock."`
	OpenRouter       EmbeddingService `json:"openrouter" project:"never" doc:"What differs from the provider openrouter."`
	Voyage           EmbeddingService `json:"voyage" project:"never" doc:"Voyage AI."`
}

// EmbeddingService overrides, for embeddings, how a provider is reached.
type EmbeddingService struct {
	APIKey           string `json:"apiKey" doc:"Its key."`
	BaseURL          string `json:"baseUrl" doc:"Its address. The provider's own key is not sent there."`
	Region           string `json:"region" doc:"Bedrock: the AWS region."`
	Profile          string `json:"profile" doc:"Bedrock: the AWS profile."`
	OrganizationID   string `json:"organizationId" doc:"Kilo: the organization that pays."`
	SpecificProvider string `json:"specificProvider" doc:"OpenRouter: the only upstream provider to use."`
}

// Qdrant is a server that keeps vectors.
type Qdrant struct {
	URL    string `json:"url" doc:"The address of its REST API; http://localhost:6333 by default."`
	APIKey string `json:"apiKey" doc:"Its key."`
}

// Embeds reports whether the user has chosen to send the code to an embedding service. Naming one
// is not enough: in Kilo that leaves each project to opt in.
func (i Indexing) Embeds() bool { return i.Provider != "" && i.Enabled != nil && *i.Enabled }

// Service returns the settings of the chosen provider.
func (i Indexing) Service() EmbeddingService {
	return map[string]EmbeddingService{
		"kilo": i.Kilo, "openai": i.OpenAI, "ollama": i.Ollama, "openai-compatible": i.OpenAICompatible, "gemini": i.Gemini,
		"mistral": i.Mistral, "vercel-ai-gateway": i.Vercel, "bedrock": i.Bedrock, "openrouter": i.OpenRouter, "voyage": i.Voyage,
	}[i.Provider]
}

// IndexOff returns what has switched the code index off, or "".
func (c *Config) IndexOff() string {
	switch {
	case c.Disabled("CODEBASE_INDEXING"):
		return "KILO_DISABLE_CODEBASE_INDEXING is set"
	case c.Indexing.Enabled != nil && !*c.Indexing.Enabled:
		return "indexing.enabled is false"
	}
	return ""
}
