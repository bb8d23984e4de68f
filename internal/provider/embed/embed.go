// Package embed turns texts into vectors, in each vendor's protocol.
package embed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/llm"
	"kilogo/internal/provider/retry"
	"kilogo/internal/provider/wire"
)

// Model is an embedding model. It is safe for concurrent use.
type Model struct {
	wire.Endpoint
	Service   string // as the setting indexing.provider spells it
	Dimension int    // 0 for the model's own
	Upstream  string // OpenRouter's
	Retry     retry.Policy
}

// shortest is a length of text that no model refuses.
const shortest = 64

// Embed returns a vector for each text. Many models treat a question and what it seeks differently.
func (m *Model) Embed(ctx context.Context, texts []string, question bool) ([][]float32, error) {
	call, most := m.protocol()
	if len(texts) > most {
		return m.split(ctx, texts, most, question)
	}
	var vectors [][]float32
	err := retry.Do(ctx, m.Retry, func() (err error) {
		vectors, err = call(ctx, m.prefixed(texts, question), question)
		if failure, ok := errors.AsType[*llm.Error](err); ok && saysTooLong(failure.Message) {
			failure.Failure = llm.Overflow
		}
		return err
	})
	// No service tells its limit beforehand, and only some cut a text to it themselves.
	if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Failure == llm.Overflow {
		if len(texts) > 1 {
			return m.split(ctx, texts, (len(texts)+7)/8, question) // a server may have worked on all that it refused
		}
		if len(texts[0]) > shortest {
			return m.Embed(ctx, []string{clip.Start(texts[0], len(texts[0])*2/3)}, question)
		}
	}
	if err == nil && (len(vectors) != len(texts) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) })) {
		err = fmt.Errorf("%s did not return one vector for each text; check that it is an embedding model", m.Origin)
	}
	return vectors, err
}

func (m *Model) split(ctx context.Context, texts []string, size int, question bool) (vectors [][]float32, err error) {
	for batch := range slices.Chunk(texts, size) {
		some, err := m.Embed(ctx, batch, question)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, some...)
	}
	return vectors, nil
}

// saysTooLong knows the refusals that only embedding APIs give.
func saysTooLong(message string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc([]string{
		"too large to process", "larger than the max context size", // llama.cpp
		"maximum allowed batch size", "batch size is invalid", "expected maxlength", // Text Embeddings Inference, DashScope, Bedrock
		"too many tokens overall", "exceeding max", // Mistral
		"max allowed tokens per submitted batch", "max_tokens_per_request", "maximum input length", // Voyage, OpenAI
	}, func(words string) bool { return strings.Contains(message, words) })
}

// prefixed adds the words that an open model was trained to find before its input.
func (m *Model) prefixed(texts []string, question bool) []string {
	var prefix, questionPrefix string
	switch {
	case m.IsModel("nomic-embed-text"):
		prefix, questionPrefix = "search_document: ", "search_query: "
	case m.IsModel("e5-small", "e5-base", "e5-large") && !m.IsModel("instruct"):
		prefix, questionPrefix = "passage: ", "query: "
	}
	if question {
		prefix = questionPrefix
	}
	out := make([]string, len(texts))
	for i, text := range texts {
		out[i] = prefix + text
	}
	return out
}
