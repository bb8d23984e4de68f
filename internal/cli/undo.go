package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"kilogo/internal/checkpoint"
	"kilogo/internal/rewind"
	"kilogo/internal/session"
	"kilogo/internal/term"
)

const listedTurns = 30

func undoCommands(streams Streams) []*cobra.Command {
	return []*cobra.Command{undoCommand(streams), redoCommand(streams), diffCommand(streams), blameCommand(streams)}
}

func undoCommand(streams Streams) *cobra.Command {
	var request rewind.Request
	var list bool
	cmd := &cobra.Command{
		Use: "undo", Short: "Take back the last turn that changed something here", Args: cobra.NoArgs,
		Example: `  kilogo undo --dry-run
  kilogo undo --turn 3            # back to before the third turn of the last session
  kilogo undo --turn 3 --files    # only what that turn did to files`,
		RunE: func(*cobra.Command, []string) error {
			return withHistory(streams, request.Session, func(history rewind.History) error {
				if list {
					turns, err := history.List(request.Session, listedTurns)
					if err == nil {
						printTurns(streams.Out, turns)
					}
					return err
				}
				outcome, err := history.Undo(bothUnlessChosen(request))
				return printOutcome(streams, undoWords, request, outcome, err)
			})
		},
	}
	addRewindFlags(cmd, &request)
	cmd.Flags().BoolVar(&list, "list", false, "show the latest turns that have a checkpoint, and undo nothing")
	return cmd
}

func redoCommand(streams Streams) *cobra.Command {
	var request rewind.Request
	cmd := &cobra.Command{
		Use: "redo", Short: "Take back the last undo", Args: cobra.NoArgs,
		Example: "  kilogo redo",
		RunE: func(*cobra.Command, []string) error {
			return withHistory(streams, request.Session, func(history rewind.History) error {
				outcome, err := history.Redo(bothUnlessChosen(request))
				return printOutcome(streams, redoWords, request, outcome, err)
			})
		},
	}
	addRewindFlags(cmd, &request)
	return cmd
}

func addTargetFlags(cmd *cobra.Command, target *rewind.Target) {
	cmd.Flags().StringVarP(&target.Session, "session", "s", "", "act on the session `ID`, wherever it ran")
	cmd.Flags().StringVarP(&target.Turn, "turn", "t", "", "act on `TURN`: its number in the session, or its message id")
}

func addRewindFlags(cmd *cobra.Command, request *rewind.Request) {
	addTargetFlags(cmd, &request.Target)
	set := cmd.Flags()
	set.BoolVar(&request.Files, "files", false, "only the files, not the conversation")
	set.BoolVar(&request.Conversation, "conversation", false, "only the conversation, not the files")
	set.BoolVarP(&request.DryRun, "dry-run", "n", false, "say what would happen, and change nothing")
	set.BoolVar(&request.SkipConflicts, "skip-conflicts", false, "leave what others have changed too, and restore the rest")
	set.BoolVar(&request.Force, "force", false, "overwrite files that others have changed too, after saving them")
	set.BoolVar(&request.ForceGit, "force-git", false, "rewind a repository that has moved on, after saving it")
	cmd.MarkFlagsMutuallyExclusive("force", "skip-conflicts")
}

func bothUnlessChosen(request rewind.Request) rewind.Request {
	if !request.Files && !request.Conversation {
		request.Files, request.Conversation = true, true
	}
	return request
}

// withHistory runs work on the past of the current folder, or of the folder of a named session.
func withHistory(streams Streams, sessionID string, work func(rewind.History) error) error {
	cfg, err := loadForUndo(streams)
	if err != nil {
		return err
	}
	sessions, err := session.Open(cfg.Dirs.Data)
	if err != nil {
		return err
	}
	defer sessions.Close()
	history, err := rewind.Open(cfg, sessions, sessionID)
	if err != nil {
		return err
	}
	return work(history)
}

func diffCommand(streams Streams) *cobra.Command {
	var target rewind.Target
	cmd := &cobra.Command{
		Use: "diff", Short: "Show what the last turn changed here, as a patch", Args: cobra.NoArgs,
		Example: "  kilogo diff\n  kilogo diff --turn 3",
		RunE: func(*cobra.Command, []string) error {
			return withHistory(streams, target.Session, func(history rewind.History) error {
				return printDiff(streams, history, target)
			})
		},
	}
	addTargetFlags(cmd, &target)
	return cmd
}

func printDiff(streams Streams, history rewind.History, target rewind.Target) error {
	turn, err := history.Find(target)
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
	// A patch that goes to a file or to git has to keep its bytes.
	escape := isTerminal(streams.Out)
	for _, edit := range turn.Record.Files() {
		patch := contents.Patch(edit)
		if escape {
			patch = term.Text(patch)
		}
		if edit.Unsure {
			streams.warn(term.Line(edit.Path) + " may have been changed by you, and not by the agent")
		}
		if max(edit.Before.Size, edit.After.Size) > checkpoint.MaxTextSize && !edit.Before.SameContent(edit.After) {
			streams.warn(fmt.Sprintf("%s is over %d MiB, so it counts as binary and its lines are not in the patch", term.Line(edit.Path), checkpoint.MaxTextSize>>20))
		}
		if _, err := io.WriteString(streams.Out, patch); err != nil {
			return err
		}
	}
	return nil
}
