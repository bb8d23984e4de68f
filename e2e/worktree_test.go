package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/testenv"
)

func worktreeRepo(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Write("greeting.txt", "hello\n")
	r.Write("other.txt", "one\n")
	r.Git("init", "-q")
	r.Git("add", ".")
	r.Git("commit", "-qm", "Start")
	return r
}

func TestWorktreeFromSetupToMerge(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Write(".env", "TOKEN=dummy-value\n")
	r.Write(".kilo/setup-script", "\uFEFF#!/bin/sh\r\necho \"$WORKTREE_PATH\" > set-up.txt\r\necho x > \"$REPO_PATH/escaped\" || true\r\n")
	r.Script(`
		call bash {"command": "cat .env; echo goodbye > greeting.txt; echo new > 'a b.txt'; rm other.txt; ln -s greeting.txt other.txt"}
		reject dummy-value
		say Done.`)
	dir := strings.TrimSpace(r.Run("worktree", "create", "farewell").OK("uncommitted changes").Stdout)
	if _, err := os.Stat(r.Path("escaped")); err == nil || r.Read(dir+"/set-up.txt") != dir+"\n" || r.Read(dir+"/.env") != r.Read(".env") {
		t.Error("the worktree was not set up, or its script was not confined")
	}
	r.Run("run", "--worktree", "farewell", "say goodbye").OK()
	r.Run("worktree", "list").OK("kilogo/farewell")
	if diff := r.Run("worktree", "diff", "farewell").OK("+goodbye", "a b.txt", "120000").Stdout; strings.Contains(diff, "dummy-value") || r.Read("greeting.txt") != "hello\n" {
		t.Errorf("the checkout changed, or the diff shows .env:\n%s", diff)
	}
	r.Run("worktree", "remove", "farewell").Fails("not merged")

	r.Write("greeting.txt", "the user's unsaved work\n")
	r.Run("worktree", "merge", "farewell").Fails("checkout is unchanged")
	r.Run("worktree", "remove", "farewell").Fails("not merged")
	r.Git("checkout", "greeting.txt")
	r.Run("worktree", "merge", "farewell").OK()
	r.Run("worktree", "remove", "farewell").OK()
	if r.Read("other.txt") != "goodbye\n" || strings.Contains(r.Git("ls-files"), ".env") || r.Git("branch", "--list", "kilogo/*") != "" {
		t.Error("the merge is incomplete, .env was committed, or the branch is left")
	}
	r.Run("worktree", "create", "../outside").Fails("cannot name a worktree")
}

func TestWorktreeConflictsStayOutOfTheCheckout(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	dir := strings.TrimSpace(r.Run("worktree", "create", "french").OK().Stdout)
	r.Write(dir+"/greeting.txt", "bonjour\n")
	r.Write("greeting.txt", "hallo\n")
	r.Git("commit", "-qam", "German")
	for range 2 {
		r.Run("worktree", "merge", "french").Fails("in conflict: greeting.txt")
	}
	if r.Read("greeting.txt") != "hallo\n" || r.Git("status", "--porcelain") != "" {
		t.Error("the conflict reached the checkout")
	}
	r.Write(dir+"/greeting.txt", "hallo, bonjour\n")
	r.Run("worktree", "merge", "french").OK()
	if got := r.Read("greeting.txt"); got != "hallo, bonjour\n" {
		t.Errorf("merged to %q", got)
	}
}

func TestWorktreeAttemptsAreRankedAndShareAPort(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "/usr/bin/python3")
	testenv.Program(t, "curl")
	r := worktreeRepo(t)
	r.Config(`{"max_jobs": 2, "provider": {"fake": {"models": {"wordy": {"tool_call": true}, "terse": {"tool_call": true}, "wrong": {"tool_call": true}}}}}`)
	texts := map[string]string{"wordy": `goodbye\nand\nfarewell`, "terse": "goodbye", "wrong": "hi"}
	r.Script("", llmtest.Options{Next: func(request *llmtest.Request) llmtest.Step {
		if len(request.Messages) > 1 {
			return llmtest.Step{Say: "Done.", ExpectAnywhere: []string{"served by " + request.Model}}
		}
		return limitsCommand(`printf '%s\n' > greeting.txt; cd $TMPDIR; echo %s > who; /usr/bin/python3 -m http.server -b 127.0.0.1 8123 >/dev/null 2>&1 &
			until who=$(curl -sf localhost:8123/who); do sleep 0.1; done; echo "served by $who"`, texts[request.Model], request.Model)
	}})
	result := r.Run("run", "--attempts", "3", "-m", "fake/wrong,fake/wordy,fake/terse", "--check", "grep goodbye greeting.txt", "Say goodbye").
		OK("kilogo worktree merge say-goodbye-3")
	lines := strings.Split(result.Stdout, "\n")
	for i, model := range []string{"terse", "wordy", "wrong"} {
		if !strings.HasPrefix(lines[i+1], fmt.Sprint(i+1)) || !strings.Contains(lines[i+1], model) || strings.Contains(lines[i+1], "not passed") != (model == "wrong") {
			t.Errorf("place %d is not %s's:\n%s", i+1, model, result.Stdout)
		}
	}
	if !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), "+goodbye │ +goodbye │ +hi") {
		t.Errorf("the diffs are not side by side:\n%s", result.Stdout)
	}
	r.Run("run", "--attempts", "2", "go").Fails("needs a way to rank")
}
