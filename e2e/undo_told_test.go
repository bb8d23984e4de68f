//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/engine"
	"kilogo/internal/llmtest"
)

func TestUndoSaysThatAnEditDuringACommandGoesToo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("mine", "old")
	r.Script(`call write {"filePath": "by-tool", "content": "x"}` + "\n" + undoBash("echo > started; until grep -q new mine; do sleep 0.02; done") + "say Done.")
	_, wait := resumeStartBlocked(t, r)
	r.Write("mine", "new")
	wait().OK()
	r.Run("undo").OK("any edit of yours at that time goes too: mine.")
	if r.Run("redo").OK(); r.Read("mine") != "new" {
		t.Error("redo did not bring the user's edit back")
	}
}

func TestUndoNamesATurnThatHasNoCheckpoint(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	undoRun(r, "echo one > one")
	r.Script(undoBash("echo two > two") + "say Done.")
	r.Run("run", "--continue", "--fork", "more").OK()
	r.Run("undo", "--turn", "1").OK("Undid part of", "removed   two", "turn 1: it has no checkpoint")
}

// The terminal and the server undo through the engine, with the session open.
func TestUndoThroughAnOpenEngine(t *testing.T) {
	t.Parallel()
	r := undoRepository(t)
	r.Config(`{"permission": {"bash": {"echo *": "allow", "git *": "allow"}}}`)
	r.Script(`call write {"filePath": "one", "content": "1\n"}
		say First.
		` + undoBash("echo 2 > two; git add two; git commit -qm Two") + `say Second.
		expect-anywhere First.
		reject-anywhere Second.
		say Third.`)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load(config.Options{Dir: r.Dir, Env: r.Env, Flags: config.Flags{NoSandbox: true}})
	check(err)
	e, err := engine.New(engine.Options{Config: cfg})
	check(err)
	defer e.Close()
	e.Subscribe(func(event api.Event) {
		if event.Approval != nil {
			t.Errorf("asked for %s", event.Approval.Summary())
			go e.Abort(event.SessionID)
		}
	})
	session, err := e.Open(api.Target{})
	check(err)
	turns := func(want string) []api.Turn {
		t.Helper()
		list, err := e.Turns(session.ID)
		check(err)
		got := ""
		for _, turn := range list {
			got += fmt.Sprint(turn.Prompt, turn.Files, turn.Undone, ";")
		}
		if got != want {
			t.Fatalf("the turns are %s, want %s", got, want)
		}
		return list
	}
	rewind := func(request api.Rewind) api.Rewound {
		t.Helper()
		request.SessionID, request.Files = session.ID, true
		result, err := e.Rewind(request)
		check(err)
		return result
	}
	check(e.Prompt(t.Context(), session.ID, api.Prompt{Text: "a"}))
	check(e.Prompt(t.Context(), session.ID, api.Prompt{Text: "b"}))
	first := turns("a[one] false;b[two] false;")[0].MessageID
	diffs, err := e.Diff(session.ID, first)
	if check(err); len(diffs) != 1 || diffs[0].Additions != 1 {
		t.Errorf("the diff is %v", diffs)
	}
	rewind(api.Rewind{MessageID: first, Conversation: true})
	turns("")
	rewind(api.Rewind{Redo: true, Conversation: true})
	rewind(api.Rewind{MessageID: first})
	turns("a[one] true;b[two] false;")

	r.Write("two", "mine\n")
	r.Git("commit", "-qam", "Mine")
	if result := rewind(api.Rewind{Conversation: true}); len(result.Conflicts) != 2 || r.Read("two") != "mine\n" {
		t.Errorf("a conflict gave %+v", result)
	}
	if result := rewind(api.Rewind{Conversation: true, Force: true}); !strings.Contains(fmt.Sprint(result.Left), "moved on") || result.Prompt != "b" {
		t.Errorf("the repository that was left alone is not named: %+v", result)
	}
	check(e.Prompt(t.Context(), session.ID, api.Prompt{Text: "c"}))
	turns("a[one] true;c[] false;")
}

func TestUndoTakesBackRunsThatSharedAFolderOneByOne(t *testing.T) {
	t.Parallel()
	const runs = 6
	r := rig.New(t)
	var made atomic.Int32
	r.Script("", llmtest.Options{Next: func(request *llmtest.Request) llmtest.Step {
		if len(request.Messages) > 1 {
			return llmtest.Step{Say: "Done."}
		}
		return limitsCommand(": > file-%d", made.Add(1))
	}})
	var waits []func() rig.Result
	for range runs {
		waits = append(waits, r.Start(r.Command("run", "work")))
	}
	for _, wait := range waits {
		wait().OK("Done.")
	}
	for range runs {
		r.Run("undo").OK()
	}
	if left, _ := filepath.Glob(r.Path("file-*")); len(left) > 0 {
		t.Errorf("undo left %v", left)
	}
	for range runs {
		r.Run("redo").OK()
	}
	if back, _ := filepath.Glob(r.Path("file-*")); len(back) != runs {
		t.Errorf("redo brought back %v", back)
	}
}
