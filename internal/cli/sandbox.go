package cli

import "github.com/spf13/cobra"

func sandboxCommands(Streams) []*cobra.Command { return nil }
