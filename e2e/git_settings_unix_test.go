//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

func TestAGlobalFilterIsNotPassedOverSilently(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	worktreeShell(r, r.Dir, `git config --global filter.seal.clean 'KEY=dummy-passphrase tr a-z A-Z'
		git config --global filter.seal.smudge 'tr A-Z a-z'; git config --global filter.seal.required true
		git config --global filter.strip.process strip-outputs
		printf '*.sealed filter=seal\n*.nb filter=strip\n' > .gitattributes; git add .; git commit -qm Filters`)
	r.Write(filepath.Join(worktreeCreate(r, "w"), "a.sealed"), "plain\n")
	r.Run("worktree", "merge", "w").Fails("git config --local")
	if log := r.Git("log", "--all", "-p"); strings.Contains(log, "plain") {
		t.Errorf("the file was committed unfiltered:\n%s", log)
	}
	inside := r.Run("sandbox", "exec", "--", "sh", "-ec", "git config --list; echo 1 > a.nb; ! git add a.nb").OK("git config --local")
	if strings.Contains(inside.Stdout, "dummy-passphrase") || !strings.Contains(inside.Stderr, "global git configuration") {
		t.Error(inside)
	}
	testenv.Must(t, os.Remove(r.Path("a.nb")))

	worktreeShell(r, r.Dir, `git config --local filter.seal.clean 'tr a-z A-Z'; git config --local filter.seal.smudge 'tr A-Z a-z'`)
	r.Run("worktree", "merge", "w").OK()
	if committed := r.Git("show", "HEAD:a.sealed"); committed != "PLAIN\n" {
		t.Errorf("committed %q", committed)
	}
}

func TestAMergeStopsAtAGlobalFilterThatIsNotRequired(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	worktreeShell(r, r.Dir, `git config --global filter.seal.clean 'tr a-z A-Z'; echo '*.sealed filter=seal' > .gitattributes; git add .; git commit -qm Filter`)
	r.Write(filepath.Join(worktreeCreate(r, "w"), "a.sealed"), "plain\n")
	r.Run("worktree", "merge", "w").Fails("git config --local")
	r.Git("config", "--local", "filter.seal.clean", "tr a-z A-Z")
	r.Run("worktree", "merge", "w").OK()
	if committed := r.Git("show", "HEAD:a.sealed"); committed != "PLAIN\n" {
		t.Errorf("committed %q", committed)
	}
	r.Run("sandbox", "exec", "--", "sh", "-ec", "rm a.sealed; git checkout a.sealed; cat a.sealed").OK("PLAIN")
}

func TestACheckoutLosesNoFileToAGlobalFilter(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	worktreeShell(r, r.Dir, `git config --global filter.seal.clean 'sed s/^/sealed:/'; git config --global filter.seal.smudge 'sed s/^sealed://'
		git config --global filter.strip.clean 'sed /output/d'; git config --global filter.strip.smudge cat
		printf '*.sealed filter=seal\n*.nb filter=strip\n' > .gitattributes
		echo one | tee "it's.sealed" > a.nb; git add .; git commit -qm One; git branch one
		echo two | tee "it's.sealed" > a.nb; git commit -qam Two; touch -t 200001010000 *; git status`)
	inside := func(script string) rig.Result { return r.Run("sandbox", "exec", "--", "sh", "-ec", script) }
	if result := inside("git checkout -q one").OK("it's.sealed is left as git stores it"); strings.Contains(result.Stderr, "a.nb") {
		t.Error(result)
	}
	inside("touch *; git status; echo more >> other.txt; git add .; git commit -qam More").OK()
	if changed := r.Git("show", "--format=", "--name-only"); changed != "other.txt\n" || r.Read("a.nb") != "one\n" || r.Read("it's.sealed") != "sealed:one\n" {
		t.Errorf("a file is lost, or the commit has too much:\n%s", changed)
	}
	inside("echo plain | tee *.sealed; ! git commit -am Plain").OK("it's.sealed is refused")
}

func TestAMergeFiltersNoFileTwice(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	const filter = `git config $scope filter.seal.clean 'sed s/^/sealed:/'; git config $scope filter.seal.smudge 'sed s/^sealed://'`
	worktreeShell(r, r.Dir, "scope=--global; "+filter+"; echo '*.sealed filter=seal' > .gitattributes; git add .; git commit -qm Filter")
	dir := worktreeCreate(r, "w")
	worktreeShell(r, r.Dir, "echo one > a.sealed; git add .; git commit -qm One")
	r.Run("worktree", "merge", "w").OK()
	worktreeShell(r, dir, "scope=--local; "+filter+"; touch -t 200001010000 a.sealed; echo two > other.txt")
	r.Run("worktree", "merge", "w").Fails("a.sealed is as git stores it")
	worktreeShell(r, dir, "rm a.sealed; git checkout a.sealed")
	r.Run("worktree", "merge", "w").OK()
	if committed := r.Git("show", "HEAD:a.sealed"); committed != "sealed:one\n" {
		t.Errorf("committed %q", committed)
	}
}

func TestChangesAreReadWithTheUsersLineEndings(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	worktreeShell(r, r.Dir, `git config --global core.autocrlf true; printf 'kept\r\nold\r\n' > a.txt; git add .; git commit -qm More
		printf 'kept\r\nnew\r\n' > a.txt; printf 'one\r\n' > other.txt; git add other.txt; touch -t 200001010000 other.txt`)
	r.Script("expect +new\nreject -kept\nreject other.txt\nsay Renew a line")
	r.Run("commit-message").OK("Renew a line")
	r.Serve().Call("GET /vcs/diff?mode=git", "").OK("+new").Lacks("-kept", "other.txt")
}

func TestAChangeIsWhatGitDiffShowsWhateverTheLineEndings(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{
		"true", "git config --global core.autocrlf true", "git config core.autocrlf input",
		"echo '* text eol=crlf' > .git/info/attributes", "echo '* text=auto' > .git/info/attributes",
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			r := worktreeRepo(t)
			worktreeShell(r, r.Dir, `for now in lf crlf mixed same; do printf 'a\nb\nc\n' > lf-$now; printf 'a\r\nb\r\nc\r\n' > crlf-$now; done
				git add .; git commit -qm More; mkdir -p .git/info; `+setting+`
				for was in lf crlf; do printf 'a\nB\nc\n' > $was-lf; printf 'a\r\nB\r\nc\r\n' > $was-crlf; printf 'a\r\nB\nc\n' > $was-mixed; done
				printf 'a\r\nb\r\nc\r\n' > lf-same; printf 'a\nb\nc\n' > crlf-same`)
			var diffs []api.FileDiff
			r.Serve().Call("GET /vcs/diff?mode=git", "").Into(&diffs)
			var got strings.Builder
			for _, diff := range diffs {
				fmt.Fprintf(&got, "%d\t%d\t%s\n", diff.Additions, diff.Deletions, diff.File)
			}
			if want := r.Git("-c", "core.safecrlf=false", "diff", "--numstat"); got.String() != want {
				t.Errorf("got\n%sand git has\n%s", &got, want)
			}
		})
	}
}

func TestACommitHookGetsAMessageForWhatIsCommitted(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Env = append(r.Env, "KILOGO="+rig.Binary())
	r.Script("expect +changed\nreject scratch.txt\nsay Change the greeting")
	worktreeShell(r, r.Dir, `mkdir -p .git/hooks; printf '#!/bin/sh\n"$KILOGO" commit-message > "$1"\n' > .git/hooks/prepare-commit-msg
		chmod +x .git/hooks/prepare-commit-msg; echo changed > greeting.txt; echo idea > scratch.txt; git commit -qa --no-edit`)
	if subject := r.Git("log", "-1", "--format=%s"); subject != "Change the greeting\n" {
		t.Errorf("the subject is %q", subject)
	}
}

func TestWorktreeNamesAMissingGit(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Run("worktree", "list").OK("no worktrees")
	r.Env = append(r.Env, "PATH="+t.TempDir())
	if result := r.Run("worktree", "create", "w").Fails("needs git"); strings.Contains(result.Stderr, "commit first") {
		t.Error(result)
	}
}

func TestAnUntouchedFileOfGitLFSIsNoChange(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	pointer := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 5\n", sha256.Sum256([]byte("large")))
	names := []string{"kept.bin", "deep/kept too.bin", "edited.bin", "runnable.bin"}
	for _, name := range names {
		r.Write(name, pointer)
	}
	worktreeShell(r, r.Dir, `echo '*.bin filter=lfs diff=lfs merge=lfs -text' > .gitattributes; git add .; git commit -qm Pointers`)
	for _, name := range names {
		r.Write(name, "large")
	}
	r.Script("")
	r.Run("commit-message").Fails(api.ErrNoChanges.Error())
	worktreeShell(r, r.Dir, `printf other > edited.bin; chmod +x runnable.bin`)
	r.Script("expect M edited.bin\nexpect M runnable.bin\nreject kept\nsay Replace a file")
	r.Run("commit-message").OK("Replace a file")
	r.Serve().Call("GET /file/status", "").OK("edited.bin", "runnable.bin").Lacks("kept")
}
