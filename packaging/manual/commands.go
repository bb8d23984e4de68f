// Package manual turns the commands and the settings into reference pages. It is not part of the program.
package manual

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const generated = "<!-- Written by `make docs` from the code. Do not edit. -->\n\n"

// listed returns cmd and the commands below it that its help shows.
func listed(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, member := range members(cmd) {
		all = append(all, listed(member)...)
	}
	return all
}

func members(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(member *cobra.Command) bool { return !member.IsAvailableCommand() })
}

// option is a flag as the help shows it.
type option struct{ name, meaning string }

func options(cmd *cobra.Command) []option {
	var all []option
	add := func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.NoOptDefVal != "" && value != "" {
			name = "--" + flag.Name + "[=" + value + "]"
		}
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			meaning += " (default: " + flag.DefValue + ")"
		}
		all = append(all, option{name, meaning})
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return all
}

func usage(cmd *cobra.Command) string {
	if !cmd.Runnable() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.UseLine()
}

func description(cmd *cobra.Command) string {
	return strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+"."))
}

func examples(cmd *cobra.Command) string {
	return strings.TrimPrefix(strings.ReplaceAll(cmd.Example, "\n  ", "\n"), "  ")
}

func slug(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// Commands returns the command reference in Markdown.
func Commands(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString(generated + "# Commands\n\n`kilogo COMMAND --help` and the man pages say the same.\n\n")
	for _, cmd := range listed(root) {
		fmt.Fprintf(&page, "%s %s\n\n", strings.Repeat("#", min(max(2, len(strings.Fields(cmd.CommandPath()))), 3)), cmd.CommandPath())
		// Cobra's own long texts are laid out for a terminal, and docs/install.md covers their subject.
		if strings.HasPrefix(cmd.CommandPath(), "kilogo completion") {
			page.WriteString(cmd.Short + ".\n\n")
		} else {
			page.WriteString(prose(description(cmd)) + "\n\n")
		}
		if cmd.Runnable() {
			fmt.Fprintf(&page, "Usage: `%s`\n\n", usage(cmd))
		}
		if len(cmd.Aliases) > 0 {
			fmt.Fprintf(&page, "Also: `%s`\n\n", strings.Join(cmd.Aliases, "`, `"))
		}
		var flags, commands [][]string
		for _, o := range options(cmd) {
			flags = append(flags, []string{"`" + o.name + "`", prose(o.meaning)})
		}
		for _, member := range members(cmd) {
			commands = append(commands, []string{fmt.Sprintf("[`%s`](#%s)", member.Name(), slug(member)), prose(member.Short)})
		}
		page.WriteString(table([]string{"Command", "Does"}, commands) + table([]string{"Flag", "Meaning"}, flags))
		if cmd.Runnable() {
			fmt.Fprintf(&page, "```sh\n%s\n```\n\n", examples(cmd))
		}
	}
	return strings.TrimSuffix(page.String(), "\n")
}
