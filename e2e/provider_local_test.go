package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// mockOllama answers as Ollama 0.24 does.
func (p *providerRig) mockOllama() {
	p.setenv("OLLAMA_HOST=" + strings.TrimPrefix(p.url, "http://"))
	p.reply("GET /api/tags", `{"models": [{"name": "big:cloud", "remote_host": "https://example.org"}, {"name": "embed:latest"}, {"name": "plain:latest"}, {"name": "coder:latest"}]}`)
	p.mux.HandleFunc("POST /api/show", func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimSuffix(fmt.Sprint(p.fields(p.body(r))["model"]), ":latest")
		can, ok := map[string]string{"embed": `"embedding"`, "plain": `"completion"`, "coder": `"completion", "tools"`}[name]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"capabilities": [%s], "model_info": {"general.architecture": "llama", "llama.context_length": 131072}}`, can)
	})
	var loaded atomic.Value
	p.mux.HandleFunc("POST /api/generate", func(w http.ResponseWriter, r *http.Request) {
		loaded.Store(p.fields(p.body(r))["model"])
		fmt.Fprint(w, `{"done": true, "done_reason": "load"}`)
	})
	p.mux.HandleFunc("GET /api/ps", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"models": [{"name": "other:latest", "context_length": 99999}, {"name": %q, "context_length": 12000}]}`, loaded.Load())
	})
}

func (p *providerRig) wantOutputLimit(tokens int) {
	p.t.Helper()
	p.equal("max_tokens", p.fields(p.Model.Requests()[0].Body)["max_tokens"], tokens)
}

func TestProviderOnlyOllamaIsContacted(t *testing.T) {
	p := newProviderRig(t)
	p.mockOllama()
	p.setenv("KILO_DISABLE_MODELS_FETCH=", "KILO_MODELS_URL=$URL", "KILO_API_URL=$URL", "OLLAMA_API_KEY=for-the-hosted-service")
	p.serveModel("/api/chat", "say hello", "Authorization: ")
	p.Run("run", "hi").OK("hello", "using ollama/coder:latest", "only 12000 tokens", "OLLAMA_CONTEXT_LENGTH")
	p.equal("options", p.fields(p.Model.Requests()[0].Body)["options"], "map[num_predict:3000]")
	p.equal("models", p.Run("models", "ollama").OK().Stdout, "ollama/coder:latest\nollama/plain:latest\n")
	p.Run("run", "-m", "ollama/codr", "hi").Fails("nearest: coder:latest")

	p.configure(`{"model": "ollama/coder"}`)
	p.Write("kilo.json", `{"model": "ollama/big:120b-cloud"}`)
	p.Run("run", "hi").Fails("is not local", "provider.ollama.models")
}

func TestProviderOllamasWindowOutranksADeclaredOne(t *testing.T) {
	p := newProviderRig(t)
	p.mockOllama()
	p.configure(`{"model": "ollama/plain", "provider": {"ollama": {"npm": "@ai-sdk/openai-compatible", "models": {"plain": {"limit": {"context": 131072}}}}}}`)
	p.serveModel("/api/chat", "say hello")
	p.Run("run", "hi").OK("hello", "only 12000 tokens")
	p.equal("options", p.fields(p.Model.Requests()[0].Body)["options"], "map[num_predict:3000]")
	p.equal("native tools for a model without them", p.Model.Requests()[0].Tools, "[]")
}

func TestProviderLMStudioLoadsToLearnTheWindow(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("LMSTUDIO_HOST=$URL")
	var instances atomic.Value
	instances.Store("")
	p.mux.HandleFunc("GET /api/v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"models": [{"type": "embedding", "key": "e"}, {"type": "llm", "key": "org/m", "max_context_length": 262144, "loaded_instances": [%s]}]}`, instances.Load())
	})
	p.mux.HandleFunc("POST /api/v1/models/load", func(w http.ResponseWriter, r *http.Request) {
		p.equal("model", p.fields(p.body(r))["model"], "org/m")
		instances.Store(`{"id": "org/m", "config": {"context_length": 20000}}`)
		fmt.Fprint(w, `{"status": "loaded"}`)
	})
	p.serveModel("/v1/chat/completions", "say hello")
	p.Run("run", "hi").OK("hello", "using lmstudio/org/m")
	p.wantOutputLimit(5000)
}

func TestProviderLlamaServer(t *testing.T) {
	p := newProviderRig(t)
	p.setenv("LLAMACPP_HOST=$URL/other")
	p.reply("GET /other/v1/models", `{"data": [{"id": "gpt-5", "owned_by": "a-forwarding-proxy"}]}`)
	p.Run("run", "hi").Fails("no model is connected")

	p.setenv("LLAMACPP_HOST=$URL")
	p.reply("GET /v1/models", `{"data": [{"id": "m.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131072}}]}`)
	var loaded atomic.Bool
	p.mux.HandleFunc("GET /props", func(w http.ResponseWriter, _ *http.Request) {
		if !loaded.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"default_generation_settings": {"n_ctx": 24000}, "total_slots": 2, "chat_template_caps": {"supports_tool_calls": true}}`)
	})
	p.serveModel("/v1/chat/completions", "say hello")
	p.Run("run", "hi").OK("hello", "using llamacpp/m.gguf")
	p.wantOutputLimit(6000)
}
