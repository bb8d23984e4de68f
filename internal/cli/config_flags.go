package cli

import (
	"os"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
)

// addConfigFlags gives cmd the flags that change the configuration for one run.
func addConfigFlags(cmd *cobra.Command, flags *config.Flags) {
	set := cmd.Flags()
	set.StringSliceVar(&flags.AllowHosts, "allow-host", nil, "let commands reach `HOST`, host:port, *.domain or localhost:PORT (repeatable)")
	set.StringArrayVar(&flags.AllowWrite, "allow-write", nil, "let commands and tools change `PATH` (repeatable)")
	set.StringArrayVar(&flags.AllowRead, "allow-read", nil, "let commands and tools read `PATH` (repeatable)")
	set.BoolVar(&flags.NoSandbox, "no-sandbox", false, "run without the sandbox")
	set.StringVar(&flags.Profile, "profile", "", "use the provider and model settings of profile `NAME`")
}

// loader returns the function that reads any folder's configuration, with flags.
func loader(flags config.Flags) func(dir string) (*config.Config, error) {
	return func(dir string) (*config.Config, error) {
		return config.Load(config.Options{Dir: dir, Env: os.Environ(), Flags: flags})
	}
}

// reloader returns the function that reads cfg again.
func reloader(cfg *config.Config, flags config.Flags) func() (*config.Config, error) {
	return func() (*config.Config, error) { return loader(flags)(cfg.Dir) }
}

func loadWithoutProject() (*config.Config, error) {
	return config.Load(config.Options{Env: append(os.Environ(), "KILO_DISABLE_PROJECT_CONFIG=1")})
}

// loadForUndo is loadConfig for work on checkpoints, in which no agent runs. It does
// without a project's broken configuration, since the turn to take back may be what broke it.
func loadForUndo(streams Streams) (*config.Config, error) {
	cfg, broken := loadConfig(streams, "", config.Flags{})
	if broken == nil {
		return cfg, nil
	}
	cfg, err := loadWithoutProject()
	if err == nil {
		streams.warn("going on without the project's configuration: " + broken.Error())
	}
	return cfg, err
}

// loadConfig loads the configuration for dir, or for the current folder if dir is empty, and
// shows its warnings.
func loadConfig(streams Streams, dir string, flags config.Flags) (*config.Config, error) {
	cfg, err := loader(flags)(dir)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		streams.warn(warning)
	}
	return cfg, nil
}
