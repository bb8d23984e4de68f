package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/confine/guard"
	"kilogo/internal/term"
)

func loadHeld(streams Streams) (*config.Config, []guard.Held, error) {
	cfg, err := loadConfig(streams, "", config.Flags{})
	if err != nil {
		return nil, nil, err
	}
	held, err := guard.ListHeld(confine.Store(cfg))
	return cfg, held, err
}

func sandboxHeldCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "held", Short: "Show the changes to protected files that the sandbox took back", Args: cobra.NoArgs,
		Example: "  kilogo sandbox held",
		RunE: func(*cobra.Command, []string) error {
			_, all, err := loadHeld(streams)
			if err == nil && len(all) == 0 {
				fmt.Fprintln(streams.Out, "No change is held for this project.")
			}
			for _, held := range all {
				fmt.Fprintf(streams.Out, "%s  %s  %s\n%s\n", held.ID(), held.Time.Local().Format(time.DateTime), term.Line(held.Path), term.Text(held.Diff()))
			}
			return err
		},
	}
}

func sandboxApproveCommand(streams Streams) *cobra.Command {
	return heldActionCommand(streams, "approve", "Make held changes after all", "Applied", guard.Held.Approve)
}

func sandboxDiscardCommand(streams Streams) *cobra.Command {
	return heldActionCommand(streams, "discard", "Forget held changes", "Discarded", guard.Held.Discard)
}

func heldActionCommand(streams Streams, name, short, done string, act func(held guard.Held, store string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID|FILE...", Short: short,
		Example: "  kilogo sandbox " + name + " kilo.json",
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 {
				return fmt.Errorf("name the changes to %s; `kilogo sandbox held` shows them", name)
			}
			cfg, all, err := loadHeld(streams)
			if err != nil {
				return err
			}
			for _, name := range names {
				matches := slices.DeleteFunc(slices.Clone(all), func(held guard.Held) bool {
					return held.ID() != name && held.Path != name && held.Path != filepath.Join(cfg.Dir, name)
				})
				if len(matches) != 1 {
					return fmt.Errorf("%d held changes match %s; take one's id from `kilogo sandbox held`", len(matches), name)
				}
				if err := act(matches[0], confine.Store(cfg)); err != nil {
					return err
				}
				fmt.Fprintln(streams.Out, done, "the change to", term.Line(matches[0].Path))
			}
			return nil
		},
	}
}
