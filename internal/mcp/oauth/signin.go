package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"kilogo/internal/auth"
	"kilogo/internal/auth/callback"
)

const (
	kiloPort    = 19876 // a client that was registered for Kilo has this address
	kiloPath    = "/mcp/oauth/callback"
	signInLimit = 10 * time.Minute
)

// SignIn gets a token through the user's browser and stores it. visit is passed the page to open.
// The token has the scopes of the one before, and moreScope.
func (a *Account) SignIn(ctx context.Context, moreScope string, visit func(address string)) error {
	if !a.usesTokens() || a.unattended() {
		return fmt.Errorf("%s takes no sign-in: its configuration has an Authorization header, switches oauth off or names another grant", a.name)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, signInLimit, fmt.Errorf("the sign-in was not finished within %.0f minutes; begin it again", signInLimit.Minutes()))
	defer cancel()
	before, err := a.store.Get(ctx, a.key)
	if err != nil {
		return err
	}
	challenge, err := a.probe(ctx)
	if err != nil {
		return err
	}
	i, err := a.discover(ctx, challenge)
	if err != nil {
		return err
	}
	page, err := url.Parse(i.AuthorizationEndpoint)
	if err == nil {
		err = a.vet(page)
	}
	if err != nil {
		return err
	}
	if !slices.Contains(i.CodeChallengeMethodsSupported, "S256") {
		return errors.New("its authorization server does not declare PKCE with S256, without which a sign-in is not safe")
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	redirect, back, err := a.listen(state)
	if err != nil {
		return err
	}
	defer back.Close()
	c, err := a.register(ctx, i, redirect)
	if err != nil {
		return err
	}
	scopes := a.scopes(i, detail(before, "scope"), moreScope)
	flow := oauth2.Config{
		ClientID: c.id, ClientSecret: c.secret, RedirectURL: redirect, Scopes: scopes,
		Endpoint: oauth2.Endpoint{AuthURL: i.AuthorizationEndpoint, TokenURL: c.tokenURL, AuthStyle: c.style()},
	}
	resource := oauth2.SetAuthURLParam("resource", i.resource)
	visit(flow.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource))
	answer, err := back.Await(ctx)
	if err != nil {
		return err
	}
	if from := answer.Get("iss"); from != i.Issuer && (from != "" || i.AuthorizationResponseIssParameterSupported) {
		return fmt.Errorf("the answer came from %q and not from %q, so it was not used", from, i.Issuer)
	}
	token, err := flow.Exchange(context.WithValue(ctx, oauth2.HTTPClient, a.authority()), answer.Get("code"), oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return fmt.Errorf("the sign-in gave no token: %w", err)
	}
	details := map[string]any{"clientId": c.id, "tokenUrl": c.tokenURL, "basic": c.basic, "resource": i.resource, "scope": strings.Join(scopes, " ")}
	_, _, err = a.store.Put(ctx, a.key, withToken(auth.Credential{Key: c.secret, Metadata: details}, token))
	return err
}

func (a *Account) scopes(i issuer, more ...string) []string {
	scopes := strings.Fields(cmp.Or(a.server.OAuth.Scope, strings.Join(i.scopes, " ")) + " " + strings.Join(more, " "))
	const refreshable = "offline_access"
	if len(scopes) > 0 && slices.Contains(i.ScopesSupported, refreshable) && !a.unattended() { // alone, it would replace the default scopes
		scopes = append(scopes, refreshable)
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// listen takes any free port for a client that is registered on the spot.
func (a *Account) listen(state string) (redirect string, back *callback.Listener, err error) {
	settings := a.server.OAuth
	if settings.CallbackPort == 0 && settings.ClientID+settings.ClientMetadataURL != "" {
		settings.CallbackPort = kiloPort
	}
	address, err := url.Parse(cmp.Or(settings.RedirectURI, fmt.Sprintf("http://127.0.0.1:%d%s", settings.CallbackPort, kiloPath)))
	if err != nil || address.Scheme != "http" || !loopback(address) || address.Port() == "" {
		return "", nil, errors.New("oauth.redirectUri must be an address on this machine, such as http://127.0.0.1:19876/callback")
	}
	if back, err = callback.Listen(address.Port(), cmp.Or(address.Path, "/"), state); err != nil {
		return "", nil, err
	}
	address.Host = address.Hostname() + ":" + back.Port
	return address.String(), back, nil
}
