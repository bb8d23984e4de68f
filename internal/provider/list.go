package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kilogo/internal/auth/gateway"
	"kilogo/internal/catalog"
	"kilogo/internal/provider/local"
	"kilogo/internal/rest"
)

// Listing is one model on offer.
type Listing struct {
	Ref string `json:"-"`
	catalog.Model
	Variants []string `json:"variants,omitempty"`
}

// Models lists a provider's models. It asks the provider only if nothing else knows them.
func (r *Registry) Models(ctx context.Context, provider string) ([]Listing, error) {
	s, err := r.source(provider)
	if err != nil {
		return nil, err
	}
	names, err := r.knownModels(s)
	if _, isLocal := local.KindOf(provider); err == nil && (isLocal || len(names) == 0) {
		var served []string
		served, err = r.servedModels(ctx, provider)
		names = append(names, served...)
	}
	if err != nil {
		return nil, err
	}
	if provider == kilo {
		names = append(names, gateway.FreeModel)
	}
	slices.Sort(names)
	var listings []Listing
	for _, name := range slices.Compact(names) {
		t, err := r.lookUp(s, name)
		if err != nil {
			return nil, err
		}
		if s.permits(name) && t.model.Status != "deprecated" {
			listing := Listing{Ref: t.ref(), Model: t.model, Variants: t.variants()}
			listing.Controls = nil // Variants says the same
			listings = append(listings, listing)
		}
	}
	return listings, nil
}

func (r *Registry) servedModels(ctx context.Context, provider string) ([]string, error) {
	s, err := r.connect(ctx, provider)
	if err != nil {
		return nil, fmt.Errorf("the catalog lists no models of %s, and %w; or run `kilogo models --refresh`", provider, err)
	}
	if kind, ok := local.KindOf(provider); ok {
		names, err := r.server(s, kind).Models(ctx)
		if err != nil {
			return nil, serverError(s, kind, err)
		}
		return names, nil
	}
	if s.Protocol != catalog.Chat && s.Protocol != catalog.Responses || s.URL == "" {
		return nil, fmt.Errorf("the catalog lists no models of %s; run `kilogo models --refresh`, or declare them in provider.%[1]s.models", provider)
	}
	var reply struct{ Data []struct{ ID string } }
	call := rest.Call{URL: strings.TrimRight(s.URL, "/") + "/models", Token: s.credential.Token(), Header: headers(s.settings.Options.Headers)}
	if err := call.Do(ctx, r.client, &reply); err != nil {
		return nil, fmt.Errorf("cannot list the models of %s: %w; declare them in provider.%[1]s.models", provider, err)
	}
	var names []string
	for _, model := range reply.Data {
		names = append(names, model.ID)
	}
	return names, nil
}

// Refresh fetches the catalog, and the Kilo account's own list if there is one. Nothing else does.
func (r *Registry) Refresh(ctx context.Context) (vendors int, err error) {
	if off := strings.ToLower(r.cfg.Getenv("KILO_DISABLE_MODELS_FETCH")); off == "1" || off == "true" {
		return 0, errors.New("KILO_DISABLE_MODELS_FETCH forbids fetching the catalog; unset it")
	}
	if r.cfg.Getenv("KILO_MODELS_PATH") != "" {
		return 0, errors.New("KILO_MODELS_PATH names the catalog; update that file, or unset the variable")
	}
	address := strings.TrimSuffix(strings.TrimRight(cmp.Or(r.cfg.Getenv("KILO_MODELS_URL"), "https://models.dev"), "/"), "/api.json")
	var document []byte
	var notes []string
	if err = (rest.Call{URL: address + "/api.json", Timeout: 5 * time.Minute}).Do(ctx, r.client, &document); err == nil {
		vendors, notes, err = r.catalog.Update(document)
	}
	for _, note := range notes {
		r.notice("%s", note)
	}
	if err != nil {
		return vendors, fmt.Errorf("cannot refresh the catalog: %w; the one in use stays", err)
	}
	if client, err := r.Gateway(ctx); err == nil {
		if err := r.remember(ctx, client); err != nil {
			r.notice("cannot refresh the Kilo account's models and modes: %v", err)
		}
	}
	return vendors, nil
}
