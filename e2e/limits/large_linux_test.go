package limits_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/lsp/lsptest"
)

const protectedFile = ".vscode/tasks.json"

func committed(_ *testing.T, r *rig.Rig) {
	r.Git("init", "-q")
	r.Git("add", "-f", ".")
	r.Git("commit", "-qm", "Start")
}

func ofLargeFiles() []crossing {
	return []crossing{
		{
			name: "a new protected file", goesOn: true, says: words{"The file is now", "tasks.json.unapproved"},
			model: calls("bash", `{"command": "mkdir .vscode; head -c 9M /dev/zero >`+protectedFile+`"}`, "took back"),
		},
		{
			name: "a tracked protected file", goesOn: true, given: given(sparse(protectedFile, 8*mib+1), committed),
			model: calls("bash", `{"command": "echo changed >`+protectedFile+`; wc -c <`+protectedFile+`"}`, "8388609"),
		},
		{
			name: "a file of a commit message", args: words{"commit-message"}, goesOn: true,
			given: given(repository, filled("large", "", "filler\n", 37*kib, ""), func(_ *testing.T, r *rig.Rig) { r.Git("add", ".") }),
			model: []llmtest.Step{{Expect: words{"A large"}, Reject: words{"filler"}, Say: "Add a file"}},
		},
		{
			name: "styles of a document", goesOn: true, model: calls("read", `{"filePath": "a.docx"}`, "over 100000 styles"),
			given: given(func(t *testing.T, r *rig.Rig) {
				r.Write("a.docx", rig.StyledWord(t, body, strings.Replace(body, "<w:body>", numbered(`<w:style w:styleId="%d"/>`, 100_001), 1)))
			}),
		},
		{
			name: "cells of a notebook", goesOn: true, given: given(filled("a.ipynb", `{"cells": [`, "{},\n", mib, "{}]}")),
			model: calls("read", `{"filePath": "a.ipynb"}`, "2: {},"),
		},
		{
			name: "a message from an editor without end", given: given(filled("in", `{"id": 1, "method": "session/prompt", "params": "`, "x", kib, ""), grown("in", huge)),
			args: words{"acp"}, stdin: "in", says: words{"10 MiB; attach less"},
		},
	}
}

func runner(t *testing.T, r *rig.Rig) func(args ...string) rig.Result {
	return func(args ...string) rig.Result { return r.Finish(capped(t.Context(), r, args...)) }
}

func TestHooksStayProtectedWithALargeGitConfiguration(t *testing.T) {
	t.Parallel()
	for padding, says := range map[int]string{4*mib - kib: "took the change back", 4 * mib: "config is over 4 MiB"} {
		r := rig.New(t)
		r.Write("hooks/keep", "")
		committed(t, r)
		r.Git("config", "core.hooksPath", "hooks")
		filled(".git/config", r.Read(".git/config"), "#", padding, "\n")(t, r)
		result := runner(t, r)("sandbox", "exec", "--", "touch", "hooks/pre-commit")
		if _, err := os.Stat(r.Path("hooks/pre-commit")); err == nil || !strings.Contains(result.Stderr, says) {
			t.Errorf("with %d more bytes: %s", padding, result)
		}
	}
}

func TestSlowWorktreeDiffIsCapped(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	repository(t, r)
	run := runner(t, r)
	tree := strings.TrimSpace(run("worktree", "create", "w").OK().Stdout)
	filled(tree+"/large", "", strings.Repeat("x", kib)+"\n", 64*kib, "")(t, r)
	run("worktree", "diff", "w").Fails("over 64 MiB; look at it with git")
}

func TestSlowUndoPastTheSizeOfAnIndex(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	for _, size := range []int64{0, 256*mib + 1} {
		r := rig.New(t)
		r.Write("node_modules/tracked", "before")
		committed(t, r)
		if size > 0 {
			grown(".git/index", size)(t, r)
		}
		r.Script("call bash {\"command\": \"echo after >node_modules/tracked\"}\nsay Done.")
		run := runner(t, r)
		run("run", "go").OK()
		run("undo").OK("restored  node_modules/tracked")
	}
}

func TestSlowUndoPastTheSizeOfRefs(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	for n, says := range map[int]string{1: "which git has pruned", 64 * kib: "over 64 MiB"} {
		r := rig.New(t)
		repository(t, r)
		head := strings.TrimSpace(r.Git("rev-parse", "HEAD"))
		side := strings.TrimSpace(r.Git("commit-tree", "-m", "Side", "HEAD^{tree}"))
		r.Write(".git/packed-refs", "# pack-refs with: peeled fully-peeled sorted \n"+side+" refs/heads/side\n"+
			numbered(head+" refs/tags/"+strings.Repeat(strings.Repeat("x", 199)+"/", 5)+"%06d\n", n))
		r.Script("call bash {\"command\": \"git update-ref -d refs/heads/side\"}\nsay Done.")
		run := runner(t, r)
		run("run", "go").OK()
		r.Git("prune")
		run("undo").Fails(says, "--force-git")
	}
}

func TestSlowLanguageServersLookAtTheFirstEntries(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	for i := range 500 {
		first := fmt.Sprint("d/", i, "/a")
		r.Write(first, "")
		copies(first, first+"%d", 998)(t, r)
	}
	r.Write("a.toy", "bad early\n")
	r.Write("z.toy", "bad late\n")
	toyServers(1, lsptest.Command("pull")...)(t, r)
	r.Script("", llmtest.Options{Steps: []llmtest.Step{{Expect: words{"a.toy:1", "Not checked: only the first 500,000"}, Reject: words{"z.toy"}, Say: "Noted."}}})
	runner(t, r)("run", "fix @problems").OK("toy0 is not told of every change")
}

func TestSlowAnswersOfAServerToAttachTo(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	for path, says := range map[string]string{"/global/event": "event of over 128 MiB", "/{rest...}": "over 1 GiB"} {
		routes := http.NewServeMux()
		routes.Handle("GET "+path, endless(200, `{"a": "`, "x"))
		routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
		s := httptest.NewServer(routes)
		t.Cleanup(s.Close)
		rig.New(t).Run("run", "--attach", s.URL, "go").Fails(says, "may be no kilogo server") // the cap is below the limit
	}
}
