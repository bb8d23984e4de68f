package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"kilogo/internal/auth"
	"kilogo/internal/clip"
)

const (
	requestTimeout = 30 * time.Second
	expiryMargin   = 30 * time.Second
)

// client is kilogo as an authorization server knows it.
type client struct {
	id, secret, tokenURL string
	basic                bool // the secret goes in a header, not in the form
}

func (c client) style() oauth2.AuthStyle {
	if c.basic && c.secret != "" {
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleInParams
}

// grant asks for a token with a grant of any type.
func (a *Account) grant(ctx context.Context, c client, params url.Values) (*oauth2.Token, error) {
	request := clientcredentials.Config{ClientID: c.id, ClientSecret: c.secret, TokenURL: c.tokenURL, AuthStyle: c.style(), EndpointParams: params}
	return request.Token(context.WithValue(ctx, oauth2.HTTPClient, a.authority()))
}

func withToken(credential auth.Credential, token *oauth2.Token) auth.Credential {
	credential.Type, credential.Access, credential.Refresh = auth.OAuth, token.AccessToken, cmp.Or(token.RefreshToken, credential.Refresh)
	if credential.Expires = 0; !token.Expiry.IsZero() {
		credential.Expires = float64(token.Expiry.UnixMilli())
	}
	return credential
}

func expiring(credential auth.Credential) bool {
	return credential.Expires != 0 && time.Until(time.UnixMilli(int64(credential.Expires))) < expiryMargin
}

func detail(credential auth.Credential, key string) string {
	text, _ := credential.Metadata[key].(string)
	return text
}

// token returns the token to present, or "". With a challenge, the server has just refused one.
func (a *Account) token(ctx context.Context, refused string, challenge map[string]string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	usable := func(c auth.Credential) bool { return c.Access != "" && c.Access != refused && !expiring(c) }
	if a.loaded && (usable(a.current) || a.current.Access == "" && challenge == nil) {
		return a.current.Access, nil
	}
	var err error
	if a.unattended() {
		if challenge != nil || a.current.Access != "" {
			a.current, err = a.grantUnattended(ctx, challenge)
		}
	} else if a.current, err = a.Stored(ctx); err == nil && !usable(a.current) && a.current.Refresh != "" {
		// Under the store's lock, and not to be cut short: a refresh token may be good only once.
		a.current, err = a.store.Update(context.WithoutCancel(ctx), a.key, func(latest auth.Credential) (auth.Credential, error) {
			if usable(latest) {
				return latest, nil
			}
			return a.refresh(context.WithoutCancel(ctx), latest)
		})
	}
	a.loaded = err == nil
	a.store.Secret(a.current.Access, a.current.Refresh, a.current.Key)
	return a.current.Access, err
}

// forget makes the next token come from the store.
func (a *Account) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.loaded = false
}

func (a *Account) refresh(ctx context.Context, old auth.Credential) (auth.Credential, error) {
	c := client{id: detail(old, "clientId"), secret: old.Key, tokenURL: detail(old, "tokenUrl"), basic: old.Metadata["basic"] == true}
	token, err := a.grant(ctx, c, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh}, "resource": {detail(old, "resource")}})
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < http.StatusTooManyRequests {
		return old, &Needed{Server: a.name}
	}
	if err != nil {
		return old, fmt.Errorf("its token could not be refreshed: %w", err)
	}
	return withToken(old, token), nil
}

// Stored returns the server's credential, or else Kilo's. Its Type is empty if there is none.
func (a *Account) Stored(ctx context.Context) (auth.Credential, error) {
	credential, err := a.store.Get(ctx, a.key)
	if err != nil || credential.Type != "" {
		return credential, err
	}
	var entries map[string]struct {
		ServerURL string
		Tokens    struct {
			AccessToken, RefreshToken string
			ExpiresAt                 float64 // in seconds
		}
	}
	data, _ := os.ReadFile(filepath.Join(a.kiloData, "mcp-auth.json")) // without it, the user signs in here
	text, _ := clip.Text(data)
	_ = json.NewDecoder(strings.NewReader(text)).Decode(&entries) // likewise
	if kilos := entries[a.name]; kilos.ServerURL == a.server.URL && kilos.Tokens.AccessToken != "" {
		// Using its refresh token could sign Kilo out.
		a.store.Secret(kilos.Tokens.RefreshToken)
		credential = auth.Credential{Type: auth.OAuth, Access: kilos.Tokens.AccessToken, Expires: kilos.Tokens.ExpiresAt * 1000, Place: "Kilo's mcp-auth.json"}
	}
	return credential, nil
}

// SignOut deletes the stored credential, and reports whether there was one of kilogo's.
func (a *Account) SignOut(ctx context.Context) (bool, error) { return a.store.Remove(ctx, a.key) }
