package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// advice is a complaint about arguments that says more than the command's form would.
type advice string

func (a advice) Error() string { return string(a) }

// explainMisuse has every command answer a wrong argument or flag with what it does take.
func explainMisuse(root *cobra.Command) {
	root.SetFlagErrorFunc(flagError)
	var visit func(parent *cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if !cmd.Runnable() { // cobra would print the help and succeed, whatever follows
				cmd.Args, cmd.RunE = cobra.NoArgs, showHelp
			}
			if check := cmd.Args; check != nil {
				cmd.Args = func(cmd *cobra.Command, args []string) error {
					err := check(cmd, args)
					if _, explained := errors.AsType[advice](err); err == nil || explained {
						return err
					}
					return argumentError(cmd, args)
				}
			}
			visit(cmd)
		}
	}
	visit(root)
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if _, unparsed := errors.AsType[*strconv.NumError](err); unparsed {
			kinds := map[string]string{"bool": "true or false", "uint": "a whole number from 0", "float64": "a number"}
			kind, named := kinds[invalid.GetFlag().Value.Type()]
			if !named {
				kind = "a whole number"
			}
			err = fmt.Errorf("--%s takes %s, not %q", invalid.GetFlag().Name, kind, invalid.GetValue())
		}
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// argumentError does not quote the arguments of a command that has no others below it: one may be a key.
func argumentError(cmd *cobra.Command, args []string) error {
	if !cmd.HasAvailableSubCommands() || strings.Contains(cmd.Use, " ") || len(args) == 0 {
		example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
		return fmt.Errorf("wrong arguments; the form is `%s`, as in: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"), example)
	}
	if meant := usualName(cmd.Name() + " " + args[0]); meant != "" {
		return fmt.Errorf("unknown command %q for %q; did you mean `kilogo %s`?", args[0], cmd.CommandPath(), meant)
	}
	var names []string
	for _, member := range cmd.Commands() {
		if member.IsAvailableCommand() {
			names = append(names, member.Name())
		}
	}
	return fmt.Errorf("unknown command %q for %q; it has %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
}

// usualName returns how kilogo does what other programs have this command for, or "".
func usualName(command string) string {
	switch command {
	case "version":
		return "--version"
	case "login", "logout":
		return "auth " + command
	case "init", "review":
		return "run /" + command
	case "resume", "continue":
		return "--continue"
	case "config get", "config list", "config show":
		return "debug config"
	case "mcp remove", "mcp rm", "mcp delete":
		return "config unset mcp.NAME"
	}
	return ""
}
