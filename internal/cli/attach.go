package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/headless"
	"kilogo/internal/remote"
	"kilogo/internal/tui"
)

// attachment names a running server.
type attachment struct {
	url string
	account
}

func (a *attachment) bind(set *pflag.FlagSet) {
	set.StringVarP(&a.password, "password", "p", "", "the server's `password`; other programs can see a flag, so prefer "+passwordVariable)
	set.StringVarP(&a.username, "username", "u", "", "the server's user `name` (default: KILO_SERVER_USERNAME, else kilo)")
}

// connect uses, where no password is given, the one that a server of this user's has generated.
func (a attachment) connect(dir string, unattended bool) (client *remote.Client, err error) {
	given := accountOf(a.username, a.password)
	if given.password == "" {
		located, err := config.Locate(config.Options{Env: os.Environ()})
		if err != nil {
			return nil, err
		}
		address := strings.Replace(strings.TrimRight(a.url, "/"), "http://localhost:", "http://127.0.0.1:", 1)
		generated, _ := os.ReadFile(passwordFile(located.Dirs, address)) // with none, the server says what is missing
		given.password = string(generated)
	}
	if dir != "" && !strings.HasPrefix(dir, "/") {
		if dir, err = filepath.Abs(dir); err != nil {
			return nil, err
		}
	}
	return remote.Connect(remote.Options{URL: a.url, Username: given.username, Password: given.password, Directory: dir, Unattended: unattended})
}

func attachCommand(streams Streams) *cobra.Command {
	var options terminalOptions
	var target attachment
	cmd := &cobra.Command{
		Use: "attach URL", Short: "Talk to the agent in a running `kilogo serve`", Args: cobra.ExactArgs(1),
		Example: "  kilogo attach http://127.0.0.1:4096 --continue",
		RunE: func(_ *cobra.Command, args []string) error {
			target.url = args[0]
			return attach(streams, target, options)
		},
	}
	options.bind(cmd.Flags())
	target.bind(cmd.Flags())
	cmd.Flags().StringVar(&options.dir, "dir", "", "work in this `folder` of the server's (default: its own)")
	cmd.Flags().Lookup("worktree").Hidden = true
	return cmd
}

var errServersChoice = errors.New("the server decides on the sandbox, profile and worktrees; give such flags to `kilogo serve`, and name a worktree's folder with --dir")

func attach(streams Streams, target attachment, options terminalOptions) error {
	if options.worktree != "" {
		return errServersChoice
	}
	if err := options.check(streams); err != nil {
		return err
	}
	located, err := config.Locate(config.Options{Env: os.Environ()})
	if err != nil {
		return err
	}
	client, err := target.connect(options.dir, false)
	if err != nil {
		return err
	}
	options.complete(streams, located)
	options.Export = client.Export
	id, err := tui.Run(func() (api.Workbench, error) { return client, nil }, options.Options)
	if id != "" {
		fmt.Fprintf(streams.Out, "\nTo go on: kilogo attach %s -s %s\n", target.url, id)
	}
	if errors.Is(err, tui.ErrDemo) {
		err = showDemo(streams, options.Options)
	}
	return errors.Join(err, client.Close())
}

// runAttached is `run`, with a server doing the work.
func runAttached(streams Streams, printer *headless.Printer, options runOptions) error {
	client, err := options.prepareAttached(streams)
	if err != nil {
		return printer.Fail(err)
	}
	return errors.Join(runUntilTerminated(client, printer, options.Options), printer.Fail(client.Close()))
}

func (o *runOptions) prepareAttached(streams Streams) (*remote.Client, error) {
	if o.worktree != "" || o.attempts > 0 || !reflect.ValueOf(o.flags).IsZero() {
		return nil, errServersChoice
	}
	if err := o.check(streams); err != nil {
		return nil, err
	}
	if err := o.gatherInput(streams, ""); err != nil {
		return nil, err
	}
	if !o.interactive {
		for _, tool := range []string{"question", "plan_exit"} {
			o.Prompt.Rules = append(o.Prompt.Rules, api.Rule{Permission: tool, Pattern: "*", Action: "deny"})
		}
	}
	return o.attach.connect(o.dir, !o.interactive)
}
