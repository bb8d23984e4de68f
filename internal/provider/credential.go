package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/auth"
	"kilogo/internal/auth/chatgpt"
	"kilogo/internal/auth/cloud"
	"kilogo/internal/catalog"
	"kilogo/internal/llm"
)

var errNoClaudeSubscription = errors.New("a Claude subscription cannot be used: Anthropic's terms keep that sign-in for its own applications; " +
	"use an API key (`kilogo auth login anthropic`), Amazon Bedrock (amazon-bedrock) or Vertex AI (google-vertex-anthropic)")

func isClaudeSubscription(key string) bool { return strings.HasPrefix(key, "sk-ant-oat") }

const inConfiguration auth.Place = "the configuration"

// connect returns a provider with its credential: from the configuration, else the store, else the
// environment, as in Kilo.
func (r *Registry) connect(ctx context.Context, id string) (source, error) {
	s, err := r.source(id)
	if err != nil {
		return s, err
	}
	variable, inEnvironment := r.firstSet(s.Keys)
	var stored auth.Credential
	if key := strings.TrimSpace(s.settings.Options.APIKey); key != "" {
		s.credential = auth.Credential{Type: auth.API, Key: key, Place: inConfiguration}
	} else if stored, err = r.store.Get(ctx, id); err != nil {
		return s, &llm.Error{Failure: llm.Auth, Message: err.Error()}
	} else if s.accepts(stored.Type) && stored.Token() != "" {
		s.credential = stored
	} else if inEnvironment != "" {
		s.credential = auth.Credential{Type: auth.API, Key: inEnvironment, Place: auth.Place(variable)}
	}
	r.noticeIfUnknown(id, stored.Type, stored.Place)
	// The variables come as a pair: the key may be a gateway's, and a stored key may not be.
	if address := r.cfg.Getenv(s.URLVariable); s.URLVariable != "" && address != "" && !s.moved && s.credential.Key == inEnvironment && s.credential.Type != auth.OAuth {
		if s.Protocol == catalog.Anthropic {
			address = strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1") + "/v1"
		}
		s.moveTo(address)
	}
	switch {
	case isClaudeSubscription(s.credential.Key):
		return s, &llm.Error{Failure: llm.Auth, Message: errNoClaudeSubscription.Error()}
	case s.credential.Type != "" || s.Keyless:
		return s, nil
	case id == "anthropic" && stored.Type == auth.OAuth:
		return s, &llm.Error{Failure: llm.Auth, Message: errNoClaudeSubscription.Error()}
	}
	return s, &llm.Error{Failure: llm.Auth, Message: fmt.Sprintf("there is no key for %s; %s", s.Name, r.howToSignIn(s)+s.orSetKey())}
}

// noticeIfUnknown tells of a stored credential that is passed over for its type.
func (r *Registry) noticeIfUnknown(id, credentialType string, place auth.Place) {
	if credentialType != "" && !auth.Known(credentialType) {
		r.notice("the entry for %s in %s is not used, as its type is %.40q and not api or oauth; `kilogo auth login` signs in without it", id, place, credentialType)
	}
}

// accepts reports whether a stored credential of that type is of use. A ChatGPT sign-in works only
// at ChatGPT, which a user who has set another address has not chosen.
func (s source) accepts(credentialType string) bool {
	return credentialType == auth.API || credentialType == auth.OAuth && (s.ID == kilo || s.ID == chatgpt.Provider && !s.moved)
}

func (s source) subscribed() bool { return s.ID == chatgpt.Provider && s.credential.Type == auth.OAuth }

func (r *Registry) howToSignIn(s source) string {
	how := "run `kilogo auth login " + s.ID
	if s.subscribed() {
		how += " --method browser"
	}
	if r.cfg.Profile != "" && r.cfg.AuthProfile != "" {
		how += " --profile " + r.cfg.Profile
	}
	return how + "`"
}

func (s source) orSetKey() string {
	if s.unsetKey != "" {
		return ", or set " + s.unsetKey + ", which its apiKey refers to"
	}
	if len(s.Keys) == 0 {
		return ""
	}
	return ", or set " + s.Keys[0]
}

// Secrets returns the credentials in the environment and in the stores' files, whether in use or
// not. Those of the configuration are in its own Secrets.
func (r *Registry) Secrets() []string {
	variables := []string{"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN", "ANTHROPIC_AUTH_TOKEN"}
	for vendor := range catalog.Vendors() {
		variables = append(variables, vendor.Keys...)
	}
	for _, settings := range r.cfg.Provider {
		variables = append(variables, settings.Env...)
	}
	secrets := r.store.Secrets()
	for _, entry := range r.cfg.Env {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(variables, name) {
			secrets = append(secrets, strings.TrimSpace(value))
		}
	}
	for _, value := range secrets {
		if !strings.HasPrefix(value, "{") {
			continue
		}
		if key, err := cloud.ParseServiceKey(value); err == nil {
			secrets = append(secrets, key.ClientSecret)
		}
	}
	return slices.DeleteFunc(secrets, func(value string) bool { return value == "" })
}
