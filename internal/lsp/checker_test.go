//go:build unix

package lsp

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"kilogo/internal/workspace/workspacetest"
)

type files = map[string]string

const heading = "New errors, says toy:\n"

func TestOnlyNewErrorsAreReported(t *testing.T) {
	for _, style := range []string{"push", "pull"} {
		t.Run(style, func(t *testing.T) {
			r := newRig(t, setup{style: style, files: files{"a.toy": "bad old\ndef x\n", "b #%.toy": "use x\nbad other\n"}})
			r.checker.Warm(r.Abs("b #%.toy"))
			r.is(r.edit("a.toy", "\n\nbad old\ndef x\nwarn only\n"), "")
			r.is(r.edit("a.toy", "x bad old\n\nbad old\ndef x\n"), heading+"a.toy:1:3: bad old")
			r.is(r.edit("a.toy", "bad new\n"), heading+"a.toy:1:1: bad new\nb #%.toy:1:1: use x")
			r.is(r.edit("a.toy", "def x\n", "c.toy", "bad born\n"), heading+"c.toy:1:1: bad born")
			r.is(r.edit("c.toy", gone, "moved.toy", "bad born\n"), "")
			r.is(r.edit("a.toy", gone), heading+"b #%.toy:1:1: use x")
			r.is(r.edit("notes.txt", "bad\n"), "")
		})
	}
}

func TestAServerThatSaysNothingOfCleanFiles(t *testing.T) {
	r := newRig(t, setup{style: "terse", files: files{"a.toy": "fine\n"}, patience: Patience{time.Millisecond, 100 * time.Millisecond, time.Minute}})
	r.is(r.edit("a.toy", "still fine\n"), "")
	r.is(r.edit("a.toy", "bad now\n"), heading+"a.toy:1:1: bad now")
}

func TestWhatOthersBrokeIsNotPutDownToAnEdit(t *testing.T) {
	r := newRig(t, setup{files: files{"a.toy": "use x\n", "b.toy": "def x\n", "c.toy": ""}})
	r.is(r.edit("a.toy", "use x\n\n"), "")
	r.Check(os.Remove(r.Abs("b.toy")))
	r.Put("d.toy", "def y\nbad theirs\n")
	r.is(r.edit("c.toy", "use y\n"), "")
	r.Put("a.toy", "def z\n") // which is open
	r.is(r.edit("c.toy", "use z\nuse x\n"), heading+"c.toy:2:1: use x")
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	const text = "def x\r\none\rline\r\n😀é use x\r\n"
	utf16 := "\xff\xfe" + strings.NewReplacer("😀\x00", "\x3d\xd8\x00\xde", "é\x00", "\xe9\x00").Replace(strings.Join(strings.Split(text, ""), "\x00")+"\x00")
	for name, saved := range (files{"CRLF": text, "BOM": "\ufeff" + text, "UTF-16": utf16}) {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{files: files{"A.TOY": saved}})
			r.Expect(r.tool(), at("goToDefinition", "A.TOY", 3, 8), "A.TOY:1:1: def x")
			r.Expect(r.tool(), at("findReferences", "A.TOY", 1, 5), "A.TOY:3:4: 😀é use x")
			r.is(r.edit("A.TOY", "\ufeff😀 bad x\r\n"), heading+"A.TOY:1:3: bad x")
		})
	}
}

func TestLateErrorsNameTheirEdit(t *testing.T) {
	r := newRig(t, setup{wait: 1, files: files{"a.toy": "bad old\n", "b.toy": "bad older\n"}})
	r.holds(r.edit("a.toy", "slow\nbad old\nbad first\nbad fixed\n"), "toy is still checking")
	r.holds(r.edit("a.toy", "slow\nbad old\nbad first\n"), "toy is still checking")
	// A subagent's edit, which is not its parent's.
	parent := r.checker
	r.checker = r.newChecker(parent.pool)
	r.holds(r.edit("b.toy", "bad older\nbad second\n"), "toy is still checking")
	r.Put("gate", "")
	r.is(r.finish(), "New errors since you changed b.toy, says toy:\nb.toy:2:1: bad second")
	r.checker = parent
	r.is(r.late(), "New errors since you changed a.toy, says toy:\na.toy:3:1: bad first")
	r.is(r.finish(), "")
}

func TestLateErrorsOfAnUndoneEditAreDropped(t *testing.T) {
	r := newRig(t, setup{wait: 1, files: files{"a.toy": "fine\n"}})
	r.holds(r.edit("a.toy", "slow\nbad new\n"), "toy is still checking")
	r.Put("a.toy", "fine\n")
	r.Put("gate", "")
	r.is(r.finish(), "")
}

func TestTheUserHearsOfACheckThatOutlastsTheTurn(t *testing.T) {
	r := newRig(t, setup{wait: 1})
	r.holds(r.edit("a.toy", "slow\n"), "toy is still checking")
	over, end := context.WithCancel(t.Context())
	end()
	r.checker.Finish(over)
	if _, warned := r.warnings.Load("the language server toy has not finished checking a.toy"); !warned {
		t.Error("the user was not told")
	}
}

func TestErrorsAfterTheServerSeemedDone(t *testing.T) {
	r := newRig(t, setup{files: files{"a.toy": "fine\n"}})
	r.is(r.edit("a.toy", "sly\nbad new\n"), "")
	r.Put("gate", "")
	r.is(r.late(), "New errors since you changed a.toy, says toy:\na.toy:2:1: bad new")

	r.is(r.edit("a.toy", "fine\n"), "")
	r.Check(os.Remove(r.Abs("gate")))
	r.is(r.edit("a.toy", "sly\nbad newer\n"), "")
	r.Put("b.toy", "")
	r.Put("gate", "")
	r.holds(r.late(), "other files have changed too", "bad newer")
}

func TestAFailingServerIsRestartedAndThenLeftAlone(t *testing.T) {
	r := newRig(t, setup{files: files{"a.toy": ""}})
	r.is(r.edit("a.toy", "crash\n"), "Not checked for errors: the language server toy failed: it exited with code 3\npanic: out of toys")
	if status := r.checker.pool.Status(); len(status) != 1 || !status[0].Failed {
		t.Errorf("the status is %v", status)
	}
	r.is(r.edit("b.toy", "bad new\n"), heading+"b.toy:1:1: bad new")
	r.holds(r.edit("b.toy", "babble\n"), "more than 64 MiB")
	r.is(r.edit("c.toy", "crash\n"), "") // the model has been told
	r.holds(r.edit("d.toy", "crash\n"), "3 times in a row")
	r.is(r.edit("e.toy", "bad new\n"), "")
	r.Refuses(r.tool(), at("hover", "e.toy", 1, 1), "stays off in this session")
}

func TestAHangingServer(t *testing.T) {
	for style, text := range (files{"mute": "x", "push": "hang\n" + strings.Repeat("more than a pipe holds\n", 20_000)}) {
		t.Run(style, func(t *testing.T) {
			r := newRig(t, setup{style: style, wait: 1, patience: Patience{time.Millisecond, time.Second, time.Second}})
			notes := r.edit("a.toy", text, "b.toy", text)
			r.Refuses(r.tool(), at("hover", "a.toy", 1, 1), "did not answer within")
			if strings.Contains(notes, "toy is still checking") {
				notes = r.late()
			}
			r.holds(notes, "the language server toy failed: it did not answer within 1s")
		})
	}
}

func TestAMissingServerIsNamedOnce(t *testing.T) {
	r := newRig(t, setup{})
	r.holds(r.edit("a.go", "package a\n"), "needs gopls", "go install golang.org/x/tools/gopls@latest")
	r.is(r.edit("b.go", "package a\n"), "")
	r.Refuses(r.tool(), at("hover", "a.go", 1, 1), "needs gopls")
}

func TestWhatTheModelMayNotReadStaysOut(t *testing.T) {
	r := newRig(t, setup{files: files{
		".kilocodeignore": "ignored.toy\n", "a.toy": "def x\nuse y\n", "b.toy": "use x\n",
		"ignored.toy": "use x\n", "private.toy": "use x\ndef y\n",
	}})
	r.Check(os.Symlink("private.toy", r.Abs("link.toy")))
	const left = "[Results left out, since they are not in files that you may read: %d]"
	r.Expect(r.tool(), at("findReferences", "a.toy", 1, 5), "b.toy:1:1: use x\n"+fmt.Sprintf(left, 3))
	r.Expect(r.tool(), at("hover", "a.toy", 2, 5), fmt.Sprintf(left, 1))
	r.Refuses(r.tool(), at("hover", "ignored.toy", 1, 5), ".kilocodeignore")
	r.Refuses(r.tool(), at("hover", "link.toy", 1, 5), "the user's rules")
	r.is(r.edit("a.toy", "use y\n"), heading+"b.toy:1:1: use x")
	r.is(r.edit("private.toy", "bad secret\ndef y\n"), "")
	problems, err := r.checker.Problems(t.Context())
	r.Check(err)
	r.is(strings.Split(problems, "\n[")[0], "b.toy:1:1: use x")
}

func TestReportsAreBounded(t *testing.T) {
	r := newRig(t, setup{files: files{"a.toy": "def x\n", "b.toy": strings.Repeat("use x\n", 300)}})
	if got := r.Call(r.tool(), at("findReferences", "a.toy", 1, 5)).Text; !strings.HasSuffix(got, "b.toy:200:1: use x\n[100 more lines are cut]") {
		t.Errorf("it ends in %q", got[len(got)-80:])
	}
	notes := r.edit("a.toy", "bad "+strings.Repeat("long ", 9000))
	if r.holds(notes, "b.toy:10:1: use x\n[and 290 more]"); len(notes) > 1000 {
		t.Errorf("the notes have %d bytes", len(notes))
	}
	r.holds(r.edit("a.toy", strings.Repeat("x", maxFile+1)), "over 4 MiB")
}

func TestBadQuestions(t *testing.T) {
	r := newRig(t, setup{files: files{"a.toy": "use x\n", "a.txt": "x"}})
	for why, args := range map[string]workspacetest.Args{
		"count from 1":             at("hover", "a.toy", 0, 1),
		"has only 1 lines":         at("hover", "a.toy", 2, 1),
		"only 5 characters: use x": at("hover", "a.toy", 1, 7),
		"does not exist":           at("hover", "b.toy", 1, 1),
		"is a folder":              at("hover", ".", 1, 1),
		"no language server":       at("hover", "a.txt", 1, 1),
		"not have incomingCalls":   at("incomingCalls", "a.toy", 1, 1),
	} {
		r.Refuses(r.tool(), args, why)
	}
	r.Expect(r.tool(), at("goToDefinition", "a.toy", 1, 2), `The language server found nothing at "se x".`)
}

func TestAFilePastTheLimitGoesToNoServer(t *testing.T) {
	r := newRig(t, setup{files: files{"a.toy": strings.Repeat("fine\n", maxFile/5+1)}})
	r.Refuses(r.tool(), at("hover", "a.toy", 1, 1), "over 4 MiB")
}
