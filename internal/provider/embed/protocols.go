package embed

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"kilogo/internal/provider/wire"
)

type protocol func(ctx context.Context, texts []string, question bool) ([][]float32, error)

// protocol also returns how many texts one request may have.
func (m *Model) protocol() (protocol, int) {
	switch {
	case m.Service == "gemini":
		return m.gemini, 100
	case m.Service == "ollama":
		return m.ollama, 256
	case m.Service == "voyage":
		return m.openAI, 128
	case m.Service != "bedrock":
		return m.openAI, 256
	case m.IsModel("cohere"):
		return m.cohere, 96
	case m.IsModel("nova"):
		return m.nova, 1
	}
	return m.titan, 1
}

func either(question bool, ifQuestion, otherwise string) string {
	if question {
		return ifQuestion
	}
	return otherwise
}

// sized adds the dimension to a request, if one is asked for.
func (m *Model) sized(request wire.Object, field string) wire.Object {
	if m.Dimension > 0 {
		request[field] = m.Dimension
	}
	return request
}

func (m *Model) openAI(ctx context.Context, texts []string, question bool) ([][]float32, error) {
	request := wire.Object{"model": m.Model, "input": texts}
	switch {
	case m.Service == "voyage":
		m.sized(request, "output_dimension")["input_type"] = either(question, "query", "document")
	case m.Service == "mistral" && m.IsModel("codestral"):
		m.sized(request, "output_dimension")
	// Kilo has users state the dimension of any model, and one whose is fixed refuses the field.
	case m.Service == "mistral", m.IsModel("ada-002", "mistral-embed"), m.Service == "openai-compatible" && !m.IsModel("text-embedding-3"):
	default:
		m.sized(request, "dimensions")
	}
	if m.Service == "openrouter" && m.Upstream != "" {
		request["provider"] = wire.Object{"only": []string{m.Upstream}, "allow_fallbacks": false}
	}
	var reply struct {
		Data []struct {
			Index     *int
			Embedding []float32
		}
		Error json.RawMessage
	}
	if err := m.Post(ctx, wire.Exchange{Path: "/embeddings"}, request, &reply); err != nil {
		return nil, err
	}
	if wire.Present(reply.Error) { // a gateway's way to pass on its upstream's failure
		return nil, wire.Classify(0, wire.JSON(wire.Object{"error": reply.Error}))
	}
	vectors := make([][]float32, len(reply.Data))
	for i, item := range reply.Data {
		if item.Index != nil {
			i = *item.Index
		}
		if i >= 0 && i < len(vectors) {
			vectors[i] = item.Embedding
		}
	}
	return vectors, nil
}

func (m *Model) ollama(ctx context.Context, texts []string, _ bool) ([][]float32, error) {
	var reply struct{ Embeddings [][]float32 }
	err := m.Post(ctx, wire.Exchange{Path: "/api/embed"}, m.sized(wire.Object{"model": m.Model, "input": texts}, "dimensions"), &reply)
	return reply.Embeddings, err
}

func (m *Model) gemini(ctx context.Context, texts []string, question bool) (vectors [][]float32, err error) {
	name := strings.TrimPrefix(m.Model, "models/")
	var requests []wire.Object
	for _, text := range texts {
		request := wire.Object{"model": "models/" + name, "content": wire.Object{"parts": []wire.Object{{"text": text}}}}
		if name == "gemini-embedding-001" { // later models take no task type
			request["taskType"] = either(question, "CODE_RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT")
		}
		requests = append(requests, m.sized(request, "outputDimensionality"))
	}
	var reply struct{ Embeddings []struct{ Values []float32 } }
	x := wire.Exchange{Path: "/models/" + url.PathEscape(name) + ":batchEmbedContents", KeyHeader: "X-Goog-Api-Key"}
	err = m.Post(ctx, x, wire.Object{"requests": requests}, &reply)
	for _, embedding := range reply.Embeddings {
		vectors = append(vectors, embedding.Values)
	}
	return vectors, err
}

// invoke calls a model on Bedrock, where each has a request of its own.
func (m *Model) invoke(ctx context.Context, request wire.Object, reply any) error {
	return m.Post(ctx, wire.Exchange{Path: "/model/" + url.QueryEscape(m.Model) + "/invoke"}, request, reply)
}

func (m *Model) titan(ctx context.Context, texts []string, _ bool) ([][]float32, error) {
	request := wire.Object{"inputText": texts[0]}
	if m.IsModel("text-v2") {
		m.sized(request, "dimensions")
	}
	var reply struct{ Embedding []float32 }
	err := m.invoke(ctx, request, &reply)
	return [][]float32{reply.Embedding}, err
}

func (m *Model) nova(ctx context.Context, texts []string, question bool) (vectors [][]float32, err error) {
	parameters := wire.Object{
		"embeddingPurpose": either(question, "TEXT_RETRIEVAL", "GENERIC_INDEX"),
		"text":             wire.Object{"truncationMode": "END", "value": texts[0]},
	}
	var reply struct {
		Embeddings []struct{ Embedding []float32 }
	}
	err = m.invoke(ctx, wire.Object{"taskType": "SINGLE_EMBEDDING", "singleEmbeddingParams": m.sized(parameters, "embeddingDimension")}, &reply)
	for _, item := range reply.Embeddings {
		vectors = append(vectors, item.Embedding)
	}
	return vectors, err
}

func (m *Model) cohere(ctx context.Context, texts []string, question bool) ([][]float32, error) {
	request := wire.Object{"texts": texts, "input_type": either(question, "search_query", "search_document"), "embedding_types": []string{"float"}}
	if m.IsModel("-v3") {
		request["truncate"] = "END"
	} else {
		m.sized(request, "output_dimension")
	}
	var reply struct{ Embeddings struct{ Float [][]float32 } }
	err := m.invoke(ctx, request, &reply)
	return reply.Embeddings.Float, err
}
