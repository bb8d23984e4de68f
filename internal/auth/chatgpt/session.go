package chatgpt

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"kilogo/internal/auth"
	"kilogo/internal/llm"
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
		req.Header.Set("Originator", "kilogo")
		if account := cmp.Or(current.AccountID, accountIn(current.Access)); account != "" {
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
	app := App{HTTP: client}
	app.Issuer, _ = old.Metadata["issuer"].(string)
	app.ClientID, _ = old.Metadata["clientId"].(string)
	// An interrupt must not lose the new token once the old one is spent.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
	token, err := app.config("").TokenSource(ctx, &oauth2.Token{RefreshToken: old.Refresh}).Token()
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

// credential records the issuer, so that the refresh token never goes anywhere else.
func (a App) credential(token *oauth2.Token, account string) auth.Credential {
	identity, _ := token.Extra("id_token").(string)
	if token.Expiry.IsZero() {
		token.Expiry = time.Now().Add(time.Hour)
	}
	return auth.Credential{
		Type: auth.OAuth, Access: token.AccessToken, Refresh: token.RefreshToken, Expires: float64(token.Expiry.UnixMilli()),
		AccountID: cmp.Or(accountIn(identity), accountIn(token.AccessToken), account),
		Metadata:  map[string]any{"issuer": a.Issuer, "clientId": a.ClientID},
	}
}

// accountIn reads the account from a JWT. The backend checks it, so the signature need not be.
func accountIn(jwt string) string {
	var claims struct {
		Account string `json:"chatgpt_account_id"`
		Auth    struct {
			Account string `json:"chatgpt_account_id"`
		} `json:"https://api.openai.com/auth"`
		Organizations []struct{ ID string }
	}
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return ""
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	if account := cmp.Or(claims.Account, claims.Auth.Account); account != "" || len(claims.Organizations) == 0 {
		return account
	}
	return claims.Organizations[0].ID
}
