package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"kilogo/internal/auth"
	"kilogo/internal/catalog"
	"kilogo/internal/config"
	"kilogo/internal/provider/embed"
	"kilogo/internal/provider/local"
	"kilogo/internal/provider/retry"
)

// embeddingService returns the provider whose key and address a value of indexing.provider shares,
// and the default model.
func embeddingService(name string) (provider, model string) {
	switch name {
	case "openai":
		return name, "text-embedding-3-small"
	case "ollama":
		return name, "nomic-embed-text"
	case "gemini":
		return "google", "gemini-embedding-001"
	case "mistral":
		return name, "codestral-embed-2505"
	case "vercel-ai-gateway":
		return "vercel", "openai/text-embedding-3-small"
	case "openrouter":
		return name, "openai/text-embedding-3-small"
	case "bedrock":
		return "amazon-bedrock", "amazon.titan-embed-text-v2:0"
	case kilo:
		return name, "mistralai/mistral-embed-2312"
	case "voyage":
		return name, "voyage-code-3"
	}
	return name, "default" // a server with one model, such as llama.cpp, takes any name
}

// EmbeddingModel returns the name of the model that the settings choose.
func EmbeddingModel(settings config.Indexing) string {
	_, model := embeddingService(settings.Provider)
	return cmp.Or(settings.Model, model)
}

// Embedder returns the model that the indexing settings choose. It sends nothing.
func (r *Registry) Embedder(ctx context.Context) (*embed.Model, error) {
	settings := r.cfg.Indexing
	own := settings.Service()
	if _, err := r.admit(ctx, settings.Provider); err != nil {
		return nil, err
	}
	s, err := r.embeddingSource(ctx, settings.Provider, own)
	if err != nil {
		return nil, err
	}
	t := target{source: s, id: EmbeddingModel(settings)}
	if t.subscribed() {
		return nil, errors.New("a ChatGPT sign-in does not cover embeddings; set indexing.openai.apiKey")
	}
	e, _, err := r.endpoint(ctx, t, Choice{})
	if err != nil {
		return nil, fmt.Errorf("%w; for embeddings alone, see indexing.%s", err, settings.Provider)
	}
	switch s.ID {
	case "ollama":
		e.BaseURL = strings.TrimSuffix(strings.TrimRight(e.BaseURL, "/"), "/v1")
	case kilo:
		if s.credential.Type == "" {
			return nil, errors.New("you are not signed in to Kilo; " + r.howToSignIn(s))
		}
		base, _, _ := strings.Cut(strings.TrimRight(e.BaseURL, "/")+"/", "/api/")
		e.BaseURL = strings.TrimRight(base, "/") + "/api/gateway"
		e.Header.Set("X-KiloCode-Feature", "managed-indexing")
		if own.OrganizationID != "" {
			e.Header.Set("X-KiloCode-OrganizationId", own.OrganizationID)
		}
	}
	return &embed.Model{
		Endpoint: e, Service: settings.Provider, Dimension: settings.Dimension, Upstream: own.SpecificProvider,
		Retry: retry.Policy{Attempts: 1 + cmp.Or(settings.Retries, 3)},
	}, nil
}

// embeddingSource lays the index's own settings over those of the provider.
func (r *Registry) embeddingSource(ctx context.Context, service string, own config.EmbeddingService) (s source, err error) {
	id, _ := embeddingService(service)
	key := strings.TrimSpace(own.APIKey)
	switch vendor, isProvider := catalog.BuiltIn(id); {
	case isProvider && key == "" && own.BaseURL == "":
		s, err = r.connect(ctx, id)
	case isProvider && own.BaseURL == "":
		s, err = r.source(id)
	case !r.enabled(id):
		err = fmt.Errorf("enabled_providers, disabled_providers or a policy rules out %q; allow it there, or change indexing.provider", id)
	case isProvider:
		s.Vendor = vendor // without the provider's settings, whose headers may hold a credential
	case id == "voyage":
		s.Vendor = catalog.Vendor{ID: id, Protocol: catalog.Chat, URL: "https://api.voyageai.com/v1"}
		if key == "" && own.BaseURL == "" {
			err = errors.New("there is no key for Voyage AI; set indexing.voyage.apiKey")
		}
	case own.BaseURL == "":
		err = errors.New("set indexing.openai-compatible.baseUrl to the server's address, such as http://127.0.0.1:8080/v1")
	default:
		s.Vendor = catalog.Vendor{ID: id, Protocol: catalog.Chat}
	}
	if err != nil {
		return s, err
	}
	if address := strings.TrimSpace(own.BaseURL); address != "" {
		if kind, ok := local.KindOf(id); ok {
			if address, err = kind.BaseURL(s.URL, address); err != nil {
				return s, err
			}
		}
		s.moveTo(address)
	}
	if key != "" {
		s.credential = auth.Credential{Type: auth.API, Key: key, Place: inConfiguration}
	}
	options := map[string]any{}
	maps.Copy(options, s.settings.Options.Other)
	for name, value := range map[string]string{"region": own.Region, "profile": own.Profile} {
		if value != "" {
			options[name] = value
		}
	}
	s.settings.Options.Other = options
	return s, nil
}

// Client returns the client for the program's other services.
func (r *Registry) Client() *http.Client { return r.client }
