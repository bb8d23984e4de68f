package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/migrate"
	"kilogo/internal/session"
	"kilogo/internal/term"
)

func migrateCommand(streams Streams) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "migrate [PATH...]",
		Example: "  kilogo migrate --dry-run\n  kilogo migrate",
		Short:   "Bring over Kilo's sessions, and Kilo 5's tasks and settings",
		Long: `Bring over Kilo's sessions, and Kilo 5's tasks and settings. Nothing of Kilo's is changed, and
running it again adds only what is new.

With no PATH it looks where Kilo 7 and Kilo 5 keep their data. A PATH is a database of Kilo 7, a
storage folder of Kilo 5, or a settings export of Kilo 5, which is where its profiles and keys are.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			return withSessions(streams, func(cfg *config.Config, store *session.Store) error {
				report := &migrationReport{out: streams.Out, dryRun: dryRun}
				options := migrate.Options{Config: cfg, Store: store, DryRun: dryRun, Paths: paths, Source: report.source, Found: report.found}
				if err := migrate.Run(cmd.Context(), options); err != nil {
					return err
				}
				return report.finish()
			})
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be carried over")
	return cmd
}

// migrationReport names each thing, but counts the sessions that went well: there may be thousands.
type migrationReport struct {
	out    io.Writer
	dryRun bool

	sources, failures int
	carried, present  int // sessions of the current source
}

func (r *migrationReport) source(description string) {
	r.countSessions()
	r.sources++
	fmt.Fprintln(r.out, "From", term.Line(description))
}

func (r *migrationReport) found(item migrate.Item) {
	switch {
	case item.Kind == "session" && item.Status == migrate.Carried:
		r.carried++
	case item.Kind == "session" && item.Status == migrate.Present:
		r.present++
	default:
		r.print(item)
	}
}

func (r *migrationReport) print(item migrate.Item) {
	labels := map[migrate.Status]string{migrate.Carried: "carried", migrate.Present: "already here", migrate.LeftOut: "not carried", migrate.Failed: "FAILED"}
	if r.dryRun {
		labels[migrate.Carried] = "would carry"
	}
	if item.Status == migrate.Failed {
		r.failures++
	}
	fmt.Fprintf(r.out, "  %-13s %s\n", labels[item.Status], term.Line(strings.TrimSuffix(item.Kind+" "+item.Name+": "+item.Why, ": ")))
}

func (r *migrationReport) countSessions() {
	for status, count := range []int{migrate.Carried: r.carried, migrate.Present: r.present} {
		noun := "sessions"
		if count == 1 {
			noun = "session"
		}
		if count > 0 {
			r.print(migrate.Item{Kind: fmt.Sprint(count), Name: noun, Status: migrate.Status(status)})
		}
	}
	r.carried, r.present = 0, 0
}

func (r *migrationReport) finish() error {
	r.countSessions()
	switch {
	case r.failures > 0:
		return fmt.Errorf("%d could not be read or stored, as marked above; the rest is done, and running it again is safe", r.failures)
	case r.sources == 0:
		fmt.Fprintln(r.out, "Found nothing of Kilo's in the usual places. Name a database, a storage folder or a settings export: kilogo migrate PATH")
	case r.dryRun:
		fmt.Fprintln(r.out, "Nothing was changed.")
	}
	return nil
}
