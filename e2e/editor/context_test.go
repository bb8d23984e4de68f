package editor_test

import (
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestEditorContextGoesWithTheMessage(t *testing.T) {
	r := prepare(t, "say One.\nsay Two.\nsay Three.", "", map[string]string{".kilocodeignore": "private/\n", "private/plan.md": "", "main.go": ""})
	testenv.Must(t, os.Symlink("private/plan.md", r.Path("alias.md")))
	s := r.Serve()
	session, events := s.NewSession(), s.Follow("/event")
	selection := func(name, text string) object {
		return object{"path": r.Path(name), "startLine": 3, "endLine": 4, "text": text}
	}
	problem := func(name string, line int, message string) object {
		return object{"path": r.Path(name), "line": line, "severity": "error", "message": message}
	}
	editor := object{
		"activeFile": "main.go", "openTabs": []string{r.Path("main.go"), "tab.go", "private/plan.md", "/etc/hostname"}, "shell": "zsh",
		"selections": []object{selection("main.go", "a()\r\nb("+rig.APIKey+")"), selection(".env", "HIDDEN"), selection("alias.md", "HIDDEN")},
		"problems":   []object{problem("main.go", 4, "undefined:\nb"), problem("main.go", 90, "far away"), problem("private/plan.md", 1, "HIDDEN")},
		"terminal":   "\x1b[31mFAIL\x1b[0m " + rig.APIKey + "\r\n",
	}
	ask := func(text string) rig.Reply {
		return s.Call("POST "+session+"/message", rig.JSON(object{"editorContext": editor, "parts": []object{{"type": "text", "text": text}}}))
	}
	ask("look").OK()
	events.Await("kilogo.notice", "selection in .env is not attached")
	ask("see @problems and @terminal").OK()
	editor["action"] = "fix"
	s.Call("POST /kilogo"+session+"/turn", rig.JSON(object{"prompt": object{"text": "Fix main.go", "editorContext": editor}})).Is(204)
	testenv.Must(t, r.Model.Await(t.Context(), 3))

	requests := r.Model.Requests()
	sent(t, requests[0].New, `"main.go"`, `"tab.go"`, "lines=\"3-4\">\na()\nb([masked", "!undefined", "!FAIL")
	sent(t, requests[1].New, "main.go:4: error: undefined: b", "far away", "FAIL [masked", "zsh", "![31m")
	sent(t, requests[2].New, "fix the cause", "undefined: b", "!far away")
	sent(t, requests[2].Transcript(), "!HIDDEN", "!plan.md", "!hostname", "!"+rig.APIKey)
	if requests[1].Break || requests[2].Break {
		t.Error("the editor's context broke the cached prefix")
	}
	editor["selections"] = []object{selection(".env", "HIDDEN")}
	ask("Fix .env").Is(400, "nothing to fix")
}

func TestCommitMessage(t *testing.T) {
	r := prepare(t, "say feat: first\nsay ```\nand say fix: staged\nand say ```\nsay fix: all\nsay fix: one", "", map[string]string{
		"a.go": "old a\n", "b.go": "old b\n", ".env": "A=1\n", "private/x": "1\n", ".kilocodeignore": "private/\n",
		"kilo.json": `{"commit_message": {"prompt": "Name the ticket."}}`,
	})
	s := r.Serve()
	s.Call("POST /commit-message", "{}").Is(400, "git init")
	r.Git("init", "-q")
	r.Run("commit-message").OK("feat: first")
	r.Git("add", ".")
	r.Git("commit", "-qm", "feat(core): the house style")
	s.Call("POST /commit-message", rig.JSON(object{"path": r.Dir})).Is(422, "CommitMessageNoChangesError")
	r.Write(".env", "A=HIDDEN\n")
	r.Write("private/x", "HIDDEN\n")
	r.Write("server.key", "HIDDEN\n")
	r.Run("commit-message").Fails("kept from models")

	r.Write("a.go", "new a "+rig.APIKey+"\n")
	r.Write("b.go", "new b\n")
	r.Write("c.go", "new c\n")
	r.Write("huge.go", strings.Repeat("a generated line\n", 10_000))
	r.Git("add", "a.go", ".env", "private")
	s.Call("POST /commit-message", rig.JSON(object{"path": r.Dir, "previousMessage": "wip", "language": "de"})).OK(`{"message":"fix: staged"}`)
	r.Git("reset", "-q")
	r.Run("commit-message").OK("fix: all")
	r.Run("commit-message", "../b.go").Fails("name files of that repository")
	r.Run("commit-message", "b.go").OK("fix: one")

	requests := r.Model.Requests()
	sent(t, requests[0].New, "old a", "!A=1")
	sent(t, requests[1].System+requests[1].New, "+new a [masked", "the house style", "Name the ticket.", "wip", `"de"`, "!new b", "!HIDDEN", "!private")
	sent(t, requests[2].New, "+new a", "+new b", "new c", "A huge.go", "bytes left out", "!HIDDEN")
	sent(t, requests[3].New, "+new b", "!new a")
	if size := len(requests[2].New); size > 64<<10 {
		t.Errorf("the request has %d bytes", size)
	}
}

func TestLookingAtChangesRunsNothingThatTheRepositoryNames(t *testing.T) {
	r := prepare(t, "expect +new\nsay fix: it\nexpect +new\nsay fix: it", "", map[string]string{"a.txt": "old\n", ".gitattributes": "* filter=mark diff=mark\n"})
	r.Git("init", "-q")
	r.Git("add", ".")
	r.Git("commit", "-qm", "first")
	mark := r.Path(".git/hooks/post-index-change")
	r.Write(mark, "#!/bin/sh\ntouch '"+r.Path("ran")+"'\n")
	testenv.Must(t, os.Chmod(mark, 0o755))
	for _, key := range []string{"core.fsmonitor", "diff.external", "diff.mark.textconv", "diff.mark.command", "filter.mark.clean", "filter.mark.process"} {
		r.Git("config", key, mark)
	}
	r.Git("config", "filter.mark.required", "true")
	r.Write("a.txt", "new\n")
	r.Run("commit-message").OK("fix: it")
	r.Run("commit-message", "--no-sandbox").OK("fix: it")
	r.Write("a.txt", "two\n") // of the same size, so that git has to read it
	r.Serve("--no-sandbox").Call("GET /vcs/diff?mode=git", "").OK("+two")
	holds(t, r, map[string]string{"ran": ""})
}

func TestEnhancePrompt(t *testing.T) {
	r := prepare(t, "expect fix @a.go [masked\nsay Fix the failing test in @a.go.\nfinish length\nsay Fix the", "", nil)
	s := r.Serve()
	s.Call("POST /enhance-prompt", rig.JSON(object{"text": "fix @a.go " + rig.APIKey})).OK(`{"text":"Fix the failing test in @a.go."}`)
	s.Call("POST /enhance-prompt", `{"text": "fix"}`).Is(400, "cut off")
	s.Call("POST /enhance-prompt", `{"text": " "}`).Is(400, "write a draft")
}

func TestKilosDataIsNoticed(t *testing.T) {
	r := prepare(t, "", "", nil)
	s := r.Serve()
	s.Call("GET /kilogo/migration", "").OK(`"available":false`)
	r.Write(r.Home+"/.local/share/kilo/kilo.db", "SQLite format 3\x00")
	s.Call("GET /kilogo/migration", "").OK(`"available":true`, "kilo.db")
}

func TestCommitMessageLeavesOutWhatTheUsersGitIgnores(t *testing.T) {
	r := prepare(t, "expect new a\nreject HIDDEN\nreject diary\nsay feat: a", "", map[string]string{"a.go": "new a\n", "diary.mine": "HIDDEN\n"})
	r.Git("init", "-q")
	r.Write(r.Home+"/.gitconfig", "[core]\n\texcludesFile = ~/ignored\n")
	r.Write(r.Home+"/ignored", "*.mine\n")
	r.Run("commit-message").OK("feat: a")
}
