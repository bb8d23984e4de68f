// Package chatgpt signs in to a ChatGPT subscription and keeps the sign-in fresh.
//
// There are two routes. By default kilogo registers as an open-source client, as OpenAI documents
// at developers.openai.com/siwc, and calls the public API. With a client id from the user, it signs
// in as Codex does and calls Codex's backend.
package chatgpt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"kilogo/internal/auth"
	"kilogo/internal/auth/callback"
	"kilogo/internal/rest"
)

const callbackPath = "/auth/callback"

// OpenAI's addresses.
const (
	Issuer       = "https://auth.openai.com"
	PublicAPI    = "https://api.openai.com/v1"
	CodexBackend = "https://chatgpt.com/backend-api/codex"
	CallbackPort = "1455"
)

const planScope = "chatgpt.tokens.use.direct"

// App is an OAuth client of the issuer.
type App struct {
	HTTP   *http.Client
	Issuer string
	// Host names this machine on the open-source route, and is empty on Codex's.
	Host string
	// ClientID is empty until a first sign-in on the open-source route has been issued one.
	ClientID string
}

// AppOf returns the client that a credential was issued to. Its tokens go to no other issuer.
func AppOf(client *http.Client, credential auth.Credential) App {
	field := func(name string) string {
		value, _ := credential.Metadata[name].(string)
		return value
	}
	return App{HTTP: client, Issuer: field("issuer"), Host: field("host"), ClientID: field("clientId")}
}

// Registered reports whether the client is on the open-source route.
func (a App) Registered() bool { return a.Host != "" }

func (a App) config(redirect string) *oauth2.Config {
	config := &oauth2.Config{
		ClientID: a.ClientID, RedirectURL: redirect,
		Scopes:   []string{"openid", "profile", "email", "offline_access"},
		Endpoint: oauth2.Endpoint{AuthURL: a.Issuer + "/oauth/authorize", TokenURL: a.Issuer + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams},
	}
	if a.Registered() {
		config.ClientID = cmp.Or(a.ClientID, "dynamic_agent_client")
		config.Scopes = append(config.Scopes, "resource.invoke", planScope)
		config.Endpoint.AuthURL, config.Endpoint.TokenURL = a.Issuer+"/api/accounts/authorize", a.Issuer+"/api/accounts/oauth/token"
	}
	return config
}

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, 15*time.Minute, errors.New("the sign-in was not finished within 15 minutes; begin it again"))
}

// Browser signs in through a browser on this machine, which calls back on port.
func (a App) Browser(ctx context.Context, port string, show func(address string)) (auth.Credential, error) {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	back, err := callback.Listen(port, callbackPath, state)
	if err != nil {
		return auth.Credential{}, err
	}
	defer back.Close()
	host, extra := "localhost", map[string]string{"id_token_add_organizations": "true", "codex_cli_simplified_flow": "true", "originator": "kilogo"}
	if a.Registered() {
		host, extra = "127.0.0.1", map[string]string{"ext_agent_host_id": a.Host, "resource": PublicAPI, "nonce": nonce}
	}
	if a.ClientID == "" {
		extra["agent_name_hint"] = "kilogo"
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	for name, value := range extra {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	redirect := "http://" + host + ":" + back.Port + callbackPath
	show(a.config(redirect).AuthCodeURL(state, options...))
	answer, err := back.Await(ctx)
	if err != nil {
		return auth.Credential{}, err
	}
	if a.ClientID = cmp.Or(a.ClientID, answer.Get("client_id")); a.ClientID == "" {
		return auth.Credential{}, errors.New("OpenAI did not register kilogo; try again")
	}
	token, err := a.exchange(ctx, redirect, answer.Get("code"), verifier)
	if err == nil && a.Registered() {
		err = a.checkGrant(token, nonce)
	}
	if err != nil {
		return auth.Credential{}, err
	}
	return a.credential(token, ""), nil
}

func (a App) checkGrant(token *oauth2.Token, nonce string) error {
	identity := claimsOf(token.Extra("id_token"))
	audiences, _ := identity.Audience.([]any)
	if identity.Issuer != a.Issuer || identity.Nonce != nonce || identity.Audience != a.ClientID && !slices.Contains(audiences, any(a.ClientID)) {
		return errors.New("the identity that came back does not belong to this sign-in; try again")
	}
	if granted, stated := token.Extra("scope").(string); stated && !slices.Contains(strings.Fields(granted), planScope) {
		return errors.New("kilogo was not allowed to use the ChatGPT plan; sign in again and allow it, or use an API key if the plan is not eligible")
	}
	return nil
}

// Device signs in through a code that the user enters in a browser anywhere, on Codex's route.
func (a App) Device(ctx context.Context, show func(address, code string)) (auth.Credential, error) {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	post := func(path string, body map[string]string, out any) error {
		return rest.Call{Method: http.MethodPost, URL: a.Issuer + "/api/accounts/deviceauth/" + path, Body: body}.Do(ctx, a.HTTP, out)
	}
	var device struct {
		ID       string `json:"device_auth_id"`
		Code     string `json:"user_code"`
		Interval any    // seconds, as a number or a string
	}
	if err := post("usercode", map[string]string{"client_id": a.ClientID}, &device); err != nil {
		return auth.Credential{}, fmt.Errorf("cannot begin the sign-in: %w", err)
	}
	show(a.Issuer+"/codex/device", device.Code)
	seconds, _ := strconv.Atoi(strings.TrimSpace(fmt.Sprint(device.Interval)))
	var grant struct {
		Code     string `json:"authorization_code"`
		Verifier string `json:"code_verifier"`
	}
	err := rest.Poll(ctx, time.Duration(cmp.Or(max(seconds, 0), 5))*time.Second, func() (bool, error) {
		err := post("token", map[string]string{"device_auth_id": device.ID, "user_code": device.Code}, &grant)
		if status := rest.Status(err); status == http.StatusForbidden || status == http.StatusNotFound {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return auth.Credential{}, err
	}
	token, err := a.exchange(ctx, a.Issuer+"/deviceauth/callback", grant.Code, grant.Verifier)
	if err != nil {
		return auth.Credential{}, err
	}
	return a.credential(token, ""), nil
}

func (a App) exchange(ctx context.Context, redirect, code, verifier string) (*oauth2.Token, error) {
	options := []oauth2.AuthCodeOption{oauth2.VerifierOption(verifier)}
	if a.Registered() {
		options = append(options, oauth2.SetAuthURLParam("resource", PublicAPI))
	}
	token, err := a.config(redirect).Exchange(context.WithValue(ctx, oauth2.HTTPClient, a.HTTP), code, options...)
	if err != nil {
		return nil, fmt.Errorf("cannot complete the sign-in: %w", err)
	}
	return token, nil
}
