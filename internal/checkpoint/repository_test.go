//go:build unix

package checkpoint

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/checkpoint/blob"
)

// newRepository has packed and loose history, a branch, a stash, and work at every stage.
// Its pack is large enough to stand in for the files.
func newRepository(t *testing.T) *rig {
	r := newRig(t, Options{})
	r.sh(`git init -q; echo ignored > .gitignore; head -c 600000 /dev/urandom > one.bin; head -c 600000 /dev/urandom > two.bin
		seq 500 > a; seq 501 > b; git add .; git commit -qm first; git gc -q
		git checkout -qb feature; echo feature > f; git add f; git commit -qm feature; git checkout -q main
		echo stashed >> a; git stash -q
		echo staged >> a; git add a; echo unstaged >> a; echo untracked > untracked; echo ignored > ignored`)
	return r
}

func TestARefThatWasPackedSinceIsNamed(t *testing.T) {
	for script, ref := range map[string]string{"git commit -qam new": "refs/heads/main", "git tag v1": "refs/tags/v1"} {
		r := newRepository(t)
		r.turn(script)
		r.sh("git pack-refs --all")
		after := r.picture()
		if result, _ := r.tryUndo(RestoreOptions{}); len(result.Failed) != 1 || !strings.Contains(result.Failed[0].Reason, ref) {
			t.Errorf("%s: %+v", script, result)
		}
		r.matches(after)
	}
}

func TestGitDisasters(t *testing.T) {
	const prune = "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now"
	for name, script := range map[string]string{
		"reset":                 "git reset -q --hard",
		"clean":                 "git clean -qfdx",
		"deleted branch":        "git branch -qD feature",
		"pruned":                "git reset -q --hard; git branch -qD feature; " + prune,
		"emptied":               "rm -rf .git/*",
		"everything gone":       "rm -rf .git .gitignore *",
		"started over":          "rm -rf .git; git init -q; git add a; git commit -qm new",
		"overwritten in place":  "chmod -R u+w .git; for f in $(find . -type f); do echo junk > $f; done",
		"commit on new branch":  "git checkout -qb new; git commit -qam new",
		"merge left unfinished": "git commit -qam new; git merge -q --no-commit feature",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepository(t)
			before := r.picture()
			r.turn(script)
			r.undo()
			r.matches(before)
			r.redo()
			r.undo()
			r.matches(before)
			r.prints("git fsck --full --no-dangling; git show feature:f; git show :a | tail -1; git stash show -p | tail -1", "feature\nstaged\n+stashed")
		})
	}
}

func TestTakingACheckpointLeavesTheRepositoryAlone(t *testing.T) {
	r := newRepository(t)
	r.sh("git config core.fsmonitor 'touch ran'; git config filter.x.clean 'touch ran'; echo '* filter=x' > .gitattributes")
	const listing = "ls -lciRA --full-time . 2>/dev/null || ls -lciRAT ."
	before := r.sh(listing)
	r.turn("true")
	if after := r.sh(listing); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	// The two random files are stored once, in the pack.
	if size, _, err := blob.Usage(r.blobDir()); err != nil || size > 1_500_000 {
		t.Errorf("the store holds %d bytes: %v", size, err)
	}
}

func TestFilesThatDifferFromTheirBlobs(t *testing.T) {
	r := newRepository(t)
	r.sh(`git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
		printf '*.rot filter=rot\n*.txt text eol=crlf\n' > .gitattributes
		echo plain > same-size.rot; printf 'one\r\ntwo\r\n' > crlf.txt; git add .; git commit -qm filters; git gc -q`)
	before := r.picture()
	r.turn("rm same-size.rot crlf.txt")
	r.undo()
	r.matches(before)
}

func TestNestedRepositoriesAndSubmodules(t *testing.T) {
	r := newRepository(t)
	r.sh(`git init -q ../lib; (cd ../lib; mkdir vendor; echo lib | tee lib vendor/v; git add .; git commit -qm lib; echo vendor > .gitignore; git add .; git commit -qm ignore)
		git submodule -q add ../lib sub; git clone -q ../lib nested`)
	before := r.picture()
	r.turn("cd sub; echo x | tee lib vendor/v; git commit -qam x; cd ..; rm -rf nested; git submodule -q add ../lib second")
	r.undo()
	r.matches(before)
	r.prints("git -C sub status -s; git -C nested fsck; ls .git/modules", "sub")
}

func TestLinkedWorktree(t *testing.T) {
	main := newRepository(t)
	main.sh("git worktree add -q ../linked feature")
	r := &rig{TB: t, root: filepath.Join(filepath.Dir(main.root), "linked"), data: main.data}
	gitDir := filepath.Join(main.root, ".git")
	r.Store = Open(r.data, r.root, Options{GitDirs: []string{filepath.Join(gitDir, "worktrees", "linked"), gitDir}})
	before, mainBefore := r.picture(), main.picture()
	r.turn("git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
	r.undo()
	r.matches(before)
	main.matches(mainBefore)
}

func TestGitStatusIsNoChange(t *testing.T) {
	const refresh = "touch -t 200001010000 one.bin; git status -s; touch -t 200101010000 one.bin; git status -s"
	r := newRepository(t)
	turn := r.begin()
	r.command(turn, "git add a")
	r.sh(refresh)
	r.command(turn, "git add untracked")
	r.end(turn)
	r.turn("touch -t 200201010000 two.bin; git status -s")
	r.sh("touch -t 200301010000 b; git status -s")
	r.undo()
	r.prints("git status -s", "MM a\n?? untracked")
}

func TestUndoKeepsWhatTheUserCommittedSince(t *testing.T) {
	for name, c := range map[string]struct{ setup, agent, user string }{
		"on top":         {"", "git commit -qam agent", "git commit -qm user --allow-empty"},
		"staged work":    {"", "git add .", "git commit -qm user"},
		"new branch":     {"", "git checkout -qb new", "git commit -qam user"},
		"after packing":  {"git commit -qm loose", "git gc -q", "git commit -qam user"},
		"new repository": {"rm -rf .git", "git init -q", "git add .; git commit -qm user"},
		"checked out":    {"git commit -qam user", "git branch new", "git checkout -q new"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepository(t)
			r.sh(c.setup)
			r.turn("echo agent > untracked; " + c.agent)
			r.sh(c.user)
			result, err := r.tryUndo(RestoreOptions{})
			if r.names(result.Conflicts, ".git"); !errors.Is(err, ErrConflict) {
				t.Fatalf("got %v", err)
			}
			_, err = r.tryUndo(RestoreOptions{Force: true})
			r.must(err)
			const check = "git fsck --full --no-dangling; git log -1 --format=%s; git diff --cached --stat"
			r.prints("cat untracked; "+check, "untracked\nuser")
			r.redo()

			_, err = r.tryUndo(RestoreOptions{ForceGit: true})
			r.must(err)
			r.redo()
			r.prints(check, "user")
		})
	}
}

func TestADeletedBranchComesBackBesideNewCommits(t *testing.T) {
	r := newRepository(t)
	r.turn("git branch -qD feature")
	r.sh("git commit -qam user")
	r.undo()
	r.prints("git log -1 --format=%s main; git log -1 --format=%s feature", "user\nfeature")
}

func TestNoRefComesBackWithoutItsCommit(t *testing.T) {
	r := newRepository(t)
	r.turn("git branch -qD feature")
	r.sh("git reflog expire --expire=now --all; git prune --expire=now")
	result, _ := r.tryUndo(RestoreOptions{Force: true})
	r.names(result.Skipped, ".git")
	r.prints("git fsck --full --no-dangling; git branch", "* main")
}

func TestNoLockComesBack(t *testing.T) {
	r := newRepository(t)
	r.sh("touch .git/index.lock")
	r.turn("rm .git/index.lock; git branch new")
	r.undo()
	r.prints("git add a; git branch", "feature\n* main")
}
