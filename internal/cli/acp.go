package cli

import (
	"cmp"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"kilogo/internal/acp"
	"kilogo/internal/config"
	"kilogo/internal/engine"
)

func acpCommand(streams Streams) *cobra.Command {
	var flags config.Flags
	var defaultDir string
	cmd := &cobra.Command{
		Use: "acp", Short: "Serve an editor, such as Zed, over the Agent Client Protocol", Args: cobra.NoArgs,
		Example: "  kilogo acp --allow-host localhost:5432",
		RunE: func(*cobra.Command, []string) error {
			ctx, stop := untilInterrupted()
			defer stop()
			outliveBrokenPipes()
			slog.SetLogLoggerLevel(slog.LevelWarn) // the protocol's library would log each ordinary end
			open := func(dir string, servers map[string]any) (acp.Bench, error) {
				return openBench(config.Options{Dir: cmp.Or(dir, defaultDir), Env: os.Environ(), Flags: flags, Servers: servers})
			}
			editor := unwatched(streams.Out) // one that hangs up has not lost output
			return acp.Serve(ctx, acp.Options{In: streams.In, Out: editor, Version: Version, Open: open})
		},
	}
	addConfigFlags(cmd, &flags)
	acceptNetworkFlags(cmd.Flags())
	cmd.Flags().StringVar(&defaultDir, "cwd", "", "the `folder` to use where the editor names none")
	return cmd
}

// openBench returns an engine for a front end with a person at it.
func openBench(options config.Options) (*engine.Engine, error) {
	load := func() (*config.Config, error) { return config.Load(options) }
	cfg, err := load()
	if err != nil {
		return nil, err
	}
	return engine.New(engine.Options{Config: cfg, Reload: load, Version: Version, Attended: true})
}
