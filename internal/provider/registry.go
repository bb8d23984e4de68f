// Package provider turns a model's name into a model that answers: it joins the configuration, the
// catalog and the user's credentials, and picks the protocol.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"kilogo/internal/auth"
	"kilogo/internal/auth/gateway"
	"kilogo/internal/catalog"
	"kilogo/internal/config"
	"kilogo/internal/llm"
	"kilogo/internal/provider/retry"
	"kilogo/internal/rest"
)

// Hooks are how a Registry reports. Both must be set, and may be called from any goroutine.
type Hooks struct {
	// Secret is told each credential that turns up after Secrets: from the keychain, or renewed.
	Secret func(values ...string)
	// Notice is told, once, what the user should know: which model was chosen, a small window.
	Notice func(message string)
}

// Registry knows the providers of one configuration. It is safe for concurrent use.
type Registry struct {
	cfg        *config.Config
	hooks      Hooks
	catalog    *catalog.Catalog
	store      *auth.Store
	client     *http.Client
	policyPath string

	noticed  sync.Map
	mu       sync.Mutex
	chosen   string // the model in use when none is named
	complies bool   // with the administrator's policy
}

// NewRegistry returns a registry without reading or contacting anything.
func NewRegistry(cfg *config.Config, hooks Hooks) *Registry {
	r := &Registry{
		cfg: cfg, hooks: hooks, chosen: cfg.Model, policyPath: gateway.PolicyPath(),
		catalog: catalog.New(cfg.Dirs.Data, cfg.Getenv("KILO_MODELS_PATH")),
		store: auth.NewStore(auth.Options{
			Dir: cfg.Dirs.Data, KiloDir: cfg.Dirs.KiloData, Profile: cfg.AuthProfile,
			Getenv: cfg.Getenv, Secret: hooks.Secret,
		}),
	}
	r.client = rest.NewClient(cfg.Getenv, func(message string) { r.notice("%s", message) })
	return r
}

// Choice names a model.
type Choice struct {
	// Model is "provider/model". A provider alone stands for its default model, and "" for the
	// configured model or else one that the user has connected.
	Model   string
	Variant string
	Options map[string]any // an agent's, such as temperature; they outrank the model's
}

// Open returns a model for one conversation, with prices, retries and fallbacks in place.
func (r *Registry) Open(ctx context.Context, choice Choice) (llm.Model, llm.Info, error) {
	var err error
	if choice.Model, err = r.admit(ctx, choice.Model); err != nil {
		return nil, llm.Info{}, err
	}
	model, info, err := r.open(ctx, choice)
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		failure.Provider, _, _ = strings.Cut(choice.Model, "/")
	}
	if err != nil {
		return nil, llm.Info{}, err
	}
	var fallbacks []retry.Fallback
	for _, ref := range r.cfg.FallbackModels {
		if ref == info.Ref() {
			continue
		}
		// The day on which it is needed is a bad one to learn of a typing error.
		id, _, _ := strings.Cut(ref, "/")
		if _, err := r.source(id); err != nil {
			r.notice("the fallback model %s is ignored: %v", ref, err)
			continue
		}
		fallbacks = append(fallbacks, retry.Fallback{Ref: ref, Open: func(ctx context.Context) (llm.Model, error) {
			model, _, err := r.open(ctx, Choice{Model: ref})
			return model, err
		}})
	}
	return retry.New(model, retry.Policy{}, fallbacks...), info, nil
}

// admit enforces the administrator's policy, and returns the model to open.
func (r *Registry) admit(ctx context.Context, ref string) (_ string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.complies {
		if err := r.checkPolicy(ctx); err != nil {
			return "", &llm.Error{Failure: llm.Auth, Message: err.Error()}
		}
		r.complies = true
	}
	if ref == "" && r.chosen == "" {
		r.chosen, err = r.choose(ctx)
	}
	return cmp.Or(ref, r.chosen), err
}

func (r *Registry) open(ctx context.Context, choice Choice) (llm.Model, llm.Info, error) {
	t, err := r.find(ctx, choice.Model)
	if err != nil {
		return nil, llm.Info{}, err
	}
	endpoint, protocol, err := r.endpoint(ctx, t, choice)
	if err != nil {
		return nil, llm.Info{}, err
	}
	return metered{speak(protocol, endpoint, t.model.ToolCall), t}, t.info(choice.Variant, endpoint.MaxOutput), nil
}

func (r *Registry) find(ctx context.Context, ref string) (target, error) {
	providerID, modelID, _ := strings.Cut(ref, "/")
	from, err := r.connect(ctx, providerID)
	if err == nil && modelID == "" {
		modelID, err = r.defaultModel(ctx, from)
	}
	if err != nil {
		return target{}, err
	}
	return r.target(ctx, from, modelID)
}

func (r *Registry) notice(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, told := r.noticed.LoadOrStore(message, true); !told {
		r.hooks.Notice(message)
	}
}
