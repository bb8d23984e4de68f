package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"kilogo/internal/checkpoint"
	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/clip"
	"kilogo/internal/rewind"
	"kilogo/internal/term"
)

func diffCommand(streams Streams) *cobra.Command {
	var target rewind.Target
	var all bool
	cmd := &cobra.Command{
		Use: "diff", Short: "Show what the last turn changed here, as a patch", Args: cobra.NoArgs,
		Example: "  kilogo diff\n  kilogo diff --turn 3",
		RunE: func(*cobra.Command, []string) error {
			return withHistory(streams, target.Session, func(history rewind.History) error {
				return printDiff(streams, history, target, all)
			})
		},
	}
	addTargetFlags(cmd, &target)
	cmd.Flags().BoolVar(&all, "all", false, "include the files that git ignores")
	return cmd
}

func printDiff(streams Streams, history rewind.History, target rewind.Target, all bool) error {
	turn, err := history.Find(target)
	// A task may rightly change nothing. Without a session, the folder is probably the wrong one.
	if errors.Is(err, rewind.ErrNoChanges) {
		if _, err = history.SessionOrLatest(target.Session); err == nil {
			fmt.Fprintln(streams.Err, "No turn has changed anything that is not undone.")
		}
		return err
	}
	if err != nil {
		return err
	}
	if turn.Record == nil {
		return errors.New("that turn has no checkpoint: it changed nothing, or its checkpoint made room for newer ones")
	}
	contents, err := history.Checkpoints.Contents()
	if err != nil {
		return err
	}
	defer contents.Close()
	fmt.Fprintf(streams.Err, "Changes of %s\n", describeTurn(turn))
	for _, dir := range contents.Repositories(turn.Record) {
		fmt.Fprintf(streams.Err, "It also changed the repository %s.\n", term.Line(dir))
	}
	edits := turn.Record.Files()
	if !all {
		var ignored []string
		isIgnored := contents.Ignored(turn.Record)
		edits = slices.DeleteFunc(edits, func(edit checkpoint.Edit) bool {
			if !isIgnored(edit.Path) {
				return false
			}
			ignored = append(ignored, edit.Path)
			return true
		})
		if len(ignored) > 0 {
			fmt.Fprintf(streams.Err, "It also changed what git ignores, which --all includes: %s\n", term.Line(clip.Names(ignored, listedFiles)))
		}
	}
	return printPatches(streams, contents, edits)
}

func printPatches(streams Streams, contents *checkpoint.Contents, edits []checkpoint.Edit) error {
	var missing []string
	// A patch that goes to a file or to git has to keep its bytes.
	forPerson := isTerminal(streams.Out)
	for _, edit := range edits {
		if edit.Unsure {
			streams.warn(term.Line(edit.Path) + " may have been changed by you, and not by the agent")
		}
		if max(edit.Before.Size, edit.After.Size) > checkpoint.MaxTextSize && !edit.Before.SameContent(edit.After) {
			streams.warn(fmt.Sprintf("%s is over %d MiB, so it counts as binary", term.Line(edit.Path), checkpoint.MaxTextSize>>20))
		}
		var err error
		if forPerson {
			_, err = io.WriteString(streams.Out, term.Text(contents.Patch(edit)))
		} else {
			err = contents.WritePatch(streams.Out, edit)
		}
		if errors.Is(err, blob.ErrMissing) {
			missing = append(missing, edit.Path)
		} else if err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the patch lacks %s, of which the checkpoint has no copy; carry that over yourself", clip.Names(missing, listedFiles))
	}
	return nil
}
