package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/auth/gateway"
	"kilogo/internal/catalog"
)

const kilo = "kilo"

// Personal selects no organization.
const Personal = "personal"

func (r *Registry) accountFile() gateway.AccountFile {
	return gateway.AccountFile(r.cfg.Dirs.AccountFile(r.cfg.AuthProfile))
}

// account returns what is remembered of the gateway, unless that belongs to another token.
func (r *Registry) account(s source) (gateway.Account, error) {
	account, err := r.accountFile().Read()
	if err != nil || !account.Owns(s.credential.Token()) {
		return gateway.Account{Organization: s.credential.AccountID}, err
	}
	return account, nil
}

func (r *Registry) gateway(s source) (gateway.Client, error) {
	account, err := r.account(s)
	return gateway.Client{
		HTTP: r.client, Base: r.cfg.Getenv("KILO_API_URL"), Token: s.credential.Token(),
		Organization: cmp.Or(r.fixedOrganization(), account.Organization),
	}, err
}

// fixedOrganization returns the organization that outranks a selection.
func (r *Registry) fixedOrganization() string {
	configured, _ := r.cfg.Provider[kilo].Options.Other["kilocodeOrganizationId"].(string)
	return cmp.Or(r.cfg.Getenv("KILO_ORG_ID"), configured)
}

// Gateway returns the client of the user's Kilo account.
func (r *Registry) Gateway(ctx context.Context) (gateway.Client, error) {
	s, err := r.connect(ctx, kilo)
	if err != nil {
		return gateway.Client{}, err
	}
	if s.credential.Type == "" {
		return gateway.Client{}, errors.New("you are not signed in to Kilo; " + r.howToSignIn(s))
	}
	return r.gateway(s)
}

// SelectOrganization makes an organization, given by id or name, the one that pays and whose models
// and modes are offered. With "" it takes the one that the user has selected at Kilo.
func (r *Registry) SelectOrganization(ctx context.Context, wanted string) (gateway.Organization, error) {
	var none gateway.Organization
	if wanted == "" { // a sign-in starts afresh, and so repairs the file
		if err := r.accountFile().Remove(); err != nil {
			return none, err
		}
	}
	client, err := r.Gateway(ctx)
	if err != nil {
		return none, err
	}
	profile, err := client.Profile(ctx)
	if err != nil {
		return none, err
	}
	policy, err := gateway.ReadPolicy(r.policyPath)
	if err != nil {
		return none, err
	}
	fixed := r.fixedOrganization()
	if policy.RequireSignIn {
		fixed = cmp.Or(policy.Organization, fixed)
	}
	chosen, err := findOrganization(profile, cmp.Or(wanted, fixed, profile.Selected))
	if err != nil {
		return none, err
	}
	if fixed != "" && chosen.ID != fixed {
		return none, fmt.Errorf("the organization is fixed to %s by KILO_ORG_ID, provider.kilo.options.kilocodeOrganizationId or %s", fixed, r.policyPath)
	}
	client.Organization = chosen.ID
	return chosen, r.remember(ctx, client)
}

// findOrganization returns the first of the user's accounts if none is wanted.
func findOrganization(profile gateway.Profile, wanted string) (gateway.Organization, error) {
	accounts := profile.Organizations
	if profile.Personal == nil || *profile.Personal {
		accounts = slices.Insert(slices.Clone(accounts), 0, gateway.Organization{Name: Personal})
	}
	var names []string
	var named []gateway.Organization
	for _, account := range accounts {
		if wanted == "" || account.ID == wanted {
			return account, nil
		}
		if names = append(names, account.Name); strings.EqualFold(account.Name, wanted) {
			named = append(named, account)
		}
	}
	switch len(named) {
	case 0:
		return gateway.Organization{}, fmt.Errorf("you are in no organization %q; yours are: %s", wanted, strings.Join(names, ", "))
	case 1:
		return named[0], nil
	}
	return gateway.Organization{}, fmt.Errorf("several organizations are named %q; use an id from `kilogo profile`", wanted)
}

// remember fetches what a start needs to know of the account.
func (r *Registry) remember(ctx context.Context, client gateway.Client) error {
	account, err := client.Account(ctx)
	if err != nil {
		return err
	}
	models, err := client.Models(ctx)
	if err != nil {
		return err
	}
	return errors.Join(r.accountFile().Write(account), r.catalog.Put(kilo, catalog.Entry{Models: models}))
}

// OrganizationModes returns the agents that the selected organization defines, as last fetched.
func (r *Registry) OrganizationModes() ([]gateway.Mode, error) {
	account, err := r.accountFile().Read()
	if fixed := r.fixedOrganization(); fixed != "" && fixed != account.Organization {
		return nil, err
	}
	return account.Modes, err
}

func (r *Registry) checkPolicy(ctx context.Context) error {
	policy, err := gateway.ReadPolicy(r.policyPath)
	if err != nil || !policy.RequireSignIn {
		return err
	}
	s, err := r.connect(ctx, kilo)
	if err != nil {
		return fmt.Errorf("the administrator of this machine requires a Kilo account, but %w", err)
	}
	client, err := r.gateway(s)
	if err != nil {
		return err
	}
	return policy.Check(ctx, client)
}
