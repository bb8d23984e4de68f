package oauth

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"kilogo/internal/auth"
)

// unattended reports whether tokens come from configured credentials, with no browser.
func (a *Account) unattended() bool {
	return a.server.OAuth.Grant == "client_credentials" || a.server.OAuth.Grant == "token_exchange"
}

func (a *Account) grantUnattended(ctx context.Context, challenge map[string]string) (none auth.Credential, err error) {
	if challenge == nil {
		if challenge, err = a.probe(ctx); err != nil {
			return none, err
		}
	}
	i, err := a.discover(ctx, challenge)
	if err != nil {
		return none, err
	}
	settings, params := a.server.OAuth, url.Values{"resource": {i.resource}}
	if scopes := a.scopes(i); len(scopes) > 0 {
		params.Set("scope", strings.Join(scopes, " "))
	}
	if settings.Grant == "token_exchange" {
		permit, err := a.grant(ctx, client{id: settings.IdentityClientID, tokenURL: settings.IdentityTokenURL}, url.Values{
			"grant_type":    {"urn:ietf:params:oauth:grant-type:token-exchange"},
			"subject_token": {settings.IdentityToken}, "subject_token_type": {"urn:ietf:params:oauth:token-type:id_token"},
			"requested_token_type": {"urn:ietf:params:oauth:token-type:id-jag"},
			"audience":             {i.Issuer}, "resource": {i.resource}, "scope": params["scope"],
		})
		if err != nil {
			return none, fmt.Errorf("your identity provider did not exchange oauth.identityToken: %w", err)
		}
		params.Set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
		params.Set("assertion", permit.AccessToken)
	}
	if settings.PrivateKey != "" {
		assertion, err := signAssertion(settings.PrivateKey, settings.ClientID, i.Issuer)
		if err != nil {
			return none, err
		}
		params.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		params.Set("client_assertion", assertion)
	}
	token, err := a.grant(ctx, a.configured(i), params)
	if err != nil {
		return none, fmt.Errorf("the client in its oauth settings got no token: %w", err)
	}
	return withToken(none, token), nil
}

// signAssertion returns the JWT of RFC 7523, with which a client proves that it holds its key.
func signAssertion(keyPEM, clientID, audience string) (string, error) {
	var key any
	if block, _ := pem.Decode([]byte(keyPEM)); block != nil {
		key, _ = x509.ParsePKCS8PrivateKey(block.Bytes) // refused below
	}
	encode := func(value map[string]any) string {
		data, _ := json.Marshal(value) // strings and numbers always encode
		return base64.RawURLEncoding.EncodeToString(data)
	}
	now := time.Now()
	claims := encode(map[string]any{"iss": clientID, "sub": clientID, "aud": audience, "jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix()})
	sign := func(algorithm string, signDigest func([]byte) ([]byte, error)) (string, error) {
		signed := encode(map[string]any{"alg": algorithm, "typ": "JWT"}) + "." + claims
		digest := sha256.Sum256([]byte(signed))
		signature, err := signDigest(digest[:])
		return signed + "." + base64.RawURLEncoding.EncodeToString(signature), err
	}
	if key, ok := key.(*rsa.PrivateKey); ok {
		return sign("RS256", func(digest []byte) ([]byte, error) { return rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest) })
	}
	if key, ok := key.(*ecdsa.PrivateKey); ok && key.Curve == elliptic.P256() {
		return sign("ES256", func(digest []byte) ([]byte, error) {
			r, s, err := ecdsa.Sign(rand.Reader, key, digest)
			if err != nil {
				return nil, err
			}
			const half = 32
			return append(r.FillBytes(make([]byte, half)), s.FillBytes(make([]byte, half))...), nil
		})
	}
	return "", errors.New("oauth.privateKey must be an RSA or P-256 key that begins with -----BEGIN PRIVATE KEY-----")
}
