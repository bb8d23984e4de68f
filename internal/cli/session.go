package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/spf13/cobra"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/retention"
	"kilogo/internal/session"
	"kilogo/internal/term"
)

func sessionCommands(streams Streams) []*cobra.Command {
	return []*cobra.Command{
		commandGroup("session", "List, search, rename and delete sessions",
			sessionListCommand(streams), sessionRenameCommand(streams), sessionDeleteCommand(streams)),
		exportCommand(streams), importCommand(streams), statsCommand(streams), migrateCommand(streams),
	}
}

// withSessions runs work on the current folder's configuration and the session store.
func withSessions(streams Streams, work func(*config.Config, *session.Store) error) error {
	cfg, err := loadConfig(streams, "", config.Flags{})
	if err != nil {
		return err
	}
	store, err := session.Open(cfg.Dirs.Data)
	if err != nil {
		return err
	}
	return errors.Join(work(cfg, store), store.Close())
}

func sessionListCommand(streams Streams) *cobra.Command {
	var query session.Query
	var all bool
	var format string
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List this project's sessions, the last used first", Args: cobra.NoArgs,
		Example: `  kilogo session list --search "retry limit"`,
		RunE: func(*cobra.Command, []string) error {
			if format != "table" && format != "json" {
				return fmt.Errorf("--format takes table or json, not %q", format)
			}
			if query.Limit < 0 {
				return errors.New("--max-count cannot be negative")
			}
			return withSessions(streams, func(cfg *config.Config, store *session.Store) error {
				if !all {
					query.Within = cfg.Root
				}
				sessions, err := store.List(query)
				switch {
				case err != nil:
					return err
				case format == "json":
					return printSessionRows(streams.Out, sessions)
				case len(sessions) > 0:
					return printSessions(streams.Out, sessions, all)
				case all:
					fmt.Fprintln(streams.Err, "No sessions found.")
				default:
					fmt.Fprintln(streams.Err, "No sessions found in this project; --all looks in every folder.")
				}
				return nil
			})
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&query.Limit, "max-count", "n", 0, "show only the `N` last used")
	flags.StringVar(&format, "format", "table", "table or json")
	flags.BoolVarP(&all, "all", "a", false, "list the sessions of every folder")
	flags.StringVarP(&query.Search, "search", "s", "", "keep those with all of `WORDS` in the title, the conversation, a command or a path")
	return cmd
}

// printSessionRows writes Kilo's JSON rows, one to a line: indenting thousands takes longer than finding them.
func printSessionRows(out io.Writer, sessions []api.Session) (err error) {
	type row struct {
		ID        string `json:"id"`
		Title     string `json:"title"`
		Updated   int64  `json:"updated"`
		Created   int64  `json:"created"`
		ProjectID string `json:"projectId"`
		Directory string `json:"directory"`
	}
	text := append(make([]byte, 0, 300*len(sessions)), '[')
	for i, s := range sessions {
		if i > 0 {
			text = append(text, ',')
		}
		text, err = fastjson.Append(append(text, "\n  "...), row{s.ID, s.Title, s.Time.Updated, s.Time.Created, s.ProjectID, s.Directory}, 0)
		if err != nil {
			return err
		}
	}
	return writeInert(out, append(text, "\n]\n"...))
}

// printSessions puts the title after the columns of fixed width, so that wide characters upset nothing.
func printSessions(out io.Writer, sessions []api.Session, withFolder bool) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	const row = "%-30s  %-16s  %s\n"
	fmt.Fprintf(buffered, row, "SESSION", "LAST USED", "TITLE")
	for _, s := range sessions {
		title := s.Title
		if withFolder {
			title += "  (" + s.Directory + ")"
		}
		fmt.Fprintf(buffered, row, s.ID, time.UnixMilli(s.Time.Updated).Format("2006-01-02 15:04"), term.Text(strings.Join(strings.Fields(title), " ")))
	}
	return buffered.Flush()
}

func printIndented(out io.Writer, value any) error {
	var text bytes.Buffer
	encoder := fastjson.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return writeInert(out, text.Bytes())
}

// writeInert writes JSON so that a terminal obeys none of it. An encoder leaves the second range of
// control characters, U+0080 to U+009F, unescaped.
func writeInert(out io.Writer, data []byte) error {
	if bytes.IndexByte(data, 0xc2) >= 0 {
		for control := rune(0x80); control < 0xa0; control++ {
			if raw := []byte(string(control)); bytes.Contains(data, raw) {
				data = bytes.ReplaceAll(data, raw, fmt.Appendf(nil, `\u%04x`, control))
			}
		}
	}
	_, err := out.Write(data)
	return err
}

func sessionRenameCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "rename ID TITLE", Short: "Give a session another title", Args: cobra.MinimumNArgs(2),
		Example: `  kilogo session rename ses_ID "Paging for /users"`,
		RunE: func(_ *cobra.Command, args []string) error {
			title := strings.TrimSpace(strings.Join(args[1:], " "))
			if title == "" {
				return errors.New("the title is empty")
			}
			return withSessions(streams, func(_ *config.Config, store *session.Store) error { return store.Rename(args[0], title) })
		},
	}
}

func sessionDeleteCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "delete ID...", Short: "Erase sessions, with their subagents' sessions and their checkpoints", Args: cobra.MinimumNArgs(1),
		Example: "  kilogo session delete ses_ID",
		RunE: func(_ *cobra.Command, ids []string) error {
			return withSessions(streams, func(cfg *config.Config, store *session.Store) error {
				if err := retention.Delete(cfg, store, ids...); err != nil {
					return err
				}
				for _, id := range ids {
					fmt.Fprintf(streams.Out, "Session %s deleted\n", term.Line(id))
				}
				return nil
			})
		},
	}
}
