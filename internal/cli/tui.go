package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/demo"
	"kilogo/internal/engine"
	"kilogo/internal/session"
	"kilogo/internal/tui"
)

type terminalOptions struct {
	tui.Options
	flags               config.Flags
	dir, worktree       string
	noReplay, cloudFork bool
}

// makeInteractive has the root command open the terminal interface.
func makeInteractive(root *cobra.Command, streams Streams) {
	var options terminalOptions
	root.Use += " [folder]"
	root.Example = `  kilogo                  talk to the agent in this folder
  kilogo --continue       go on with the latest session
  kilogo ../api --agent plan --prompt "add paging to /users"`
	root.Args = folderArgument
	root.RunE = func(_ *cobra.Command, args []string) error {
		options.dir = strings.Join(args, "")
		return runTerminal(streams, options)
	}
	addConfigFlags(root, &options.flags)
	options.bind(root.Flags())
}

// folderArgument tells a misspelled command from a folder.
func folderArgument(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if info, err := os.Stat(args[0]); err == nil && info.IsDir() && len(args) == 1 {
		return nil
	}
	if meant := usualName(args[0]); meant != "" {
		return fmt.Errorf("unknown command %q; did you mean `kilogo %s`?", args[0], meant)
	}
	if instead := inPlaceOf(args[0]); instead != "" {
		return fmt.Errorf("kilogo lacks Kilo's command %q; %s", args[0], instead)
	}
	root.SuggestionsMinimumDistance = 2
	if similar := root.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(similar, " or "))
	}
	return fmt.Errorf("unknown command or folder %q; see `kilogo --help`, or give a message with --prompt", strings.Join(args, " "))
}

func (o *terminalOptions) bind(set *pflag.FlagSet) {
	set.StringVarP(&o.First.Model, "model", "m", "", "use this `provider/model`")
	set.StringVar(&o.First.Variant, "variant", "", "use this variant of the model, such as the reasoning `effort` high")
	set.StringVar(&o.First.Agent, "agent", "", "start as agent `NAME`")
	set.StringVar(&o.First.Text, "prompt", "", "send this `message` at once")
	set.BoolVarP(&o.Target.Continue, "continue", "c", false, "continue this folder's latest session")
	set.StringVarP(&o.Target.SessionID, "session", "s", "", "continue session `ID`")
	set.BoolVar(&o.Target.Fork, "fork", false, "with --continue or --session, go on in a copy")
	set.StringVar(&o.worktree, "worktree", "", "work in the git worktree `NAME`, which is made if need be")
	set.BoolVar(&o.Auto, "auto", false, "approve what permission rules ask about; never widens the sandbox")
	set.BoolVar(&o.Plain, "plain", false, "print line by line with no styles, for screen readers")
	set.IntVar(&o.Replay, "replay-limit", 50, "show the last `N` messages of a session that is opened")
	set.BoolVar(&o.noReplay, "no-replay", false, "show no earlier messages of a session that is opened")

	// The rest of Kilo's flags. This interface is line-oriented as it is, and starts no server.
	kilo := pflag.NewFlagSet("", pflag.ContinueOnError)
	kilo.BoolVar(&o.Auto, "yolo", false, "")
	kilo.BoolVar(&o.cloudFork, "cloud-fork", false, "")
	kilo.Bool("mini", false, "")
	kilo.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	set.AddFlagSet(kilo)
	acceptNetworkFlags(set)
}

func (o *terminalOptions) check(streams Streams) error {
	switch {
	case o.Target.Fork && !o.Target.Continue && o.Target.SessionID == "":
		return errForkAlone
	case o.cloudFork:
		return errCloudFork
	case o.Replay < 0:
		return errors.New("--replay-limit must be 0 or more")
	case !isTerminal(streams.In) || !isTerminal(streams.Out):
		return errors.New("the interface needs a terminal for input and output; in a script or pipe use `kilogo run`, and see `kilogo --help`")
	}
	return nil
}

// complete adds what the interface needs of this process and of the user's files.
func (o *terminalOptions) complete(streams Streams, located *config.Config) {
	plain := o.Plain || os.Getenv("TERM") == "dumb"
	o.Settings = terminalSettings(located.Dirs, os.Getenv("KILO_TUI_CONFIG"))
	o.Outside = located.Outside()
	o.Plain = o.Plain || plain
	o.In, o.Getenv, o.Version, o.Browse = streams.In, os.Getenv, Version, browse
	o.Out, _ = fileOf(streams.Out) // check found it to be a terminal
	if o.noReplay {
		o.Replay = 0
	}
}

func runTerminal(streams Streams, options terminalOptions) error {
	if err := options.check(streams); err != nil {
		return err
	}
	dir, err := enterWorktree(streams, options.dir, options.flags, options.worktree)
	if err != nil {
		return err
	}
	// The first frame needs only the user's folders, and does not wait for the configuration.
	located, err := config.Locate(config.Options{Dir: dir, Env: os.Environ()})
	if err != nil {
		return err
	}
	load := reloader(located, options.flags)
	options.complete(streams, located)
	options.offerAccount(load)
	options.Export = func(id string) (string, error) { return exportMarkdown(load, id) }
	for {
		id, err := converse(func() (engine.Options, error) {
			cfg, err := load()
			return engine.Options{Config: cfg, Reload: load}, err
		}, options.Options)
		if id != "" {
			fmt.Fprintf(streams.Out, "\nTo go on: kilogo -s %s\n", id)
		}
		if !errors.Is(err, tui.ErrDemo) {
			return err
		}
		if err := showDemo(streams, options.Options); err != nil {
			streams.warn("the demo did not finish: " + err.Error())
		}
	}
}

func converse(prepare func() (engine.Options, error), options tui.Options) (sessionID string, err error) {
	var bench *engine.Engine
	sessionID, err = tui.Run(func() (api.Workbench, error) {
		setup, err := prepare()
		if err != nil {
			return nil, err
		}
		setup.Version, setup.Attended = Version, true
		bench, err = engine.New(setup)
		return bench, err
	}, options)
	if bench != nil {
		err = errors.Join(err, bench.Close())
	}
	return sessionID, err
}

func showDemo(streams Streams, options tui.Options) error {
	stage, err := demo.Start()
	if err != nil {
		return err
	}
	defer stage.Close()
	fmt.Fprintln(streams.Out, "\nThe model in this demo is scripted. The tools and the sandbox are real.")
	options.Target, options.First, options.Once, options.Export = api.Target{}, api.Prompt{Text: demo.Task}, true, nil
	if _, err := converse(func() (engine.Options, error) { return engine.Options{Config: stage.Config}, nil }, options); err != nil {
		return err
	}
	return stage.Verify()
}

func exportMarkdown(load func() (*config.Config, error), id string) (string, error) {
	cfg, err := load()
	if err != nil {
		return "", err
	}
	store, err := session.Open(cfg.Dirs.Data)
	if err != nil {
		return "", err
	}
	var document strings.Builder
	err = exportSession(Streams{Out: &document, Err: io.Discard}, cfg, store, exportOptions{id: id, format: "md"})
	return document.String(), errors.Join(err, store.Close())
}
