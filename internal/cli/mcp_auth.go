package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/mcp/oauth"
)

func mcpAuthCommand(streams Streams) *cobra.Command {
	var scope string
	cmd := &cobra.Command{
		Use: "auth [NAME]", Short: "Sign in to a remote server", Args: cobra.MaximumNArgs(1),
		Example: "  kilogo mcp auth wiki",
		RunE: withServers(streams, func(d *serverDesk, args []string) error {
			name, account, err := d.account(args)
			if err != nil {
				return err
			}
			if err := account.SignIn(d.ctx, scope, func(address string) { loginDialog{d.ctx, streams}.Visit(address, "") }); err != nil {
				return fmt.Errorf("cannot sign in to %s: %w", name, err)
			}
			d.say("Signed in to %s.", name)
			return nil
		}),
	}
	cmd.Flags().StringVar(&scope, "scope", "", "also ask for these `SCOPES`, separated by spaces")
	cmd.AddCommand(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "Show to which servers you are signed in", Args: cobra.NoArgs,
		Example: "  kilogo mcp auth list",
		RunE: withServers(streams, func(d *serverDesk, _ []string) error {
			for _, name := range d.remotes() {
				if err := d.showSignIn(name); err != nil {
					d.say("%s: %v", name, err)
				}
			}
			return nil
		}),
	})
	return cmd
}

func mcpLogoutCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "logout [NAME]", Short: "Delete a server's stored tokens", Args: cobra.MaximumNArgs(1),
		Example: "  kilogo mcp logout wiki",
		RunE: withServers(streams, func(d *serverDesk, args []string) error {
			name, account, err := d.account(args)
			if err == nil {
				_, err = account.SignOut(d.ctx)
			}
			if err != nil {
				return err
			}
			return d.showSignIn(name)
		}),
	}
}

func (d *serverDesk) remotes() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.cfg.MCP)), func(name string) bool { return d.cfg.MCP[name].Local() })
}

// account returns that of the named server, or of the only remote one.
func (d *serverDesk) account(args []string) (string, *oauth.Account, error) {
	if len(args) == 0 {
		if args = d.remotes(); len(args) != 1 {
			return "", nil, fmt.Errorf("name a remote server; there are %d: %s", len(args), strings.Join(args, ", "))
		}
	}
	account, err := oauth.NewAccount(d.cfg, args[0], d.streams.warn, d.masker.Add)
	return args[0], account, err
}

func (d *serverDesk) showSignIn(name string) error {
	_, account, err := d.account([]string{name})
	if err != nil {
		return err
	}
	credential, err := account.Stored(d.ctx)
	if credential.Type != "" {
		d.say("%s: signed in, with a token in %s", name, credential.Place)
	} else if err == nil {
		d.say("%s: not signed in", name)
	}
	return err
}
