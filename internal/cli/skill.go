package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/download"
	"kilogo/internal/skills"
	"kilogo/internal/term"
)

func skillCommand(streams Streams) *cobra.Command {
	return commandGroup("skill", "Add, list and remove skills", skillAddCommand(streams), skillListCommand(streams), skillRemoveCommand(streams))
}

func skillAddCommand(streams Streams) *cobra.Command {
	var order skills.Order
	cmd := &cobra.Command{
		Use:     "add SOURCE [NAME...]",
		Example: "  kilogo skill add https://example.org/team/skills.git release-notes",
		Short:   "Install skills from a git address, a folder, an archive or, by name, Kilo's marketplace",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := config.Locate(config.Options{Env: os.Environ()})
			if err != nil {
				return err
			}
			ctx, stop := untilInterrupted()
			defer stop()
			order.Source, order.Names = args[0], args[1:]
			added, warnings, err := skills.Install(ctx, cfg, order)
			for _, warning := range warnings {
				streams.warn(warning)
			}
			for _, skill := range added {
				fmt.Fprintf(streams.Out, "Added %s in %s\n", term.Line(skill.Name), term.Line(filepath.Dir(skill.File)))
			}
			if err != nil {
				return fmt.Errorf("cannot add from %s: %w", download.Shown(order.Source), err)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&order.Project, "project", false, "install in this project's .kilo/skills, and not for all your projects")
	cmd.Flags().BoolVar(&order.All, "all", false, "install every skill that the source has")
	cmd.Flags().BoolVar(&order.Replace, "force", false, "replace a skill of the same name")
	return cmd
}

func skillListCommand(streams Streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the skills that apply here", Args: cobra.NoArgs,
		Example: "  kilogo skill list",
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := loadConfig(streams, "", config.Flags{})
			if err != nil {
				return err
			}
			stale := skills.Refresh(cmd.Context(), cfg)
			all, warnings := skills.Find(cfg)
			for _, warning := range append(stale, warnings...) {
				streams.warn(warning)
			}
			switch {
			case asJSON:
				return writeIndented(streams.Out, append([]skills.Skill{}, all...))
			case len(all) == 0:
				fmt.Fprintln(streams.Err, "There are no skills; add one with `kilogo skill add`.")
			}
			table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
			for _, skill := range all {
				if skill.Agent != "" {
					skill.Name += " (" + skill.Agent + " only)"
				}
				fmt.Fprintf(table, "%s\t%.60s\t%s\n", term.Line(skill.Name), term.Line(skill.Description), term.Line(filepath.Dir(skill.File)))
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func writeIndented(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func skillRemoveCommand(streams Streams) *cobra.Command {
	var project bool
	cmd := &cobra.Command{
		Use: "remove NAME", Aliases: []string{"rm"}, Short: "Delete an installed skill", Args: cobra.ExactArgs(1),
		Example: "  kilogo skill remove release-notes",
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := loadConfig(streams, "", config.Flags{})
			if err != nil {
				return err
			}
			dir, err := skills.Remove(cfg, args[0], project)
			if err == nil {
				fmt.Fprintln(streams.Out, "Removed", term.Line(dir))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "from this project's .kilo/skills")
	return cmd
}
