package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"kilogo/internal/auth"
	"kilogo/internal/auth/gateway"
	"kilogo/internal/catalog"
	"kilogo/internal/llm"
	"kilogo/internal/provider/local"
)

// intent says how plainly the user has chosen a provider, the plainest first.
type intent int

const (
	configured intent = iota
	signedIn
	keyInEnvironment
	ambiguous // a key that several vendors take, so that it might go to the wrong one
	running
	incidental // a token that may be set for another purpose
)

// Connection is a provider that is ready for use.
type Connection struct {
	Provider string
	Through  string // where its credential or address comes from
	intent   intent
}

// Connections returns the providers that have a credential or are configured, the most deliberate
// first. It opens no keychain and contacts nothing.
func (r *Registry) Connections() ([]Connection, error) {
	entries, err := r.store.List()
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e auth.Entry) bool { return e.Profile != r.store.Profile })
	ids := r.Providers()
	for _, entry := range entries {
		if !slices.Contains(ids, entry.Provider) {
			ids = append(ids, entry.Provider)
		}
	}
	var found []Connection
	for _, id := range ids {
		s, err := r.source(id)
		_, inConfig := r.cfg.Provider[id]
		if err != nil {
			if inConfig && r.enabled(id) { // using it reports the fault; passing it over would hide it
				found = append(found, Connection{id, string(inConfiguration), configured})
			}
			continue
		}
		connection := Connection{id, string(inConfiguration), configured}
		variable, _ := r.firstSet(s.Keys)
		i := slices.IndexFunc(entries, func(e auth.Entry) bool { return e.Provider == id && s.accepts(e.Type) })
		switch {
		case s.settings.Options.APIKey != "":
		case i >= 0:
			connection.Through, connection.intent = string(entries[i].Place), signedIn
		case variable != "":
			connection.Through, connection.intent = variable, intentOf(variable)
		case !inConfig || !s.Keyless || id == kilo:
			continue
		}
		if inConfig {
			connection.intent = configured
		}
		found = append(found, connection)
	}
	slices.SortStableFunc(found, func(a, b Connection) int { return cmp.Compare(a.intent, b.intent) })
	return found, nil
}

func intentOf(variable string) intent {
	takers := 0
	for vendor := range catalog.Vendors() {
		if slices.Contains(vendor.Keys, variable) {
			takers++
		}
	}
	switch {
	case catalog.Generic(variable):
		return incidental
	case takers > 1:
		return ambiguous
	}
	return keyInEnvironment
}

// Running returns the local servers that answer and have a model.
func (r *Registry) Running(ctx context.Context) []Connection {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	ids := r.Providers()
	found := make([]Connection, len(ids))
	var probes sync.WaitGroup
	for i, id := range ids {
		if kind, ok := local.KindOf(id); ok {
			probes.Go(func() {
				if s, err := r.source(id); err == nil {
					if models, _ := r.server(s, kind).Models(ctx); len(models) > 0 {
						found[i] = Connection{id, "the server at " + s.URL, running}
					}
				}
			})
		}
	}
	probes.Wait()
	return slices.DeleteFunc(found, func(c Connection) bool { return c.Provider == "" })
}

// choose picks a model for a user who has named none. It never passes over a plainer choice for a
// weaker one, since the code would then go where the user did not mean it to.
func (r *Registry) choose(ctx context.Context) (string, error) {
	connections, err := r.Connections()
	if err != nil {
		return "", err
	}
	stored, _ := r.store.List() // Connections has read it
	for _, entry := range stored {
		if entry.Profile == r.store.Profile && r.enabled(entry.Provider) {
			r.noticeIfUnknown(entry.Provider, entry.Type, entry.Place)
		}
	}
	if len(connections) == 0 || connections[0].intent == incidental {
		connections = r.Running(ctx)
	}
	if len(connections) == 0 {
		return "", cmp.Or[error](ctx.Err(), &llm.Error{Failure: llm.Auth, Message: r.howToConnect()})
	}
	var failures []error
	for _, c := range connections {
		if c.intent != connections[0].intent {
			break
		}
		if c.intent == ambiguous {
			failures = append(failures, fmt.Errorf("if %s is a key for %s, use --model %[2]s", c.Through, c.Provider))
			continue
		}
		s, err := r.connect(ctx, c.Provider)
		var model string
		if err == nil {
			model, err = r.defaultModel(ctx, s)
		}
		if err == nil {
			r.notice("using %s/%s, found through %s; choose another with --model or the model setting", s.ID, model, c.Through)
			return s.ID + "/" + model, nil
		}
		if failures = append(failures, err); !errors.Is(err, errNoDefault) {
			break
		}
	}
	return "", fmt.Errorf("no model is chosen: %w", errors.Join(failures...))
}

func (r *Registry) howToConnect() string {
	ways := "no model is connected; do one of these:\n" +
		"  run `kilogo auth login`, for a key or an account\n" +
		"  set a key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY\n" +
		"  start Ollama, LM Studio or llama-server with a model\n" +
		"  use a cloud account: --model amazon-bedrock or --model google-vertex"
	if r.enabled(kilo) {
		ways += "\n  try Kilo's free model, which sends your code to Kilo and its vendors, who may train on it: --model kilo/" + gateway.FreeModel
	}
	return ways
}

var errNoDefault = errors.New("has no default model")

func (r *Registry) defaultModel(ctx context.Context, s source) (string, error) {
	candidates := slices.Sorted(maps.Keys(s.settings.Models))
	kind, isLocal := local.KindOf(s.ID)
	switch {
	case isLocal && len(candidates) == 0:
		var err error
		if candidates, err = r.server(s, kind).Models(ctx); err != nil {
			return "", serverError(s, kind, err)
		}
	case s.ID == kilo && s.credential.Type == "":
		candidates = []string{gateway.FreeModel}
	case s.ID == kilo:
		account, err := r.account(s)
		if err != nil {
			return "", err
		}
		candidates = []string{account.DefaultModel, s.Default}
	case s.moved: // the vendor's model may not be there
		candidates = append(candidates, s.Default)
	default:
		candidates = append([]string{s.Default}, candidates...)
	}
	for _, model := range slices.Concat(candidates, s.settings.Whitelist) {
		if model != "" && s.permits(model) {
			return model, nil
		}
	}
	return "", fmt.Errorf("%s %w; use --model %[1]s/NAME with one from `kilogo models %[1]s`", s.ID, errNoDefault)
}
