package editor_test

import (
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

const (
	// original has a BOM, CRLF, a byte of Latin-1 and no final line ending.
	original  = "\uFEFFone\r\nkeep \xe9\r\ntwo\r\nkeep\r\nthree"
	shout     = `call bash {"command": "LC_ALL=C sed -i.bak 's/one/ONE/; s/two/TWO/; s/three/THREE/' a.txt && rm a.txt.bak"}` + "\n"
	askToEdit = `{"permission": {"edit": "ask"}}`
)

func shouted(words ...string) string {
	text := original
	for _, word := range words {
		text = strings.Replace(text, word, strings.ToUpper(word), 1)
	}
	return text
}

func reviewOf(reply rig.Reply) (review api.Review) {
	reply.Into(&review)
	return review
}

func TestFinishedHunksAreRejectedByteForByte(t *testing.T) {
	r := prepare(t, shout+"say Done.\nexpect rejected\nexpect +TWO\nreject +ONE\nsay Noted.\nreject rejected\nsay Once.", "", map[string]string{"a.txt": original})
	s := r.Serve()
	session, events := s.NewSession(), s.Follow("/event")
	route := " /kilogo" + session + "/review"
	s.Call("POST "+session+"/message", say("shout")).OK()
	hunks := reviewOf(s.Call("GET"+route, "")).Files[0].Hunks
	if len(hunks) != 3 || hunks[1].NewStart != 3 || hunks[1].NewLines != 1 {
		t.Fatalf("the hunks are %+v", hunks)
	}
	s.Call("POST"+route, rig.JSON(object{"reject": []string{hunks[1].ID, "stale"}})).Is(409, "nothing was changed")
	s.Call("POST"+route, rig.JSON(object{"accept": []string{hunks[1].ID}, "reject": []string{hunks[1].ID}})).Is(400, "both")
	left := reviewOf(s.Call("POST"+route, rig.JSON(object{"accept": []string{hunks[0].ID}, "reject": []string{hunks[1].ID}})))
	events.Await("kilogo.reviewed")
	holds(t, r, map[string]string{"a.txt": shouted("one", "three")})
	if got := left.Files[0].Hunks; len(got) != 1 || got[0].ID != hunks[2].ID || !left.CanUndo {
		t.Fatalf("what is left is %+v", left)
	}

	s.Stop()
	s = r.Serve()
	s.Call("POST "+session+"/message", say("go on")).OK("Noted.")
	s.Call("POST "+session+"/message", say("go on")).OK("Once.")
	s.Call("GET"+route+"?path=a.txt", "").OK(hunks[2].ID).Lacks(hunks[0].ID)
	s.Call("GET"+route+"?path=b.txt", "").OK(`"files":[]`)
	s.Call("POST"+route+"/undo", "").OK(hunks[0].ID, hunks[1].ID)
	holds(t, r, map[string]string{"a.txt": shouted("one", "two", "three")})
	s.Call("POST"+route+"/undo", "").Is(404)
}

func TestRejectionSparesTheUsersLaterEdits(t *testing.T) {
	r := prepare(t, shout+"say Done.", "", map[string]string{"a.txt": original})
	s := r.Serve()
	session := s.NewSession()
	route := " /kilogo" + session + "/review"
	s.Call("POST "+session+"/message", say("shout")).OK()
	hunks := reviewOf(s.Call("GET"+route, "")).Files[0].Hunks
	mine := strings.NewReplacer("TWO", "TWO, mine", "keep\r\n", "keep\r\nadded\r\n")
	r.Write("a.txt", mine.Replace(r.Read("a.txt")))

	s.Call("POST"+route, rig.JSON(object{"reject": []string{hunks[1].ID}})).Is(409)
	file := reviewOf(s.Call("POST"+route, rig.JSON(object{"reject": []string{hunks[0].ID, hunks[2].ID}}))).Files[0]
	holds(t, r, map[string]string{"a.txt": mine.Replace(shouted("two"))})
	s.Call("POST"+route, rig.JSON(object{"reject": []string{file.ID}})).Is(409, "force")
	s.Call("POST"+route, rig.JSON(object{"reject": []string{file.ID}, "force": true})).OK(`"files":[]`)
	holds(t, r, map[string]string{"a.txt": mine.Replace(original)})

	r.Write("a.txt", "rewritten")
	s.Call("POST"+route+"/undo", "").Is(409, "a.txt")
	holds(t, r, map[string]string{"a.txt": "rewritten"})
}

func TestWholeFilesAreRejectedAndUndone(t *testing.T) {
	large := strings.Repeat("a line of a large file\n", 100_000)
	before := map[string]string{"run.sh": "#!/bin/sh\r\n", "picture": "\x00\x01", "large": large, "new/made.txt": ""}
	after := map[string]string{"run.sh": "", "picture": "\x00\x02", "large": large + "more\n", "new/made.txt": "made\nmore\n"}
	r := prepare(t, `call write {"filePath": "new/made.txt", "content": "made\n"}
say Made.
call bash {"command": "rm run.sh; printf '\\0\\2' >picture; echo more | tee -a large >>new/made.txt"}
say Done.`, "", before)
	testenv.Must(t, os.RemoveAll(r.Path("new")))
	testenv.Must(t, os.Chmod(r.Path("run.sh"), 0o755))
	s := r.Serve()
	session := s.NewSession()
	route := " /kilogo" + session + "/review"
	s.Call("POST "+session+"/message", say("first")).OK()
	s.Call("POST "+session+"/message", say("second")).OK()
	var ids, kinds []string
	for _, file := range reviewOf(s.Call("GET"+route, "").OK(`"binary":true`)).Files {
		ids, kinds = append(ids, file.ID), append(kinds, file.Name+" "+file.Status)
	}
	if got := strings.Join(kinds, ", "); got != "large modified, new/made.txt added, picture modified, run.sh deleted" {
		t.Fatal(got)
	}
	s.Call("POST"+route, rig.JSON(object{"reject": ids})).OK(`"files":[]`)
	holds(t, r, before)
	if info, err := os.Stat(r.Path("run.sh")); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("the script came back as %v, %v", info, err)
	}
	r.Run("undo", "--list").OK("rejected in a review")
	r.Run("undo").OK("Undid your rejection")
	holds(t, r, after)
	s.Call("POST"+route, rig.JSON(object{"accept": ids})).OK(`"files":[]`)
}

func TestTurnCanBeUndoneAfterPartOfItWasRejected(t *testing.T) {
	r := prepare(t, shout+"say Done.", "", map[string]string{"a.txt": original})
	s := r.Serve()
	session := s.NewSession()
	route := " /kilogo" + session + "/review"
	s.Call("POST "+session+"/message", say("shout")).OK()
	hunks := reviewOf(s.Call("GET"+route, "")).Files[0].Hunks
	s.Call("POST"+route, rig.JSON(object{"reject": []string{hunks[1].ID}})).OK()
	for _, conversation := range []bool{false, true} {
		s.Call("POST /kilogo"+session+"/rewind", rig.JSON(object{"files": true, "conversation": conversation})).OK(`"conflicts":[]`)
		holds(t, r, map[string]string{"a.txt": original})
		s.Call("GET"+route, "").OK(`"files":[]`)
		s.Call("POST /kilogo"+session+"/rewind", rig.JSON(object{"files": true, "conversation": conversation, "redo": true})).OK(`"conflicts":[]`)
		holds(t, r, map[string]string{"a.txt": shouted("one", "three")})
		s.Call("GET"+route, "").OK(hunks[0].ID, hunks[2].ID).Lacks(hunks[1].ID)
	}
}

func TestRunningTurnHearsOfARejectionAtItsNextStep(t *testing.T) {
	r := prepare(t, shout+"hold review\ncall bash {\"command\": \"echo x >b.txt\"}\nexpect +THREE\nsay Noted.", "", map[string]string{"a.txt": original})
	s := r.Serve()
	session, events := s.NewSession(), s.Follow("/event")
	route := " /kilogo" + session + "/review"
	s.Call("POST "+session+"/prompt_async", say("shout")).Is(204)
	testenv.Must(t, r.Model.Await(t.Context(), 2))
	hunks := reviewOf(s.Call("GET"+route, "")).Files[0].Hunks
	s.Call("POST"+route, rig.JSON(object{"reject": []string{hunks[2].ID}})).OK()
	r.Model.Release("review")
	events.Await("session.idle")
	holds(t, r, map[string]string{"a.txt": shouted("one", "two")})
	s.Call("GET"+route, "").OK(hunks[0].ID, hunks[1].ID, "b.txt").Lacks(hunks[2].ID, "edited")
	s.Call("POST "+session+"/revert", "").OK()
	holds(t, r, map[string]string{"a.txt": original, "b.txt": ""})
}

func TestProposedEditIsAcceptedInPart(t *testing.T) {
	r := prepare(t, `call edit {"filePath": "a.txt", "oldString": "x", "newString": "y", "replaceAll": true}
expect accepted only part
expect not the second
say Fine.`, askToEdit, map[string]string{"a.txt": "\uFEFFx\r\n-\r\nx\r\n-\r\nx"})
	s := r.Serve()
	session, events := s.NewSession(), s.Follow("/event")
	s.Call("POST "+session+"/prompt_async", say("go")).Is(204)
	route := " /kilogo/permission/" + events.AwaitID("permission.asked") + "/review"
	stale := reviewOf(s.Call("GET"+route, "")).Files[0]
	r.Write("a.txt", "\uFEFFx\r\n+\r\nx\r\n-\r\nx")
	s.Call("POST"+route, rig.JSON(object{"accept": []string{stale.ID}})).Is(409)
	s.Call("POST"+route, "{}").Is(400, "accept is missing")
	hunks := reviewOf(s.Call("GET"+route, "")).Files[0].Hunks
	s.Call("POST"+route, rig.JSON(object{"accept": []string{hunks[0].ID, hunks[2].ID}, "message": "not the second"})).OK()
	events.Await("session.idle")
	holds(t, r, map[string]string{"a.txt": "\uFEFFy\r\n+\r\nx\r\n-\r\ny"})
	s.Call("GET"+route, "").Is(404)
	s.Call("POST "+session+"/revert", "").OK()
	holds(t, r, map[string]string{"a.txt": "\uFEFFx\r\n+\r\nx\r\n-\r\nx"})
}

func TestProposedPatchIsAcceptedByFile(t *testing.T) {
	patch := rig.JSON(object{"patchText": "*** Begin Patch\n*** Add File: new\n+new\n*** Delete File: old\n" +
		"*** Update File: from\n*** Move to: to\n@@\n-a\n+A\n b\n-c\n+C\n*** End Patch"})
	r := prepare(t, "call apply_patch "+patch+"\ncall apply_patch "+patch+"\nexpect All that concerns old\nsay Fine.",
		`{"permission": {"edit": "ask"}, "provider": {"fake": {"models": {"model": {"id": "gpt-5"}}}}}`, map[string]string{"old": "old\n", "from": "a\nb\nc\n"})
	s := r.Serve()
	session, events := s.NewSession(), s.Follow("/event")
	s.Call("POST "+session+"/prompt_async", say("go")).Is(204)
	s.Call("POST /kilogo/permission/"+events.AwaitID("permission.asked")+"/review", `{"accept": []}`).OK()
	events.Await("session.idle")
	holds(t, r, map[string]string{"new": "", "old": "old\n"})

	s.Call("POST "+session+"/prompt_async", say("again")).Is(204)
	route := " /kilogo/permission/" + events.AwaitID("permission.asked") + "/review"
	files := reviewOf(s.Call("GET"+route, "").OK(`"added"`, `"deleted"`, `"movedTo"`)).Files
	s.Call("POST"+route, rig.JSON(object{"accept": []string{files[0].ID, files[2].Hunks[1].ID}})).OK()
	events.Await("session.idle")
	holds(t, r, map[string]string{"new": "new\n", "old": "old\n", "from": "", "to": "a\nb\nC\n"})
}

func TestUnsavedFilesAreNotWritten(t *testing.T) {
	const change = `call edit {"filePath": "a.txt", "oldString": "two", "newString": "three"}` + "\n"
	r := prepare(t, `call edit {"filePath": "a.txt", "oldString": "one", "newString": "two"}`+"\nsay Done.\n"+
		change+"expect save or revert\n"+`call write {"filePath": "draft.txt", "content": "x"}`+"\nexpect unsaved changes\nsay Refused.\n"+
		change+"expect Edited\nsay Free.", "", map[string]string{"a.txt": "one\n"})
	testenv.Must(t, os.Symlink(r.Dir, r.Base+"/link"))
	s := r.Serve()
	session := s.NewSession()
	s.Call("POST "+session+"/message", say("go")).OK()
	s.Call("POST /kilogo/unsaved", `{"files": ["a.txt"]}`).Is(400, "absolute")
	held, err := s.Client.Do(s.Request("POST /kilogo/unsaved", rig.JSON(object{"files": []string{r.Base + "/link/a.txt", r.Path("draft.txt")}})))
	testenv.Must(t, err)
	defer held.Body.Close()

	route := " /kilogo" + session + "/review"
	reject := rig.JSON(object{"reject": []string{reviewOf(s.Call("GET"+route, "")).Files[0].ID}})
	s.Call("POST"+route, reject).Is(409, "a.txt has unsaved changes")
	s.Call("POST /kilogo"+session+"/rewind", `{"files": true, "force": true}`).Is(409, "save or revert")
	r.Run("undo", "--files").Fails("unsaved changes")
	r.Run("run", "from a terminal").OK("Refused.")
	holds(t, r, map[string]string{"a.txt": "two\n", "draft.txt": ""})

	held.Body.Close()
	for s.Call("POST"+route, reject).Status == 409 { // until the server has noticed
		testenv.Must(t, t.Context().Err())
	}
	s.Call("POST"+route+"/undo", "").OK()
	s.Call("POST "+session+"/message", say("again")).OK("Free.")
}

func TestCommandThatWritesAnUnsavedFileIsReported(t *testing.T) {
	r := prepare(t, `call bash {"command": "echo two >>a.txt; echo two >>b.txt"}
expect a.txt changed on disk
reject b.txt changed
call bash {"command": "cat a.txt"}
reject changed on disk
say Done.`, "", map[string]string{"a.txt": "one\n", "b.txt": "one\n"})
	s := r.Serve()
	session, events := s.NewSession(), s.Follow("/event")
	held, err := s.Client.Do(s.Request("POST /kilogo/unsaved", rig.JSON(object{"files": []string{r.Path("a.txt")}})))
	testenv.Must(t, err)
	defer held.Body.Close()
	s.Call("POST "+session+"/message", say("go")).OK("Done.")
	events.Await("kilogo.notice", "a.txt changed on disk", "before you save")
	s.Call("POST "+session+"/shell", `{"command": "rm a.txt"}`).OK()
	events.Await("kilogo.notice", "a.txt changed on disk")
}
