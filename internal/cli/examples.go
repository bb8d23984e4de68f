package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
)

// addExamples gives examples to the commands that Cobra makes, and to groups those of their members.
func addExamples(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	made := map[string]string{
		"kilogo help":                  "  kilogo help session list",
		"kilogo completion bash":       "  source <(kilogo completion bash)",
		"kilogo completion zsh":        "  source <(kilogo completion zsh)",
		"kilogo completion fish":       "  kilogo completion fish | source",
		"kilogo completion powershell": "  kilogo completion powershell | Out-String | Invoke-Expression",
	}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		var members []string
		for _, member := range cmd.Commands() {
			if visit(member); !member.Hidden {
				first, _, _ := strings.Cut(member.Example, "\n")
				members = append(members, first)
			}
		}
		if cmd.Example == "" {
			cmd.Example = cmp.Or(made[cmd.CommandPath()], strings.Join(members, "\n"))
		}
	}
	visit(root)
}
