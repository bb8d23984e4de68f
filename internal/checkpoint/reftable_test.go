//go:build unix

package checkpoint

import (
	"fmt"
	"path/filepath"
	"testing"

	"kilogo/internal/testenv"
)

func newReftable(t *testing.T) *rig {
	r := newRig(t, Options{})
	r.prelude = fmt.Sprintf("git() { %q \"$@\"; }\n", testenv.ReftableGit(t))
	r.sh("git init -q --ref-format=reftable; git commit -qm first --allow-empty; git branch feature $(git commit-tree -m feature HEAD^{tree})")
	return r
}

func TestUndoLeavesAReftableThatAnotherCheckoutMoved(t *testing.T) {
	for _, linkedIsOurs := range []bool{true, false} {
		main := newReftable(t)
		main.sh("git worktree add -qb linked ../linked")
		linked := &rig{TB: t, root: filepath.Join(filepath.Dir(main.root), "linked"), data: main.data, prelude: main.prelude}
		linked.Store = Open(linked.data, linked.root, Options{GitDirs: []string{filepath.Join(main.root, ".git")}})
		ours, theirs := main, linked
		if linkedIsOurs {
			ours, theirs = linked, main
		}
		meanwhile := func(ourWork, theirWork string) Result {
			turn := ours.begin()
			ours.must(turn.BeforeCommand(t.Context()))
			ours.sh(ourWork)
			theirs.sh(theirWork)
			ours.must(turn.AfterCommand())
			ours.end(turn)
			return ours.undo()
		}
		for _, work := range []string{
			"echo theirs > theirs; git add theirs; git commit -qm Theirs",
			"git checkout -qb side; git commit -qm Side --allow-empty; git checkout -q -",
			"echo stashed > theirs; git stash -q",
		} {
			if result := meanwhile("echo ours > ours", work); len(result.Uncovered) != 1 {
				t.Errorf("%s: the tables should be named: %v", work, result.Uncovered)
			}
			ours.prints("ls", "")
		}
		theirs.prints("git log -1 --format=%s; git log -1 --format=%s side; git status -s; git show stash:theirs", "Theirs\nSide\nstashed")

		// Their mere presence does not keep our refs from going back.
		meanwhile("git branch -qD feature; git commit -qm Ours --allow-empty; git pack-refs", "echo staged > theirs; git add theirs")
		ours.prints("git log --format=%s; git log --format=%s feature", "first\nfeature")
	}
}

func TestASubmodulesReftableGoesBack(t *testing.T) {
	r := newReftable(t)
	r.sh("git init -q ../lib; git -C ../lib commit -qm lib --allow-empty; git -c init.defaultRefFormat=reftable submodule -q add ../lib sub; test -d .git/modules/sub/reftable")
	r.turn("git -C sub commit -qm agent --allow-empty")
	r.undo()
	r.prints("git -C sub log --format=%s", "lib")
}

func TestNoListOfTablesComesBackWithoutThem(t *testing.T) {
	r := newReftable(t)
	r.sh("for i in $(seq 200); do echo create refs/tags/v$i HEAD; done | git update-ref --stdin; git pack-refs")
	r.turn("git branch agent") // too small to be merged with that table
	r.sh("git commit -qm user --allow-empty; git pack-refs")
	result, err := r.tryUndo(RestoreOptions{ForceGit: true})
	r.must(err)
	r.names(result.Failed, ".git")
	r.prints("git log -1 --format=%s", "user")
}

func TestNoRefComesBackWithoutItsCommitInOtherFormats(t *testing.T) {
	t.Run("SHA-256", func(t *testing.T) {
		r := newRig(t, Options{})
		r.sh("git init -q --object-format=sha256; git commit -qm first --allow-empty; git gc -q; git branch packed; git branch feature $(git commit-tree -m feature HEAD^{tree})")
		r.turn("git branch -qD packed")
		r.undo()
		r.turn("git branch -qD feature")
		r.sh("git prune --expire=now")
		result, _ := r.tryUndo(RestoreOptions{Force: true})
		r.names(result.Skipped, ".git")
		r.prints("git fsck --full --no-dangling; git branch", "* main\n  packed")
	})
	t.Run("reftable", func(t *testing.T) {
		r := newReftable(t)
		r.turn("git branch -qD feature")
		r.sh("git prune --expire=now")
		result, _ := r.tryUndo(RestoreOptions{Force: true})
		r.names(result.Skipped, ".git")
		r.prints("git fsck --full --no-dangling; git branch", "* main")
	})
}
