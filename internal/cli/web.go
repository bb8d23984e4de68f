package cli

import (
	"fmt"
	"html"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/atomicfile"
	"kilogo/internal/config"
	"kilogo/internal/server"
)

func webCommand(streams Streams) *cobra.Command {
	var options serveOptions
	var noOpen bool
	var running attachment
	cmd := &cobra.Command{
		Use: "web", Short: "Open the web app, with chat, the Agent Manager and settings", Args: cobra.NoArgs,
		Example: "  kilogo web\n  kilogo web --port 4200 --no-open",
		RunE: func(*cobra.Command, []string) error {
			if running.url != "" {
				return offerNewLink(streams, running, !noOpen)
			}
			var page string
			defer func() { _ = os.Remove(page) }() // if there is one, its ticket is worthless by now
			options.ready = func(s *server.Server, address string) { page = offerLink(streams, address, s.Ticket(), !noOpen) }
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

// offerLink hands the user the link that signs one browser in. It returns the file made for that, if any.
func offerLink(streams Streams, address, ticket string, open bool) (page string) {
	link := address + "/#ticket=" + ticket
	if open {
		var err error
		if page, err = openPrivately(address, link); err != nil {
			streams.warn("cannot open the browser: " + err.Error())
		}
	}
	if file, ok := fileOf(streams.Out); ok {
		// A log may lie in the workspace, where commands can read it.
		if info, err := file.Stat(); err != nil || info.Mode().IsRegular() {
			fmt.Fprintf(streams.Out, "The web app is at %s; for a sign-in link, run: kilogo web --attach %[1]s\n", address)
			return page
		}
	}
	fmt.Fprintf(streams.Out, "The web app is at %s\nThis link works once, for five minutes. Ctrl-C stops the server.\n", link)
	return page
}

// openPrivately opens link through a page that only the user can read, and no sandbox shows: a
// program's arguments are there for every user of the machine to see.
func openPrivately(address, link string) (page string, err error) {
	located, err := config.Locate(config.Options{Env: os.Environ()})
	if err != nil {
		return "", err
	}
	page = passwordFile(located.Dirs, address) + ".html"
	const redirect = `<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0; url=%s"><title>kilogo</title><a href="%[1]s">Open kilogo</a>`
	if err = atomicfile.Write(page, fmt.Appendf(nil, redirect, html.EscapeString(link))); err == nil {
		openInBrowser(page)
	}
	return page, err
}
