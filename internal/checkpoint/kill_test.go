//go:build unix

package checkpoint

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"kilogo/internal/testenv"
)

const victimEnv = "CHECKPOINT_TEST_VICTIM"

// victim runs work in a copy of the test's process, and kills that once work calls ready and until
// returns. In the copy, it does not return.
func victim(t *testing.T, setup string, work func(r *rig, ready func()), until func(r *rig)) (*rig, picture) {
	if dir := os.Getenv(victimEnv); dir != "" {
		r := &rig{TB: t, root: filepath.Join(dir, "work"), data: filepath.Join(dir, "data")}
		r.Store = Open(r.data, r.root, Options{})
		work(r, func() { fmt.Println("ready") })
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}
	r := newRig(t, Options{})
	r.sh(setup)
	before := r.picture()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), victimEnv+"="+filepath.Dir(r.root))
	_, err := cmd.StdinPipe()
	r.must(err)
	out, err := cmd.StdoutPipe()
	r.must(err)
	r.must(cmd.Start())
	if said, _ := bufio.NewReader(out).ReadString('\n'); said != "ready\n" {
		t.Errorf("the victim said %q", said)
	} else if until != nil {
		until(r)
	}
	r.must(cmd.Process.Kill())
	_ = cmd.Wait()
	return r, before
}

func killedInCommand(t *testing.T) (*rig, picture) {
	return victim(t, "echo a > a; echo b > b; mkdir d; echo c > d/c", func(r *rig, ready func()) {
		turn := r.begin()
		r.write(turn, "a", "tool")
		r.must(turn.BeforeCommand(t.Context()))
		r.sh("echo command | tee -a a new; rm -r d")
		ready()
	}, nil)
}

func TestATurnKilledInACommandIsUndone(t *testing.T) {
	r, before := killedInCommand(t)
	r.undo()
	r.matches(before)
}

func TestTheNextTurnCompletesAKilledOne(t *testing.T) {
	r, before := killedInCommand(t)
	r.turn("echo next > b")
	r.must(r.collect())
	r.undo()
	r.undo()
	r.matches(before)
}

func TestChangesLongAfterAKillAreSpared(t *testing.T) {
	r, _ := killedInCommand(t)
	r.must(os.Chtimes(r.slotFile(firstSlot, ".turn"), time.Time{}, time.Now().Add(-time.Hour)))
	result, err := r.tryUndo(RestoreOptions{SkipConflicts: true})
	r.must(err)
	r.names(result.Skipped, "a")
	r.names(result.Spared, "d", "d/c", "new")
	r.prints("cat new", "command")
}

func TestATurnKilledInAWriteIsUndone(t *testing.T) {
	r, before := victim(t, "echo a > a", func(r *rig, ready func()) {
		turn := r.begin()
		r.must(turn.BeforeWrite(filepath.Join(r.root, "a")))
		r.must(turn.BeforeWrite(filepath.Join(r.root, "d/new")))
		r.sh("echo half > a; mkdir d")
		ready()
	}, nil)
	after := r.picture()
	r.undo()
	r.matches(before)
	r.redo()
	r.matches(after)
}

const manyFiles = "for d in 1 2 3 4 5 6; do mkdir $d; (cd $d; seq 1000 1150 | split -l 1); done"

func (r *rig) awaitFile(pattern string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return
		}
	}
	r.Errorf("%s never appeared", pattern)
}

func TestABaselineKilledHalfwayDoesNoHarm(t *testing.T) {
	r, before := victim(t, manyFiles+"; for n in 1 2 3; do head -c 4000000 /dev/urandom > $n/large; done", func(r *rig, ready func()) {
		ready()
		r.must(r.begin().BeforeCommand(t.Context()))
	}, func(r *rig) { r.awaitFile(r.blobDir() + "/*.large") })
	r.turn("rm -r *")
	r.undo()
	r.matches(before)
}

func killedInUndo(t *testing.T) (*rig, picture) {
	return victim(t, manyFiles, func(r *rig, ready func()) {
		r.turn("rm -r *; echo file | tee 1 6")
		ready()
		r.undo()
	}, func(r *rig) { r.awaitFile(r.root + "/2/x*") })
}

func TestAKilledUndoIsFinished(t *testing.T) {
	r, before := killedInUndo(t)
	turns, err := r.Turns()
	r.must(err)
	r.clean(r.Undo([]string{turns[0].ID}, RestoreOptions{}))
	r.matches(before)
	r.redo()
	r.prints("ls -A; cat *", "1\n6\nfile\nfile")
}

func TestAKilledUndoIsTakenBack(t *testing.T) {
	r, _ := killedInUndo(t)
	r.redo()
	r.prints("ls -A; cat *", "1\n6\nfile\nfile")
}

func TestABaselineKilledAmongNestedRepositoriesLeavesThemWhole(t *testing.T) {
	testenv.Program(t, "git")
	r, before := victim(t, manyFiles+`; git init -q ../lib; (cd ../lib; echo lib > lib; git add .; git commit -qm lib)
		git init -q; git submodule -q add ../lib sub; git clone -q ../lib nested
		for dir in 1 sub nested; do head -c 4000000 /dev/urandom > $dir/large; done`, func(r *rig, ready func()) {
		ready()
		r.must(r.begin().BeforeCommand(t.Context()))
	}, func(r *rig) { r.awaitFile(r.blobDir() + "/*.large") })
	r.matches(before)
	r.turn("echo agent | tee sub/lib nested/lib")
	r.undo()
	r.matches(before)
}
