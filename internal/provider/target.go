package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"kilogo/internal/auth/gateway"
	"kilogo/internal/catalog"
	"kilogo/internal/config"
	"kilogo/internal/llm"
	"kilogo/internal/provider/local"
	"kilogo/internal/rest"
)

// smallWindow is the least in which instructions, tools and a file or two fit with a reply.
const smallWindow = 16_000

// target is one model of a source.
type target struct {
	source
	id       string
	declared config.Model
	model    catalog.Model // what is known of it, with the declaration applied
	listed   bool          // the catalog or its server has described it
	signIn   string        // how to replace the credential
}

func (t target) ref() string      { return t.ID + "/" + t.id }
func (t target) wireName() string { return cmp.Or(t.declared.ID, t.id) }

func (r *Registry) target(ctx context.Context, from source, id string) (target, error) {
	if !from.permits(id) {
		return target{}, fmt.Errorf("the whitelist or blacklist of provider.%s rules out %s; `kilogo models %[1]s` lists the others", from.ID, id)
	}
	t, err := r.lookUp(from, id)
	if err != nil {
		return t, err
	}
	_, declared := from.settings.Models[id]
	if kind, ok := local.KindOf(from.ID); ok {
		if t.model.Limit.Context == 0 || kind.Truncates {
			err = r.askServer(ctx, &t, kind, declared)
		}
	} else if !t.listed && !declared {
		err = r.admitUnlisted(t)
	}
	if err != nil {
		return t, err
	}
	if t.subscribed() {
		// The subscription has no price per token, and a smaller window than the API.
		t.model.Cost, t.model.Limit.Input = catalog.Cost{}, min(cmp.Or(t.model.Limit.Input, 272_000), 272_000)
	}
	if address := t.declared.Provider.API; address != "" {
		t.moveTo(address)
	}
	t.signIn = r.howToSignIn(from)
	err = t.useDriver(t.declared.Provider.NPM)
	return t, err
}

// lookUp describes a model without contacting anything.
func (r *Registry) lookUp(from source, id string) (t target, err error) {
	t = target{source: from, id: id, declared: from.settings.Models[id]}
	_, isLocal := local.KindOf(from.ID)
	if !isLocal && (!from.custom || t.declared.Limit.Context == 0) {
		if t.model, t.listed, err = r.catalog.Find(from.Vendor, t.wireName()); err != nil {
			return t, err
		}
	}
	t.model.ToolCall = t.model.ToolCall || !t.listed
	if !t.listed && !isLocal && !from.custom && isFlagship(t.wireName()) {
		t.model.Reasoning, t.model.Modalities.Input = true, []string{"text", "image"}
		if strings.Contains(t.wireName(), "claude") { // its protocol needs a figure, and thinking needs room
			t.model.Limit.Output = maxOutput
		}
	}
	// A gateway may serve some of its models in their maker's protocol, at the same address.
	own, _ := catalog.ProtocolOf(t.model.Driver.NPM)
	if from.Protocol == catalog.Chat && from.settings.NPM == "" && slices.Contains([]catalog.Protocol{catalog.Responses, catalog.Anthropic, catalog.Gemini}, own) {
		t.Protocol, t.Dialect = own, ""
	}
	t.applyDeclaration()
	return t, nil
}

func (t *target) applyDeclaration() {
	declared, model := t.declared, &t.model
	model.Name = cmp.Or(declared.Name, model.Name)
	model.ToolCall = *cmp.Or(declared.ToolCall, &model.ToolCall)
	model.Reasoning = *cmp.Or(declared.Reasoning, &model.Reasoning)
	model.Limit = catalog.Limit{
		Context: cmp.Or(declared.Limit.Context, model.Limit.Context),
		Input:   cmp.Or(declared.Limit.Input, model.Limit.Input),
		Output:  cmp.Or(declared.Limit.Output, model.Limit.Output),
	}
	switch {
	case declared.Modalities.Input != nil:
		model.Modalities.Input = declared.Modalities.Input
	case declared.Attachment != nil && *declared.Attachment:
		model.Modalities.Input = []string{"text", "image"}
	case declared.Attachment != nil:
		model.Modalities.Input = nil
	}
	if declared.Cost != nil {
		model.Cost = catalog.Cost{Price: *price(declared.Cost), Over200K: price(declared.Cost.ContextOver200K)}
	}
}

func price(c *config.Cost) *catalog.Price {
	if c == nil {
		return nil
	}
	return &catalog.Price{Input: c.Input, Output: c.Output, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite}
}

// admitUnlisted refuses a name that the user's own list lacks, or that misspells a listed one.
// It warns of any other, since vendors add models faster than a catalog learns of them.
func (r *Registry) admitUnlisted(t target) error {
	if t.ID == kilo && t.id == gateway.FreeModel {
		return nil
	}
	names, err := r.knownModels(t.source)
	if err != nil {
		return err
	}
	near := suggest(t.id, names)
	open := t.AnyModel || t.moved && len(t.settings.Models) == 0
	mistaken := t.custom || t.moved || slices.ContainsFunc(names, func(name string) bool { return misspells(t.id, name) })
	if len(names) > 0 && !open && mistaken && t.id != t.Default {
		return fmt.Errorf("%s has no model %q%s; `kilogo models %[1]s --refresh` lists the current ones, and provider.%[1]s.models declares others", t.ID, t.id, near)
	}
	r.notice("the window and price of %s are unknown%s; run `kilogo models --refresh`, or declare them in provider.%s.models", t.ref(), near, t.ID)
	return nil
}

// knownModels returns the permitted models of the catalog and the configuration.
func (r *Registry) knownModels(s source) ([]string, error) {
	var names []string
	if _, isLocal := local.KindOf(s.ID); !isLocal {
		models, err := r.catalog.Models(s.ID)
		if len(models) == 0 && err == nil && !s.custom && s.Protocol != catalog.SAP {
			models, err = r.catalog.Models(s.Like)
		}
		if err != nil {
			return nil, err
		}
		names = slices.Collect(maps.Keys(models))
	}
	names = slices.AppendSeq(names, maps.Keys(s.settings.Models))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !s.permits(name) }), nil
}

func (r *Registry) server(s source, kind local.Kind) local.Server {
	return local.Server{Kind: kind, BaseURL: s.URL, Token: s.credential.Token(), Header: headers(s.settings.Options.Headers), Client: r.client}
}

// askServer lets a local server's word on the window outrank a larger one in the configuration.
func (r *Registry) askServer(ctx context.Context, t *target, kind local.Kind, declared bool) error {
	server := r.server(t.source, kind)
	// A project may choose among a provider's models, but only the user can declare one.
	server.MayForward = declared
	served, err := server.Describe(ctx, t.wireName())
	status := rest.Status(err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, local.ErrForwarded):
		return fmt.Errorf("%s is not local: %w; to send your code there, declare it in provider.%s.models", t.ref(), err, t.ID)
	case status == http.StatusNotFound && declared: // a proxy may offer only the chat API
		return nil
	case status == http.StatusNotFound:
		names, _ := server.Models(ctx) // a suggestion is no reason to fail differently
		return fmt.Errorf("%s has no model %q%s; `kilogo models %s` lists those installed", t.Name, t.id, suggest(t.id, names), t.ID)
	case err != nil:
		return serverError(t.source, kind, err)
	}
	// The server has shown that it is Ollama itself, and its own protocol is the safe one.
	if kind.Truncates && t.Protocol == catalog.Chat && t.declared.Provider.API == "" {
		t.Protocol = catalog.Ollama
	}
	t.model, t.listed = served, true
	t.applyDeclaration()
	window := served.Limit.Context
	switch {
	case window == 0 && t.model.Limit.Context == 0:
		r.notice("%s does not tell the window of %s; declare it in provider.%s.models", t.Name, t.id, t.ID)
	case window == 0:
	case window < smallWindow || window < t.model.Limit.Context:
		t.model.Limit.Context = min(window, t.model.Limit.Context)
		r.notice("%s gives %s a window of only %d tokens; to widen it, %s", t.Name, t.id, window, kind.Widen)
	}
	return nil
}

func serverError(s source, kind local.Kind, err error) error {
	if rest.Status(err) != 0 {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return fmt.Errorf("%s: %w; %s, or set %s to its address", s.Name, err, kind.Start, kind.Variable)
}

func (t target) info(variant string, maxOutput int) llm.Info {
	window := t.model.Limit.Context
	if input := t.model.Limit.Input; input > 0 {
		window = min(cmp.Or(window, input+maxOutput), input+maxOutput)
	}
	return llm.Info{
		Provider: t.ID, ID: t.id, Variant: variant, Context: window, MaxOutput: maxOutput,
		Images:  slices.Contains(t.model.Modalities.Input, "image"),
		Patches: trainedOnPatches(t.wireName()) || trainedOnPatches(t.id),
	}
}

// isFlagship recognises the families in which every recent model reasons and sees images.
func isFlagship(name string) bool {
	name = strings.ToLower(name)
	old := slices.ContainsFunc([]string{"claude-3", "gemini-1", "gemini-2.0", "-chat"}, func(mark string) bool { return strings.Contains(name, mark) })
	return !old && (strings.Contains(name, "claude") || strings.Contains(name, "gemini") || trainedOnPatches(name))
}

// trainedOnPatches recognises OpenAI's GPT-5 and later, and its Codex models, at any vendor.
func trainedOnPatches(name string) bool {
	name = strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	_, version, _ := strings.Cut(name, "gpt-")
	return strings.Contains(name, "codex") || version != "" && version[0] >= '5' && version[0] <= '9'
}
