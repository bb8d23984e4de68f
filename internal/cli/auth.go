package cli

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"kilogo/internal/auth"
	"kilogo/internal/provider"
	"kilogo/internal/term"
)

func authCommand(streams Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use: "auth", Aliases: []string{"providers"}, Short: "Sign in to model providers", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		loginCommand(streams),
		registryCommand(streams,
			&cobra.Command{
				Use: "list", Aliases: []string{"ls"}, Short: "Show the credentials and where each is", Args: cobra.NoArgs,
				Example: "  kilogo auth list",
			},
			func(_ context.Context, registry *provider.Registry, _ []string) error {
				return listCredentials(streams, registry)
			}),
		registryCommand(streams,
			&cobra.Command{
				Use: "logout [provider]", Short: "Remove a stored credential", Args: cobra.MaximumNArgs(1),
				Example: "  kilogo auth logout anthropic",
			},
			func(ctx context.Context, registry *provider.Registry, args []string) error {
				return logout(ctx, streams, registry, args)
			}),
	)
	return cmd
}

func listCredentials(streams Streams, registry *provider.Registry) error {
	statuses, err := registry.Credentials()
	if err != nil {
		return err
	}
	if len(statuses) == 0 {
		printLine(streams, "There are no credentials. Run `kilogo auth login`.")
		return nil
	}
	table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROVIDER\tKIND\tFROM\tUSE")
	for _, status := range statuses {
		kind, use := "key", "in use"
		if status.Type == auth.OAuth {
			kind = "sign-in"
		} else if !auth.Known(status.Type) {
			kind = "other"
		}
		if status.Unused != "" {
			use = "unused: " + status.Unused
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", term.Line(status.Provider), kind, term.Line(string(status.Place)), term.Line(use))
	}
	return table.Flush()
}

func logout(ctx context.Context, streams Streams, registry *provider.Registry, providers []string) error {
	if len(providers) == 0 {
		return errors.New("name the provider, as in `kilogo auth logout openai`; `kilogo auth list` shows them")
	}
	id := providers[0]
	removed, err := registry.SignOut(ctx, id)
	if err != nil {
		return err
	}
	if removed {
		printLine(streams, "Signed out of %s.", id)
	}
	statuses, err := registry.Credentials()
	for _, status := range statuses {
		if status.Provider == id && status.Unused == "" {
			streams.warn(fmt.Sprintf("%s still has a credential in %s, which kilogo does not change; remove it there, or list %[1]s in disabled_providers", id, status.Place))
		}
	}
	if err == nil && !removed {
		err = fmt.Errorf("kilogo has stored no credential for %s in this profile; see `kilogo auth list`", id)
	}
	return err
}
