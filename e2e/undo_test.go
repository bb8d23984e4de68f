//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"kilogo/e2e/rig"
)

func undoBash(command string) string {
	args, _ := json.Marshal(map[string]string{"command": command})
	return "call bash " + string(args) + "\n"
}

// undoRun runs a turn of one command, which has to succeed.
func undoRun(r *rig.Rig, command string) {
	r.Script(undoBash(command+" && echo done-$((1+1))") + "expect done-2\nsay Done.")
	r.Run("run", "work").OK("Done.")
}

// undoRepository has a branch, a stash, and work that is staged, unstaged, untracked and ignored.
func undoRepository(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Write(".gitignore", "local.conf\n")
	r.Write("a.txt", "committed\n")
	r.Git("init", "-q", "-b", "main")
	r.Git("add", ".")
	r.Git("commit", "-qm", "First")
	r.Git("gc", "-q")
	r.Git("checkout", "-qb", "feature")
	r.Git("commit", "-qm", "Only here", "--allow-empty")
	r.Git("checkout", "-q", "main")
	r.Write("a.txt", "stashed\n")
	r.Git("stash", "-q")
	r.Write("a.txt", "staged\n")
	r.Git("add", "a.txt")
	r.Write("a.txt", "unstaged\n")
	r.Write("notes/untracked.txt", "untracked\n")
	r.Write("local.conf", "ignored\n")
	return r
}

func undoState(r *rig.Rig) string {
	return r.Git("fsck", "--full", "--no-dangling") + r.Git("log", "--all", "--format=%H %D") + r.Git("reflog") +
		r.Git("status", "-s", "--ignored") + r.Git("diff") + r.Git("diff", "--cached") + r.Git("stash", "show", "-p") +
		r.Read("notes/untracked.txt") + r.Read("local.conf")
}

func TestUndoGitDisasters(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"reset and clean": "git reset -q --hard && git clean -qfdx",
		"pruned branch":   "git branch -qD feature && git stash clear && git reflog expire --expire=now --all && git gc -q --prune=now",
		// The sandbox keeps the hooks and the configuration, so rm fails for those.
		"emptied": "{ rm -rf .git/* *; ! test -e .git/objects; }",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := undoRepository(t)
			before := undoState(r)
			undoRun(r, command)
			r.Run("undo").OK("Undid turn 1", "the repository .git")
			if after := undoState(r); after != before {
				t.Errorf("before:\n%s\nafter:\n%s", before, after)
			}
		})
	}
}

func TestUndoLeavesTheUsersLaterCommit(t *testing.T) {
	t.Parallel()
	r := undoRepository(t)
	undoRun(r, "echo agent > a.txt && git -c user.name=Test -c user.email=test@example.org commit -qam Agent")
	r.Git("commit", "-qm", "Mine", "--allow-empty")
	r.Run("undo").Fails("Nothing was changed", ".git: the repository has moved on")
	r.Run("undo", "--force").OK("Undid part of", "Left alone")
	if got := r.Git("log", "-2", "--format=%s") + r.Read("a.txt"); got != "Mine\nAgent\nunstaged\n" {
		t.Errorf("got %q", got)
	}
}

func TestUndoInALinkedWorktree(t *testing.T) {
	t.Parallel()
	r := undoRepository(t)
	linked := filepath.Join(r.Base, "linked")
	r.Git("worktree", "add", "-q", linked, "feature")
	before, main := undoState(r), r.Dir
	r.Dir = linked
	r.Script(undoBash("git reset -q --hard HEAD~ && rm a.txt && echo done-$((1+1))") + "expect done-2\nsay Done.")
	session := r.Run("run", "--format", "json", "work").OK().Events()[0].SessionID
	r.Dir = main
	r.Run("undo", "--session", session).OK("restored  a.txt")
	if after := undoState(r); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestUndoFindsATurnThatMovedTheProjectsTop(t *testing.T) {
	t.Parallel()
	r := undoRepository(t)
	before, top := undoState(r), r.Dir
	r.Dir = r.Path("notes")
	undoRun(r, "git init -q && echo agent > ../a.txt")
	r.Run("undo").OK("restored  a.txt", "notes/.git")
	if r.Dir = top; undoState(r) != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, undoState(r))
	}
}

func TestUndoAfterAKillAmongNestedRepositories(t *testing.T) {
	t.Parallel()
	r := undoRepository(t)
	r.Git("clone", "-q", ".", "clone")
	r.Git("-c", "protocol.file.allow=always", "submodule", "-q", "add", r.Dir, "module")
	state := func() string { return undoState(r) + r.Git("-C", "clone", "status") + r.Git("-C", "module", "status") }
	before := state()
	r.Script(undoBash("echo agent | tee clone/a.txt module/a.txt; git -C module add a.txt; rm -r clone/.git/objects; echo > started; sleep 600"))
	process, wait := resumeStartBlocked(t, r)
	r.Run("undo").Fails()
	if err := process.Kill(); err != nil {
		t.Fatal(err)
	}
	wait()
	r.Run("undo").OK("clone/a.txt", "module/a.txt", "the repository clone/.git")
	if err := os.Remove(r.Path("started")); err != nil {
		t.Fatal(err)
	}
	if after := state(); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestUndoAsksBeforeTakingWhatABackgroundProcessMayHaveDone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script(undoBash("echo agent > first; sleep 600 > /dev/null 2>&1 &") + "hold edited\nsay Done.")
	wait := r.Start(r.Command("run", "work"))
	if err := model.Await(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	r.Write("second", "someone's")
	model.Release("edited")
	wait().OK()
	r.Run("undo").OK("removed   first", "second: may be your change")
	r.Read("second")
}

func TestCheckpointsOfAHugeWorkspaceStaySmall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for n := range 2000 {
		r.Write(fmt.Sprintf("data/%d/%d", n%50, n), fmt.Sprintf("%200d", n))
	}
	r.Write("model.bin", "")
	if err := os.Truncate(r.Path("model.bin"), 2<<30); err != nil {
		t.Fatal(err)
	}
	data := filepath.Join(r.Base, "data")
	r.Env = append(r.Env, "KILOGO_DATA_DIR="+data)
	stored := func() (size int64) {
		names, _ := filepath.Glob(filepath.Join(data, "checkpoints/*/*/*"))
		for _, name := range names {
			if info, err := os.Stat(name); err == nil {
				size += info.Size()
			}
		}
		return size
	}
	undoRun(r, "true")
	undoRun(r, "true")
	first := stored()
	for n := range 5 {
		undoRun(r, fmt.Sprint("echo ", n, " > note"))
	}
	if grown := stored() - first; first < 400_000 || first > 2<<20 || grown > 20_000 {
		t.Errorf("the store began with %d bytes and grew by %d", first, grown)
	}
	undoRun(r, "echo tail >> model.bin && rm -r data/7")
	r.Run("diff").Fails("--- a/data/7/7", "the patch lacks model.bin")
	if result := r.Run("undo").Fails("model.bin: larger than"); !strings.Contains(result.Stdout, "restored  data/7/") {
		t.Error(result)
	}
}

func TestCheckpointsDoNotHoldUpTheFirstRequest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	data := filepath.Join(r.Base, "data")
	r.Env = append(r.Env, "KILOGO_DATA_DIR="+data)
	undoRun(r, "true")
	// While the store is locked, a baseline takes as long as that of any workspace.
	locks, _ := filepath.Glob(filepath.Join(data, "checkpoints/*/lock")) // the pattern is sound
	lock := flock.New(locks[0])
	toolsCheck(t, lock.Lock())
	defer time.AfterFunc(time.Minute, func() { _ = lock.Unlock() }).Stop()
	model := r.Script(undoBash("touch made") + "say Done.")
	running, wait := toolsStart(t, r, r.Command("run", "go"))
	toolsCheck(t, model.Await(running, 1))
	if _, err := os.Stat(r.Path("made")); err == nil || !lock.Locked() {
		t.Error("the request waited for the checkpoint, or the command did not")
	}
	toolsCheck(t, lock.Unlock())
	wait().OK("Done.")
	r.Run("undo").OK("made")
}

func TestUndoTakesBackATurnThatBrokeTheProjectsConfiguration(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	worktreeShell(r, r.Dir, `git checkout -qb broken; echo '{"model":' > kilo.json; git add .; git commit -qm Broken; git checkout -q -`)
	undoRun(r, "git checkout -q broken")
	r.Run("run", "again").Fails("kilo.json")
	r.Run("undo").OK("without the project's configuration", "removed   kilo.json")
	r.Config("{")
	r.Run("redo").Fails("kilogo.json")
}
