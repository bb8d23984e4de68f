package cli

import "github.com/spf13/cobra"

func configCommands(Streams) []*cobra.Command { return nil }
