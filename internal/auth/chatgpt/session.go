package chatgpt

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"kilogo/internal/auth"
	"kilogo/internal/llm"
	"kilogo/internal/rest"
)

// Provider is the provider that a sign-in belongs to.
const Provider = "openai"

const signInAgain = "run `kilogo auth login openai --method browser`"

// Authorize returns a function that signs requests, renewing the credential as it expires. Its
// calls must not overlap.
func Authorize(store *auth.Store, client *http.Client, current auth.Credential) func(*http.Request) error {
	return func(req *http.Request) error {
		if !fresh(current) {
			renewed, err := renew(req.Context(), store, client, current.Place)
			if err != nil {
				return err
			}
			current = renewed
		}
		req.Header.Set("Authorization", "Bearer "+current.Access)
		if AppOf(client, current).Registered() {
			return nil
		}
		req.Header.Set("Originator", "kilogo")
		if account := cmp.Or(current.AccountID, claimsOf(current.Access).account()); account != "" {
			req.Header.Set("ChatGPT-Account-Id", account)
		}
		return nil
	}
}

func fresh(c auth.Credential) bool {
	return time.Until(time.UnixMilli(int64(c.Expires))) > time.Minute
}

func renew(ctx context.Context, store *auth.Store, client *http.Client, place auth.Place) (auth.Credential, error) {
	if !place.Ours() {
		// A refresh token works once: spending Kilo's would sign Kilo out. Kilo may have spent it.
		latest, err := store.Get(ctx, Provider)
		if err != nil || latest.Type != auth.OAuth || !fresh(latest) {
			return latest, &llm.Error{Failure: llm.Auth, Message: "Kilo's ChatGPT sign-in has expired, and renewing it here would sign Kilo out; use Kilo once, or " + signInAgain}
		}
		store.Secret(latest.Access, latest.Refresh)
		return latest, nil
	}
	renewed, err := store.Update(ctx, Provider, func(stored auth.Credential) (auth.Credential, error) {
		if stored.Type != auth.OAuth {
			return stored, errors.New("the sign-in was replaced by a key; start again")
		}
		if fresh(stored) { // another process was first
			return stored, nil
		}
		return refresh(ctx, client, stored)
	})
	if _, described := errors.AsType[*llm.Error](err); err != nil && !described && ctx.Err() == nil {
		err = &llm.Error{Failure: llm.Auth, Message: "cannot renew the ChatGPT sign-in: " + err.Error()}
	}
	return renewed, err
}

func refresh(ctx context.Context, client *http.Client, old auth.Credential) (auth.Credential, error) {
	app := AppOf(client, old)
	// The library's own refresh cannot send a resource; this config of it can send any grant.
	request := clientcredentials.Config{
		ClientID: app.ClientID, TokenURL: app.config("").Endpoint.TokenURL, AuthStyle: oauth2.AuthStyleInParams,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh}},
	}
	if app.Registered() {
		request.EndpointParams.Set("resource", PublicAPI)
	}
	// An interrupt must not lose the new token once the old one is spent.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if status := refusal.Response.StatusCode; status < 500 && status != http.StatusTooManyRequests {
			return old, &llm.Error{Failure: llm.Auth, Status: status, Message: "the ChatGPT sign-in is no longer valid; " + signInAgain}
		}
		err = errors.New(refusal.Response.Status)
	}
	if err != nil {
		return old, &llm.Error{Failure: llm.Transient, Message: fmt.Sprintf("cannot renew the ChatGPT sign-in: %v", err)}
	}
	return app.credential(token, old.AccountID), nil
}

// Revoke ends a sign-in at the issuer, where the route allows that.
func Revoke(ctx context.Context, client *http.Client, credential auth.Credential) error {
	app := AppOf(client, credential)
	if !app.Registered() {
		return nil
	}
	form := url.Values{"token": {credential.Refresh}, "token_type_hint": {"refresh_token"}, "client_id": {app.ClientID}}
	return rest.Call{Method: http.MethodPost, URL: app.Issuer + "/api/accounts/oauth/revoke", Body: form}.Do(ctx, client, new([]byte))
}

func (a App) credential(token *oauth2.Token, account string) auth.Credential {
	if token.Expiry.IsZero() {
		token.Expiry = time.Now().Add(time.Hour)
	}
	return auth.Credential{
		Type: auth.OAuth, Access: token.AccessToken, Refresh: token.RefreshToken, Expires: float64(token.Expiry.UnixMilli()),
		AccountID: cmp.Or(claimsOf(token.Extra("id_token")).account(), claimsOf(token.AccessToken).account(), account),
		Metadata:  map[string]any{"issuer": a.Issuer, "clientId": a.ClientID, "host": a.Host},
	}
}

type claims struct {
	Issuer   string `json:"iss"`
	Audience any    `json:"aud"` // one, or a list
	Nonce    string
	Account  string `json:"chatgpt_account_id"`
	Auth     struct {
		Account string `json:"chatgpt_account_id"`
	} `json:"https://api.openai.com/auth"`
	Organizations []struct{ ID string }
}

// claimsOf reads a JWT. It came straight from the issuer, whose certificate stands in for the
// signature (OpenID Connect Core, 3.1.3.7). What cannot be read is left empty.
func claimsOf(jwt any) (read claims) {
	text, _ := jwt.(string)
	if parts := strings.Split(text, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &read)
	}
	return read
}

func (c claims) account() string {
	if account := cmp.Or(c.Account, c.Auth.Account); account != "" || len(c.Organizations) == 0 {
		return account
	}
	return c.Organizations[0].ID
}
