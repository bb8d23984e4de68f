package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"kilogo/internal/auth"
	"kilogo/internal/auth/chatgpt"
	"kilogo/internal/auth/cloud"
	"kilogo/internal/auth/gateway"
	"kilogo/internal/catalog"
)

// Method is a way to sign in.
type Method string

// The methods.
const (
	Key     Method = "key"
	Browser Method = "browser"
	Device  Method = "device"
)

// Dialog is the user's side of a sign-in.
type Dialog interface {
	// Secret asks for something that must not be shown.
	Secret(question string) (string, error)
	// Visit sends the user to a page, there to confirm or enter code if it is not empty.
	Visit(address, code string)
}

// SignIn is a request to sign in.
type SignIn struct {
	Provider string
	Method   Method // the provider's usual one if empty
	Resource string // Azure's resource name
}

// Kilo is the id of Kilo's gateway, whose account has organizations.
const Kilo = kilo

// Methods returns the ways to sign in to a provider, the usual one first.
func Methods(provider string) []Method {
	switch provider {
	case kilo:
		return []Method{Device, Key}
	case chatgpt.Provider:
		return []Method{Key, Browser}
	}
	return []Method{Key}
}

// SignIn obtains a credential, stores it, and returns where.
func (r *Registry) SignIn(ctx context.Context, request SignIn, dialog Dialog) (auth.Place, error) {
	s, err := r.source(request.Provider)
	if err != nil {
		return "", err
	}
	// Better to learn now of a store that cannot be read than after the user's part is done.
	if err := r.store.Check(); err != nil {
		return "", err
	}
	credential, err := r.obtain(ctx, s, request, dialog)
	if err != nil {
		return "", err
	}
	place, refusal, err := r.store.Put(ctx, s.ID, credential)
	if err != nil {
		return "", err
	}
	if refusal != nil {
		r.notice("the system keychain did not take the credential: %v", refusal)
	}
	if s.settings.Options.APIKey != "" {
		r.notice("provider.%s.options.apiKey outranks the stored credential; remove it from the configuration", s.ID)
	}
	return place, nil
}

func (r *Registry) obtain(ctx context.Context, s source, request SignIn, dialog Dialog) (auth.Credential, error) {
	switch method := request.Method; {
	case s.Protocol == catalog.Vertex || s.Protocol == catalog.VertexAnthropic:
		return auth.Credential{}, fmt.Errorf("%s uses Google's own sign-in; run `gcloud auth application-default login`, then use --model %s", s.Name, s.ID)
	case s.ID == kilo && method != Key:
		token, err := gateway.Client{HTTP: r.client, Base: r.cfg.Getenv("KILO_API_URL")}.SignIn(ctx, dialog.Visit)
		return auth.Credential{Type: auth.OAuth, Access: token, Expires: float64(time.Now().AddDate(1, 0, 0).UnixMilli())}, err
	case method == "" || method == Key:
		return r.askKey(s, request.Resource, dialog)
	case s.ID == chatgpt.Provider:
		return r.signInToChatGPT(ctx, s, method, dialog)
	case s.ID == "anthropic":
		return auth.Credential{}, errNoClaudeSubscription
	}
	return auth.Credential{}, fmt.Errorf("%s takes only a key; leave out --method", s.Name)
}

func (r *Registry) askKey(s source, resource string, dialog Dialog) (credential auth.Credential, err error) {
	credential.Type = auth.API
	switch azure := s.Protocol == catalog.Azure; {
	case resource != "" && !azure:
		return credential, errors.New("--resource is for Azure only")
	case resource != "":
		credential.Metadata = map[string]any{"resourceName": resource}
	case azure && s.URL == "" && r.setting(s, "resourceName", "AZURE_RESOURCE_NAME", "AZURE_OPENAI_RESOURCE_NAME", "AZURE_OPENAI_ENDPOINT") == "":
		return credential, errors.New("add --resource NAME, where the key is for NAME.openai.azure.com")
	}
	question := "API key for " + s.Name
	if s.ID == chatgpt.Provider {
		question += " (for a ChatGPT plan, use --method browser)"
	}
	if _, builtIn := catalog.BuiltIn(s.ID); !builtIn && !s.moved && s.URL != "" {
		r.notice("the catalog places %s at %s, where the key will be sent", s.ID, s.URL)
	}
	if s.Protocol == catalog.SAP {
		question = "Service key for " + s.Name + " (JSON on one line; or pipe in its file)"
	}
	if credential.Key, err = dialog.Secret(question); err != nil {
		return credential, err
	}
	switch credential.Key = strings.TrimSpace(credential.Key); {
	case credential.Key == "":
		err = fmt.Errorf("no key was given; type it at the prompt, or pipe it in: kilogo auth login %s --method key < FILE", s.ID)
	case s.Protocol == catalog.SAP:
		_, err = cloud.ParseServiceKey(credential.Key)
	case isClaudeSubscription(credential.Key):
		err = errNoClaudeSubscription
	case strings.ContainsFunc(credential.Key, func(c rune) bool { return c <= ' ' || c >= unicode.MaxASCII || c == '"' }):
		err = errors.New("the key holds a space, a line break, a quote or an unusual character; give the key alone")
	}
	return credential, err
}

func (r *Registry) signInToChatGPT(ctx context.Context, s source, method Method, dialog Dialog) (none auth.Credential, err error) {
	app := chatgpt.App{HTTP: r.client, Issuer: cmp.Or(r.setting(s, "issuer"), chatgpt.Issuer), ClientID: r.setting(s, "clientId")}
	switch {
	case s.moved:
		return none, errors.New("a ChatGPT sign-in is not used while provider.openai has an address of its own; remove its baseURL")
	case method == Device && app.ClientID == "":
		return none, errors.New("OpenAI offers open-source programs no device sign-in; use --method browser (over SSH, forward port " + chatgpt.CallbackPort +
			"), or set provider.openai.options.clientId if you have a client id that may use it")
	case method == Device:
		return app.Device(ctx, dialog.Visit)
	case app.ClientID == "":
		if app.Host, err = chatgpt.Host(r.cfg.Dirs.Data); err != nil {
			return none, err
		}
		// Signing in again keeps the registration. One that cannot be read is simply made anew.
		previous, _ := r.store.Get(ctx, s.ID)
		if known := chatgpt.AppOf(r.client, previous); known.Registered() && known.Issuer == app.Issuer {
			app.ClientID = known.ClientID
		}
	}
	return app.Browser(ctx, cmp.Or(r.setting(s, "callbackPort"), chatgpt.CallbackPort), func(address string) { dialog.Visit(address, "") })
}

// SignOut removes a stored credential, and reports whether there was one.
func (r *Registry) SignOut(ctx context.Context, provider string) (bool, error) {
	if provider == chatgpt.Provider {
		credential, err := r.store.Get(ctx, provider)
		if err == nil && credential.Place.Ours() {
			err = chatgpt.Revoke(ctx, r.client, credential)
		}
		if err != nil {
			r.notice("OpenAI was not told of the sign-out: %v; disconnect kilogo in ChatGPT's settings", err)
		}
	}
	removed, err := r.store.Remove(ctx, provider)
	if removed && provider == kilo {
		err = errors.Join(err, r.accountFile().Remove())
	}
	return removed, err
}

// Status describes one credential.
type Status struct {
	auth.Entry
	Unused string // why it is not used in the current profile, if so
}

// Credentials returns the stored credentials of every profile, and the keys in the configuration
// and the environment. It opens no keychain.
func (r *Registry) Credentials() ([]Status, error) {
	stored, err := r.store.List()
	if err != nil {
		return nil, err
	}
	var configured, inEnvironment []auth.Entry
	for _, id := range r.Providers() {
		s, err := r.source(id)
		if err != nil {
			continue
		}
		entry := auth.Entry{Profile: r.store.Profile, Provider: id, Type: auth.API, Place: inConfiguration}
		if s.settings.Options.APIKey != "" {
			configured = append(configured, entry)
		}
		if variable, _ := r.firstSet(s.Keys); variable != "" {
			entry.Place = auth.Place(variable)
			inEnvironment = append(inEnvironment, entry)
		}
	}
	var statuses []Status
	winners := map[string]auth.Place{}
	for _, entry := range slices.Concat(configured, stored, inEnvironment) {
		status := Status{Entry: entry}
		switch s, err := r.source(entry.Provider); {
		case entry.Profile != r.store.Profile:
			status.Unused = "belongs to the profile " + entry.Profile
		case !auth.Known(entry.Type):
			status.Unused = "only the types api and oauth can be used"
		case !r.enabled(entry.Provider):
			status.Unused = "the provider is disabled"
		case err != nil:
			status.Unused = "the provider is unknown or misconfigured"
		case !s.accepts(entry.Type):
			status.Unused = "this kind of sign-in cannot be used"
		case winners[entry.Provider] != "":
			status.Unused = "outranked by " + string(winners[entry.Provider])
		default:
			winners[entry.Provider] = entry.Place
		}
		statuses = append(statuses, status)
	}
	slices.SortStableFunc(statuses, func(a, b Status) int { return cmp.Compare(a.Provider, b.Provider) })
	return statuses, nil
}

// DefaultModel returns the "provider/model" that a provider's name alone stands for.
func (r *Registry) DefaultModel(ctx context.Context, provider string) (string, error) {
	s, err := r.connect(ctx, provider)
	if err != nil {
		return "", err
	}
	model, err := r.defaultModel(ctx, s)
	return provider + "/" + model, err
}
