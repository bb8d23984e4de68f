//go:build unix

package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/testenv"
)

func (r *rig) stored() int64 {
	size, _, err := blob.Usage(r.blobDir())
	r.must(err)
	return size
}

func TestStorageFollowsWhatChanged(t *testing.T) {
	r := newRig(t, Options{})
	r.sh(manyFiles + "; head -c 2000000 /dev/urandom > large")
	r.turn("true")
	first := r.stored()
	for n := range 10 {
		r.turn(fmt.Sprint("touch large; echo ", n, " > note"))
	}
	if grown := r.stored() - first; grown > 1000 {
		t.Errorf("ten small turns stored %d bytes", grown)
	}
	r.prints(`find ../data \( -perm -004 -o -perm -040 \) -print`, "")
}

func TestOldTurnsMakeRoom(t *testing.T) {
	const limit = 1_000_000
	r := newRig(t, Options{MaxBytes: limit})
	r.sh("echo untouched > kept")
	var before picture
	for range 30 {
		before = r.picture()
		r.turn("head -c 100000 /dev/urandom > a")
		if size := r.stored(); size > limit {
			t.Fatalf("the store holds %d bytes", size)
		}
	}
	r.turn("rm kept")
	r.undo()
	r.undo()
	r.matches(before)
}

func TestUnusedWorkspacesMakeRoom(t *testing.T) {
	first := newRig(t, Options{})
	first.turn("head -c 900000 /dev/urandom > a")
	second := newRig(t, Options{})
	second.Store = Open(first.data, second.root, Options{MaxBytes: 1_000_000})
	second.turn("head -c 200000 /dev/urandom > a")
	second.must(second.sweep())
	if first.stored() != 0 {
		t.Error("the older store was kept")
	}
	second.undo()
}

func TestForgetDeletesASessionsContent(t *testing.T) {
	r := newRig(t, Options{})
	r.Store = Open(filepath.Join(r.data, folderName), r.root, Options{})
	r.sh("echo PRIVATE > a")
	r.turn("rm a")
	other := r.Begin(Label{Session: "other"}, nil)
	r.write(other, "b", "kept")
	r.end(other)
	r.must(Forget(r.data, "s"))
	r.sh("! grep -r PRIVATE ../data")
	r.undo()
	r.redo()
	r.prints("cat *", "kept")
}

func TestForgetLeavesNoMarkerOfASession(t *testing.T) {
	r := newRig(t, Options{})
	r.Store = Open(filepath.Join(r.data, folderName), r.root, Options{})
	for _, label := range []Label{{Session: "long", Model: strings.Repeat("EARLIER ", 20)}, {Session: "last", Model: "LATER"}} {
		turn := r.Begin(label, nil)
		r.must(errors.Join(turn.BeforeCommand(t.Context()), turn.AfterCommand()))
		r.end(turn)
	}
	r.must(Forget(r.data, "long"))
	r.sh("! grep -r EARLIER ../data")
	r.must(Forget(r.data, "last"))
	r.sh("! grep -r LATER ../data")
}

func TestTurnsRunSideBySide(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo old | tee 0 1 2 3")
	before := r.picture()
	var turns []*Turn
	var all sync.WaitGroup
	for n := range 4 {
		turn := Open(r.data, r.root, Options{}).Begin(Label{}, nil)
		turns = append(turns, turn)
		all.Go(func() {
			if err := errors.Join(turn.BeforeCommand(t.Context()), turn.AfterCommand()); err != nil {
				t.Error(n, err)
			}
		})
	}
	all.Wait()
	for n, turn := range turns {
		r.command(turn, fmt.Sprint("echo new > ", n))
	}
	if _, err := r.tryUndo(RestoreOptions{}); !errors.Is(err, ErrBusy) {
		t.Errorf("undo during a turn gave %v", err)
	}
	for _, turn := range turns {
		r.end(turn)
	}
	r.must(r.collect())
	for range turns {
		if files := r.undo().Files; len(files) != 1 {
			t.Errorf("restored %v", files)
		}
	}
	r.matches(before)
}

func TestAStoreInsideTheWorkspaceIsLeftOut(t *testing.T) {
	r := newRig(t, Options{})
	r.Store = Open(filepath.Join(r.root, "data", "checkpoints"), r.root, Options{Exclude: []string{filepath.Join(r.root, "data")}})
	r.turn("echo a > a; echo row > data/db", "true")
	r.undo()
	r.prints("ls . data", ".:\ndata\n\ndata:\ncheckpoints\ndb")
}

func TestAFullDiskRefusesTheWrite(t *testing.T) {
	_, err := os.Stat("/dev/full")
	testenv.Need(t, err == nil, "/dev/full")
	r := newRig(t, Options{})
	r.sh("echo old > a")
	turn := r.begin()
	log := r.logPath(turn.info.ID)
	r.must(errors.Join(os.MkdirAll(r.turnDir(), 0o700), os.Symlink("/dev/full", log)))
	if err := turn.BeforeWrite(filepath.Join(r.root, "a")); err == nil || !strings.Contains(err.Error(), "is full; free some space") {
		t.Errorf("got %v", err)
	}
	r.must(errors.Join(os.Remove(log), turn.log.Close()))
	r.write(turn, "a", "new")
	r.end(turn)
	r.undo()
	r.prints("cat a", "old")
}

func TestDamagedContentIsNamedAndNeverWritten(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo AAAA > a; echo BBBB > b")
	r.turn("echo new | tee a b")
	r.sh("for f in ../data/*/blobs/*.data; do tr A X < $f > ../copy; cp ../copy $f; done")
	result, err := r.tryUndo(RestoreOptions{})
	r.must(err)
	r.names(result.Failed, "a")
	r.prints("ls -A; cat a b", "a\nb\nnew\nBBBB")
}

func TestWhatAPowerLossCutShortIsSavedAgain(t *testing.T) {
	for _, files := range []string{"blobs/*.data", "blobs/*.list", "blobs/*.large", "trees/*.tree"} {
		r := newRig(t, Options{})
		r.sh("seq 100 > a; seq 200 > b; seq 400000 > large; touch -t 200001010000 *")
		r.turn("true")
		r.sh("for f in ../data/*/" + files + "; do head -c 30 $f > ../copy; cp ../copy $f; done")
		before := r.picture()
		r.turn("rm *")
		r.undo()
		r.matches(before)
	}
}

func TestALogFromANewerVersionIsRefusedAndKept(t *testing.T) {
	r := newRig(t, Options{})
	r.turn("echo a > a")
	r.must(os.WriteFile(r.logPath("newer"), []byte(`{"version":2}`+"\n"), 0o600))
	if _, err := r.Turns(); !errors.Is(err, errNewer) {
		t.Errorf("listing gave %v", err)
	}
	if err := r.collect(); !errors.Is(err, errNewer) {
		t.Errorf("collecting gave %v", err)
	}
}

// testdata/v1 is a store with one turn, as the first release wrote it. Every release has to undo it.
func TestFormatVersion1(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo new > edited; echo created > created; echo tool > by-tool; chmod 644 *")
	r.must(os.CopyFS(r.dir, os.DirFS("testdata/v1")))
	r.undo()
	r.prints("ls; cat edited by-tool folder/deleted; readlink link; find folder -perm 755 -type f",
		"by-tool\nedited\nfolder\nlink\nold\nold\ndeleted\nedited\nfolder/deleted")
	r.turn("rm edited")
	r.undo()
	r.prints("cat edited", "old")
}
