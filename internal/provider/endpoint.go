package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"kilogo/internal/auth/chatgpt"
	"kilogo/internal/auth/cloud"
	"kilogo/internal/catalog"
	"kilogo/internal/config"
	"kilogo/internal/provider/anthropic"
	"kilogo/internal/provider/chat"
	"kilogo/internal/provider/responses"
	"kilogo/internal/provider/wire"
	"kilogo/internal/rest"
)

const (
	// maxOutput is ample for a step, and leaves the rest of the window to the conversation.
	maxOutput = 32_000

	hostedSilence = 5 * time.Minute
	// A machine without a GPU can take this long to read a long prompt.
	localSilence = 30 * time.Minute
)

func (r *Registry) endpoint(ctx context.Context, t target, choice Choice) (wire.Endpoint, catalog.Protocol, error) {
	e := wire.Endpoint{
		Origin: t.ref(), BaseURL: t.URL, Model: t.wireName(), Dialect: t.dialect(), Client: r.client,
		Header: http.Header{}, APIKey: t.credential.Token(),
		MaxOutput: r.outputLimit(t.model.Limit), Reasons: t.model.Reasoning,
	}
	if err := t.applyOptions(&e, choice); err != nil {
		return e, "", err
	}
	maps.Copy(e.Header, headers(t.settings.Options.Headers, t.declared.Headers))
	protocol, err := r.address(ctx, t, &e)
	if err != nil {
		return e, "", err
	}
	base, ok := rest.ParseURL(e.BaseURL)
	if !ok {
		return e, "", fmt.Errorf("%s has no valid address; set provider.%[1]s.options.baseURL to one such as https://llm.example.org/v1", t.ID)
	}
	usual := config.Timeout(hostedSilence)
	if nearby(base.Hostname()) {
		usual = config.Timeout(localSilence)
	}
	// Kilo's `timeout` would also cut a reply that is still arriving. Here it bounds silence only.
	options := t.settings.Options
	e.FirstByteTimeout = max(0, time.Duration(cmp.Or(options.HeaderTimeout, options.Timeout, usual)))
	e.StallTimeout = max(0, time.Duration(cmp.Or(options.ChunkTimeout, options.Timeout, usual)))
	return e, protocol, nil
}

// address completes the endpoint of a provider that takes more than a URL and a key.
func (r *Registry) address(ctx context.Context, t target, e *wire.Endpoint) (catalog.Protocol, error) {
	account := cloud.Account{
		Setting: func(option string, variables ...string) string { return r.setting(t.source, option, variables...) },
		Secret:  r.hooks.Secret,
		Outside: r.cfg.Outside,
	}
	switch {
	case t.Protocol == catalog.Azure:
		return account.Azure(e)
	case t.Protocol == catalog.Bedrock:
		return account.Bedrock(ctx, e)
	case t.Protocol == catalog.Vertex, t.Protocol == catalog.VertexAnthropic:
		return account.Vertex(e, t.Protocol == catalog.VertexAnthropic || strings.HasPrefix(e.Model, "claude"))
	case t.Protocol == catalog.SAP:
		return account.SAP(ctx, e)
	case t.subscribed():
		e.BaseURL, e.Dialect = chatgpt.CodexBackend, responses.ChatGPT
		if chatgpt.AppOf(r.client, t.credential).Registered() {
			e.BaseURL, e.Dialect = chatgpt.PublicAPI, responses.ChatGPTPlan
		}
		e.BaseURL = cmp.Or(account.Setting("chatgptURL"), e.BaseURL)
		e.APIKey, e.Authorize = "", chatgpt.Authorize(r.store, r.client, t.credential)
		return catalog.Responses, nil
	case t.ID == kilo:
		client, err := r.gateway(t.source)
		if !t.moved {
			e.BaseURL = client.ModelURL()
		}
		e.APIKey, e.SessionHeader = cmp.Or(e.APIKey, "anonymous"), "X-KiloCode-TaskId"
		maps.Copy(e.Header, client.Header())
		return t.Protocol, err
	}
	return t.Protocol, nil
}

func (t target) dialect() string {
	switch {
	case t.Dialect != "":
		return t.Dialect
	case t.Protocol == catalog.Chat && strings.HasPrefix(t.URL, "https://api.openai.com/"):
		return chat.OpenAI
	case t.Protocol == catalog.Anthropic && !strings.Contains(t.wireName(), "claude"):
		return anthropic.Compatible
	}
	return ""
}

// outputLimit returns the tokens to ask for, or 0 to leave that to the server.
func (r *Registry) outputLimit(limit catalog.Limit) int {
	most, _ := strconv.Atoi(r.cfg.Getenv("KILO_EXPERIMENTAL_OUTPUT_TOKEN_MAX"))
	tokens := min(cmp.Or(limit.Output, limit.Context/4), cmp.Or(max(most, 0), maxOutput))
	if limit.Context > 0 {
		return min(tokens, limit.Context/2)
	}
	return tokens
}

// nearby reports whether host is this machine or on its private network.
func nearby(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return !ip.IsGlobalUnicast() || ip.IsPrivate()
	}
	_, zone, _ := strings.Cut(host[max(strings.LastIndex(host, "."), 0):], ".")
	return zone == "" || zone == "local" || zone == "localhost" || zone == "lan" || zone == "internal"
}

func headers(layers ...map[string]string) http.Header {
	header := http.Header{}
	for _, layer := range layers {
		for name, value := range layer {
			header.Set(name, value)
		}
	}
	return header
}
