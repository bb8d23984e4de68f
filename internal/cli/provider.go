package cli

import "github.com/spf13/cobra"

func providerCommands(Streams) []*cobra.Command { return nil }
