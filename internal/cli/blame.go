package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/blame"
	"kilogo/internal/checkpoint"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/term"
)

func blameCommand(streams Streams) *cobra.Command {
	var asJSON bool
	var flags config.Flags
	cmd := &cobra.Command{
		Use: "blame [PATH|COMMIT]", Short: "Show which lines the agent wrote, with session and model", Args: cobra.MaximumNArgs(1),
		Example: "  kilogo blame src/main.go\n  kilogo blame HEAD --json",
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := loadConfig(streams, "", flags)
			if err != nil {
				return err
			}
			report, err := readBlame(cfg, append(args, cfg.Root)[0])
			if err != nil {
				return err
			}
			for _, path := range report.tooLarge {
				streams.warn(fmt.Sprintf("%s is or was over %d MiB, so lines that the agent wrote in it may not be counted", term.Line(path), checkpoint.MaxTextSize>>20))
			}
			switch {
			case asJSON:
				return report.printJSON(streams.Out)
			case report.wholeFile:
				report.printLines(streams.Out)
			default:
				report.printRanges(streams.Out)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the agent's ranges of lines as JSON")
	cmd.Flags().BoolVar(&flags.NoSandbox, "no-sandbox", false, "run git, which reads a COMMIT, without the sandbox")
	return cmd
}

type blameReport struct {
	files     []blame.File
	tooLarge  []string
	wholeFile bool
	outOf     string
}

func readBlame(cfg *config.Config, subject string) (report blameReport, err error) {
	ledger, err := blame.Load(checkpoint.ForProject(cfg, nil))
	if err != nil {
		return report, err
	}
	defer ledger.Close()
	defer func() { report.tooLarge = ledger.TooLarge() }()
	info, err := os.Stat(subject)
	if err != nil {
		// A repository can make git run programs, so git stays in the sandbox.
		box := confine.Start(confine.Options{Config: cfg, Session: "blame", ReadOnly: true, Notify: func(string) {}})
		defer box.Close()
		if err := box.Ready(); err != nil {
			return report, err
		}
		files, added, err := ledger.Commit(func(args ...string) ([]byte, error) { return box.Git(cfg.Root, nil, args...) }, subject)
		return blameReport{files: files, outOf: fmt.Sprintf(" of the %d that the commit adds", added)}, err
	}
	path, err := workspacePath(cfg, subject)
	if err != nil {
		return report, err
	}
	if info.IsDir() {
		return blameReport{files: ledger.Folder(cfg.Root, path)}, nil
	}
	file, err := ledger.File(cfg.Root, path)
	return blameReport{files: []blame.File{file}, wholeFile: true, outOf: fmt.Sprintf(" of %d", len(file.Lines))}, err
}

func workspacePath(cfg *config.Config, name string) (string, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(cfg.Dir, name)
	}
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", err
	}
	rel, err := filepath.Rel(cfg.Root, resolved)
	if err != nil || !filepath.IsLocal(rel) {
		return "", fmt.Errorf("%s is outside %s; run blame in the folder where the agent worked", resolved, cfg.Root)
	}
	return filepath.ToSlash(rel), nil
}

func (r blameReport) printLines(out io.Writer) {
	file := r.files[0]
	authors, width := map[*checkpoint.Info]string{}, 0
	for _, line := range file.Lines {
		if line.Turn != nil && authors[line.Turn] == "" {
			authors[line.Turn] = term.Line(line.Turn.Session+" "+line.Turn.Model) + " "
			width = max(width, len(authors[line.Turn]))
		}
	}
	digits := len(fmt.Sprint(len(file.Lines)))
	for _, line := range file.Lines {
		fmt.Fprintf(out, "%-*s%*d) %s\n", width, authors[line.Turn], digits, line.Number, term.Text(line.Text))
	}
	r.printTotal(out)
}

func (r blameReport) printRanges(out io.Writer) {
	for _, span := range r.spans() {
		fmt.Fprintln(out, term.Line(fmt.Sprintf("%s:%d-%d  %s  %s  %s",
			span.Path, span.First, span.Last, span.Session, span.Model, span.Time.Local().Format(time.DateOnly))))
	}
	r.printTotal(out)
}

func (r blameReport) printTotal(out io.Writer) {
	written := 0
	for _, file := range r.files {
		written += file.Written()
	}
	fmt.Fprintf(out, "The agent wrote %s%s.\n", counted(written, "line"), r.outOf)
}

func (r blameReport) printJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r.spans())
}

func (r blameReport) spans() []blame.Span {
	spans := []blame.Span{}
	for _, file := range r.files {
		spans = append(spans, file.Spans()...)
	}
	return spans
}
