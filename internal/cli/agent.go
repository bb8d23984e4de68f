package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kilogo/internal/config"
	"kilogo/internal/policy"
	"kilogo/internal/roles"
	"kilogo/internal/term"
)

func agentCommand(streams Streams) *cobra.Command {
	return commandGroup("agent", "List and create agents", agentListCommand(streams), agentCreateCommand(streams))
}

type agentRow struct {
	Name        string        `json:"name"`
	Mode        string        `json:"mode"`
	Description string        `json:"description"`
	Model       string        `json:"model,omitempty"`
	Permission  []policy.Rule `json:"permission,omitempty"` // its own, beyond the general rules
}

func agentRows(cfg *config.Config) (rows []agentRow) {
	_, general, _ := cfg.Rules("")
	for _, role := range roles.All(cfg) {
		_, tighten, _ := cfg.Rules(role.Name)
		own := slices.Concat(role.Limits, role.Permission, tighten[len(general):])
		rows = append(rows, agentRow{role.Name, cmp.Or(role.Mode, "all"), role.Description, role.Model, own})
	}
	return rows
}

func agentListCommand(streams Streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the agents that apply here", Args: cobra.NoArgs,
		Example: "  kilogo agent list",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := loadConfig(streams, "", config.Flags{})
			if err != nil {
				return err
			}
			if asJSON {
				return writeIndented(streams.Out, agentRows(cfg))
			}
			table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
			for _, row := range agentRows(cfg) {
				fmt.Fprintf(table, "%s\t(%s)\t%.100s\n", term.Line(row.Name), row.Mode, term.Line(row.Description))
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each agent's own rules")
	return cmd
}

func agentCreateCommand(streams Streams) *cobra.Command {
	var draft roles.Draft
	var dir string
	var global bool
	cmd := &cobra.Command{
		Use: "create [NAME]", Short: "Write a new agent's Markdown file", Args: cobra.MaximumNArgs(1),
		Example: `  kilogo agent create reviewer --description "Reviews changes" --tools read,grep,glob`,
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := config.Locate(config.Options{Env: os.Environ()})
			if err != nil {
				return err
			}
			if draft.Name = strings.Join(args, ""); global {
				dir = cfg.Dirs.Config
			}
			// The user's own folder may well be a link into their dotfiles.
			if resolved, err := filepath.EvalSymlinks(dir); dir != "" && err == nil {
				dir = resolved
			}
			if dir, err = filepath.Abs(cmp.Or(dir, filepath.Join(cfg.Root, ".kilo"))); err != nil {
				return err
			}
			file, err := draft.Create(dir)
			if err == nil {
				fmt.Fprintln(streams.Out, term.Line(file))
			}
			return err
		},
	}
	set := cmd.Flags()
	set.StringVar(&draft.Description, "description", "", "what the agent is for")
	set.StringVar(&draft.Prompt, "prompt", "", "its instructions (default: made from the description)")
	set.StringVar(&draft.Mode, "mode", "all", "who can choose it: you (primary), other agents (subagent) or all")
	set.StringVarP(&draft.Model, "model", "m", "", "its model, as `provider/model`")
	set.StringSliceVar(&draft.Tools, "tools", nil, "the only tools that it has, such as read,grep,glob")
	set.StringVar(&dir, "path", "", "the configuration `folder` to write in (default: the project's .kilo)")
	set.BoolVar(&global, "global", false, "write in your own configuration folder")
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "permissions", "tools", 1)) // Kilo has both
	})
	cmd.MarkFlagsMutuallyExclusive("path", "global")
	return cmd
}
