//go:build unix

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/llmtest"
	"kilogo/internal/manager"
)

// worktreeShell runs a script in dir, as the user would.
func worktreeShell(r *rig.Rig, dir, script string) {
	shell := exec.Command("sh", "-ec", script)
	shell.Dir, shell.Env = dir, r.Env
	r.Finish(shell).OK()
}

func worktreeCreate(r *rig.Rig, name string) (dir string) {
	return strings.TrimSpace(r.Run("worktree", "create", name).OK().Stdout)
}

func TestWorktreeRemovalNamesWhatWouldBeLost(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	worktreeShell(r, r.Dir, `git clone -q . ../library; git -c protocol.file.allow=always submodule -q add "$PWD/../library" library
		printf 'notes/\nnode_modules/\n' > .gitignore; git add .; git commit -qm More; echo A=1 > .env`)
	dir := worktreeCreate(r, "w")
	for _, c := range []struct{ work, named, tidy string }{
		{"mkdir notes; echo idea > notes/a", "notes/ (ignored", "rm -r notes"},
		{"echo B=2 >> .env", ".env", "echo A=1 > .env"},
		{"git checkout -q --detach; git commit -qm Detached --allow-empty", "commit ", "git checkout -q kilogo/w"},
		{"git -c protocol.file.allow=always submodule -q update --init; cd library; git branch side $(git commit-tree -m Unpushed HEAD^{tree})",
			"commits in library", "git -C library branch -qD side"},
	} {
		worktreeShell(r, dir, c.work)
		r.Run("worktree", "remove", "w").Fails("not merged", c.named)
		worktreeShell(r, dir, c.tidy)
	}
	worktreeShell(r, dir, "mkdir -p node_modules/a; touch node_modules/a/b; chmod a-w node_modules/a; echo kept > other.txt; git stash -q")
	r.Run("worktree", "remove", "w").OK()
	if !strings.Contains(r.Git("stash", "show", "-p"), "+kept") {
		t.Error("the stash went with the worktree")
	}

	worktreeShell(r, worktreeCreate(r, "broken"), "rm .git")
	r.Run("worktree", "remove", "broken").Fails("--force")
	r.Run("worktree", "remove", "broken", "--force").OK()
	worktreeCreate(r, "broken")
}

func TestWorktreeMergeGetsThroughEveryConflictAndHidesNone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ main, side, conflict, notEnough, resolve, check string }{
		"deleted here":  {"git rm -q greeting.txt", "echo side > greeting.txt", "greeting.txt", "true", "git rm -qf greeting.txt", "test ! -e greeting.txt"},
		"deleted there": {"echo main > greeting.txt", "rm greeting.txt", "greeting.txt", "true", "git add greeting.txt", "grep main greeting.txt"},
		"binary":        {`printf 'm\0' > 'a é'`, `printf 's\0' > 'a é'`, "a é", "true", "git checkout -q --theirs .; git add -A", "grep m 'a é'"},
		"links":         {"ln -s greeting.txt link", "ln -s other.txt link", "link", "true", "git add link", "grep one link"},
		"no markers": {"echo main > other.txt", "echo 'other.txt -merge' > .gitattributes; echo side > other.txt", "other.txt",
			"true", "echo both > other.txt", "grep both other.txt"},
		"markers staged": {"echo main > other.txt", "echo side > other.txt", "other.txt", "git add -A", "echo both > other.txt", "grep both other.txt"},
		"markers committed": {"echo main > other.txt", "echo side > other.txt", "other.txt", "git commit -qam Merge",
			"echo both > other.txt", "grep both other.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := worktreeRepo(t)
			dir := worktreeCreate(r, "w")
			worktreeShell(r, r.Dir, c.main+"; git add -A; git commit -qm Main")
			for _, script := range []string{c.side, c.notEnough} {
				worktreeShell(r, dir, script)
				r.Run("worktree", "merge", "w").Fails("in conflict: " + c.conflict + ".")
			}
			worktreeShell(r, dir, c.resolve)
			r.Run("worktree", "merge", "w").OK()
			worktreeShell(r, r.Dir, c.check)
		})
	}
}

func TestWorktreeMergeLeavesNothingOutAndTakesNoSecret(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Write(".env", "TOKEN=dummy-value\n")
	dir := worktreeCreate(r, "w")
	worktreeShell(r, dir, "git init -q app; cd app; echo code > main.c; git add .; git commit -qm Scaffold")
	r.Run("worktree", "merge", "w").Fails("app is a repository of its own")
	worktreeShell(r, dir, "rm -rf app/.git; git bisect start")
	r.Run("worktree", "merge", "w").Fails("halfway")
	worktreeShell(r, dir, "git bisect reset")
	if diff := r.Run("worktree", "diff", "w", "--no-sandbox").OK("+code").Stdout; strings.Contains(diff, "dummy-value") {
		t.Errorf("the diff shows .env:\n%s", diff)
	}
	r.Run("worktree", "merge", "w", "--no-sandbox").OK()
	r.Run("worktree", "remove", "w", "--no-sandbox").OK()
	if files := r.Git("ls-files"); files != "app/main.c\ngreeting.txt\nother.txt\n" {
		t.Errorf("the checkout tracks:\n%s", files)
	}
}

func TestWorktreeCommandsWorkFromASubfolderAndFromInside(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	worktreeShell(r, r.Dir, "mkdir sub ../elsewhere; touch sub/a; git add .; git commit -qm Sub")
	top := r.Dir
	r.Dir = r.Path("sub")
	sub := worktreeCreate(r, "w")
	dir := filepath.Dir(sub)
	worktreeShell(r, dir, "rm -r sub; ln -s '"+filepath.Join(r.Base, "elsewhere")+"' sub")
	r.Script(undoBash("echo agent > made") + "say Done.")
	r.Run("run", "--worktree", "w", "work").OK()
	if _, err := os.Stat(filepath.Join(r.Base, "elsewhere/made")); err == nil {
		t.Fatal("the agent worked where a link in the worktree led")
	}
	r.Dir = dir
	r.Run("worktree", "list").OK("kilogo/w")
	r.Run("worktree", "merge", "w").OK()
	r.Read(filepath.Join(top, "made"))
}

func TestWorktreeInheritsTrustAndAllowedHosts(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Write("kilo.json", `{"shell": "/bin/sh"}`)
	r.Write(".kilo/kilo.json", `{"max_steps": 7}`)
	worktreeShell(r, r.Dir, "git add .; git commit -qm Settings")
	top, dir := r.Dir, worktreeCreate(r, "w")
	trustedIn := func(dir string) bool {
		r.Dir = dir
		return strings.Contains(r.Run("debug", "config").OK().Stdout, `"/bin/sh"`)
	}
	hostsFile := func() string {
		_, rest, _ := strings.Cut(r.Run("sandbox", "status").OK("are kept in ").Stdout, "are kept in ")
		return strings.Fields(rest)[0]
	}
	if trustedIn(dir) || trustedIn(top) {
		t.Fatal("trusted before the user said so")
	}
	r.Run("trust", "--yes").OK()
	if hosts := hostsFile(); !trustedIn(dir) || hostsFile() != hosts {
		t.Error("the worktree lacks the checkout's trust or its hosts")
	}
	if r.Write("kilo.json", `{"shell": "/bin/sh", "max_steps": 8}`); trustedIn(dir) {
		t.Error("changed settings are trusted")
	}
}

func TestWorktreeAttemptsStartAfreshAndAreNotRemovedWhileQueued(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Script("say An earlier answer.")
	r.Run("run", "--attempts", "1", "--check", "true", "task").OK()
	r.Run("worktree", "remove", "task").OK()

	r.Config(`{"max_jobs": 1}`)
	model := r.Script("", llmtest.Options{Next: func(*llmtest.Request) llmtest.Step {
		return llmtest.Step{Hold: "checked", Say: "Done.", RejectAnywhere: []string{"An earlier answer."}}
	}})
	attempts := r.Command("run", "--attempts", "2", "--check", "true", "task")
	progress, err := attempts.StderrPipe()
	if err == nil {
		err = attempts.Start()
	}
	for seen, buffer := "", make([]byte, 256); err == nil && !strings.Contains(seen, "Attempt 2"); {
		var n int
		n, err = progress.Read(buffer)
		seen += string(buffer[:n])
	}
	if err != nil {
		t.Fatal(err)
	}
	r.Run("worktree", "remove", "task-2").Fails("queued")
	model.Release("checked")
	if err := attempts.Wait(); err != nil {
		t.Error(err)
	}
}

func TestWorktreeAttemptsEndInOrderAtAClosedPipe(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Script("", llmtest.Options{Next: func(*llmtest.Request) llmtest.Step { return llmtest.Step{Say: "Done."} }})
	attempts := r.Command("run", "--attempts", "2", "--check", "true", "task")
	attempts.Stderr = rig.UnreadPipe(t)
	if err := attempts.Run(); attempts.ProcessState.ExitCode() != 1 {
		t.Errorf("it ended with %v", err)
	}
	if listed := r.Run("worktree", "list").OK("task"); strings.Contains(listed.Stdout, "task-2") {
		t.Errorf("it went on: %s", listed)
	}
}

func TestWorktreeSetupRunsAgainAfterAStopAndNothingStartsAfterClose(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	worktreeShell(r, r.Dir, "mkfifo ../started")
	r.Write(".kilo/setup-script", "#!/bin/sh\nif mkdir once; then echo > \"$REPO_PATH/../started\"; sleep 600; fi\necho > set-up\n")
	load := func(dir string) (*config.Config, error) {
		return config.Load(config.Options{Dir: dir, Env: r.Env, Flags: config.Flags{NoSandbox: true}})
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := load(r.Dir)
	check(err)
	noAgent := func(string) (api.Workbench, func(), error) { return nil, nil, errors.New("no agent") }
	jobs, err := manager.New(manager.Options{Config: cfg, Load: load, Bench: noAgent})
	check(err)
	job, err := jobs.Start(api.JobRequest{Prompt: "task"})
	check(err)
	r.Read("../started")
	jobs.Stop(job.Name)
	check(jobs.Continue(job.Name, ""))
	jobs.Wait()
	r.Read(filepath.Join(job.Directory, "set-up"))
	if check(jobs.Close()); jobs.Continue(job.Name, "more") == nil {
		t.Error("a job was queued after Close")
	}
}

func TestWorktreeMergeNamesWhatItLeavesBehind(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	r.Write(".env", "COPIED=1\n")
	dir := worktreeCreate(r, "w")
	worktreeShell(r, dir, "echo two > other.txt")
	if result := r.Run("worktree", "merge", "w").OK(); result.Stderr != "" {
		t.Error(result)
	}
	worktreeShell(r, dir, "mkdir deploy; echo NEW=1 > deploy/ci.env")
	r.Run("worktree", "merge", "w").OK("left behind", "deploy/ci.env")
}

func TestWorktreeMergeTurnsNoRenamedEnvFileIntoADeletion(t *testing.T) {
	t.Parallel()
	const secret = "; echo TOKEN=dummy-value >> "
	for _, c := range []struct{ name, flag, work, stopsAt, remedy, tracked, warning string }{
		{name: "git mv", work: "git mv dev.env local.env", tracked: "conf/ci.env local.env"},
		{name: "mv", work: "mv dev.env local.env; mv conf etc", tracked: "etc/ci.env local.env"},
		{name: "CRLF", work: `git config core.autocrlf true; rm dev.env; printf 'PORT=1\r\n' > local.env`, tracked: "conf/ci.env local.env"},
		{name: "committed in half", work: "mv dev.env local.env; git commit -qam Half", tracked: "conf/ci.env local.env"},
		{name: "beside a secret", flag: "--no-sandbox", work: "mv dev.env local.env" + secret + "conf/new.env", tracked: "conf/ci.env local.env",
			warning: "conf/new.env (an untracked .env file"},
		{name: "to a template", work: "mv dev.env env.txt" + secret + "new.env", tracked: "conf/ci.env", warning: "new.env (an untracked .env file"},
		{name: "deleted", work: "rm dev.env", tracked: "conf/ci.env"},
		{name: "git mv and edit", work: "git mv dev.env local.env" + secret + "local.env", stopsAt: "local.env",
			remedy: "git add -f local.env; git commit -qm Rename", tracked: "conf/ci.env local.env"},
		{name: "mv and edit", work: "mv conf etc" + secret + "etc/ci.env", stopsAt: "etc/ci.env", remedy: "rm etc/ci.env", tracked: "dev.env"},
		{name: "ignored", work: "mv dev.env local.env; echo local.env > .gitignore", stopsAt: "local.env", remedy: "rm local.env", tracked: "conf/ci.env"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := worktreeRepo(t)
			worktreeShell(r, r.Dir, "mkdir conf; echo CI=1 > conf/ci.env; echo PORT=1 > dev.env; git add .; git commit -qm Env; cp dev.env .env")
			dir := worktreeCreate(r, "w")
			worktreeShell(r, dir, c.work)
			r.Git("commit", "-qm", "Meanwhile", "--allow-empty")
			run := func(verb string) rig.Result { return r.Run(strings.Fields("worktree " + verb + " w " + c.flag)...) }
			diff := run("diff").OK().Stdout
			if c.stopsAt != "" {
				run("merge").Fails(c.stopsAt, "git add -f")
			} else if strings.Contains(diff, "+PORT=1") != (c.name != "deleted") {
				t.Errorf("the diff is not what the merge takes:\n%s", diff)
			}
			worktreeShell(r, dir, c.remedy)
			if result := run("merge").OK(c.warning); c.warning == "" && result.Stderr != "" {
				t.Error(result)
			}
			if tracked := strings.Join(strings.Fields(r.Git("ls-files", "*.env")), " "); tracked != c.tracked {
				t.Errorf("the checkout tracks %s", tracked)
			}
			if !strings.Contains(c.remedy, "git add") && strings.Contains(diff+r.Git("log", "--all", "-p"), "dummy-value") {
				t.Error("a secret was shown or committed")
			}
		})
	}
}

func TestWorktreeOfAMovedCheckoutCanBeFound(t *testing.T) {
	t.Parallel()
	r := worktreeRepo(t)
	dir := worktreeCreate(r, "w")
	r.Run("worktree", "create", "w").Fails("the worktree w exists already")
	worktreeShell(r, r.Base, "mv project moved")
	r.Dir = filepath.Join(r.Base, "moved")
	r.Run("worktree", "create", "w").Fails("git worktree repair")
	r.Git("worktree", "repair")
	worktreeShell(r, dir, "git status")
}
