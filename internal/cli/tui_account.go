package cli

import (
	"context"
	"io"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/provider"
	"kilogo/internal/tui"
)

// offerAccount gives the interface what `kilogo profile` does.
func (o *terminalOptions) offerAccount(load func() (*config.Config, error)) {
	with := func(streams Streams, run func(context.Context, *provider.Registry) error) error {
		cfg, err := load()
		if err != nil {
			return err
		}
		return withRegistry(streams, cfg, run)
	}
	o.Account = func() (account tui.Account, err error) {
		var printed strings.Builder
		streams := Streams{Out: &printed, Err: &printed}
		err = with(streams, func(ctx context.Context, registry *provider.Registry) error {
			report, err := fetchAccount(ctx, streams, registry)
			account.Organizations = []tui.Organization{{ID: provider.Personal, Name: provider.Personal}}
			for _, each := range report.Organizations {
				account.Organizations = append(account.Organizations, tui.Organization{ID: each.ID, Name: each.Name})
			}
			report.Organizations = nil // /teams lists them
			report.print(streams)
			account.Report, account.Current = printed.String(), report.Team
			return err
		})
		return account, err
	}
	o.SelectAccount = func(organization string) (name string, err error) {
		err = with(Streams{Out: io.Discard, Err: io.Discard}, func(ctx context.Context, registry *provider.Registry) error {
			chosen, err := registry.SelectOrganization(ctx, organization)
			name = chosen.Name
			return err
		})
		return name, err
	}
}
