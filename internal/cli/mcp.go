package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/mcp"
	"kilogo/internal/secret"
	"kilogo/internal/term"
)

func mcpCommands(streams Streams) []*cobra.Command {
	group := &cobra.Command{Use: "mcp", Short: "Add, check and sign in to MCP servers", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	group.AddCommand(
		mcpAddCommand(streams), mcpAllowCommand(streams), mcpAuthCommand(streams), mcpLogoutCommand(streams),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "Start the servers, and show how each fares", Args: cobra.NoArgs,
			Example: "  kilogo mcp list",
			RunE:    withServers(streams, func(d *serverDesk, _ []string) error { return d.list() }),
		},
		&cobra.Command{
			Use: "debug NAME", Short: "Start one server, and show its tools and prompts, or why it fails", Args: cobra.ExactArgs(1),
			Example: "  kilogo mcp debug notes",
			RunE:    withServers(streams, func(d *serverDesk, args []string) error { return d.debug(args[0]) }),
		},
	)
	return []*cobra.Command{group}
}

// serverDesk is what the mcp commands work with. All that it prints is masked and made plain text.
type serverDesk struct {
	ctx     context.Context
	streams Streams
	cfg     *config.Config
	masker  secret.Masker
}

func withServers(streams Streams, run func(d *serverDesk, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) (err error) {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		d := &serverDesk{ctx: ctx, streams: streams}
		if d.cfg, err = loadConfig(streams, "", config.Flags{}); err != nil {
			return err
		}
		d.masker.Add(d.cfg.Secrets()...)
		if err := run(d, args); err != nil {
			return errors.New(d.masker.Mask(err.Error()))
		}
		return nil
	}
}

func (d *serverDesk) say(format string, args ...any) {
	fmt.Fprintln(d.streams.Out, term.Text(d.masker.Mask(fmt.Sprintf(format, args...))))
}

func (d *serverDesk) known(name string) error {
	if _, found := d.cfg.MCP[name]; !found {
		return fmt.Errorf("there is no MCP server %q; the servers are: %s", name, strings.Join(slices.Sorted(maps.Keys(d.cfg.MCP)), ", "))
	}
	return nil
}

// try starts the servers of cfg, and stops them once each has connected or failed.
func (d *serverDesk) try(cfg *config.Config) ([]mcp.Report, error) {
	hub := mcp.New(mcp.Options{Version: Version, Secret: d.masker.Add, Warn: func(string) {}}) // the reports say it
	hub.Sync(cfg)
	hub.Await(d.ctx, time.Hour) // each has its own timeout
	reports := hub.Reports()
	return reports, errors.Join(d.ctx.Err(), hub.Close())
}

func (d *serverDesk) list() error {
	if len(d.cfg.MCP) == 0 {
		d.say("There are no MCP servers. Add one with `kilogo mcp add`.")
	}
	reports, err := d.try(d.cfg)
	for _, report := range reports {
		d.say("%s", d.headline(report))
		if report.Error != "" {
			d.say("  %s", strings.ReplaceAll(report.Error, "\n", "\n  "))
		}
	}
	return err
}

func (d *serverDesk) headline(report mcp.Report) string {
	server, status := d.cfg.MCP[report.Name], string(report.Status)
	if report.Status == api.MCPConnected {
		status += fmt.Sprintf(", %d tools", len(report.Tools))
	}
	if server.Local() {
		server.URL = strings.Join(server.Command, " ")
	}
	return term.Line(fmt.Sprintf("%s: %s (%s)", report.Name, status, d.masker.Mask(server.URL)))
}

// debug tries one server, also a disabled one. At a terminal it offers each grant that the server lacked.
func (d *serverDesk) debug(name string) error {
	for {
		if err := d.known(name); err != nil {
			return err
		}
		alone := *d.cfg
		alone.MCP = maps.Clone(d.cfg.MCP) // the others stay, since the names of tools depend on them
		for each, server := range alone.MCP {
			server.Enabled = new(each == name)
			alone.MCP[each] = server
		}
		reports, err := d.try(&alone)
		if err != nil {
			return err
		}
		report := reports[slices.IndexFunc(reports, func(each mcp.Report) bool { return each.Name == name })]
		d.say("%s", d.headline(report))
		if report.Status == api.MCPConnected {
			d.say("It is %s\nTools: %s\nPrompts: %s", term.Line(report.Product), strings.Join(report.Tools, ", "), term.Line(strings.Join(report.Prompts, ", ")))
			return nil
		}
		d.say("%s", report.Error)
		if granted, err := d.offerGrants(report); err != nil || !granted {
			return errors.Join(err, fmt.Errorf("%s did not connect", name))
		}
	}
}
