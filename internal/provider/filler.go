package provider

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/llm"
	"kilogo/internal/provider/fim"
	"kilogo/internal/provider/wire"
)

// OpenFiller returns a model for autocomplete. It has no fallbacks, since the user chose only this
// one to see what they type.
func (r *Registry) OpenFiller(ctx context.Context, ref string) (*fim.Model, error) {
	if _, err := r.admit(ctx, ref); err != nil {
		return nil, err
	}
	t, err := r.findFiller(ctx, ref)
	if err != nil {
		return nil, err
	}
	var choice Choice
	if i := slices.IndexFunc(efforts[:3], func(effort string) bool { return slices.Contains(t.model.Efforts(), effort) }); i >= 0 && slices.Contains(t.variants(), efforts[i]) {
		choice.Variant = efforts[i]
	}
	endpoint, protocol, err := r.endpoint(ctx, t, choice)
	if err != nil {
		return nil, err
	}
	model := &fim.Model{
		Endpoint: endpoint, Protocol: fillProtocol(t.ID, t.wireName()), Window: t.model.Limit.Context,
		Chat:  func(e wire.Endpoint) llm.Model { return speak(protocol, e, true) },
		Meter: func(m llm.Model) llm.Model { return metered{m, t} },
	}
	if t.ID == kilo {
		model.Endpoint.Header.Set("X-KiloCode-Feature", "autocomplete")
		if model.Protocol == fim.Hosted {
			model.Endpoint.BaseURL = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(endpoint.BaseURL, "/"), "/openrouter"), "/gateway")
		}
	}
	return model, nil
}

// Fillers returns the connected providers' hosted models that fill in.
func (r *Registry) Fillers() (refs []string, err error) {
	hosted := map[string][]string{
		"mistral": {"codestral-latest"}, "codestral": {"codestral-latest"}, "inception": {"mercury-edit-2"},
		kilo: {"mistralai/codestral-2508", "inception/mercury-edit-2"},
	}
	connections, err := r.Connections()
	for _, connection := range connections {
		for _, name := range hosted[connection.Provider] {
			refs = append(refs, connection.Provider+"/"+name)
		}
	}
	return refs, err
}

// findFiller also finds the models that lists leave out because they cannot chat or call tools.
func (r *Registry) findFiller(ctx context.Context, ref string) (target, error) {
	providerID, modelID, _ := strings.Cut(ref, "/")
	if fillProtocol(providerID, modelID) != fim.Hosted {
		return r.find(ctx, ref)
	}
	from, err := r.connect(ctx, providerID)
	if err != nil {
		return target{}, err
	}
	declared := map[string]config.Model{modelID: {}}
	maps.Copy(declared, from.settings.Models)
	from.settings.Models = declared
	return r.target(ctx, from, modelID)
}

func fillProtocol(providerID, model string) fim.Protocol {
	codestral, mercury := strings.Contains(model, "codestral"), strings.Contains(model, "mercury-edit") || strings.Contains(model, "mercury-coder")
	switch {
	case providerID == "ollama":
		return fim.Ollama
	case providerID == "llamacpp":
		return fim.Llama
	case codestral && (providerID == "mistral" || providerID == "codestral"), mercury && providerID == "inception", (codestral || mercury) && providerID == kilo:
		return fim.Hosted
	}
	return fim.Chat
}
