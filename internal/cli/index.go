package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/engine"
	"kilogo/internal/index"
	"kilogo/internal/index/outline"
	"kilogo/internal/secret"
	"kilogo/internal/term"
	"kilogo/internal/tools/codesearch"
	"kilogo/internal/workspace"
)

// indexer is what the index commands work with.
type indexer struct {
	index.Finder
	ws      *workspace.Dir
	streams Streams
	// clear takes the line of progress off the terminal.
	clear func()
}

func indexCommand(streams Streams) *cobra.Command {
	command := func(use, short, example string, run func(context.Context, indexer, []string) error) *cobra.Command {
		var flags config.Flags
		cmd := &cobra.Command{Use: use, Short: short, Example: example, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			err := withIndex(streams, flags, func(x indexer) error { return run(ctx, x, args) })
			if ctx.Err() != nil {
				fmt.Fprintln(streams.Err, "Interrupted. The next build or search goes on from here.")
				return exitCode(130)
			}
			return err
		}}
		cmd.Flags().BoolVar(&flags.NoSandbox, "no-sandbox", false, "read the files without the sandbox")
		return cmd
	}
	var query index.Query
	search := command("search [flags] QUERY...", "Print the paths and lines of the code that fits a question best",
		"  kilogo index search --limit 5 where are failed requests retried",
		func(ctx context.Context, x indexer, args []string) error {
			query.Text = strings.Join(args, " ")
			return x.search(ctx, query)
		})
	search.Args = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("limit") && (query.Limit < 1 || query.Limit > index.MaxResults) {
			return advice(fmt.Sprintf("--limit must be between 1 and %d", index.MaxResults))
		}
		if strings.TrimSpace(strings.Join(args, "")) == "" {
			return advice("say what to look for, as in: kilogo index search where are failed requests retried")
		}
		return nil
	}
	search.Flags().IntVar(&query.Limit, "limit", 0, "print at most `N` results (default: indexing.searchMaxResults, or 8)")
	search.Flags().StringVar(&query.Within, "path", "", "search only this file or `FOLDER` (default: the current one)")
	return commandGroup("index", "Build and search the project's code index",
		command("build", "Build the index, or bring it up to date", "  kilogo index build", func(ctx context.Context, x indexer, _ []string) error {
			err := x.Build(ctx)
			if x.clear(); err != nil {
				return err
			}
			return x.status(ctx)
		}),
		command("status", "Show what the index holds", "  kilogo index status", func(ctx context.Context, x indexer, _ []string) error { return x.status(ctx) }),
		search,
	)
}

func withIndex(streams Streams, flags config.Flags, use func(indexer) error) (err error) {
	cfg, err := loadConfig(streams, "", flags)
	if err != nil {
		return err
	}
	masker := &secret.Masker{}
	eng, err := engine.New(engine.Options{Config: cfg, Version: Version, Masker: masker})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, eng.Close()) }()
	err = eng.WithIndex(func(finder index.Finder, ws *workspace.Dir) error {
		x := indexer{Finder: finder, ws: ws, streams: streams, clear: func() {}}
		x.Progress = index.Every(5*time.Second, func(stage string) { fmt.Fprintln(streams.Err, stage) })
		if isTerminal(streams.Err) {
			const erase = "\r\x1b[K"
			x.Progress = index.Every(100*time.Millisecond, func(stage string) { fmt.Fprint(streams.Err, erase+stage) })
			x.clear = func() { fmt.Fprint(streams.Err, erase) }
		}
		return use(x)
	})
	if err != nil {
		return errors.New(masker.Mask(err.Error()))
	}
	return nil
}

func (x indexer) search(ctx context.Context, query index.Query) (err error) {
	if query.Within, err = codesearch.Scope(x.ws, query.Within); err != nil {
		return err
	}
	hits, note, err := x.Find(ctx, query)
	if x.clear(); err != nil {
		return err
	}
	if note != "" {
		x.streams.warn(x.Mask(note))
	}
	for _, hit := range hits {
		line := fmt.Sprintf("%s:%d-%d  %s", x.ws.Name(filepath.Join(x.ws.Root(), hit.Path)), hit.Start, hit.End, hit.Name)
		fmt.Fprintln(x.streams.Out, term.Line(strings.TrimSpace(line)))
	}
	if len(hits) == 0 {
		fmt.Fprintln(x.streams.Err, "No matches.")
	}
	return nil
}

func (x indexer) status(ctx context.Context) error {
	status, err := x.Index.Status()
	if err != nil {
		return err
	}
	row := func(name, format string, args ...any) {
		fmt.Fprintf(x.streams.Out, "%-12s%s\n", name, term.Line(fmt.Sprintf(format, args...)))
	}
	row("Project", "%s", x.ws.Root())
	if !status.Built {
		row("Index", "none yet; `kilogo index build` or the first search makes it")
	} else if behind, err := x.Behind(ctx); err != nil {
		return err
	} else {
		row("Index", "%d files in %d chunks, %.1f MiB in %s", status.Files, status.Chunks, float64(status.Bytes)/(1<<20), status.Dir)
		row("Changed", "%d files since, which the next search takes in", behind)
	}
	row("Parsed", "%s. Other files are cut into line windows", outline.Languages())
	if n := len(status.Unparsed); n > 0 {
		row("Not parsed", "%d files, on which the parser failed, such as %s", n, status.Unparsed[0])
	}
	switch settings := x.Settings; {
	case settings.Embeds():
		covered, err := x.Coverage(ctx)
		if err != nil {
			return err
		}
		row("Embeddings", "%d of %d chunks, by %s at %s, in the store %q", covered.Embedded, covered.Chunks, x.Model, settings.Provider,
			cmp.Or(strings.TrimPrefix(settings.VectorStore, "lancedb"), "embedded"))
	case settings.Provider != "":
		row("Embeddings", "none; set indexing.enabled to true to send the code to %s", settings.Provider)
	default:
		row("Embeddings", "none, so searches rank by words; indexing.provider adds a model")
	}
	return nil
}
