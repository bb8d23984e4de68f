package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"kilogo/internal/atomicfile"
)

// Account is what is remembered of the gateway, so that a start need not ask. It holds no secret.
type Account struct {
	Version      int    `json:"version"`
	TokenDigest  string `json:"tokenDigest"`
	Organization string `json:"organizationId,omitempty"`
	DefaultModel string `json:"defaultModel,omitempty"`
	// Modes has the key and shape of a .kilocodemodes file.
	Modes []Mode `json:"customModes"`
}

// Mode is an agent that an organization defines.
type Mode struct {
	Slug               string          `json:"slug"`
	Name               string          `json:"name"`
	RoleDefinition     string          `json:"roleDefinition,omitempty"`
	WhenToUse          string          `json:"whenToUse,omitempty"`
	Description        string          `json:"description,omitempty"`
	CustomInstructions string          `json:"customInstructions,omitempty"`
	Groups             json.RawMessage `json:"groups,omitempty"`
}

// Owns reports whether the account was fetched with token.
func (a Account) Owns(token string) bool { return a.TokenDigest == digest(token) }

func digest(token string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(token))) }

// Account fetches the default model and the modes of the client's organization.
func (c Client) Account(ctx context.Context) (Account, error) {
	account := Account{Version: 1, TokenDigest: digest(c.Token), Organization: c.Organization, Modes: []Mode{}}
	var defaults struct{ DefaultModel string }
	if err := c.get(ctx, c.scoped("", "defaults"), &defaults); err != nil {
		return account, err
	}
	account.DefaultModel = defaults.DefaultModel
	if c.Organization == "" {
		return account, nil
	}
	var reply struct {
		Modes []struct {
			Slug, Name string
			Config     Mode
		}
	}
	err := c.get(ctx, c.scoped("", "modes"), &reply)
	for _, mode := range reply.Modes {
		mode.Config.Slug, mode.Config.Name = mode.Slug, mode.Name
		account.Modes = append(account.Modes, mode.Config)
	}
	return account, err
}

// AccountFile is the place of one credential profile's Account.
type AccountFile string

// Read returns the account, which is zero if none was saved.
func (f AccountFile) Read() (account Account, err error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return account, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &account)
	}
	if err != nil {
		return Account{}, fmt.Errorf("cannot read %s: %w; run `kilogo auth login kilo`", f, err)
	}
	return account, nil
}

// Write saves the account.
func (f AccountFile) Write(account Account) error {
	data, err := json.MarshalIndent(account, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(string(f), data)
}

// Remove forgets the account.
func (f AccountFile) Remove() error {
	if err := os.Remove(string(f)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
