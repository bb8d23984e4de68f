package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/confine/console"
	"kilogo/internal/egress"
)

func sandboxCommands(streams Streams) []*cobra.Command {
	return []*cobra.Command{commandGroup("sandbox", "Run a program in the sandbox, and see what the sandbox holds",
		sandboxExecCommand(streams), sandboxStatusCommand(streams), sandboxCheckCommand(streams), sandboxLogCommand(streams),
		sandboxHeldCommand(streams), sandboxApproveCommand(streams), sandboxDiscardCommand(streams), sandboxConnectCommand(streams),
		sandboxPDFCommand(streams),
		sandboxFetchCommand(streams),
	)}
}

// The exit codes by which env(1) tells its own failures from those of its program.
const (
	exitNoSandbox  exitCode = 125
	exitCannotRun  exitCode = 126
	exitNoSuchFile exitCode = 127
)

func sandboxExecCommand(streams Streams) *cobra.Command {
	var flags config.Flags
	var readOnly bool
	cmd := &cobra.Command{
		Use:     "exec [flags] -- PROGRAM [ARGUMENT...]",
		Example: "  kilogo sandbox exec -- make test",
		Short:   "Run a program in the project's sandbox",
		RunE: func(_ *cobra.Command, argv []string) error {
			if len(argv) == 0 {
				return errors.New("name the program to run, as in: kilogo sandbox exec -- make test")
			}
			return sandboxExec(streams, flags, readOnly, argv)
		},
	}
	addConfigFlags(cmd, &flags)
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "make the workspace read-only")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func sandboxExec(streams Streams, flags config.Flags, readOnly bool, argv []string) error {
	out, outIsFile := fileOf(streams.Out)
	errOut, errIsFile := streams.Err.(*os.File)
	if !outIsFile || !errIsFile {
		return errors.New("a program's output needs a file, a pipe or a terminal")
	}
	user := console.New(streams.In, out, errOut)
	cfg, err := loadConfig(streams, "", flags)
	if err != nil {
		user.Tell(err.Error())
		return exitNoSandbox
	}
	if !cfg.Sandbox.Enabled && !flags.NoSandbox {
		user.Tell("sandbox.enabled is false in your configuration; set it to true, or pass --no-sandbox to run the program unconfined")
		return exitNoSandbox
	}
	opts := confine.Options{
		Config: cfg, Session: "exec-" + time.Now().Format("20060102-150405.000"),
		ReadOnly: readOnly, Direct: true, Notify: user.Tell,
	}
	if user.CanAsk() {
		opts.Ask = user.Ask
	}
	outliveBrokenPipes()
	box := confine.Start(opts)
	defer func() {
		if err := box.Close(); err != nil {
			user.Tell(err.Error())
		}
	}()
	user.CatchSignals()
	if err := box.Ready(); err != nil {
		user.Tell(err.Error())
		return exitNoSandbox
	}
	code, err := user.Run(box, argv, cfg.Dir)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		user.Tell(fmt.Sprintf("%v; a program outside the project and PATH needs --allow-read", err))
		return exitNoSuchFile
	}
	if err != nil {
		user.Tell(err.Error())
		return exitCannotRun
	}
	if code != 0 {
		return exitCode(code)
	}
	return nil
}

// sandboxConnectCommand runs inside the sandbox: as ssh's ProxyCommand, and as the check's client.
func sandboxConnectCommand(streams Streams) *cobra.Command {
	var direct bool
	cmd := &cobra.Command{
		Use: "connect HOST PORT", Short: "Join the standard streams to a host, through the sandbox's proxy",
		Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			address := net.JoinHostPort(args[0], args[1])
			if proxy := os.Getenv("HTTPS_PROXY"); proxy != "" && !direct {
				return egress.Tunnel(cmd.Context(), proxy, address, streams.In, streams.Out)
			}
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer conn.Close()
			go io.Copy(conn, streams.In) //nolint:errcheck // a broken connection shows in the other direction
			_, err = io.Copy(streams.Out, conn)
			return err
		},
	}
	cmd.Flags().BoolVar(&direct, "direct", false, "do not use the proxy")
	return cmd
}
