//go:build unix

package checkpoint

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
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

// newCheckouts returns two checkouts of one repository, on the branches ours and theirs, and a remote that is ahead.
func newCheckouts(t *testing.T, format string, linkedIsOurs bool) (ours, theirs *rig) {
	var main *rig
	if format == "reftable" {
		main = newReftable(t)
	} else {
		main = newRig(t, Options{})
		main.sh("git init -q; git commit -qm first --allow-empty; git branch feature")
	}
	linked := &rig{TB: t, root: filepath.Join(filepath.Dir(main.root), "linked"), data: main.data, prelude: main.prelude}
	linked.Store = Open(linked.data, linked.root, Options{GitDirs: []string{filepath.Join(main.root, ".git")}})
	ours, theirs, mainBranch, linkedBranch := main, linked, "ours", "theirs"
	if linkedIsOurs {
		ours, theirs, mainBranch, linkedBranch = linked, main, "theirs", "ours"
	}
	main.sh("echo text > file; git add file; git commit -qm second; git tag -am old old; git branch -m " + mainBranch + "; git worktree add -qb " + linkedBranch + ` ../linked
		git clone -q . ../remote; git remote add origin ../remote; git -C ../remote branch gone; git fetch -q
		cd ../remote; git commit -qm remote --allow-empty; git tag -am new new; git branch -qD gone`)
	return ours, theirs
}

func TestUndoKeepsTheRefsOfOtherCheckouts(t *testing.T) {
	const (
		commit = "git commit -qm $(git branch --show-current) --allow-empty; "
		pack   = "git pack-refs --all; "
		stash  = "echo more >> file; git stash -q; "
		// gc drops these entries, so the log of HEAD ends shorter than it began.
		oldLog = `for i in 1 2 3 4 5; do GIT_COMMITTER_DATE="2001-01-0$i 00:00" git commit -qm old --allow-empty; done`
		// Ours goes back in full, or with a reftable is named. All other refs stay.
		ourState   = "git log --format=%s; git branch --list mine"
		theirState = "git branch --show-current; git log --format=%s; git status -s; git stash list; git show-ref -d | grep -v 'heads/ours\\|heads/mine'"
	)
	type command struct{ ours, theirs string }
	for name, test := range map[string]struct {
		setup     string // in their checkout
		commands  []command
		conflicts []string // the formats in which undo refuses
		filesOnly bool
	}{
		"new branch":          {commands: []command{{commit, "git switch -qc side"}}},
		"detached":            {commands: []command{{"", "git switch -q --detach HEAD~"}}},
		"soft reset":          {commands: []command{{commit, "git reset -q --soft HEAD~"}}},
		"packed":              {commands: []command{{commit + "git branch mine", commit + pack}}},
		"packed again":        {setup: pack, commands: []command{{commit, commit + pack}}},
		"packed in between":   {commands: []command{{commit, commit + pack + commit}}},
		"packed new branch":   {commands: []command{{commit, "git switch -qc a/b; " + commit + "git tag light; git switch -q -; " + pack}}},
		"amended":             {commands: []command{{commit, "git commit -q --amend -m amended; git gc -q"}}},
		"log expired":         {setup: oldLog, commands: []command{{commit, "git switch -qc side; " + commit + "git switch -q -; git gc -q"}}},
		"no log":              {setup: "git config core.logAllRefUpdates false; rm -rf $(git rev-parse --git-common-dir)/logs $(git rev-parse --git-dir)/logs", commands: []command{{commit, commit}}},
		"stashed":             {commands: []command{{commit, stash + pack}}},
		"fetched":             {commands: []command{{commit, "git fetch -q"}}},
		"pruned":              {setup: pack, commands: []command{{commit, "git fetch -q --prune; " + pack}}},
		"our gc later":        {commands: []command{{"", commit}, {commit + "git gc -q", ""}}},
		"their gc later":      {setup: pack, commands: []command{{commit, ""}, {"", commit + "git gc -q"}}, conflicts: []string{"reftable"}},
		"gc before and after": {commands: []command{{"git gc -q", ""}, {"", commit}, {"git gc -q", ""}}, conflicts: []string{"files", "reftable"}},
		"on our new branch":   {commands: []command{{"git branch side", ""}, {"", "git switch -q side"}}, conflicts: []string{"files"}, filesOnly: true},
	} {
		for _, layout := range []string{"files/main", "files/linked", "reftable/main", "reftable/linked"} {
			format, place, _ := strings.Cut(layout, "/")
			if test.filesOnly && format != "files" {
				continue
			}
			t.Run(name+"/"+layout, func(t *testing.T) {
				t.Parallel()
				ours, theirs := newCheckouts(t, format, place == "linked")
				theirs.sh(test.setup)
				before, turn := ours.sh(ourState), ours.begin()
				for _, c := range test.commands {
					ours.must(turn.BeforeCommand(t.Context()))
					ours.sh("echo ours > ours; " + c.ours)
					theirs.sh(c.theirs)
					ours.must(turn.AfterCommand())
				}
				ours.end(turn)
				want, after := strings.TrimSpace(theirs.sh(theirState)), strings.TrimSpace(ours.sh(ourState))

				result, err := ours.tryUndo(RestoreOptions{})
				theirs.prints("git fsck --no-dangling; "+theirState, want)
				if slices.Contains(test.conflicts, format) {
					if !errors.Is(err, ErrConflict) {
						t.Errorf("want a conflict, got %v", err)
					}
					return
				}
				ours.clean(result, err)
				if got := ours.sh(ourState); got != before && (format == "files" || len(result.Uncovered) == 0) {
					t.Errorf("ours was:\n%s\nand is:\n%s\nnamed: %v", before, got, result.Uncovered)
				}
				ours.redo()
				ours.prints(ourState, after)
				theirs.prints(theirState, want)
			})
		}
	}
}

func TestUndoTakesBackItsOwnRefsBesideAnIdleCheckout(t *testing.T) {
	for _, format := range []string{"files", "reftable"} {
		for _, bare := range []bool{false, true} {
			ours, theirs := newCheckouts(t, format, true)
			if bare {
				theirs.sh("git symbolic-ref HEAD refs/heads/ours; git config core.bare true")
			}
			before := strings.TrimSpace(ours.sh("git show-ref"))
			ours.turn("git commit -qm Ours --allow-empty; echo more >> file; git stash -q; git fetch -q --prune; git branch -qD feature; git gc -q")
			ours.names(ours.undo().Uncovered)
			ours.prints("git show-ref", before)
		}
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
