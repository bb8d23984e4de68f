package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kilogo/internal/api"
	"kilogo/internal/commands"
	"kilogo/internal/config"
	"kilogo/internal/engine"
	"kilogo/internal/headless"
)

var (
	errForkAlone = errors.New("--fork needs a session to copy; add --continue or --session ID")
	errCloudFork = errors.New("--cloud-fork is not supported; export the session from Kilo, and use `kilogo import`")
)

type runOptions struct {
	headless.Options
	flags                 config.Flags
	attempts              int
	worktree              string
	dir, format           string
	files                 []string
	thinking, interactive bool
	share, cloudFork      bool
	attach                attachment
}

func runCommand(streams Streams, args []string) *cobra.Command {
	var options runOptions
	cmd := &cobra.Command{
		Use:   "run [message...]",
		Short: "Do a task in the sandbox, and exit",
		Example: `  kilogo run "fix the failing test"
  git diff | kilogo run --agent ask "review this"
  kilogo run --continue --check "go test ./..." "now handle empty input"`,
		RunE: func(_ *cobra.Command, words []string) error {
			if options.Prompt.Text = strings.Join(words, " "); options.Prompt.Command != "" {
				options.Prompt.Text = commands.JoinArguments(words)
			}
			return run(streams, options)
		},
	}
	// A script that asked for events gets one even for a flag that cannot be parsed.
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		format := slices.Index(args, "--format") + 1
		wantsJSON := slices.Contains(args, "--format=json") || format > 0 && format < len(args) && args[format] == "json"
		printer := headless.Printer{Out: streams.Out, Err: streams.Err, JSON: wantsJSON}
		return reported(printer.Fail(flagError(cmd, err)))
	})
	addConfigFlags(cmd, &options.flags)
	options.bind(cmd.Flags())
	return cmd
}

func (o *runOptions) bind(set *pflag.FlagSet) {
	set.StringVarP(&o.Prompt.Model, "model", "m", "", "use this `provider/model`")
	set.StringVar(&o.Prompt.Variant, "variant", "", "use this variant of the model, such as the reasoning `effort` high")
	set.StringVar(&o.Prompt.Agent, "agent", "", "work as agent `NAME`: code, debug, plan, ask or one of your own")
	set.StringVar(&o.Prompt.Command, "command", "", "run command `NAME`, with the message as its arguments")
	set.StringArrayVarP(&o.files, "file", "f", nil, "attach a text file or image at `PATH` (repeatable)")
	set.BoolVarP(&o.Target.Continue, "continue", "c", false, "continue this folder's latest session")
	set.StringVarP(&o.Target.SessionID, "session", "s", "", "continue session `ID`")
	set.BoolVar(&o.Target.Fork, "fork", false, "with --continue or --session, go on in a copy")
	set.StringVar(&o.Target.Title, "title", "", "the session's `title` (default: the start of the message)")
	set.StringVar(&o.dir, "dir", "", "work in this `folder`")
	set.StringVar(&o.format, "format", "default", "print `default` text, or json events")
	set.BoolVar(&o.thinking, "thinking", false, "show the model's reasoning")
	set.BoolVarP(&o.interactive, "interactive", "i", false, "ask for approvals and further messages on the terminal")
	set.BoolVar(&o.Auto, "auto", false, "approve what permission rules ask about; never widens the sandbox")
	set.StringVar(&o.Prompt.Check, "check", "", "finish only once this shell `command` passes in the sandbox")
	set.IntVar(&o.attempts, "attempts", 0, "make `N` attempts in worktrees of their own, and rank them by --check")
	set.StringVar(&o.worktree, "worktree", "", "work in the git worktree `NAME`, which is made if need be")
	set.IntVar(&o.Prompt.MaxSteps, "max-steps", 0, "stop after `N` model calls")
	set.Float64Var(&o.Prompt.MaxCost, "max-cost", 0, "stop after spending this many US `dollars`")
	set.StringVar(&o.attach.url, "attach", "", "let the server at `URL` do the work")
	o.attach.bind(set)

	// The rest of Kilo's flags, so that its command lines get an answer that fits.
	kilo := pflag.NewFlagSet("", pflag.ContinueOnError)
	kilo.BoolVar(&o.Auto, "yolo", false, "")
	kilo.BoolVar(&o.Auto, "dangerously-skip-permissions", false, "")
	kilo.BoolVar(&o.share, "share", false, "")
	kilo.BoolVar(&o.cloudFork, "cloud-fork", false, "")
	kilo.Int("port", 0, "")
	kilo.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	set.AddFlagSet(kilo)
}

func (o *runOptions) check(streams Streams) error {
	switch {
	case o.format != "default" && o.format != "json":
		return fmt.Errorf("--format is %q; use default or json", o.format)
	case o.Target.Fork && !o.Target.Continue && o.Target.SessionID == "":
		return errForkAlone
	case o.Prompt.MaxSteps < 0 || !(o.Prompt.MaxCost >= 0):
		return errors.New("--max-steps and --max-cost must be positive, or 0 for no limit")
	case o.cloudFork:
		return errCloudFork
	case o.interactive && !isTerminal(streams.In):
		return errors.New("--interactive needs a terminal as standard input; leave it out, and attach files with --file")
	}
	return o.checkAttempts()
}

func run(streams Streams, options runOptions) error {
	printer := &headless.Printer{
		Out: streams.Out, Err: streams.Err,
		JSON: options.format == "json", Thinking: options.thinking, Live: isTerminal(streams.Out),
	}
	if options.attach.url != "" {
		return reported(runAttached(streams, printer, options))
	}
	cfg, err := options.prepare(streams)
	if err != nil {
		return reported(printer.Fail(err))
	}
	if options.attempts > 0 {
		return reported(printer.Fail(runAttempts(streams, cfg, printer, options)))
	}
	var reload func() (*config.Config, error)
	if options.interactive {
		reload = reloader(cfg, options.flags)
	}
	return drive(engine.Options{Config: cfg, Reload: reload}, printer, options.Options)
}

// drive runs an engine from start to end.
func drive(setup engine.Options, printer *headless.Printer, options headless.Options) error {
	setup.Version, setup.Attended = Version, options.Person != nil
	sessions, err := engine.New(setup)
	if err != nil {
		return reported(printer.Fail(err))
	}
	outliveBrokenPipes()
	err = runUntilTerminated(sessions, printer, options)
	return reported(errors.Join(err, printer.Fail(sessions.Close())))
}

func (o *runOptions) prepare(streams Streams) (*config.Config, error) {
	if err := o.check(streams); err != nil {
		return nil, err
	}
	dir, err := enterWorktree(streams, o.dir, o.flags, o.worktree)
	if err != nil {
		return nil, err
	}
	cfg, err := loadConfig(streams, dir, o.flags)
	if err != nil {
		return nil, err
	}
	return cfg, o.gatherInput(streams, o.dir)
}

// gatherInput completes the prompt from files in dir, and from standard input.
func (o *runOptions) gatherInput(streams Streams, dir string) (err error) {
	if o.share {
		streams.warn("--share does nothing: kilogo uploads no session. `kilogo export --format html` makes a page to pass on")
	}
	if o.Prompt.Files, err = readAttachments(dir, o.files); err != nil {
		return err
	}
	if o.interactive {
		o.Person = streams.In
		return nil
	}
	if o.Prompt.Piped, err = pipedInput(streams, o.Prompt.Text != "" || o.Prompt.Command != ""); err != nil {
		return err
	}
	if strings.TrimSpace(o.Prompt.Text+o.Prompt.Piped) == "" && o.Prompt.Command == "" {
		example := `"fix the failing test"`
		if o.Target.Continue {
			example = `--continue "go on"`
		}
		return errors.New("there is no message; give one, as in: kilogo run " + example)
	}
	return nil
}

// runUntilTerminated lets Ctrl-C end a turn, and the other signals the conversation too.
func runUntilTerminated(engine api.Engine, printer *headless.Printer, options headless.Options) error {
	ctx, stop := untilTerminated()
	defer stop()
	options.Turn = func(whole context.Context) (context.Context, context.CancelFunc) {
		return untilSignal(whole, os.Interrupt)
	}
	return headless.Run(ctx, engine, printer, options)
}

func untilInterrupted() (context.Context, context.CancelFunc) { return untilTerminated(os.Interrupt) }

func untilTerminated(orBy ...os.Signal) (context.Context, context.CancelFunc) {
	signals := append([]os.Signal{syscall.SIGTERM}, orBy...)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return untilSignal(context.Background(), signals...)
}

// untilSignal returns a context that the first signal cancels. The second has its usual effect.
func untilSignal(parent context.Context, signals ...os.Signal) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// outliveBrokenPipes keeps a write to a closed pipe from killing kilogo before a turn's checkpoint or
// the sandbox's last check is complete. It lasts until the exit, as a reply may be on its way until then.
// Unlike an ignored signal, a caught one is not passed down to commands.
func outliveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// reported turns an error that the user has seen into an exit code.
func reported(err error) error {
	if err != nil {
		return exitCode(1)
	}
	return nil
}
