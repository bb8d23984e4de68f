package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

type inProvider struct {
	inFolder
	ProviderID string `path:"providerID"`
}

type providerBody[T any] struct {
	inProvider
	Body T
}

type kiloProvider struct {
	ID      string               `json:"id"`
	Name    string               `json:"name"`
	Source  string               `json:"source" enum:"custom"`
	Env     []string             `json:"env"`
	Options map[string]any       `json:"options" desc:"Always empty, as they may hold a key"`
	Models  map[string]kiloModel `json:"models" desc:"Empty unless the provider is connected"`
}

type kiloModel struct {
	ID           string `json:"id"`
	ProviderID   string `json:"providerID"`
	Name         string `json:"name"`
	Status       string `json:"status" enum:"active"`
	Capabilities struct {
		Reasoning  bool            `json:"reasoning"`
		Attachment bool            `json:"attachment"`
		ToolCall   bool            `json:"toolcall"`
		Input      map[string]bool `json:"input"`
	} `json:"capabilities"`
	Cost struct {
		Input  float64            `json:"input"`
		Output float64            `json:"output"`
		Cache  map[string]float64 `json:"cache"`
	} `json:"cost"`
	Limit struct {
		Context int `json:"context"`
		Output  int `json:"output"`
	} `json:"limit"`
	Variants map[string]struct{} `json:"variants"`
}

type providerList struct {
	All       []kiloProvider    `json:"all"`
	Default   map[string]string `json:"default" desc:"A model for each connected provider"`
	Connected []string          `json:"connected"`
	Failed    []string          `json:"failed" desc:"Connected, but with no model listed"`
}

type connectedProviders struct {
	Providers []kiloProvider    `json:"providers"`
	Default   map[string]string `json:"default"`
}

type authMethod struct {
	Type  string `json:"type" enum:"api,oauth"`
	Label string `json:"label"`
}

type methodInput struct {
	Method int `json:"method" desc:"An index into the provider's list in /provider/auth"`
}

type authorization struct {
	URL          string `json:"url"`
	Method       string `json:"method" enum:"auto"`
	Instructions string `json:"instructions"`
}

type keyInput struct {
	Type string `json:"type" enum:"api"`
	Key  string `json:"key"`
}

const keyMethod = "key"

func (s *Server) providerRoutes() {
	onFolder(s, "GET /provider", "provider.list", "List providers, with the models of those that are connected", listProviders)
	onFolder(s, "GET /config/providers", "config.providers", "List the connected providers",
		func(ctx context.Context, f *hub.Folder, in inFolder) (connectedProviders, error) {
			list, err := listProviders(ctx, f, in)
			return connectedProviders{list.All[:len(list.Connected)], list.Default}, err
		})
	onFolder(s, "GET /provider/auth", "provider.auth", "List each provider's ways to sign in", authMethods)
	onFolder(s, "POST /provider/{providerID}/oauth/authorize", "provider.oauth.authorize", "Begin a sign-in", authorize)
	onFolder(s, "POST /provider/{providerID}/oauth/callback", "provider.oauth.callback", "Wait for the end of a sign-in",
		func(ctx context.Context, f *hub.Folder, in inProvider) (bool, error) {
			_, err := f.FinishSignIn(ctx, in.ProviderID)
			return done(err)
		})
	onFolder(s, "PUT /auth/{providerID}", "auth.set", "Store a provider's key",
		func(ctx context.Context, f *hub.Folder, in providerBody[keyInput]) (bool, error) {
			_, err := f.SignIn(ctx, in.ProviderID, protocol.SignIn{Method: keyMethod, Key: in.Body.Key})
			return done(err)
		})
	onFolder(s, "DELETE /auth/{providerID}", "auth.remove", "Remove a provider's stored credential",
		func(ctx context.Context, f *hub.Folder, in inProvider) (bool, error) {
			defer s.Hub.Reconfigured()
			return done(f.SignOut(ctx, in.ProviderID))
		})

	onFolder(s, "GET /kilogo/provider", "kilogo.providers", "List providers, the connected ones first",
		func(ctx context.Context, f *hub.Folder, _ inFolder) ([]api.Provider, error) { return f.Providers(ctx) })
	onFolder(s, "GET /kilogo/model", "kilogo.models", "List the models on offer",
		func(ctx context.Context, f *hub.Folder, _ inFolder) ([]api.Model, error) { return f.Models(ctx) })
	onFolder(s, "POST /kilogo/provider/{providerID}/signin", "kilogo.signIn", "Sign in; if the answer has a URL, show it and wait",
		func(ctx context.Context, f *hub.Folder, in providerBody[protocol.SignIn]) (protocol.SignInStep, error) {
			return f.SignIn(ctx, in.ProviderID, in.Body)
		})
	onFolder(s, "POST /kilogo/provider/{providerID}/signin/wait", "kilogo.awaitSignIn", "Wait for the end of a sign-in; hanging up cancels it",
		func(ctx context.Context, f *hub.Folder, in inProvider) (protocol.SignInStep, error) {
			return f.FinishSignIn(ctx, in.ProviderID)
		})
}

func listProviders(ctx context.Context, f *hub.Folder, _ inFolder) (list providerList, err error) {
	providers, err := f.Providers(ctx)
	if err != nil {
		return list, err
	}
	models, err := f.Models(ctx)
	if err != nil {
		return list, err
	}
	project, err := f.Project()
	list.Default = map[string]string{}
	offered := map[string]map[string]kiloModel{}
	for _, each := range models {
		model := kiloModelOf(each)
		if offered[model.ProviderID] == nil {
			offered[model.ProviderID] = map[string]kiloModel{}
		}
		if offered[model.ProviderID][model.ID] = model; list.Default[model.ProviderID] == "" || each.Ref == project.Model {
			list.Default[model.ProviderID] = model.ID
		}
	}
	for _, provider := range providers {
		list.All = append(list.All, kiloProvider{ID: provider.ID, Name: provider.Name, Source: "custom", Models: offered[provider.ID]})
		if provider.Through != "" {
			if list.Connected = append(list.Connected, provider.ID); offered[provider.ID] == nil {
				list.Failed = append(list.Failed, provider.ID)
			}
		}
	}
	return list, err
}

func kiloModelOf(model api.Model) kiloModel {
	m := kiloModel{Name: model.Name, Status: "active", Variants: map[string]struct{}{}}
	m.ProviderID, m.ID, _ = strings.Cut(model.Ref, "/")
	can, price := &m.Capabilities, model.Price
	can.Reasoning, can.Attachment, can.ToolCall = model.Reasons, model.Images, model.Tools
	can.Input = map[string]bool{"text": true, "image": model.Images}
	m.Cost.Input, m.Cost.Output, m.Cost.Cache = price.Input, price.Output, map[string]float64{"read": price.CacheRead, "write": price.CacheWrite}
	m.Limit.Context, m.Limit.Output = model.Context, model.Output
	for _, variant := range model.Variants {
		m.Variants[variant] = struct{}{}
	}
	return m
}

func authMethods(ctx context.Context, f *hub.Folder, _ inFolder) (map[string][]authMethod, error) {
	providers, err := f.Providers(ctx)
	methods := map[string][]authMethod{}
	for _, provider := range providers {
		methods[provider.ID] = convert(provider.Methods, func(method string) authMethod {
			if method == keyMethod {
				return authMethod{"api", "API key"}
			}
			return authMethod{"oauth", "Sign in with a browser"}
		})
	}
	return methods, err
}

func authorize(ctx context.Context, f *hub.Folder, in providerBody[methodInput]) (authorization, error) {
	providers, err := f.Providers(ctx)
	i := slices.IndexFunc(providers, func(each api.Provider) bool { return each.ID == in.ProviderID })
	if i < 0 {
		return authorization{}, cmp.Or(err, refuse(http.StatusNotFound, "there is no provider %.80q", in.ProviderID))
	}
	methods, chosen := providers[i].Methods, in.Body.Method
	if chosen < 0 || chosen >= len(methods) || methods[chosen] == keyMethod {
		return authorization{}, route.Invalid("method %d is no oauth method of %s; see /provider/auth", chosen, in.ProviderID)
	}
	step, err := f.SignIn(ctx, in.ProviderID, protocol.SignIn{Method: methods[chosen]})
	if step.Code != "" {
		return authorization{step.URL, "auto", "Open the page, and confirm the code " + step.Code}, err
	}
	return authorization{step.URL, "auto", "Open the page, and sign in"}, err
}
