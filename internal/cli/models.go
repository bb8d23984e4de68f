package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"kilogo/internal/provider"
	"kilogo/internal/term"
)

type modelsOptions struct{ verbose, refresh bool }

func modelsCommand(streams Streams) *cobra.Command {
	var options modelsOptions
	cmd := &cobra.Command{
		Use: "models [provider]", Short: "List the models of the connected providers, or of one", Args: cobra.MaximumNArgs(1),
		Example: "  kilogo models\n  kilogo models anthropic --verbose",
	}
	cmd.Flags().BoolVar(&options.verbose, "verbose", false, "add each model's limits, prices and variants, as JSON")
	cmd.Flags().BoolVar(&options.refresh, "refresh", false, "fetch the catalog from models.dev first")
	return registryCommand(streams, cmd, func(ctx context.Context, registry *provider.Registry, args []string) error {
		return listModels(ctx, streams, registry, args, options)
	})
}

func listModels(ctx context.Context, streams Streams, registry *provider.Registry, providers []string, options modelsOptions) error {
	if options.refresh {
		vendors, err := registry.Refresh(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(streams.Err, "Refreshed the catalog: %d providers.\n", vendors)
	}
	named := len(providers) > 0
	if !named {
		connections, err := registry.Connections()
		if err != nil {
			return err
		}
		for _, connection := range append(connections, registry.Running(ctx)...) {
			providers = append(providers, connection.Provider)
		}
		slices.Sort(providers)
	}
	if len(providers) == 0 {
		fmt.Fprintln(streams.Err, "No provider is connected. Run `kilogo auth login`, or see one's models with `kilogo models PROVIDER`.")
	}
	for _, id := range slices.Compact(providers) {
		listings, err := registry.Models(ctx, id)
		if err != nil && (named || ctx.Err() != nil) {
			return err
		} else if err != nil {
			streams.warn(err.Error())
		}
		for _, listing := range listings {
			printLine(streams, "%s", listing.Ref)
			if options.verbose {
				details, err := json.MarshalIndent(listing, "", "  ")
				if err != nil {
					return err
				}
				fmt.Fprintln(streams.Out, term.Text(string(details)))
			}
		}
	}
	return nil
}
