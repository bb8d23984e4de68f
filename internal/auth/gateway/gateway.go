// Package gateway is a client of the Kilo Gateway's account API.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"kilogo/internal/rest"
)

const (
	// FreeModel needs no account.
	FreeModel = "kilo-auto/free"
	// TopUpURL is where credit is bought.
	TopUpURL = "https://app.kilo.ai/credits"
)

// Client acts for one user, or for nobody if Token is empty.
type Client struct {
	HTTP         *http.Client
	Base         string // empty for Kilo's own
	Token        string
	Organization string // empty for the personal account
}

func (c Client) base() string { return strings.TrimRight(cmp.Or(c.Base, "https://api.kilo.ai"), "/") }

// ModelURL returns the base of Chat Completions. A token that starts with an address names its own.
func (c Client) ModelURL() string {
	if strings.HasPrefix(c.Token, "http") {
		if match := regexp.MustCompile(`^(https?://[^:/]+(?::\d+)?(?:/[^:]*)?):`).FindStringSubmatch(c.Token); match != nil {
			c.Base = match[1]
		}
	}
	return strings.TrimSuffix(c.base(), "/api") + "/api/openrouter"
}

// SpeechURL returns the base of the transcription API.
func (c Client) SpeechURL() string { return strings.TrimSuffix(c.base(), "/api") + "/api/gateway/v1" }

// Header returns what every request carries besides the token.
func (c Client) Header() http.Header {
	header := http.Header{}
	header.Set("X-KiloCode-EditorName", "kilogo")
	if c.Organization != "" {
		header.Set("X-KiloCode-OrganizationId", c.Organization)
	}
	return header
}

func (c Client) get(ctx context.Context, path string, out any) error {
	err := rest.Call{URL: c.base() + "/api" + path, Token: c.Token, Header: c.Header()}.Do(ctx, c.HTTP, out)
	if status := rest.Status(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return fmt.Errorf("%w; sign in with `kilogo auth login kilo`", err)
	}
	return err
}

// scoped returns the path of something that an organization has its own version of.
func (c Client) scoped(personal, name string) string {
	if c.Organization == "" {
		return personal + "/" + name
	}
	return "/organizations/" + url.PathEscape(c.Organization) + "/" + name
}

// SignIn has the user approve a code in a browser, and returns the token.
func (c Client) SignIn(ctx context.Context, show func(address, code string)) (string, error) {
	var device struct {
		Code, VerificationURL string
		ExpiresIn             int
	}
	codes := c.base() + "/api/device-auth/codes"
	err := rest.Call{Method: http.MethodPost, URL: codes}.Do(ctx, c.HTTP, &device)
	switch {
	case rest.Status(err) == http.StatusTooManyRequests:
		return "", errors.New("too many sign-ins are pending; try again in a few minutes")
	case err != nil:
		return "", err
	case device.Code == "" || device.VerificationURL == "":
		return "", fmt.Errorf("%s gave no sign-in code; check KILO_API_URL", c.base())
	}
	show(device.VerificationURL, device.Code)
	expired := errors.New("the code has expired; run `kilogo auth login kilo` again")
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(cmp.Or(device.ExpiresIn, 600))*time.Second, expired)
	defer cancel()
	var approved struct{ Token string }
	err = rest.Poll(ctx, 3*time.Second, func() (bool, error) {
		err := rest.Call{URL: codes + "/" + url.PathEscape(device.Code)}.Do(ctx, c.HTTP, &approved)
		if rest.Status(err) == http.StatusAccepted {
			return false, nil
		}
		return approved.Token != "", err
	})
	switch rest.Status(err) {
	case http.StatusForbidden:
		return "", errors.New("the sign-in was denied in the browser")
	case http.StatusGone:
		return "", expired
	}
	return approved.Token, err
}

// Organization is a team that the user belongs to.
type Organization struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Profile says who the user is.
type Profile struct {
	User          struct{ Email, Name string }
	Organizations []Organization
	Selected      string `json:"selectedOrganizationId"`
	Personal      *bool  `json:"hasPersonalAccount"`
}

// Profile returns the user's profile.
func (c Client) Profile(ctx context.Context) (profile Profile, err error) {
	c.Organization = "" // a user who has left theirs must still be able to choose another
	err = c.get(ctx, "/profile", &profile)
	return profile, err
}

// Balance returns the credit of the organization or personal account, in US dollars.
func (c Client) Balance(ctx context.Context) (float64, error) {
	var reply struct{ Balance float64 }
	err := c.get(ctx, "/profile/balance", &reply)
	return reply.Balance, err
}

// Notification is a message from Kilo.
type Notification struct {
	Title   string `json:"title"`
	Message string `json:"message"`
	Action  struct {
		Text string `json:"actionText"`
		URL  string `json:"actionURL"`
	} `json:"action,omitzero"`
	ShowIn []string `json:"showIn,omitempty"`
}

// Notifications returns the user's notifications.
func (c Client) Notifications(ctx context.Context) ([]Notification, error) {
	var reply struct{ Notifications []Notification }
	err := c.get(ctx, "/users/notifications", &reply)
	return reply.Notifications, err
}
