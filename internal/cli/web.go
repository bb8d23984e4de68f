package cli

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/server"
	"kilogo/internal/webapp"
)

func webCommand(streams Streams) *cobra.Command {
	options := serveOptions{pages: http.HandlerFunc(webapp.Serve)}
	var noOpen bool
	var running attachment
	cmd := &cobra.Command{
		Use: "web", Short: "Open the web app, with chat, the Agent Manager and settings", Args: cobra.NoArgs,
		Example: "  kilogo web\n  kilogo web --port 4200 --no-open",
		RunE: func(*cobra.Command, []string) error {
			if running.url != "" {
				return offerNewLink(streams, running, !noOpen)
			}
			options.ready = func(s *server.Server, address string) { offerLink(streams, address, s.Ticket(), !noOpen) }
			return serve(streams, options)
		},
	}
	addConfigFlags(cmd, &options.flags)
	options.bind(cmd.Flags())
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	cmd.Flags().StringVar(&running.url, "attach", "", "make a new link for the web app that runs at `URL`")
	return cmd
}

func offerNewLink(streams Streams, running attachment, open bool) error {
	client, err := running.connect("", true)
	if err != nil {
		return err
	}
	defer client.Close()
	ticket, err := client.Ticket()
	if err == nil {
		offerLink(streams, strings.TrimRight(running.url, "/"), ticket, open)
	}
	return err
}

// offerLink hands the user the link that signs one browser in.
func offerLink(streams Streams, address, ticket string, open bool) {
	link := address + "/#ticket=" + ticket
	if open {
		openInBrowser(link)
	}
	if file, ok := streams.Out.(*os.File); ok {
		// A log may lie in the workspace, where commands can read it.
		if info, err := file.Stat(); err != nil || info.Mode().IsRegular() {
			fmt.Fprintf(streams.Out, "The web app is at %s; for a sign-in link, run: kilogo web --attach %[1]s\n", address)
			return
		}
	}
	fmt.Fprintf(streams.Out, "The web app is at %s\nThis link works once, for five minutes. Ctrl-C stops the server.\n", link)
}
