package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/session"
	"kilogo/internal/term"
	"kilogo/internal/usage"
)

const everyRow = math.MaxInt32

type statsOptions struct {
	days, tools, models uint
	project, format     string
	byDays, byProject   bool
}

func statsCommand(streams Streams) *cobra.Command {
	var options statsOptions
	cmd := &cobra.Command{
		Use: "stats", Short: "Add up the tokens, cost and tool calls of stored sessions", Args: cobra.MaximumNArgs(1),
		Example: "  kilogo stats --days 7 --models",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 { // a flag whose value is optional leaves `--models 3`'s as an argument
				count, err := strconv.ParseUint(args[0], 10, 31)
				if err != nil || options.models != everyRow {
					return fmt.Errorf("stats takes no argument %q; see `kilogo stats --help`", args[0])
				}
				options.models = uint(count)
			}
			if options.format != "table" && options.format != "json" {
				return fmt.Errorf("--format takes table or json, not %q", options.format)
			}
			options.byDays, options.byProject = cmd.Flags().Changed("days"), cmd.Flags().Changed("project")
			return withSessions(streams, func(cfg *config.Config, store *session.Store) error {
				return showStats(streams, cfg, store, options)
			})
		},
	}
	flags := cmd.Flags()
	flags.UintVar(&options.days, "days", 0, "count only the last `N` days; 0 is today")
	flags.UintVar(&options.tools, "tools", 0, "show only the `N` most used tools")
	flags.UintVar(&options.models, "models", 0, "show the models, or the `N` most used")
	flags.Lookup("models").NoOptDefVal = strconv.Itoa(everyRow)
	flags.StringVar(&options.project, "project", "", "count only the project with this `ID`, or with \"\" the current one")
	flags.StringVar(&options.format, "format", "table", "table or json")
	return cmd
}

func showStats(streams Streams, cfg *config.Config, store *session.Store, options statsOptions) error {
	query := session.Query{Nested: true}
	var since int64
	if now := time.Now(); options.byDays && options.days == 0 {
		since = time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.Local).UnixMilli()
	} else if options.byDays {
		since = now.AddDate(0, 0, -int(min(options.days, 100_000))).UnixMilli()
	}
	if since != 0 {
		query.Since = since - (24 * time.Hour).Milliseconds() // a session is dated by the start of its last turn
	}
	if options.byProject && options.project == "" {
		query.Within = cfg.Root
	}
	sessions, err := store.List(query)
	if err != nil {
		return err
	}
	if options.project != "" {
		sessions = slices.DeleteFunc(sessions, func(s api.Session) bool { return s.ProjectID != options.project })
	}
	report, unread := usage.Sum(store, sessions, since)
	if options.format == "json" {
		return errors.Join(printIndented(streams.Out, report), unread)
	}
	return errors.Join(printStats(streams.Out, report, options), unread)
}

func printStats(out io.Writer, report usage.Report, options statsOptions) error {
	days := max(1, math.Ceil(float64(report.Last-report.First)/float64((24*time.Hour).Milliseconds())))
	if options.byDays {
		days = float64(max(1, options.days))
	}
	tokens := report.Tokens
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Sessions\t%d\nMessages\t%d\nDays\t%.0f\n", report.Sessions, report.Messages, days)
	fmt.Fprintf(table, "Cost\t$%.2f\nCost per day\t$%.2f\n", report.Cost, report.Cost/days)
	fmt.Fprintf(table, "Tokens per session\t%d on average, median %d\n", tokens.Total/max(1, report.Sessions), report.MedianTokens)
	fmt.Fprintf(table, "Input tokens\t%d\nOutput tokens\t%d\nReasoning tokens\t%d\nCache reads\t%d\nCache writes\t%d\n",
		tokens.Input, tokens.Output, tokens.Reasoning, tokens.Cache.Read, tokens.Cache.Write)
	for i, name := range mostUsed(report.Models, options.models, func(t usage.Total) int { return t.Replies }) {
		if i == 0 {
			fmt.Fprint(table, "\nMODEL\tREPLIES\tINPUT\tOUTPUT\tCACHE READS\tCACHE WRITES\tCOST\n")
		}
		used := report.Models[name]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t$%.4f\n", term.Line(cmp.Or(name, "(unknown)")), used.Replies, used.Tokens.Input,
			used.Tokens.Output+used.Tokens.Reasoning, used.Tokens.Cache.Read, used.Tokens.Cache.Write, used.Cost)
	}
	for i, name := range mostUsed(report.Tools, cmp.Or(options.tools, everyRow), func(calls int) int { return calls }) {
		if i == 0 {
			fmt.Fprint(table, "\nTOOL\tCALLS\n")
		}
		fmt.Fprintf(table, "%s\t%d\n", term.Line(name), report.Tools[name])
	}
	return table.Flush()
}

func mostUsed[V any](rows map[string]V, limit uint, uses func(V) int) []string {
	names := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(uses(rows[b])-uses(rows[a]), cmp.Compare(a, b)) })
	return names[:min(uint(len(names)), limit)]
}
