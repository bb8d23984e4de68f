package provider

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"kilogo/internal/config"
	"kilogo/internal/provider/embed"
)

// embedderFor reads settings, in which URL stands for a server that answers with handle.
func embedderFor(t *testing.T, settings string, handle http.HandlerFunc, env ...string) (*embed.Model, error) {
	t.Helper()
	server, home := httptest.NewServer(handle), t.TempDir()
	t.Cleanup(server.Close)
	file, here := filepath.Join(home, "settings.json"), strings.NewReplacer("<URL>", server.URL)
	if err := os.WriteFile(file, []byte(here.Replace(settings)), 0o600); err != nil {
		t.Fatal(err)
	}
	for i := range env {
		env[i] = here.Replace(env[i])
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	cfg, err := config.Load(config.Options{Dir: t.TempDir(), Env: append(env, "HOME="+home, "KILO_CONFIG="+file, "KILOGO_KEYCHAIN=off")})
	if err != nil || len(cfg.Warnings) > 0 {
		t.Fatal(err, cfg)
	}
	return NewRegistry(cfg, Hooks{Secret: func(...string) {}, Notice: func(string) {}}).Embedder(t.Context())
}

// Each request is as the vendor's reference, or for Kilo's gateway its own client, has it.
func TestEmbeddingRequests(t *testing.T) {
	const (
		data    = `{"data": [{"index": 0, "embedding": [1, 2]}]}`
		bearer  = "Authorization: Bearer the-key"
		signed  = "Authorization: AWS4-HMAC-SHA256 Credential=AKID/*/eu-west-1/bedrock/"
		bedrock = `"provider": {"amazon-bedrock": {"options": {"endpoint": "<URL>", "accessKeyId": "AKID", "secretAccessKey": "secret"}}}, "indexing": {"provider": "bedrock", "bedrock": {"region": "eu-west-1"}, "dimension": 256`
	)
	own := func(service, more string) string {
		return fmt.Sprintf(`"indexing": {"provider": %q, "dimension": 256, %[1]q: {"baseUrl": "<URL>/v1", "apiKey": "the-key"%s}`, service, more)
	}
	for name, c := range map[string]struct {
		settings, env, path, headers string
		request, reply               string // <document|question> differs between the two
	}{
		"openai, with the provider's key": {`"indexing": {"provider": "openai", "dimension": 256`, "OPENAI_API_KEY=the-key OPENAI_BASE_URL=<URL>/v1", "/v1/embeddings", bearer,
			`{"model": "text-embedding-3-small", "input": ["text"], "dimensions": 256}`, data},
		"an address of its own gets no provider's key": {`"indexing": {"provider": "openai", "openai": {"baseUrl": "<URL>"}`, "OPENAI_API_KEY=the-key", "/embeddings", "Authorization: ",
			`{"model": "text-embedding-3-small", "input": ["text"]}`, data},
		"compatible, with the whole address": {`"indexing": {"provider": "openai-compatible", "model": "e5-small-v2", "dimension": 384, "openai-compatible": {"baseUrl": "<URL>/v1/embeddings"}`, "", "/v1/embeddings", "Authorization: ",
			`{"model": "e5-small-v2", "input": ["<passage|query>: text"]}`, data},
		"ollama": {`"indexing": {"provider": "ollama"`, "OLLAMA_HOST=<URL>", "/api/embed", "Authorization: ",
			`{"model": "nomic-embed-text", "input": ["search_<document|query>: text"]}`, `{"embeddings": [[1, 2]]}`},
		"ollama, as Kilo names it": {`"indexing": {"provider": "ollama", "model": "m", "ollama": {"baseUrl": "<URL>/"}`, "", "/api/embed", "Authorization: ",
			`{"model": "m", "input": ["text"]}`, `{"embeddings": [[1, 2]]}`},
		"gemini": {own("gemini", ""), "", "/v1/models/gemini-embedding-001:batchEmbedContents", "X-Goog-Api-Key: the-key",
			`{"requests": [{"model": "models/gemini-embedding-001", "content": {"parts": [{"text": "text"}]}, "taskType": "<RETRIEVAL_DOCUMENT|CODE_RETRIEVAL_QUERY>", "outputDimensionality": 256}]}`,
			`{"embeddings": [{"values": [1, 2]}]}`},
		"mistral": {own("mistral", ""), "", "/v1/embeddings", bearer, `{"model": "codestral-embed-2505", "input": ["text"], "output_dimension": 256}`, data},
		"vercel":  {own("vercel-ai-gateway", ""), "", "/v1/embeddings", bearer, `{"model": "openai/text-embedding-3-small", "input": ["text"], "dimensions": 256}`, data},
		"voyage": {own("voyage", ""), "", "/v1/embeddings", bearer,
			`{"model": "voyage-code-3", "input": ["text"], "input_type": "<document|query>", "output_dimension": 256}`, data},
		"openrouter": {own("openrouter", `, "specificProvider": "azure"`), "", "/v1/embeddings", bearer,
			`{"model": "openai/text-embedding-3-small", "input": ["text"], "dimensions": 256, "provider": {"only": ["azure"], "allow_fallbacks": false}}`, data},
		"kilo": {`"indexing": {"provider": "kilo", "kilo": {"organizationId": "org"}`, "KILO_API_KEY=the-key KILO_API_URL=<URL>", "/api/gateway/embeddings",
			bearer + "\nX-KiloCode-OrganizationId: org\nX-KiloCode-Feature: managed-indexing", `{"model": "mistralai/mistral-embed-2312", "input": ["text"]}`, data},
		"titan": {bedrock, "", "/model/amazon.titan-embed-text-v2%3A0/invoke", signed, `{"inputText": "text", "dimensions": 256}`, `{"embedding": [1, 2]}`},
		"cohere": {bedrock + `, "model": "cohere.embed-english-v3"`, "", "/model/cohere.embed-english-v3/invoke", signed,
			`{"texts": ["text"], "input_type": "search_<document|query>", "embedding_types": ["float"], "truncate": "END"}`, `{"embeddings": {"float": [[1, 2]]}}`},
		"nova": {bedrock + `, "model": "amazon.nova-2-multimodal-embeddings-v1:0"`, "AWS_BEARER_TOKEN_BEDROCK=the-key", "/model/amazon.nova-2-multimodal-embeddings-v1%3A0/invoke", bearer,
			`{"taskType": "SINGLE_EMBEDDING", "singleEmbeddingParams": {"embeddingPurpose": "<GENERIC_INDEX|TEXT_RETRIEVAL>", "embeddingDimension": 256, "text": {"truncationMode": "END", "value": "text"}}}`,
			`{"embeddings": [{"embeddingType": "TEXT", "embedding": [1, 2]}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			before, choice, _ := strings.Cut(c.request, "<")
			choice, after, _ := strings.Cut(choice, ">")
			forDocument, forQuestion, _ := strings.Cut(choice, "|")
			wanted := make(chan string, 1)
			model, err := embedderFor(t, "{"+c.settings+"}}", func(w http.ResponseWriter, r *http.Request) {
				var got, want any
				body, _ := io.ReadAll(r.Body)
				if json.Unmarshal(body, &got) != nil || json.Unmarshal([]byte(<-wanted), &want) != nil || !reflect.DeepEqual(got, want) || r.Method+r.RequestURI != "POST"+c.path {
					t.Errorf("%s %s %s", r.Method, r.RequestURI, body)
				}
				for line := range strings.SplitSeq(c.headers+"\nContent-Type: application/json", "\n") {
					header, value, _ := strings.Cut(line, ": ")
					start, inside, loose := strings.Cut(value, "*")
					if got := r.Header.Get(header); got != value && (!loose || !strings.HasPrefix(got, start) || !strings.Contains(got, inside)) {
						t.Errorf("%s: %s", header, got)
					}
				}
				fmt.Fprint(w, c.reply)
			}, strings.Fields(c.env)...)
			if err != nil {
				t.Fatal(err)
			}
			for question, word := range map[bool]string{false: forDocument, true: forQuestion} {
				wanted <- before + word + after
				if got, err := model.Embed(t.Context(), []string{"text"}, question); fmt.Sprint(got) != "[[1 2]]" {
					t.Fatal(got, err)
				}
			}
		})
	}
}

const compatible = `{"indexing": {"provider": "openai-compatible", "openai-compatible": {"baseUrl": "<URL>"}}}`

func TestEmbeddingSurvivesLimitsAndDisorder(t *testing.T) {
	var requests atomic.Int32
	model, err := embedderFor(t, compatible, func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || requests.Add(1) == 1 {
			w.Header().Set("Retry-After-Ms", "1")
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		var reversed []string
		for i, text := range request.Input {
			if len(text) > 100 {
				http.Error(w, `{"error": {"code": 500, "message": "input (600 tokens) is too large to process. increase the physical batch size"}}`, http.StatusInternalServerError)
				return
			}
			reversed = append([]string{fmt.Sprintf(`{"index": %d, "embedding": [%d]}`, i, len(text))}, reversed...)
		}
		fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(reversed, ","))
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := model.Embed(t.Context(), []string{"a", "bb", strings.Repeat("c", 150), "dddd"}, false); fmt.Sprint(got) != "[[1] [2] [100] [4]]" {
		t.Error(got, err)
	}
}

func TestVoyageGetsShortLists(t *testing.T) {
	model, err := embedderFor(t, `{"indexing": {"provider": "voyage", "voyage": {"apiKey": "k", "baseUrl": "<URL>"}}}`, func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Input) > 128 {
			t.Errorf("%d texts, %v", len(request.Input), err)
		}
		fmt.Fprintf(w, `{"data": [{"embedding": [1]}%s]}`, strings.Repeat(`, {"embedding": [1]}`, len(request.Input)-1))
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := model.Embed(t.Context(), make([]string, 200), false); len(got) != 200 {
		t.Error(len(got), err)
	}
}

func TestBadEmbeddingRepliesAreErrors(t *testing.T) {
	for reply, want := range map[string]string{
		`{"data": []}`: "one vector for each text",
		`{"data": [{"index": 7, "embedding": [1]}]}`:      "one vector for each text",
		`{"data": [{"embedding": "AAAA"}]}`:               "not what this API sends",
		`{"error": {"code": 402, "message": "no money"}}`: "no money",
	} {
		model, err := embedderFor(t, compatible, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })
		if err == nil {
			_, err = model.Embed(t.Context(), []string{"a"}, false)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", reply, err)
		}
	}
}

func TestEmbedderSaysWhatIsMissing(t *testing.T) {
	for settings, want := range map[string]string{
		`{"indexing": {"provider": "gemini"}}`:                                                              "kilogo auth login google",
		`{"indexing": {"provider": "kilo"}}`:                                                                "not signed in",
		`{"indexing": {"provider": "voyage"}}`:                                                              "indexing.voyage.apiKey",
		`{"indexing": {"provider": "openai-compatible"}}`:                                                   "indexing.openai-compatible.baseUrl",
		`{"disabled_providers": ["openai"], "indexing": {"provider": "openai", "openai": {"apiKey": "k"}}}`: "disabled_providers",
		`{"enabled_providers": ["openai"], ` + compatible[1:]:                                               "enabled_providers",
	} {
		if _, err := embedderFor(t, settings, http.NotFound); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", settings, err)
		}
	}
}
