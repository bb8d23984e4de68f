// Package cloud points an endpoint at a cloud account and signs its requests. Each function returns
// the protocol that the endpoint then speaks.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"kilogo/internal/llm"
	"kilogo/internal/programs"
	"kilogo/internal/rest"
)

// Account is what the user has said of an account.
type Account struct {
	// Setting returns the provider's option of that name, or else the first variable that is set.
	Setting func(option string, variables ...string) string
	// Secret is told each secret that is obtained.
	Secret func(values ...string)
	// Outside is for the programs that supply credentials.
	Outside func() programs.Outside
}

// checkLabel keeps a setting that becomes part of a host name from naming another host.
func checkLabel(what, value string) error {
	if strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("the %s %q may hold only letters, digits and dashes", what, value)
	}
	return nil
}

// tokenContext is for a token source, which outlives the call that makes it.
func tokenContext(client *http.Client) context.Context {
	bounded := *client
	bounded.Timeout = 30 * time.Second
	return context.WithValue(context.Background(), oauth2.HTTPClient, &bounded)
}

// token asks source, which cannot be interrupted, without keeping a cancelled caller waiting.
func (a Account) token(ctx context.Context, source oauth2.TokenSource, remedy string) (string, error) {
	token, err := rest.Await(ctx, source.Token)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err == nil {
		a.Secret(token.AccessToken)
		return token.AccessToken, nil
	}
	reason := strings.Join(strings.Fields(err.Error()), " ")
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < 500 {
		return "", &llm.Error{Failure: llm.Auth, Message: fmt.Sprintf("the sign-in was refused: %.300s; %s", reason, remedy)}
	}
	return "", &llm.Error{Failure: llm.Transient, Message: fmt.Sprintf("cannot get an access token: %.300s; %s", reason, remedy)}
}

func (a Account) bearer(source oauth2.TokenSource, remedy string) func(*http.Request) error {
	return func(req *http.Request) error {
		token, err := a.token(req.Context(), source, remedy)
		req.Header.Set("Authorization", "Bearer "+token)
		return err
	}
}
