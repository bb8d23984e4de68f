package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// acceptKiloFlags lets Kilo's global flags pass. They govern its logs and plugins, and kilogo has neither.
func acceptKiloFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.Bool("print-logs", false, "")
	flags.String("log-level", "", "")
	flags.Bool("pure", false, "")
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
}

// acceptNetworkFlags lets those of Kilo's server pass, for a command that starts none.
func acceptNetworkFlags(set *pflag.FlagSet) {
	kilo := pflag.NewFlagSet("", pflag.ContinueOnError)
	kilo.Bool("mdns", false, "")
	for _, name := range []string{"port", "hostname", "mdns-domain", "cors"} {
		kilo.String(name, "", "")
	}
	kilo.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden, flag.Deprecated = true, "it does nothing here; `kilogo serve` starts a server"
	})
	set.AddFlagSet(kilo)
}

// inPlaceOf says what to use in place of a command that only Kilo has, or "".
func inPlaceOf(command string) string {
	switch command {
	case "daemon", "remote", "console":
		return "use `kilogo serve`, `kilogo attach` or `kilogo web`"
	case "pr", "github", "cloud":
		return "use `kilogo run` in your own CI"
	case "plugin":
		return "use hooks or `kilogo mcp add`"
	case "upgrade", "uninstall":
		return "replace or remove the program in the way that you installed it"
	case "db":
		return "use `kilogo session list` or `kilogo export`"
	case "roll-call":
		return "use `kilogo doctor` or `kilogo models`"
	}
	return ""
}
