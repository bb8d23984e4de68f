package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/term"
)

func debugConfigCommand(streams Streams) *cobra.Command {
	var flags config.Flags
	var asJSON bool
	cmd := &cobra.Command{
		Use: "config", Short: "Show each setting in force with its source, secrets masked", Args: cobra.NoArgs,
		Example: "  kilogo debug config",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := loadConfig(streams, "", flags)
			switch {
			case err != nil:
			case asJSON:
				_, err = fmt.Fprintln(streams.Out, cfg.JSON())
			default:
				printEntries(streams.Out, "", cfg.Entries())
			}
			return err
		},
	}
	addConfigFlags(cmd, &flags)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the merged settings as JSON, without sources")
	return cmd
}

func printEntries(out io.Writer, indent string, entries []config.Entry) {
	for _, entry := range entries {
		fmt.Fprintln(out, indent+term.Line(entry.String()))
	}
}

func debugPathsCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "paths", Short: "Show the folders that kilogo uses", Args: cobra.NoArgs,
		Example: "  kilogo debug paths",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := config.Locate(config.Options{Env: os.Environ()})
			if err != nil {
				return err
			}
			dirs := cfg.Dirs
			for _, row := range [][2]string{
				{"home", dirs.Home}, {"config", dirs.Config}, {"config-file", dirs.OwnFile()},
				{"data", dirs.Data}, {"cache", dirs.Cache},
				{"kilo-config", dirs.KiloConfig}, {"kilo-data", dirs.KiloData}, {"project", cfg.Root},
			} {
				fmt.Fprintf(streams.Out, "%-12s %s\n", row[0], term.Line(row[1]))
			}
			return nil
		},
	}
}
