package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/provider"
	"kilogo/internal/secret"
	"kilogo/internal/term"
)

func providerCommands(streams Streams) []*cobra.Command {
	return []*cobra.Command{authCommand(streams), modelsCommand(streams), profileCommand(streams)}
}

// registryCommand completes cmd as one that acts on the providers of the chosen profile.
func registryCommand(streams Streams, cmd *cobra.Command, run func(context.Context, *provider.Registry, []string) error) *cobra.Command {
	var flags config.Flags
	cmd.Flags().StringVar(&flags.Profile, "profile", "", "use the settings and credentials of profile `NAME`")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		cfg, err := loadConfig(streams, "", flags)
		if err != nil {
			return err
		}
		return withRegistry(streams, cfg, func(ctx context.Context, registry *provider.Registry) error {
			return run(ctx, registry, args)
		})
	}
	return cmd
}

// withRegistry calls run until Ctrl-C, and keeps the secrets that a server echoes out of its error.
func withRegistry(streams Streams, cfg *config.Config, run func(context.Context, *provider.Registry) error) error {
	var masker secret.Masker
	registry := provider.NewRegistry(cfg, provider.Hooks{
		Secret: masker.Add,
		Notice: func(message string) { streams.warn(masker.Mask(message)) },
	})
	masker.Add(cfg.Secrets()...)
	masker.Add(registry.Secrets()...)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, registry); err != nil {
		return errors.New(masker.Mask(err.Error()))
	}
	return nil
}

// printLine writes one line of output that may hold text from a server.
func printLine(streams Streams, format string, args ...any) {
	fmt.Fprintln(streams.Out, term.Line(fmt.Sprintf(format, args...)))
}
