// Package local asks Ollama, LM Studio and llama.cpp what they serve, and with what window.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"kilogo/internal/catalog"
	"kilogo/internal/rest"
)

// Kind is one server program.
type Kind struct {
	Variable string // moves its address, or switches it off
	Start    string // how to start it
	Widen    string // how to give it a larger window
	// Truncates says that it cuts a request that is too long, and does not tell.
	Truncates bool

	list     func(context.Context, Server) ([]string, error)
	describe func(context.Context, Server, string) (catalog.Model, error)
}

// KindOf returns the kind of server that a provider's id names.
func KindOf(provider string) (Kind, bool) {
	switch provider {
	case "ollama":
		return Kind{"OLLAMA_HOST", "run `ollama serve`", "restart Ollama with OLLAMA_CONTEXT_LENGTH=32768", true, listOllama, describeOllama}, true
	case "lmstudio":
		return Kind{"LMSTUDIO_HOST", "run `lms server start`", "load the model with a context length of 32768", false, listLMStudio, describeLMStudio}, true
	case "llamacpp":
		return Kind{"LLAMACPP_HOST", "run `llama-server`", "restart llama-server with -c 32768", false, listLlama, describeLlama}, true
	}
	return Kind{}, false
}

// BaseURL applies a value of the kind's variable to the usual base URL. It is read as Ollama reads
// OLLAMA_HOST: the scheme, host and port are each optional.
func (k Kind) BaseURL(usual, value string) (string, error) {
	if value = strings.Trim(value, `"' `); value == "" {
		return usual, nil
	}
	if value == "off" {
		return "", fmt.Errorf("%s is off; unset it to use this server", k.Variable)
	}
	bare := !strings.Contains(value, "://")
	if bare && strings.Contains(value, ":") && net.ParseIP(value) != nil {
		value = "[" + value + "]"
	}
	if bare {
		value = "http://" + value
	}
	address, err := url.Parse(value)
	if err != nil {
		return "", fmt.Errorf("%s is not an address such as 127.0.0.1:8000", k.Variable)
	}
	host, port := address.Hostname(), address.Port()
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if fallback, err := url.Parse(usual); err == nil && bare {
		port = cmp.Or(port, fallback.Port())
	}
	address.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	return root(address.String()) + "/v1", nil
}

func root(baseURL string) string { return strings.TrimSuffix(strings.TrimRight(baseURL, "/"), "/v1") }

// ErrForwarded is the refusal of a model that does not run on the server.
var ErrForwarded = errors.New("the server forwards it to a hosted service")

// Server is a server that may be running.
type Server struct {
	Kind
	BaseURL string // of its OpenAI-compatible API
	Token   string
	Header  http.Header
	Client  *http.Client
	// MayForward lets Describe accept a model that the server passes on to a hosted service.
	MayForward bool
}

// Models lists the chat models that the server runs itself, the best default first.
func (s Server) Models(ctx context.Context) ([]string, error) { return s.list(ctx, s) }

// Describe loads a model if need be, since only then is its window known.
func (s Server) Describe(ctx context.Context, model string) (catalog.Model, error) {
	return s.describe(ctx, s, model)
}

const (
	answerTime = 10 * time.Second
	loadTime   = 30 * time.Minute
)

func (s Server) call(ctx context.Context, limit time.Duration, path string, body, out any) error {
	call := rest.Call{URL: root(s.BaseURL) + path, Token: s.Token, Header: s.Header, Body: body, Timeout: limit}
	if body != nil {
		call.Method = http.MethodPost
	}
	return call.Do(ctx, s.Client, out)
}

func described(window int, tools, images bool) catalog.Model {
	model := catalog.Model{ToolCall: tools, Limit: catalog.Limit{Context: window}}
	if images {
		model.Modalities.Input = []string{"text", "image"}
	}
	return model
}
