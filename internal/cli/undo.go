package cli

import (
	"github.com/spf13/cobra"

	"kilogo/internal/rewind"
	"kilogo/internal/session"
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
