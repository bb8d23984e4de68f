//go:build unix

package checkpoint

import (
	"path/filepath"
	"testing"
)

func TestUndoLeavesWhatOtherCheckoutsDidDuringACommand(t *testing.T) {
	const theirWork = `echo theirs > theirs; git add theirs; git commit -qm Theirs
		git checkout -qb side; git commit -qm Side --allow-empty; git checkout -q -; echo stashed > theirs; git stash -q`
	const theirState = "git log --format=%s; git log --format=%s side; git status -s; git stash list; git reflog"
	for _, linkedIsOurs := range []bool{true, false} {
		main := newRepository(t)
		main.sh("git worktree add -q ../linked feature")
		linked := &rig{TB: t, root: filepath.Join(filepath.Dir(main.root), "linked"), data: main.data}
		linked.Store = Open(linked.data, linked.root, Options{GitDirs: []string{filepath.Join(main.root, ".git")}})
		ours, theirs := main, linked
		if linkedIsOurs {
			ours, theirs = linked, main
		}
		const ourState = "git log --format=%s; git status -s; git branch --list mine"
		before := ours.sh(ourState)

		turn := ours.begin()
		ours.command(turn, "echo ours > ours; git add ours; git commit -qm Ours; git branch mine")
		ours.must(turn.BeforeCommand(t.Context()))
		theirs.sh(theirWork + "; git worktree add -qb third ../third")
		ours.must(turn.AfterCommand())
		ours.end(turn)
		want := theirs.sh(theirState)
		if result := ours.undo(); len(result.Uncovered) != 4 {
			t.Errorf("three branches and the stash should be named: %v", result.Uncovered)
		}
		if got := theirs.sh(theirState); got != want || ours.sh(ourState) != before {
			t.Errorf("theirs was:\n%s\nand is:\n%s\nours was:\n%s\nand is:\n%s", want, got, before, ours.sh(ourState))
		}
		theirs.prints("git -C ../third status -s; git -C ../third branch --show-current", "third")
	}
}

func TestUndoSparesWhatAnotherSessionsToolWroteDuringACommand(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo old > theirs")
	turn := r.begin()
	r.must(turn.BeforeCommand(t.Context()))
	other := r.Begin(Label{Session: "other", Message: "n"}, nil)
	r.write(other, "theirs", "new")
	r.end(other)
	r.sh("echo new > ours")
	r.must(turn.AfterCommand())
	r.end(turn)
	result, err := r.Undo([]string{turn.info.ID}, RestoreOptions{})
	r.must(err)
	r.names(result.Spared, "theirs")
	r.prints("ls; cat theirs", "theirs\nnew")
}
