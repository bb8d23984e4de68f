package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/auth/gateway"
	"kilogo/internal/provider"
)

func profileCommand(streams Streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "profile", Short: "Show the Kilo account: balance, organizations and notifications", Args: cobra.NoArgs,
		Example: "  kilogo profile",
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.AddCommand(registryCommand(streams,
		&cobra.Command{
			Use: "select ORGANIZATION", Short: `Use an organization, by name or id, or "personal"`, Args: cobra.ExactArgs(1),
			Example: "  kilogo profile select personal",
		},
		func(ctx context.Context, registry *provider.Registry, args []string) error {
			return selectOrganization(ctx, streams, registry, args[0])
		}))
	return registryCommand(streams, cmd, func(ctx context.Context, registry *provider.Registry, _ []string) error {
		report, err := fetchAccount(ctx, streams, registry)
		if err != nil {
			return err
		}
		if asJSON {
			return json.NewEncoder(streams.Out).Encode(report)
		}
		report.print(streams)
		return nil
	})
}

func selectOrganization(ctx context.Context, streams Streams, registry *provider.Registry, wanted string) error {
	chosen, err := registry.SelectOrganization(ctx, wanted)
	if err == nil {
		printLine(streams, "Using the account: %s", chosen.Name)
	}
	return err
}

type accountReport struct {
	Name          string                 `json:"name"`
	Email         string                 `json:"email"`
	Team          string                 `json:"team"`
	Organization  string                 `json:"organizationId,omitempty"`
	Balance       float64                `json:"balance"`
	TopUpURL      string                 `json:"topUpUrl"`
	Organizations []gateway.Organization `json:"organizations,omitempty"`
	Modes         []string               `json:"modes,omitempty"`
	Notifications []gateway.Notification `json:"notifications,omitempty"`
}

func fetchAccount(ctx context.Context, streams Streams, registry *provider.Registry) (report accountReport, err error) {
	client, err := registry.Gateway(ctx)
	if err != nil {
		return report, err
	}
	profile, err := client.Profile(ctx)
	if err != nil {
		return report, err
	}
	report = accountReport{
		Name: profile.User.Name, Email: profile.User.Email, Team: cmp.Or(client.Organization, provider.Personal),
		Organization: client.Organization, Organizations: profile.Organizations, TopUpURL: gateway.TopUpURL,
	}
	for _, organization := range profile.Organizations {
		if organization.ID == client.Organization {
			report.Team = organization.Name
		}
	}
	if report.Balance, err = client.Balance(ctx); err != nil {
		return report, err
	}
	notifications, err := client.Notifications(ctx)
	if err != nil {
		streams.warn("cannot fetch notifications: " + err.Error())
	}
	report.Notifications = slices.DeleteFunc(notifications, func(n gateway.Notification) bool {
		return n.ShowIn != nil && !slices.Contains(n.ShowIn, "cli")
	})
	modes, err := registry.OrganizationModes()
	for _, mode := range modes {
		report.Modes = append(report.Modes, mode.Slug)
	}
	return report, err
}

func (r accountReport) print(streams Streams) {
	printLine(streams, "User:     %s", strings.TrimSpace(r.Name+" <"+r.Email+">"))
	printLine(streams, "Account:  %s", r.Team)
	printLine(streams, "Balance:  $%.2f (add credit at %s)", r.Balance, r.TopUpURL)
	if len(r.Modes) > 0 {
		printLine(streams, "Modes:    %s", strings.Join(r.Modes, ", "))
	}
	if len(r.Organizations) > 0 {
		printLine(streams, "Organizations (change with `kilogo profile select NAME`):")
	}
	for _, organization := range r.Organizations {
		printLine(streams, "  %s (%s)", organization.Name, organization.ID)
	}
	for _, n := range r.Notifications {
		printLine(streams, "Notice:   %s", strings.TrimSpace(n.Title+": "+n.Message+" "+n.Action.URL))
	}
}
