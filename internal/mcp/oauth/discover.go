package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"kilogo/internal/rest"
)

// issuer is the authorization server of a resource.
type issuer struct {
	*oauthex.AuthServerMeta
	resource string
	scopes   []string // that the resource asks for
}

func loopback(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || err == nil && address.IsLoopback()
}

// vet refuses an address that a server names, if credentials would go there in the clear, or if a
// distant server is steering kilogo to the user's own machine.
func (a *Account) vet(u *url.URL) error {
	if near := loopback(u); near && !loopback(a.address) || u.Scheme != "https" && (!near || u.Scheme != "http") {
		return fmt.Errorf("%s://%s is no safe address for a sign-in: it must use https, and not be on this machine unless the server is", u.Scheme, u.Host)
	}
	return nil
}

type vetting struct{ *Account }

func (v vetting) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := v.vet(req.URL); err != nil {
		return nil, err
	}
	return v.plain.Transport.RoundTrip(req)
}

// authority returns the client for all but the server's endpoint. It sends no configured header.
func (a *Account) authority() *http.Client {
	return &http.Client{Transport: vetting{a}, CheckRedirect: a.plain.CheckRedirect, Timeout: requestTimeout}
}

func (a *Account) origin() string { return a.address.Scheme + "://" + a.address.Host }

func (a *Account) discover(ctx context.Context, challenge map[string]string) (issuer, error) {
	found, err := a.describeResource(ctx, challenge["resource_metadata"])
	if err != nil {
		return issuer{}, err
	}
	// The query may hold a key.
	i := issuer{resource: cmp.Or(found.Resource, a.origin()+a.address.EscapedPath()), scopes: found.ScopesSupported}
	if challenge["scope"] != "" {
		i.scopes = strings.Fields(challenge["scope"])
	}
	if len(found.AuthorizationServers) == 0 {
		i.AuthServerMeta, err = a.describeOwnIssuer(ctx)
		return i, err
	}
	if i.AuthServerMeta, err = sdkauth.GetAuthServerMetadata(ctx, found.AuthorizationServers[0], a.authority()); err == nil && i.AuthServerMeta == nil {
		err = fmt.Errorf("its authorization server, %s, does not describe itself", found.AuthorizationServers[0])
	}
	return i, err
}

// describeResource returns the server's metadata, which is empty if it has none.
func (a *Account) describeResource(ctx context.Context, named string) (found oauthex.ProtectedResourceMetadata, err error) {
	root := a.origin() + "/.well-known/oauth-protected-resource"
	for _, address := range slices.Compact([]string{named, root + strings.TrimSuffix(a.address.EscapedPath(), "/"), root}) {
		var candidate oauthex.ProtectedResourceMetadata
		if address == "" || (rest.Call{URL: address}).Do(ctx, a.authority(), &candidate) != nil || candidate.Resource == "" {
			continue
		}
		// Or a server could get itself a token that is meant for another.
		resource, err := url.Parse(candidate.Resource)
		if err != nil || !sameOrigin(resource, a.address) || !strings.HasPrefix(a.address.Path+"/", strings.TrimSuffix(resource.Path, "/")+"/") {
			return found, fmt.Errorf("it asks for a token for another address, %q, and gets none", candidate.Resource)
		}
		return candidate, nil
	}
	return found, ctx.Err()
}

// describeOwnIssuer is for servers of the protocol's version 2025-03-26, which issue their own tokens.
func (a *Account) describeOwnIssuer(ctx context.Context) (*oauthex.AuthServerMeta, error) {
	origin, meta := a.origin(), &oauthex.AuthServerMeta{}
	err := rest.Call{URL: origin + "/.well-known/oauth-authorization-server"}.Do(ctx, a.authority(), meta)
	if status := rest.Status(err); status >= http.StatusBadRequest && status < http.StatusInternalServerError {
		return &oauthex.AuthServerMeta{
			Issuer: origin, AuthorizationEndpoint: origin + "/authorize", TokenEndpoint: origin + "/token", RegistrationEndpoint: origin + "/register",
			CodeChallengeMethodsSupported: []string{"S256"},
		}, nil
	}
	return meta, err
}

// configured returns the client that the configuration names.
func (a *Account) configured(i issuer) client {
	methods := i.TokenEndpointAuthMethodsSupported
	return client{
		id: a.server.OAuth.ClientID, secret: a.server.OAuth.ClientSecret, tokenURL: i.TokenEndpoint,
		basic: slices.Contains(methods, "client_secret_basic") && !slices.Contains(methods, "client_secret_post"),
	}
}

func (a *Account) register(ctx context.Context, i issuer, redirect string) (client, error) {
	switch document := a.server.OAuth.ClientMetadataURL; {
	case a.server.OAuth.ClientID != "":
		return a.configured(i), nil
	case document != "" && i.ClientIDMetadataDocumentSupported:
		return client{id: document, tokenURL: i.TokenEndpoint}, nil
	case i.RegistrationEndpoint == "":
		return client{}, errors.New("it does not register clients; register one with the redirect address " + redirect + ", and set oauth.clientId")
	}
	method := "none"
	if supported := i.TokenEndpointAuthMethodsSupported; len(supported) > 0 && !slices.Contains(supported, method) {
		if method = "client_secret_post"; !slices.Contains(supported, method) {
			method = "client_secret_basic"
		}
	}
	registered, err := oauthex.RegisterClient(ctx, i.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: "kilogo", ApplicationType: "native", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: method,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}, a.authority())
	if err != nil {
		return client{}, fmt.Errorf("it did not register kilogo: %w; if you have a client there, set oauth.clientId", err)
	}
	c := client{id: registered.ClientID, tokenURL: i.TokenEndpoint}
	if method = cmp.Or(registered.TokenEndpointAuthMethod, method); method != "none" {
		c.secret, c.basic = registered.ClientSecret, method == "client_secret_basic"
	}
	return c, nil
}
