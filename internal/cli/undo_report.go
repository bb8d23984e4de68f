package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"kilogo/internal/checkpoint"
	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/rewind"
	"kilogo/internal/term"
)

// listedFiles bounds the files that are named as restored. A dry run names all, and so does every
// list of what went wrong.
const listedFiles = 40

type rewindWords struct{ verb, done, exchanges, opposite string }

var (
	undoWords = rewindWords{"undo", "Undid", "out of", "redo"}
	redoWords = rewindWords{"redo", "Redid", "back into", "undo"}
)

func printOutcome(streams Streams, words rewindWords, request rewind.Request, outcome rewind.Outcome, err error) error {
	if errors.Is(err, checkpoint.ErrConflict) {
		return printConflicts(streams.Err, words, outcome)
	} else if err != nil {
		return err
	}
	out, heading := streams.Out, words.done
	partial := len(outcome.Failed)+len(outcome.Spared)+len(outcome.Skipped)+len(outcome.Unrecorded) > 0
	if request.DryRun {
		heading = "Would " + words.verb
	}
	if partial {
		heading += " part of"
	}
	fmt.Fprintf(out, "%s %s\n", heading, describeTurn(outcome.Turn))
	printRestored(out, outcome.Result, request.DryRun)
	if outcome.Exchanges > 0 {
		fmt.Fprintf(out, "  took      %s %s the conversation\n", counted(outcome.Exchanges, "turn"), words.exchanges)
	} else if outcome.MovedOn {
		fmt.Fprintln(out, "The conversation was continued after the undo, and stays as it is.")
	}
	printInCommand(out, outcome)
	printNotes(out, "Overwritten, and saved:", outcome.Overwritten)
	printNotes(out, "Left alone:", outcome.Skipped)
	printNotes(out, "Left alone (--force takes these too):", outcome.Spared)
	printNotes(out, "Not covered by checkpoints, and so not restored:", slices.Concat(outcome.Unrecorded, outcome.Uncovered))
	printNotes(streams.Err, "Could not restore:", outcome.Failed)
	switch {
	case request.DryRun:
	case outcome.Unfinished:
		fmt.Fprintf(streams.Err, "Clear the way and run `kilogo %s` again, or pass over these with --skip-conflicts.\n", words.verb)
	case len(outcome.Spared)+len(outcome.Skipped) > 0 && words == undoWords:
		fmt.Fprintf(out, "`kilogo redo` takes this back; `kilogo undo --files --turn %s` returns to the rest.\n", term.Line(outcome.Turn.Message))
	default:
		fmt.Fprintf(out, "`kilogo %s` takes this back.\n", words.opposite)
	}
	if len(outcome.Failed) > 0 {
		return exitCode(1)
	}
	return nil
}

func printRestored(out io.Writer, result checkpoint.Result, all bool) {
	for i, edit := range result.Files {
		if i == listedFiles && !all {
			fmt.Fprintf(out, "  and %d more\n", len(result.Files)-i)
			break
		}
		action, kind := "restored", edit.After.Kind
		if kind == tree.Absent {
			action, kind = "removed", edit.Before.Kind
		}
		if kind == tree.Folder {
			edit.Path += "/"
		}
		fmt.Fprintf(out, "  %-9s %s\n", action, term.Line(edit.Path))
	}
	for _, dir := range result.Repositories {
		fmt.Fprintf(out, "  restored  the repository %s\n", term.Line(dir))
	}
}

// printInCommand owns up to what undo cannot know.
func printInCommand(out io.Writer, outcome rewind.Outcome) {
	if len(outcome.InCommand) == 0 {
		return
	}
	fmt.Fprintln(out, term.Line(outcome.Caveat()))
	fmt.Fprintf(out, "`kilogo diff --turn %s` shows the turn's changes.\n", term.Line(outcome.Turn.Message))
}

func printConflicts(out io.Writer, words rewindWords, outcome rewind.Outcome) error {
	printNotes(out, fmt.Sprintf("error: cannot %s %s. Nothing was changed, because of:", words.verb, describeTurn(outcome.Turn)), outcome.Conflicts)
	fmt.Fprintln(out, "Pass --skip-conflicts to leave these and restore the rest, or --force to overwrite the files.")
	if outcome.GitConflict {
		fmt.Fprintln(out, "Only --force-git rewinds the repository, which drops newer commits from its branches.")
	}
	fmt.Fprintf(out, "`kilogo %s` brings back whatever is overwritten.\n", words.opposite)
	return exitCode(1)
}

func printNotes(out io.Writer, heading string, notes []checkpoint.Note) {
	if len(notes) > 0 {
		fmt.Fprintln(out, heading)
	}
	for _, note := range notes {
		fmt.Fprintln(out, " ", term.Line(note.Path+": "+note.Reason))
	}
}

func printTurns(out io.Writer, turns []rewind.Turn) {
	if len(turns) == 0 {
		fmt.Fprintln(out, "No turn in this folder has a checkpoint.")
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STARTED\tSESSION\tTURN\tMESSAGE\tFILES\tREQUEST")
	for _, turn := range turns {
		number, state := "-", ""
		if turn.Record.Review {
			turn.Prompt = "(rejected in a review)"
		} else if turn.Number > 0 {
			number = fmt.Sprint(turn.Number)
		}
		if turn.Record.Undone() {
			state = " (undone)"
		} else if turn.Record.Interrupted() {
			state = " (half restored)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d%s\t%s\n", turn.Record.Started.Local().Format(time.DateTime),
			term.Line(turn.Session), number, term.Line(turn.Message), len(turn.Record.Files()), state, excerpt(turn.Prompt))
	}
	table.Flush()
}

func describeTurn(turn rewind.Turn) string {
	if turn.Record != nil && turn.Record.Review {
		return "your rejection of changes in " + term.Line(turn.Session)
	}
	if turn.Number == 0 {
		return term.Line(fmt.Sprintf("turn %s of %s", turn.Message, turn.Session))
	}
	name := fmt.Sprintf("turn %d of %s", turn.Number, term.Line(turn.Session))
	if turn.Prompt == "" {
		return name
	}
	return name + ` ("` + excerpt(turn.Prompt) + `")`
}

func excerpt(prompt string) string {
	const length = 50
	if runes := []rune(strings.Join(strings.Fields(prompt), " ")); len(runes) > length {
		return term.Line(string(runes[:length])) + "..."
	}
	return term.Line(strings.Join(strings.Fields(prompt), " "))
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
