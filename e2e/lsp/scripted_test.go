// Package lsp_test drives language servers through the real binary and sandbox. The test binary
// doubles as a scripted one.
package lsp_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/lsp/lsptest"
)

func TestMain(m *testing.M) {
	lsptest.Main()
	os.Exit(rig.Main(m))
}

type object = map[string]any

func toy(waitMS int) object {
	return object{"toy": object{
		"command": lsptest.Command("push"), "extensions": []string{".toy"}, "wait": waitMS,
		"env": object{"TOY": "passed"}, "initialization": object{"level": "strict"},
	}}
}

// withToy returns a project whose user has the settings, and lets the sandbox see the scripted server.
func withToy(t *testing.T, settings object) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	settings["sandbox"] = object{"readable_paths": []string{filepath.Dir(lsptest.Command("")[0])}}
	r.Config(rig.JSON(settings))
	return r
}

// ask returns the step that calls the tool.
func ask(operation, path string, line, character int) string {
	arguments := object{"operation": operation, "filePath": path, "line": line, "character": character}
	return "\ncall call_tool " + rig.JSON(object{"name": "lsp", "arguments": arguments}) + "\n"
}

func write(path, content string) string {
	return "\ncall write " + rig.JSON(object{"filePath": path, "content": content}) + "\n"
}

func edit(path, old, with string) string {
	return "\ncall edit " + rig.JSON(object{"filePath": path, "oldString": old, "newString": with}) + "\n"
}

func TestEachEditingToolGetsNewErrors(t *testing.T) {
	r := withToy(t, object{"lsp": toy(60_000), "permission": object{"read": object{"denied.toy": "deny"}}})
	r.Write("a.toy", "bad old\ndef x\n")
	r.Write("denied.toy", "use x\n")
	r.Write("ignored.toy", "use x\n")
	r.Write(".kilocodeignore", "ignored.toy\n")
	r.Script(write("b.toy", "use x\nbad one\n") + `expect b.toy:2:1: bad one
		reject bad old` +
		ask("hover", "b.toy", 1, 5) + `expect "about x\nmap[level:strict] passed"` +
		edit("a.toy", "def x", "def y") + `expect b.toy:1:1: use x
		reject bad
		reject denied.toy
		reject ignored.toy` +
		ask("hover", "denied.toy", 1, 5) + `expect denied by the permission rules
		call bash {"command": "echo def z >c.toy"}` +
		edit("b.toy", "use x", "use z") + `reject New errors
		say done`)
	r.Run("run", "work").OK("done")
	if prefix := r.Model.Prefix(); prefix.Breaks != 0 {
		t.Errorf("a request does not extend the one before: %+v", prefix)
	}

	patch := "*** Begin Patch\n*** Delete File: c.toy\n*** Add File: d.toy\n+bad two\n*** End Patch"
	r.Script("call apply_patch " + rig.JSON(object{"patchText": patch}) + "\nexpect d.toy:1:1: bad two\nsay done")
	r.Write(filepath.Join(r.Home, ".config/kilo/kilo.json"),
		strings.NewReplacer("fake/model", "fake/gpt-5", `{"model": {`, `{"gpt-5": {`).Replace(r.Read(filepath.Join(r.Home, ".config/kilo/kilo.json"))))
	r.Run("run", "work").OK("done")
}

func TestAServerChangesNothingAndFailsNoEdit(t *testing.T) {
	r := withToy(t, object{"lsp": toy(60_000)})
	r.Script(write("a.toy", "meddle\n") + `expect written false, applied false` +
		write("b.toy", "crash\n") + `expect Wrote b.toy
		expect exited with code 3
		say done`)
	r.Run("run", "work").OK("done", "the language server toy failed", "out of toys", "the language server toy says: cannot write")
	if got := r.Read("a.toy") + r.Read("b.toy"); got != "meddle\ncrash\n" {
		t.Errorf("the files hold %q", got)
	}
}

func TestTheModelHearsOfLateErrorsBeforeItStops(t *testing.T) {
	r := withToy(t, object{"lsp": toy(1)})
	model := r.Script(write("a.toy", "slow\nbad late\n") + `expect still checking
		hold gate
		say finished
		expect "New errors since you changed a.toy, says toy:\na.toy:2:1: bad late"
		say noted`)
	wait := r.Start(r.Command("run", "work"))
	if err := model.Await(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	r.Write("gate", "")
	model.Release("gate")
	wait().OK("noted")
}

// A server in the commands' sandbox would count as the agent's background process, which makes undo
// unsure whose change this is.
func TestTheUsersOwnEditsStayTheirs(t *testing.T) {
	r := withToy(t, object{"lsp": toy(60_000)})
	r.Write("mine.txt", "before")
	model := r.Script(write("a.toy", "fine\n") + `call bash {"command": "true"}
		hold user
		call bash {"command": "true"}
		say done`)
	wait := r.Start(r.Command("run", "work"))
	if err := model.Await(t.Context(), 3); err != nil {
		t.Fatal(err)
	}
	r.Write("mine.txt", "after")
	model.Release("user")
	wait().OK("done")
	if undone := r.Run("undo").OK("a.toy"); strings.Contains(undone.String(), "mine.txt") || r.Read("mine.txt") != "after" {
		t.Errorf("undo minded the user's file: %s", undone)
	}
}

func TestOffUnlessTheUserSaysSo(t *testing.T) {
	r := withToy(t, object{})
	r.Write("kilo.json", rig.JSON(object{"lsp": toy(60_000)}))
	r.Script(`expect set "lsp": true` + write("a.toy", "bad one\n") + `reject New errors` + ask("hover", "a.toy", 1, 1) + `expect reaches no tool
		say done`)
	r.Run("run", "fix @problems").OK("done", "lsp is ignored until you approve")
	r.Run("trust", "--yes").OK("lsp.toy.command")
	r.Write("b.toy", "warn two\n")
	r.Script(`expect "a.toy:1:1: bad one\nb.toy:1:1: warning: warn two"
		say done`)
	r.Run("run", "fix @problems").OK("done")
}

func TestServersStartOnDemandFollowUndoAndEndWithTheSession(t *testing.T) {
	settings, mark := toy(60_000), rand.Text()
	settings["toy"].(object)["command"] = lsptest.Command(mark)
	r := withToy(t, object{"lsp": settings})
	r.Write("a.toy", "def x\n")
	r.Script(`say hello` + edit("a.toy", "def x", "def y") + `say edited` + write("b.toy", "use x\nuse y\n") + `expect b.toy:2:1: use y
		reject use x
		say done`)
	server := r.Serve()
	id := server.Call("POST /session", "{}").ID()
	prompt := func() string {
		var reply struct{ Info struct{ ParentID string } }
		server.Call("POST /session/"+id+"/message", `{"parts": [{"type": "text", "text": "work"}]}`).Into(&reply)
		return reply.Info.ParentID
	}
	prompt()
	server.Call("GET /lsp", "").OK("[]")
	edited := prompt()
	server.Call("GET /lsp", "").OK(`[{"id":"toy","name":"toy","root":".","status":"connected"}]`)
	server.Call("POST /session/"+id+"/revert", fmt.Sprintf(`{"messageID": %q}`, edited)).OK()
	prompt()
	running := func() (count int) {
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			command, _ := os.ReadFile(process + "/cmdline") // it may have ended
			if strings.Contains(string(command), mark) {
				count++
			}
		}
		return count
	}
	if _, err := os.Stat("/proc/self"); err == nil && running() != 1 {
		t.Errorf("%d servers run", running())
	}
	server.Call("DELETE /session/"+id, "").OK()
	if server.Call("GET /lsp", "").OK("[]"); running() != 0 {
		t.Error("the server outlived its session")
	}
}

func TestWithNoSandboxTheProjectsProgramsNeedApproval(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its programs are shell scripts")
	}
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"lsp": true, "formatter": true, "sandbox": {"enabled": false}}`)
	r.Write("a.ts", "")
	r.Write("../ran", "")
	for _, name := range []string{"typescript-language-server", "prettier"} {
		r.Program("node_modules/.bin/"+name, "echo "+name+" >> '"+r.Path("../ran")+"'")
	}
	work := func(name string) string {
		return "call read {\"filePath\": \"a.ts\"}" + write(name+".ts", "1") + write(name+"2.ts", "2") + "say Done.\n"
	}
	r.Script(work("b") + work("c"))
	result := r.Run("run", "go").OK("Done.", "lsp stays off", "formatter stays off", "there is no sandbox")
	if ran := r.Read("../ran"); ran != "" || strings.Count(result.Stderr, "stays off") != 2 || r.Read("b2.ts") == "" {
		t.Errorf("these ran: %q\n%s", ran, result)
	}
	r.Run("run", "--auto", "go").OK("Done.")
	if ran := r.Read("../ran"); !strings.Contains(ran, "language-server") || !strings.Contains(ran, "prettier") {
		t.Errorf("with approval, only these ran: %q", ran)
	}
}
