package cli

import (
	"os"

	"github.com/spf13/cobra"

	"kilogo/internal/webfetch"
)

// sandboxFetchCommand runs inside the sandbox, for the webfetch tool.
func sandboxFetchCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "fetch", Short: "Get the web page that the standard input asks for", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return webfetch.Serve(cmd.Context(), os.Getenv, streams.In, streams.Out)
		},
	}
}
