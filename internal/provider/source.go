package provider

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"kilogo/internal/auth"
	"kilogo/internal/catalog"
	"kilogo/internal/config"
	"kilogo/internal/provider/local"
)

// source is a vendor as the user has set it up.
type source struct {
	catalog.Vendor
	settings   config.Provider
	custom     bool            // only the configuration knows it
	moved      bool            // the user has given its address
	unsetKey   string          // the variable that its apiKey refers to in vain
	credential auth.Credential // set by connect
}

func (r *Registry) source(id string) (source, error) {
	switch {
	case slices.Contains(r.cfg.DisabledProviders, id):
		return source{}, fmt.Errorf("the provider %s is listed in disabled_providers; remove it there, or choose another", id)
	case r.denied(id):
		return source{}, fmt.Errorf("the provider %s is denied by experimental.policies; `kilogo debug config` shows where", id)
	case !r.enabled(id):
		return source{}, fmt.Errorf("the provider %q is not listed in enabled_providers; add it there, or choose one of %q", id, r.cfg.EnabledProviders)
	}
	settings, configured := r.cfg.Provider[id]
	address := cmp.Or(settings.Options.BaseURL, settings.API)
	vendor, known := catalog.BuiltIn(id)
	if !known && (address == "" || settings.NPM == "") {
		var err error
		if vendor, known, err = r.catalog.Vendor(id); err != nil {
			return source{}, err
		}
	}
	if !known && !configured {
		return source{}, r.unknownProvider(id)
	}
	if !known {
		vendor = driverDefaults(settings.NPM)
		vendor.ID, vendor.Name = id, id
	}
	s := source{Vendor: vendor, settings: settings, custom: !known, unsetKey: r.cfg.UnsetKeyVariable(id)}
	s.Name, s.Keys = cmp.Or(settings.Name, s.Name), slices.Concat(settings.Env, s.Keys)
	if address != "" {
		s.moveTo(address)
	} else if kind, ok := local.KindOf(id); ok {
		var err error
		if s.URL, err = kind.BaseURL(s.URL, r.cfg.Getenv(kind.Variable)); err != nil {
			return source{}, err
		}
	}
	err := s.useDriver(settings.NPM)
	return s, err
}

func (r *Registry) enabled(id string) bool {
	return !slices.Contains(r.cfg.DisabledProviders, id) && !r.denied(id) &&
		(r.cfg.EnabledProviders == nil || slices.Contains(r.cfg.EnabledProviders, id))
}

// denied lets the last policy that matches decide.
func (r *Registry) denied(id string) bool {
	for _, rule := range slices.Backward(r.cfg.Experimental.Policies) {
		if matches, _ := path.Match(rule.Resource, id); matches {
			return rule.Effect == "deny"
		}
	}
	return false
}

// driverDefaults returns what naming a vendor's driver implies. That never includes the vendor's
// key, which the user has not chosen to send to this provider.
func driverDefaults(npm string) catalog.Vendor {
	id := strings.ReplaceAll(strings.TrimPrefix(npm, "@ai-sdk/"), "/", "-")
	if npm == "@openrouter/ai-sdk-provider" {
		id = "openrouter"
	}
	like, _ := catalog.BuiltIn(id)
	return catalog.Vendor{Protocol: cmp.Or(like.Protocol, catalog.Chat), Dialect: like.Dialect, URL: like.URL, Like: like.ID, Keyless: true}
}

// moveTo sets an address of the user's, where other rules may hold than at the vendor's.
func (s *source) moveTo(address string) {
	if strings.TrimRight(address, "/") != s.URL {
		s.URL, s.moved, s.Keyless = address, true, true
	}
}

func (s *source) useDriver(npm string) error {
	if npm == "" {
		return nil
	}
	protocol, ok := catalog.ProtocolOf(npm)
	if !ok {
		return fmt.Errorf("kilogo does not speak the protocol of %q; set provider.%s.npm to @ai-sdk/openai-compatible, @ai-sdk/openai, @ai-sdk/anthropic or @ai-sdk/google", npm, s.ID)
	}
	if protocol != s.Protocol {
		s.Protocol, s.Dialect = protocol, ""
	}
	return nil
}

func (s source) permits(model string) bool {
	return !slices.Contains(s.settings.Blacklist, model) &&
		(s.settings.Whitelist == nil || slices.Contains(s.settings.Whitelist, model))
}

// setting returns an option from the configuration or the sign-in, or else the first variable set.
func (r *Registry) setting(s source, option string, variables ...string) string {
	for _, options := range []map[string]any{s.settings.Options.Other, s.credential.Metadata} {
		if value, ok := options[option]; ok && value != nil && value != "" {
			return fmt.Sprint(value)
		}
	}
	_, value := r.firstSet(variables)
	return value
}

func (r *Registry) firstSet(variables []string) (name, value string) {
	for _, name := range variables {
		if value := strings.TrimSpace(r.cfg.Getenv(name)); value != "" {
			return name, value
		}
	}
	return "", ""
}

// Providers returns the ids of the enabled providers: the built-in ones in order, then the user's.
func (r *Registry) Providers() []string {
	var ids []string
	for vendor := range catalog.Vendors() {
		ids = append(ids, vendor.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(r.cfg.Provider)) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !r.enabled(id) })
}

func (r *Registry) unknownProvider(id string) error {
	if id == "claude-code" {
		return errNoClaudeSubscription
	}
	// The name may well be a model's, written without its provider.
	var refs []string
	for _, vendor := range r.Providers() {
		models, _ := r.catalog.Models(vendor) // a suggestion is no reason to fail differently
		_, listed := models[id]
		if _, declared := r.cfg.Provider[vendor].Models[id]; listed || declared {
			refs = append(refs, vendor+"/"+id)
		}
	}
	if len(refs) > 0 {
		return fmt.Errorf("a model is named with its provider; use %s", strings.Join(refs[:min(len(refs), 3)], " or "))
	}
	return fmt.Errorf("there is no provider %q%s; a model is written provider/model, `kilogo models --refresh` learns of more providers, and the provider setting defines your own",
		id, suggest(id, r.Providers()))
}
