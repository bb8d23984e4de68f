package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/provider"
	"kilogo/internal/secret"
	"kilogo/internal/session"
	"kilogo/internal/term"
	"kilogo/internal/transcript"
)

type exportOptions struct {
	id, format string
	sanitize   bool
}

func exportCommand(streams Streams) *cobra.Command {
	var options exportOptions
	cmd := &cobra.Command{
		Use: "export [ID]", Short: "Print a session, by default this folder's latest, with secrets masked", Args: cobra.MaximumNArgs(1),
		Example: "  kilogo export > session.json\n  kilogo export --format html > session.html",
		RunE: func(_ *cobra.Command, args []string) error {
			if !slices.Contains([]string{"json", "md", "html"}, options.format) {
				return fmt.Errorf("--format takes json, md or html, not %q", options.format)
			}
			options.id = strings.Join(args, "")
			return withSessions(streams, func(cfg *config.Config, store *session.Store) error {
				return exportSession(streams, cfg, store, options)
			})
		},
	}
	cmd.Flags().StringVar(&options.format, "format", "json", "json (Kilo's), md or html")
	cmd.Flags().BoolVar(&options.sanitize, "sanitize", false, "leave out all content, and keep only the structure")
	return cmd
}

func exportSession(streams Streams, cfg *config.Config, store *session.Store, options exportOptions) (err error) {
	if options.id == "" {
		if options.id, err = store.Latest(cfg.Dir); errors.Is(err, session.ErrNotFound) {
			return errors.New("this folder has no session; `kilogo session list --all` shows those of other folders")
		} else if err != nil {
			return err
		}
	}
	loaded, err := transcript.Load(store, options.id)
	if err != nil {
		return err
	}
	if options.sanitize {
		loaded.Sanitize()
	}
	var known secret.Masker
	known.Add(cfg.Secrets()...)
	known.Add(provider.NewRegistry(cfg, provider.Hooks{Secret: known.Add, Notice: streams.warn}).Secrets()...)
	if masked := loaded.Mask(&known); masked > 0 {
		fmt.Fprintf(streams.Err, "Secrets were masked in %d of its texts. Others may remain: read it before you pass it on.\n", masked)
	}
	var document string
	switch options.format {
	case "json":
		return printIndented(streams.Out, loaded)
	case "md":
		document, err = loaded.Markdown()
	default:
		document, err = loaded.HTML()
	}
	if err == nil {
		_, err = io.WriteString(streams.Out, document)
	}
	return err
}

func importCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "import FILE", Short: "Add a session that Kilo or kilogo exported to this folder (- reads standard input)", Args: cobra.ExactArgs(1),
		Example: "  kilogo import session.json",
		RunE: func(_ *cobra.Command, args []string) error {
			read, err := readTranscript(streams, args[0])
			if err != nil {
				return fmt.Errorf("cannot import %s: %w", args[0], err)
			}
			return withSessions(streams, func(cfg *config.Config, store *session.Store) error {
				return importSessions(streams, cfg, store, read)
			})
		},
	}
}

func readTranscript(streams Streams, name string) (transcript.Transcript, error) {
	if name == "-" {
		return transcript.Read(streams.In)
	}
	if strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://") {
		return transcript.Transcript{}, errors.New("kilogo does not fetch shared sessions; import it in Kilo, and bring the file that `kilo export` makes")
	}
	file, err := os.Open(name)
	if err != nil {
		return transcript.Transcript{}, err
	}
	defer file.Close()
	return transcript.Read(file)
}

func importSessions(streams Streams, cfg *config.Config, store *session.Store, read transcript.Transcript) error {
	for _, archive := range read.Sessions() {
		// A file must not choose the folder in which --continue finds it.
		archive.Info.Set("directory", cfg.Dir)
		archive.Info.Set("projectID", session.ProjectID(cfg.Root))
		outcome, err := store.Import(archive, false)
		if err != nil {
			return err
		}
		said := map[session.Outcome]string{
			session.Added: "Imported session", session.Extended: "Added the new messages of session", session.Unchanged: "Already imported",
		}
		fmt.Fprintf(streams.Out, "%s: %s\n", said[outcome], term.Line(archive.Info.Text("id")))
		if stored, err := store.Get(archive.Info.Text("id")); err == nil && stored.ParentID == "" && stored.Directory != cfg.Dir {
			streams.warn(fmt.Sprintf("it belongs to %s; to go on with it here: kilogo --session %s", stored.Directory, stored.ID))
		}
	}
	return store.Index(0)
}
