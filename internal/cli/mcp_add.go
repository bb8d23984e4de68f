package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/egress"
	"kilogo/internal/mcp"
	"kilogo/internal/rest"
	"kilogo/internal/term"
)

type addServerOptions struct {
	url          string
	env, headers []string
	grants       grantFlags
}

func mcpAddCommand(streams Streams) *cobra.Command {
	var options addServerOptions
	cmd := &cobra.Command{
		Use:     "add NAME (--url URL | -- COMMAND...)",
		Short:   "Add a server to your configuration and, at a terminal, try it",
		Example: "  kilogo mcp add notes --env 'TOKEN={env:NOTES_TOKEN}' -- npx -y notes-server\n  kilogo mcp add wiki --url https://wiki.example.org/mcp",
		Args:    cobra.MinimumNArgs(1),
		RunE:    withServers(streams, func(d *serverDesk, args []string) error { return d.add(args[0], args[1:], options) }),
	}
	cmd.Flags().StringVar(&options.url, "url", "", "the address of a remote server")
	cmd.Flags().StringArrayVar(&options.env, "env", nil, "give a local server the variable `NAME=VALUE` (repeatable)")
	cmd.Flags().StringArrayVar(&options.headers, "header", nil, "send a remote server the header `NAME=VALUE` (repeatable)")
	options.grants.register(cmd)
	return cmd
}

func (d *serverDesk) add(name string, command []string, options addServerOptions) error {
	if _, taken := d.cfg.MCP[name]; taken || strings.TrimSpace(name) == "" {
		return fmt.Errorf("the name %q is taken or empty; choose another, or change that server with `kilogo config set`", name)
	}
	grants, err := options.grants.list(d.cfg)
	if err != nil {
		return err
	}
	entry, pairsKey, pairs := map[string]any{"type": "local", "command": command}, "environment", options.env
	switch _, isURL := rest.ParseURL(options.url); {
	case options.url == "" && len(command) > 0 && options.headers == nil:
	case options.url == "" || len(command) > 0 || options.env != nil || grants != nil:
		return errors.New("give either --url, with any --header, or a command after --, with any --env, --host, --read and --write")
	case !isURL:
		return errors.New("--url must begin with https:// or http://")
	default:
		entry, pairsKey, pairs = map[string]any{"type": "remote", "url": options.url}, "headers", options.headers
	}
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" || strings.ContainsAny(key, ": ") {
			return errors.New("write each --env and --header as NAME=VALUE")
		}
		values[key], entry[pairsKey] = value, values
	}
	file, err := config.Set(d.cfg.Dirs, []string{"mcp", name}, entry)
	if err != nil {
		return err
	}
	d.say("Added %s to %s.", name, file)
	if err := d.grant(name, grants); err != nil {
		return err
	}
	if _, attended := (loginDialog{streams: d.streams}).terminal(); attended {
		return d.debug(name)
	}
	return nil
}

type grantFlags struct{ hosts, read, write []string }

func (f *grantFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.hosts, "host", nil, "let the server reach `HOST`, host:port, *.domain or localhost:PORT (repeatable)")
	cmd.Flags().StringArrayVar(&f.read, "read", nil, "let the server read `PATH` (repeatable)")
	cmd.Flags().StringArrayVar(&f.write, "write", nil, "let the server change `PATH` (repeatable)")
}

func (f grantFlags) list(cfg *config.Config) (grants []mcp.Grant, err error) {
	for _, host := range f.hosts {
		if _, err := egress.ParseHost(host); err != nil {
			return nil, err
		}
		grants = append(grants, mcp.Grant{Kind: confine.Host, Target: host})
	}
	for kind, paths := range map[confine.Kind][]string{confine.Read: f.read, confine.Write: f.write} {
		for _, path := range paths {
			if _, err := os.Stat(path); err != nil {
				return nil, fmt.Errorf("--%s: %w", kind, err)
			}
			if !filepath.IsAbs(path) {
				path = filepath.Join(cfg.Dir, path)
			}
			grants = append(grants, mcp.Grant{Kind: kind, Target: path})
		}
	}
	return grants, nil
}

func mcpAllowCommand(streams Streams) *cobra.Command {
	var flags grantFlags
	cmd := &cobra.Command{
		Use: "allow NAME", Short: "Widen a local server's sandbox, in your configuration", Args: cobra.ExactArgs(1),
		Example: "  kilogo mcp allow notes --host api.example.org --read ~/notes",
		RunE: withServers(streams, func(d *serverDesk, args []string) error {
			grants, err := flags.list(d.cfg)
			if err = errors.Join(err, d.known(args[0])); err != nil {
				return err
			}
			return d.grant(args[0], grants)
		}),
	}
	flags.register(cmd)
	cmd.MarkFlagsOneRequired("host", "read", "write")
	return cmd
}

var grantVerbs = map[confine.Kind]string{confine.Host: "connect to", confine.Read: "read", confine.Write: "change"}

// grant saves grants, and reads the configuration again.
func (d *serverDesk) grant(name string, grants []mcp.Grant) (err error) {
	lists := map[confine.Kind]string{confine.Host: "allowed_hosts", confine.Read: "readable_paths", confine.Write: "writable_paths"}
	for _, grant := range grants {
		if err := config.GrantMCP(d.cfg.Dirs, name, lists[grant.Kind], grant.Target); err != nil {
			return err
		}
		d.say("%s may now %s %s.", name, grantVerbs[grant.Kind], grant.Target)
	}
	if d.cfg, err = config.Load(config.Options{Env: d.cfg.Env}); err == nil {
		d.masker.Add(d.cfg.Secrets()...)
	}
	return err
}

func (d *serverDesk) offerGrants(report mcp.Report) (granted bool, err error) {
	if _, attended := (loginDialog{streams: d.streams}).terminal(); !attended {
		return false, nil
	}
	var accepted []mcp.Grant
	answers := bufio.NewReader(d.streams.In)
	for _, grant := range report.Lacks {
		fmt.Fprintf(d.streams.Err, "Let %s %s %s? [y/N] ", term.Line(report.Name), grantVerbs[grant.Kind], term.Line(grant.Target))
		answer, _ := rest.Await(d.ctx, func() (string, error) { return answers.ReadString('\n') }) // no answer is a no
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
			accepted = append(accepted, grant)
		}
	}
	return accepted != nil, d.grant(report.Name, accepted)
}
