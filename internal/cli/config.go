package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/term"
)

func configCommands(streams Streams) []*cobra.Command {
	group := commandGroup("config", "Check and change the configuration",
		configCheckCommand(streams), configSchemaCommand(streams),
		configSetCommand(streams), configUnsetCommand(streams),
		configExportCommand(streams), configImportCommand(streams))
	debug := commandGroup("debug", "Show what kilogo sees", debugConfigCommand(streams), debugPathsCommand(streams))
	return []*cobra.Command{group, debug, trustCommand(streams), doctorCommand(streams)}
}

// commandGroup returns a command that only holds others. It runs so that a misspelled one fails;
// cobra would show help and succeed.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: showHelp,
	}
	group.AddCommand(commands...)
	return group
}

func configCheckCommand(streams Streams) *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use: "check", Short: "Read the configuration and report what is wrong with it", Args: cobra.NoArgs,
		Example: "  kilogo config check",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := loadConfig(streams, "", config.Flags{})
			if err != nil {
				return err
			}
			for _, source := range cfg.Sources() {
				fmt.Fprintln(streams.Out, "read", term.Line(source))
			}
			if len(cfg.Warnings) == 0 {
				fmt.Fprintln(streams.Out, "No problems found.")
				return nil
			}
			fmt.Fprintln(streams.Out, "The configuration loads, with warnings.")
			if strict {
				return exitCode(1)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func configSchemaCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of a configuration file", Args: cobra.NoArgs,
		Example: "  kilogo config schema > kilogo.schema.json",
		RunE: func(*cobra.Command, []string) error {
			schema, err := config.Schema()
			if err == nil {
				_, err = streams.Out.Write(schema)
			}
			return err
		},
	}
}

// withDirs makes a command's action of one that needs the user's folders and no settings.
func withDirs(run func(dirs config.Dirs, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		cfg, err := config.Locate(config.Options{Env: os.Environ()})
		if err != nil {
			return err
		}
		return run(cfg.Dirs, args)
	}
}

func configSetCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "set KEY VALUE", Short: "Store a setting in kilogo's own file", Args: cobra.ExactArgs(2),
		Example: `  kilogo config set model lab/tiny
  kilogo config set provider.lab.options.apiKey '{env:LAB_KEY}'
  kilogo config set sandbox.allowed_hosts '["git.example.org"]'
  kilogo config set 'permission.bash."git push *"' ask`,
		RunE: withDirs(func(dirs config.Dirs, args []string) error {
			file, err := config.SetText(dirs, args[0], args[1])
			if err == nil {
				fmt.Fprintln(streams.Out, term.Line("Set "+args[0]+" in "+file))
			}
			return err
		}),
	}
}

func configUnsetCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "unset KEY", Short: "Remove a setting from kilogo's own file", Args: cobra.ExactArgs(1),
		Example: "  kilogo config unset model",
		RunE: withDirs(func(dirs config.Dirs, args []string) error {
			err := config.Unset(dirs, args[0])
			if err == nil {
				fmt.Fprintln(streams.Out, term.Line("Removed "+args[0]))
			}
			return err
		}),
	}
}

func configExportCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "export", Short: "Print your own settings, without secrets, for another machine", Args: cobra.NoArgs,
		Example: "  kilogo config export > settings.json",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := loadWithoutProject()
			if err != nil {
				return err
			}
			file, leftOut := cfg.Export()
			for _, key := range leftOut {
				streams.warn(key + " is left out: it may hold a secret")
			}
			_, err = io.WriteString(streams.Out, file)
			return err
		},
	}
}

func configImportCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "import FILE", Short: "Merge exported settings into kilogo's own file (- reads standard input)", Args: cobra.ExactArgs(1),
		Example: "  kilogo config import settings.json",
		RunE: withDirs(func(dirs config.Dirs, args []string) (err error) {
			name, input := "standard input", streams.In
			if args[0] != "-" {
				if input, err = os.Open(args[0]); err != nil {
					return err
				}
				defer input.Close()
				name = args[0]
			}
			keys, warnings, err := config.Import(dirs, name, input)
			if err != nil {
				return err
			}
			for _, warning := range warnings {
				streams.warn(warning)
			}
			for _, key := range keys {
				fmt.Fprintln(streams.Out, "set", key)
			}
			fmt.Fprintln(streams.Out, "Imported into", term.Line(dirs.OwnFile()))
			return nil
		}),
	}
}
