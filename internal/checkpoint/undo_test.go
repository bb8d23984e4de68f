//go:build unix

package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestUndoAndRedoEveryKindOfChange(t *testing.T) {
	for name, script := range map[string]string{
		"content":             "echo changed > a; echo more >> d/b",
		"same size and time":  "cp -p a ../a; echo A > a; touch -r ../a a",
		"modes":               "chmod 755 a; chmod 1700 d; chmod 750 .",
		"read-only folders":   "echo new > d/e/new; rm d/b; chmod -R a-w .",
		"links":               "ln -sfn d/b link; ln -s /nowhere dangling",
		"creations":           "mkdir -p x/y/z; echo new > x/y/z/new; : > empty",
		"deletions":           "rm -rf a d link",
		"renames":             "mv d moved; mv a moved/e/a; mkdir d; echo other > d/b",
		"file to folder":      "rm a; mkdir a; echo in > a/in",
		"folder to file":      "rm -r d; echo file > d",
		"folder to link":      "rm -r d; ln -s .. d",
		"hard link":           "ln a twin; echo both >> twin",
		"fleeting hard link":  "ln a twin; echo both >> twin; rm twin",
		"odd names":           `echo x > "$(printf 'new\nline')"; echo x > '-"\ é'; rm 'd/with space'`,
		"large file":          "head -c 3000000 /dev/urandom > large; echo tail >> big",
		"many events":         "mkdir many; seq 3000 | sed 's|^|d/f|' | xargs touch; rm a",
		"source called build": "echo changed > build/main.go",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, Options{})
			r.sh(`mkdir -p d/e build; echo a > a; echo b > d/b; echo c > d/e/c; echo s > 'd/with space'; ln -s a link
				echo source > build/main.go; head -c 2000000 /dev/urandom > big`)
			before := r.picture()
			r.turn(script)
			after := r.picture()
			r.undo()
			r.matches(before)
			r.redo()
			r.matches(after)
			r.undo()
			r.matches(before)
		})
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	r := newRig(t, Options{})
	if os.WriteFile(filepath.Join(r.root, "caf\xe9"), []byte("latin"), 0o644) != nil {
		t.Skip("this file system takes only UTF-8 names")
	}
	before := r.picture()
	r.turn("rm caf*")
	r.undo()
	r.matches(before)
}

func TestFileToolsNeedNoBaseline(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo old > a; mkdir node_modules; echo old > node_modules/lib.js")
	before := r.picture()
	turn := r.begin()
	turn.cancel()
	r.write(turn, "a", "first")
	r.write(turn, "a", "second")
	r.write(turn, "new/deep/b", "b")
	r.write(turn, "node_modules/lib.js", "patched")
	if got, want := r.end(turn).Changed, []string{"a", "new/deep/b", "node_modules/lib.js"}; !slices.Equal(got, want) {
		t.Errorf("changed %q, want %q", got, want)
	}
	r.undo()
	r.matches(before)
}

func TestToolsAndCommandsShareAFile(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo 0 > a")
	before := r.picture()
	turn := r.begin()
	r.write(turn, "a", "1")
	r.command(turn, "echo 2 >> a")
	r.write(turn, "a", "3")
	r.must(turn.BeforeCommand(t.Context()))
	r.sh("echo 4 >> a")
	r.write(turn, "a", "5")
	r.write(turn, "a", "6")
	r.sh("echo 7 >> a")
	r.must(turn.AfterCommand())
	r.end(turn)
	r.undo()
	r.matches(before)
}

func TestUndoSparesTheUser(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo a > a.go; echo b > b.go; echo c > c.go")
	turn := r.begin()
	r.command(turn, "echo agent > a.go; mkdir gen; echo agent > gen/x")
	r.sh("echo user > b.go; echo user > c.go")
	r.command(turn, "echo agent >> c.go")
	r.sh("echo user > during.txt")
	r.end(turn)
	r.sh("echo user > notes.txt; echo user > gen/mine")
	r.undo()
	r.prints("cat a.go b.go c.go during.txt notes.txt; ls gen", "a\nuser\nuser\nuser\nuser\nmine")
}

func TestConflictsStopTheUndo(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo a > a; echo b > b; echo c > c")
	turn := r.begin()
	r.command(turn, "echo agent | tee a b c")
	r.sh("echo user >> c")
	r.command(turn, "echo agent >> c")
	r.end(turn)
	r.sh("echo user >> a")
	mixed := r.picture()

	result, err := r.tryUndo(RestoreOptions{})
	if r.names(result.Conflicts, "a", "c"); !errors.Is(err, ErrConflict) {
		t.Fatalf("got %v", err)
	}
	_, err = r.tryUndo(RestoreOptions{Force: true, DryRun: true})
	r.must(err)
	r.matches(mixed)

	_, err = r.tryUndo(RestoreOptions{SkipConflicts: true})
	r.must(err)
	r.prints("cat a b", "agent\nuser\nb")
	r.redo()
	r.matches(mixed)

	_, err = r.tryUndo(RestoreOptions{Force: true})
	r.must(err)
	r.prints("cat a b c", "a\nb\nc")
	r.redo()
	r.matches(mixed)
}

func TestUndoBringsBackWhatAForcedRedoOverwrote(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo old > a")
	r.turn("echo agent > a")
	r.undo()
	r.sh("echo user > a")
	if _, err := r.Redo(r.next(r.lastUndone), RestoreOptions{}); !errors.Is(err, ErrConflict) {
		t.Fatalf("got %v", err)
	}
	_, err := r.Redo(r.next(r.lastUndone), RestoreOptions{Force: true})
	r.must(err)
	r.prints("cat a", "agent")
	r.undo()
	r.prints("cat a", "user")
}

func TestChangesBesideABackgroundProcessNeedForce(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo a > a; echo b > b")
	turn := r.Begin(Label{}, func() bool { return true })
	r.command(turn, "echo agent > a")
	r.sh("echo someone > b")
	r.write(turn, "c", "tool")
	r.end(turn)
	ids := r.next(r.NextUndo)
	result, err := r.Undo(ids, RestoreOptions{})
	r.must(err)
	r.names(result.Spared, "b")
	r.prints("cat *", "a\nsomeone")
	r.clean(r.Undo(ids, RestoreOptions{Force: true}))
	r.prints("cat *", "a\nb")
	r.redo()
	r.prints("cat *", "agent\nsomeone\ntool")
}

func TestWhatTheSandboxTookBackStaysAway(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("echo 'left by a background process' > kilo.json")
	turn := r.begin()
	r.must(turn.BeforeCommand(t.Context()))
	r.sh("echo agent > a; rm kilo.json")
	turn.Disown(filepath.Join(r.root, "kilo.json"))
	r.must(turn.AfterCommand())
	r.end(turn)
	r.names(r.undo().Uncovered, "kilo.json")
	r.prints("ls", "")
}

func TestTurnsAreUndoneInOrderOrTogether(t *testing.T) {
	r := newRig(t, Options{})
	var pictures []picture
	for _, script := range []string{"mkdir d; echo 1 > d/a", "echo 2 > d/a; echo 2 > b", "rm -r d"} {
		pictures = append(pictures, r.picture())
		r.turn(script)
		r.turn("true")
	}
	last := r.picture()
	for _, want := range slices.Backward(pictures) {
		r.undo()
		r.matches(want)
	}
	for _, want := range append(pictures[1:], last) {
		r.redo()
		r.matches(want)
	}
	turns, err := r.Turns()
	r.must(err)
	ids := []string{turns[2].ID, turns[1].ID, turns[0].ID}
	r.sh("echo user > b")
	if _, err := r.Undo(ids, RestoreOptions{}); !errors.Is(err, ErrConflict) {
		t.Fatalf("got %v", err)
	}
	r.prints("ls; echo 2 > b", "b")
	r.clean(r.Undo(ids, RestoreOptions{}))
	r.matches(pictures[0])
}

func TestDependencyFoldersAreNamedAndTrackedFilesInThemCovered(t *testing.T) {
	r := newRig(t, Options{})
	r.sh(`git init -q; printf 'dist/\n.env\n' > .gitignore; mkdir -p node_modules/lib dist/sub
		echo secret > .env; echo dep > node_modules/lib/x.js; echo built > dist/out.js; echo kept > dist/sub/tracked.js
		git add .gitignore; git add -f dist/sub/tracked.js; git commit -qm first`)
	r.turn("rm .gitignore; rm -rf .git/*", "echo changed > dist/sub/tracked.js; rm -r .env node_modules")
	result := r.undo()
	r.names(result.Uncovered, "dist", "node_modules")
	r.prints("cat .env dist/out.js dist/sub/tracked.js; ls; git status -s", "secret\nbuilt\nkept\ndist")
}

func TestWhatCannotBeSavedIsNamedAndNeverDeleted(t *testing.T) {
	r := newRig(t, Options{MaxFileBytes: 1000})
	r.sh("seq 1000 > lost; seq 1000 > moved; seq 1000 > chmodded; echo small > grown; mkfifo pipe")
	summary := r.turn("rm lost; mv moved here; chmod 600 chmodded; seq 1000 > grown; mkfifo new-pipe")
	r.names(summary.Uncovered, "lost", "moved")
	result, err := r.tryUndo(RestoreOptions{})
	r.must(err)
	r.names(result.Failed, "here", "lost", "moved")
	r.prints("ls; cat grown; find chmodded -perm -044", "chmodded\ngrown\nhere\npipe\nsmall\nchmodded")
	_, err = r.Redo(r.next(r.lastUndone), RestoreOptions{})
	r.must(err)
	r.prints("tail -1 grown", "1000")
}

func TestFilesPastTheLimitOnTheirNumberAreLeftAlone(t *testing.T) {
	r := newRig(t, Options{MaxFiles: 100})
	r.sh("git init -q; mkdir data src; echo old > src/main; git add src; cd data; seq 300 | xargs touch")
	r.turn("echo new > src/main; chmod 600 data/*")
	result := r.undo()
	r.prints("cat src/main; ls data | wc -l", "old\n300")
	if !slices.ContainsFunc(result.Uncovered, func(n Note) bool { return strings.Contains(n.Reason, "too many") }) {
		t.Errorf("uncovered: %v", result.Uncovered)
	}
}

func TestPermissionsTakenAwayComeBack(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("mkdir -p d/e; echo a > a; echo b > d/e/b")
	before := r.picture()
	r.turn("echo changed | tee a d/e/b", "chmod 0 a d/e", "chmod 0 d")
	r.undo()
	r.matches(before)
}

func TestRestoreFollowsNoLink(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("mkdir d ../outside; echo old > d/a; echo old > f; echo theirs > ../outside/a")
	r.turn("rm d/a; echo new > f")
	r.sh("rmdir d; ln -s ../outside d; ln -sf ../outside/a f")
	result, err := r.tryUndo(RestoreOptions{Force: true})
	r.must(err)
	r.names(result.Failed, "d/a")
	r.prints("cat ../outside/* f", "theirs\nold")

	// The same turn is taken up again once the way is clear.
	r.sh("rm d")
	r.undo()
	r.prints("cat d/a", "old")
}

func TestSwappingPathsNeitherLeaksNorBlocks(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("mkdir d ../outside; echo inside | tee d/a f; echo TOP-SECRET > ../outside/a; ln -s ../outside dl; ln -s ../outside/a fl; mkfifo p")
	stop := make(chan struct{})
	var swapper sync.WaitGroup
	swapper.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			default:
			}
			name := filepath.Join(r.root, []string{"d", "dl", "p", "f", "fl"}[i%5])
			_ = os.Rename(name, filepath.Join(r.root, "x"))
			_ = os.Rename(filepath.Join(r.root, "x"), name)
		}
	})
	turn := r.begin()
	for range 1000 {
		r.must(turn.BeforeCommand(t.Context()))
		r.must(turn.AfterCommand())
	}
	r.end(turn)
	close(stop)
	swapper.Wait()
	r.prints("grep -rl inside ../data | wc -l; ! grep -r TOP-SECRET ../data", "1")
}

func TestAWriteOutsideTheWorkspaceIsNamed(t *testing.T) {
	r := newRig(t, Options{})
	turn := r.begin()
	r.write(turn, "../elsewhere", "text")
	r.must(errors.Join(turn.BeforeWrite("/only/in/the/sandbox"), turn.AfterWrite("/only/in/the/sandbox")))
	outside := filepath.Join(filepath.Dir(r.root), "elsewhere")
	r.names(r.end(turn).Uncovered, outside)
	result, err := r.tryUndo(RestoreOptions{})
	r.must(err)
	r.names(result.Uncovered, outside)
}

func TestPatchesApply(t *testing.T) {
	r := newRig(t, Options{})
	r.sh("seq 20 > a; echo gone > gone; echo x > mode; ln -s a link; printf 'no newline' > 'odd \"name\"'; echo f > kind")
	r.sh(`printf 'a\0' | tee old.bin was.bin > kind.bin; echo text > now.bin`)
	r.turn(`sed -i.bak s/10/ten/ a; rm a.bak gone; chmod 755 mode; ln -sf mode link; echo ! >> odd*; mkdir d; echo new > d/new
		: > empty; rm kind; ln -s a kind; rm old.bin; echo text > was.bin; ln -sf a kind.bin; head -c 64 /dev/zero > now.bin
		for size in 0 1 2 3 40 41 5000; do { printf '\0'; head -c $size /dev/urandom; } > $size.bin; done`)
	after := r.picture()
	record, err := r.Read(r.next(r.NextUndo)[0])
	r.must(err)
	contents, err := r.Contents()
	r.must(err)
	var patch strings.Builder
	for _, e := range record.Files() {
		r.must(contents.WritePatch(&patch, e))
	}
	r.must(contents.Close())
	r.must(os.WriteFile(filepath.Join(r.data, "patch"), []byte(patch.String()), 0o600))
	r.undo()
	r.sh("git apply ../data/patch")
	r.matches(after)
}
