package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/term"
)

// A shell waits for its completions, so a slow provider's models are left out.
const completionTime = 2 * time.Second

// lister returns values, each with a description.
type lister func(ctx context.Context, bench api.Workbench) ([][2]string, error)

// addCompletions teaches every command below root the values of its flags and arguments.
func addCompletions(root *cobra.Command) {
	flags := map[string]lister{"model": knownModels, "agent": knownAgents, "session": knownSessions, "command": knownCommands}
	arguments := map[string]lister{
		"export": knownSessions, "session rename": knownSessions, "session delete": knownSessions,
		"auth login": knownProviders, "auth logout": knownProviders, "models": knownProviders,
	}
	var visit func(cmd *cobra.Command, path string)
	visit = func(cmd *cobra.Command, path string) {
		for name, list := range flags {
			if cmd.Flags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, completeWith(list)) // it fails only if the command has its own
			}
		}
		if list := arguments[path]; list != nil {
			cmd.ValidArgsFunction = completeWith(list)
		}
		for _, child := range cmd.Commands() {
			visit(child, strings.TrimSpace(path+" "+child.Name()))
		}
	}
	visit(root, "")
}

func completeWith(list lister) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (completions []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(context.Background(), completionTime)
		defer cancel()
		bench, err := openBench(config.Options{Env: os.Environ()})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		values, err := list(ctx, bench)
		if errors.Join(err, bench.Close()) != nil && len(values) == 0 {
			return nil, cobra.ShellCompDirectiveError
		}
		// A project names its agents and commands, and the shells' scripts expand what they are given.
		for _, value := range slices.DeleteFunc(values, func(value [2]string) bool { return strings.ContainsFunc(value[0], actsInShell) }) {
			description := strings.FieldsFunc(term.Line(value[1]), func(r rune) bool { return strings.ContainsRune("$`\\<>", r) })
			completions = append(completions, cobra.CompletionWithDesc(value[0], strings.Join(description, "")))
		}
		return completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func actsInShell(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-:@+", r)
}

func knownModels(ctx context.Context, bench api.Workbench) (values [][2]string, err error) {
	models, err := bench.Models(ctx)
	for _, model := range models {
		values = append(values, [2]string{model.Ref, model.Name})
	}
	return values, err
}

func knownProviders(ctx context.Context, bench api.Workbench) (values [][2]string, err error) {
	providers, err := bench.Providers(ctx)
	for _, provider := range providers {
		values = append(values, [2]string{provider.ID, provider.Name})
	}
	return values, err
}

func knownSessions(_ context.Context, bench api.Workbench) (values [][2]string, err error) {
	sessions, err := bench.Sessions(api.SessionQuery{Limit: 50})
	for _, session := range sessions {
		values = append(values, [2]string{session.ID, session.Title})
	}
	return values, err
}

func knownAgents(_ context.Context, bench api.Workbench) (values [][2]string, err error) {
	project, err := bench.Project()
	for _, agent := range project.Agents {
		if !agent.Hidden && agent.Mode != "subagent" {
			values = append(values, [2]string{agent.Name, agent.Description})
		}
	}
	return values, err
}

func knownCommands(_ context.Context, bench api.Workbench) (values [][2]string, err error) {
	project, err := bench.Project()
	for _, command := range project.Commands {
		values = append(values, [2]string{command.Name, command.Description})
	}
	return values, err
}
