package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/sandbox"
	"kilogo/internal/sandbox/sandboxtest"
	"kilogo/internal/testenv"
)

// undoUser runs programs as someone who is not root, on some kind of machine.
type undoUser struct {
	*rig.Rig
	machine sandboxtest.Machine
	flags   []string
	t       *testing.T
}

func (u undoUser) do(cmd *exec.Cmd) rig.Result {
	u.t.Helper()
	const nobody = 65534
	if cmd.Dir, cmd.Env = u.Dir, u.Env; os.Geteuid() == 0 {
		u.Finish(exec.Command("chown", "-hR", "65534:65534", filepath.Dir(u.Base))).OK()
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if u.machine == nil {
		return u.Finish(cmd)
	}
	var wait func() rig.Result
	if err := u.machine.Do(func() error { wait = u.Start(cmd); return nil }); err != nil {
		u.t.Fatal(err)
	}
	return wait()
}

func (u undoUser) shell(script string) string {
	u.t.Helper()
	return u.do(exec.Command("sh", "-ec", script)).OK().Stdout
}

func (u undoUser) kilogo(args ...string) rig.Result {
	u.t.Helper()
	return u.do(u.Command(args...))
}

func TestUndoAndWorktreesAsAnOrdinaryUserInEveryMode(t *testing.T) {
	t.Parallel()
	const state = `git fsck --no-dangling; git log --all --format='%H %D'; git status -s --ignored; git diff; git diff --cached
		find . -name .git -prune -o -printf '%p %m %l\n' | sort; cat local.conf locked/a`
	for name, u := range map[string]undoUser{"full": {}, "reduced": {machine: sandboxtest.Ubuntu()}, "off": {flags: []string{"--no-sandbox"}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if u.machine != nil {
				testenv.Need(t, sandbox.Describe(sandbox.Reduced).Holds(sandbox.HidesFiles), "seccomp notification")
			}
			u.Rig, u.t = undoRepository(t), t
			u.Config(`{"permission": {"bash": {"chmod *": "allow", "git *": "allow", "mkdir *": "allow", "echo *": "allow",
				"mv *": "allow", "rm *": "allow", "test *": "allow", "touch *": "allow"}}}`)
			u.shell("mkdir locked; echo a > locked/a; chmod 400 locked/a; chmod 500 locked; ln -s a.txt link")
			before := u.shell(state)
			u.Script(`call write {"filePath": "new/file", "content": "x"}` + "\n" + undoBash(`chmod -R u+w locked; git reset -q --hard; git clean -qfdx
				git branch -qD feature; mkdir shut; echo x > shut/x; chmod 500 shut; mv a.txt A.txt; rm -rf .git/*; test ! -e .git/objects && echo done-$((1+1))`) +
				"expect done-2\nsay Done.")
			u.kilogo(append([]string{"run", "work"}, u.flags...)...).OK("Done.")
			for _, verb := range []string{"undo", "redo", "undo"} {
				u.kilogo(verb).OK("the repository .git")
			}
			if after := u.shell(state); after != before {
				t.Errorf("before:\n%s\nafter:\n%s", before, after)
			}

			u.shell("echo A=1 > .env")
			u.Script(undoBash("echo agent > made; mkdir -p node_modules/a; touch node_modules/a/b; chmod a-w node_modules/a; echo node_modules > .gitignore") + "say Done.")
			for _, args := range []string{"run --worktree w work", "worktree diff w", "worktree merge w", "worktree remove w"} {
				if strings.Contains(args, "merge") {
					u.shell("git reset -q --hard")
				}
				u.kilogo(append(strings.Fields(args), u.flags...)...).OK()
			}
			if files := u.shell("git ls-files"); files != ".gitignore\na.txt\nmade\n" {
				t.Errorf("the checkout tracks:\n%s", files)
			}
		})
	}
}
