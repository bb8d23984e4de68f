// Package cli turns the command line into options, and wires the packages that act on them.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"kilogo/internal/term"
)

// Version is this release's number.
const Version = "0.1.0"

// Streams are the process's standard streams.
type Streams struct {
	In       *os.File
	Out, Err io.Writer
}

// warn tells the user of something that does not stop the command.
func (s Streams) warn(message string) {
	fmt.Fprintln(s.Err, "warning:", term.Text(message))
}

// exitCode ends a command whose failure has been reported already.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Main runs the command that args name and returns the exit code.
func Main(args []string, streams Streams) int {
	out := &output{Writer: streams.Out}
	streams.Out = out
	root := rootCommand(streams)
	// Building every command takes a tenth of the start, which the most frequent ones are spared.
	switch {
	case len(args) == 0:
	case args[0] == "run":
		addCommands(root, runCommand(streams, args))
	case args[0] == "sandbox":
		addCommands(root, sandboxCommands(streams)...)
	default:
		addCommands(root, allCommands(streams, args)...)
	}
	root.SetArgs(args)
	err := cmp.Or(root.Execute(), out.failure())
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(streams.Err, "error:", term.Text(err.Error()))
		return 1
	}
	return 0
}

// Commands returns the tree of commands, from which the manual and the completions are made.
func Commands() *cobra.Command {
	root := rootCommand(Streams{})
	addCommands(root, allCommands(Streams{}, nil)...)
	return root
}

func rootCommand(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use:           "kilogo",
		Short:         "An AI coding agent that works inside a kernel sandbox",
		Version:       Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	acceptKiloFlags(root)
	makeInteractive(root, streams)
	return root
}

func allCommands(streams Streams, args []string) []*cobra.Command {
	return slices.Concat(
		[]*cobra.Command{
			runCommand(streams, args), demoCommand(streams), acpCommand(streams), serveCommand(streams), webCommand(streams), attachCommand(streams),
			worktreeCommand(streams), agentCommand(streams), skillCommand(streams), indexCommand(streams), commitMessageCommand(streams),
		},
		configCommands(streams),
		sandboxCommands(streams),
		providerCommands(streams),
		mcpCommands(streams),
		sessionCommands(streams),
		undoCommands(streams),
	)
}

func addCommands(root *cobra.Command, commands ...*cobra.Command) {
	root.AddCommand(commands...)
	addCompletions(root)
	addExamples(root)
	explainMisuse(root)
}
