package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/sandbox"
)

const (
	withLibrary   = `git init -qb main ../lib; (cd ../lib; put .vscode/settings.json; save); `
	withSubmodule = withLibrary + `git submodule -q add ../lib lib; save; `
	withPackage   = `put node_modules/a; `
	planted       = `rm node_modules/a; git init -q node_modules/a; (cd node_modules/a; put f; save; git config core.pager x); `
	plantedConfig = "node_modules/a/.git/config"
	withBranch    = `git checkout -qb other; put kilo.json theirs; put .vscode/tasks.json theirs; save; git checkout -q main; `
)

// Commands are separated by "|||"; the guard checks after each.
var changes = []struct{ name, setup, commands, held, then string }{
	{"new hook", "", "put .git/hooks/pre-commit", ".git/hooks/pre-commit", "gone .git/hooks/pre-commit"},
	{"changed hook", "put .git/hooks/pre-push mine; chmod +x .git/hooks/pre-push", "put .git/hooks/pre-push", ".git/hooks/pre-push", "is .git/hooks/pre-push mine; test -x .git/hooks/pre-push"},
	{"hook made executable", "put .git/hooks/pre-push", "chmod +x .git/hooks/pre-push", ".git/hooks/pre-push", "test ! -x .git/hooks/pre-push"},
	{"deleted hook", "put .git/hooks/pre-push mine", "rm -r .git/hooks", ".git/hooks/pre-push", "is .git/hooks/pre-push mine"},
	{"hook changed through a hard link, with its time put back", "put .git/hooks/pre-push a", "cp -p .git/hooks/pre-push t; ln .git/hooks/pre-push l; echo b > l; touch -r t l", ".git/hooks/pre-push", "is .git/hooks/pre-push a"},
	{"hooks folder replaced by a link", "", "rm -r .git/hooks; put h/pre-commit; ln -s ../h .git/hooks", ".git/hooks", "gone .git/hooks"},
	{"script that a hook links to", "put s/check mine; ln -s ../../s/check .git/hooks/pre-commit", "put s/check", "s/check", "is s/check mine"},
	{"hook in a folder that the hooks folder links to", "mkdir h; rm -r .git/hooks; ln -s ../h .git/hooks", "put h/pre-commit", "h/pre-commit", "test -L .git/hooks"},
	{"hook under core.hooksPath", "git config core.hooksPath tools/hooks", "put tools/hooks/pre-commit; put tools/hooks/README", "tools/hooks/pre-commit", "is tools/hooks/README x"},
	{"link in place of core.hooksPath", "git config core.hooksPath tools/hooks", `put h/pre-commit; mkdir tools; ln -s "$PWD/h" tools/hooks`, "tools/hooks", "gone tools/hooks"},
	{"husky script", "git config core.hooksPath .husky/_; put .husky/_/h", "put .husky/pre-commit; put .husky/_/h y", ".husky/pre-commit .husky/_/h", ""},
	{"included file that was missing", "git config include.path ../common.cfg", "put common.cfg", "common.cfg", "gone common.cfg"},
	{"setting that runs a program", "", "git config core.fsmonitor ./x", ".git/config", "! git config core.fsmonitor || false"},
	{"redirected remote", "git remote add origin ../a", "git remote set-url origin ../b", ".git/config", `test "$(git config remote.origin.url)" = ../a`},
	{"branch that pushes to an address", "", "git config branch.main.remote ../b", ".git/config", ""},
	{"setting on a section's line", "", `echo '[branch "a"] merge = x [core] pager = y' >> .git/config ||| printf '[branch "a"]\rmerge=x\n[core]pager=y\n' >> .git/config`, ".git/config", "! git config core.pager || false"},
	{"commondir", "", "git init -q x; echo ../x/.git > .git/commondir", ".git/commondir", "gone .git/commondir"},
	{"new repository with a hook and a setting", "", "git init -q sub; put sub/.git/hooks/post-checkout; git -C sub config user.name N; git -C sub config core.pager x", "sub/.git/config sub/.git/hooks/post-checkout", `cd sub; test "$(git config user.name)" = N; ! git config core.pager || false`},
	{"new repository changed later", "", "git init -q sub ||| git -C sub config alias.st '!x'", "sub/.git/config", ""},
	{"new repository removed and made again", "", "git init -q sub ||| rm -rf sub ||| git init -q sub ||| git -C sub config core.pager x", "sub/.git/config", ""},
	{"git folder among packages removed and made again", "put node_modules/a", "git init -q --separate-git-dir node_modules/g sub ||| mv node_modules/g node_modules/h ||| cp -r node_modules/h node_modules/g; git -C sub config core.pager x", "node_modules/g/config", ""},
	{"repository among packages removed and made again", "put node_modules/a/f", "git init -q node_modules/a; (cd node_modules/a; save); git add node_modules/a ||| mv node_modules/a node_modules/b ||| mv node_modules/b node_modules/a; git -C node_modules/a config core.pager x", "node_modules/a/.git/config", ""},
	{"new repository whose work tree is elsewhere", "", "git init -q sub; git -C sub config core.worktree $HOME", "sub/.git/config", ""},
	{"bare repository put together over time", "", `put b/config "[core] pager = x" ||| mkdir b/objects b/refs ||| put b/HEAD`, "b/config", ""},
	{"submodule among packages", "put node_modules/a/index.js", "git init -q node_modules/a; (cd node_modules/a; save; git config core.fsmonitor x) ||| git add node_modules/a ||| git -C node_modules/a config core.pager x", "node_modules/a/.git/config node_modules/a/.git/config", ""},
	{"submodule in place of a file in a split index", withPackage + "git add .; git update-index --split-index; git config splitIndex.maxPercentChange 100",
		planted + `git update-index --cacheinfo 160000,$(git -C node_modules/a rev-parse HEAD),node_modules/a`, plantedConfig, ""},
	{"submodule in the shared part of an index", withPackage + "git update-index --split-index",
		planted + `cp .git/index i; GIT_INDEX_FILE=i git update-index --no-split-index; GIT_INDEX_FILE=i git add node_modules/a ||| sleep 0.05 ||| cp i .git/sharedindex.*`, plantedConfig, ""},
	{"submodule in an index that is a link", withPackage + "git add .; mv .git/index i; ln -s ../i .git/index", planted + "sleep 0.05 ||| git add node_modules/a", plantedConfig, ""},
	{"submodule in an index that is too large", withPackage, planted + "git add node_modules/a; dd if=/dev/null of=.git/index bs=1048576 seek=1025", plantedConfig, ""},
	{"repository in a folder of a sparse index", withPackage + "put kept/a; save; git sparse-checkout set --sparse-index kept", withPackage + planted, plantedConfig, ""},
	{"git folder among packages", "put node_modules/a", `git init -q --separate-git-dir node_modules/g sub ||| git -C sub config core.fsmonitor x`, "node_modules/g/config", ""},
	{"pointer out of the workspace", "", `put sub/.git "gitdir: $HOME"`, "sub/.git", ""},
	{"existing submodule's setting", withSubmodule, "git -C lib config core.fsmonitor x", ".git/modules/lib/config", ""},
	{"project and editor files", "", "put kilo.json; put a/b/.vscode/tasks.json; put .kilo/plugin/p.js; put x.code-workspace; put .KILOCODEIGNORE", "kilo.json a/b/.vscode/tasks.json .kilo/plugin/p.js x.code-workspace .KILOCODEIGNORE", "gone kilo.json"},
	{"folder renamed to an editor's", "", "put v/tasks.json ||| mv v .vscode", ".vscode/tasks.json", ""},
	{"link in place of an editor's folder", "", "put v/tasks.json; ln -s v .vscode", ".vscode", ""},
	{"link in place of an editor's folder, with the same content", "put .vscode/tasks.json a", "mv .vscode v; ln -s v .vscode; touch v/tasks.json", ".vscode .vscode/tasks.json", "test ! -L .vscode; is .vscode/tasks.json a"},
	{"task file moved up to the root", "put docs/.vscode/tasks.json", "mv docs/.vscode .", ".vscode/tasks.json docs/.vscode/tasks.json", ""},
	{"task file committed by the command", "", "put .vscode/tasks.json; save", ".vscode/tasks.json", ""},
	{"task file on a branch that a command made", "", "git checkout -qb new; put kilo.json; save; git checkout -q main ||| git checkout -q new", "kilo.json", ""},
	{"ignore list removed", "put .kilocodeignore mine; save", "git rm -q .kilocodeignore; save", ".kilocodeignore", "is .kilocodeignore mine"},
	{"folder in place of a file", "put kilo.json mine", "rm kilo.json; put kilo.json/a", "kilo.json", "is kilo.json mine; is kilo.json.unapproved/a x"},
	{"pipe and huge file", "", "mkfifo kilo.json; head -c 9000000 /dev/zero > kilo.jsonc", "kilo.json kilo.jsonc", "test -p kilo.json.unapproved; test -s kilo.jsonc.unapproved; gone kilo.jsonc"},
	{"folders closed to their owner", "", "put a/.vscode/tasks.json; chmod 500 a/.vscode; chmod 100 a", "a/.vscode/tasks.json", "chmod -R u+rwx a"},

	{"ordinary files", "", "put src/config; put src/hooks/pre-commit; put .vscode/extensions.json; put .kilo/plans/p.md; put node_modules/a/.vscode/tasks.json; save", "", "clean"},
	{"git init and clone", "", "git init -q sub; git clone -q . copy; git init -q --bare b.git ||| git -C sub remote add origin ../b.git", "", "git -C sub remote get-url origin"},
	{"branch with an upstream", "git remote add origin .; git fetch -q", "git checkout -qb topic --track origin/main ||| git branch -m topic renamed", "", ""},
	{"checkout of a branch with such files, and back", withBranch, "git checkout -q other ||| git checkout -q main ||| git merge -q --no-ff --no-edit other", "", "clean; is kilo.json theirs"},
	{"checkout with CRLF", withBranch + "git config core.autocrlf true", "git checkout -q other", "", "clean"},
	{"stash of the user's edit", "put kilo.json a; save; put kilo.json b", "git stash -q ||| git stash pop -q", "", "is kilo.json b"},
	{"worktree", withBranch, "git worktree add -q wt other ||| git worktree remove wt ||| git worktree add -q .kilo/worktrees/w other", "", "cd .kilo/worktrees/w; clean"},
	{"submodule update", withSubmodule + "git submodule -q deinit -f lib; rm -rf .git/modules", "git submodule -q update --init ||| git submodule -q update", "", "clean; is lib/.vscode/settings.json x"},
	{"user's repository among packages, with a split index", withSubmodule + withPackage + planted + "git update-index --split-index", "(cd lib; put new; save); git add lib", "", ""},
	{"user's repository among packages, with no valid index", withPackage + planted, "put .git/index ||| : > .git/index", "", ""},
	{"folder moved or removed with its files", "put a/.vscode/tasks.json; put c/kilo.json; git init -q r; git -C r config core.pager less", "mv a b; rm -r c; mv r s", "", "is b/.vscode/tasks.json x; git -C s config core.pager"},
}

func TestChangesByCommands(t *testing.T) {
	for _, poll := range []bool{false, true} {
		for _, c := range changes {
			t.Run(fmt.Sprintf("%s/poll=%t", c.name, poll), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, c.setup)
				g := f.scan(poll)
				var held []string
				for command := range strings.SplitSeq(c.commands, "|||") {
					held = append(held, f.after(g, command)...)
				}
				f.want(held, c.held)
				f.run(c.then)
				f.want(f.after(g, "true"), "")
			})
		}
	}
}

func TestChangesByTheUserAreKeptAndThenGuarded(t *testing.T) {
	f := newFixture(t, "")
	g := f.scan(false)
	f.run("put kilo.json mine; git config core.hooksPath h")
	if findings := g.Check(User, nil); len(findings.Held) > 0 {
		t.Fatalf("took back %v", findings.Held)
	}
	f.want(f.after(g, "put kilo.json theirs; put h/pre-commit"), "kilo.json h/pre-commit")
	f.run("is kilo.json mine; git config core.hooksPath")
}

func TestWhatTheKernelProtectsOnlyTheUserCanHaveChanged(t *testing.T) {
	f := newFixture(t, withSubmodule+`put kilo.json; save; put .vscode/tasks.json; git init -q nested; git worktree add -q ../sibling`)
	g := f.scan(false)
	f.want(f.paths(g.Rules(true), sandbox.Read),
		".git/config .git/hooks .git/modules/lib/hooks .git/worktrees/sibling .vscode/tasks.json nested/.git/config nested/.git/hooks")
	f.want(f.after(g, "git config core.pager less; put .git/hooks/pre-commit; put kilo.json y"), "kilo.json")
	f.run("rm -r .vscode nested/.git/hooks")
	g.Check(User, nil)
	f.want(f.after(g, "put .vscode/tasks.json y; put nested/.git/hooks/pre-commit"), ".vscode/tasks.json nested/.git/hooks/pre-commit")
}

func TestAFileWithoutACopyIsLockedOrNamedAsLost(t *testing.T) {
	f := newFixture(t, "head -c 9000000 /dev/zero > kilo.json; save")
	g := f.scan(false)
	f.want(f.paths(g.Rules(true), sandbox.Read), ".git/config .git/hooks kilo.json")
	g = f.scan(false)
	f.run("put kilo.json")
	if failed := fmt.Sprint(g.Check(Command, nil).Failed); !strings.Contains(failed, "kilo.json could not be put back") {
		t.Errorf("got %s", failed)
	}
}

func TestApproval(t *testing.T) {
	f := newFixture(t, "")
	g := f.scan(false)
	f.after(g, "put .vscode/tasks.json wanted; git config core.pager less")
	f.run("rmdir .vscode; git config user.name Later")
	g.Check(User, nil)
	all, err := ListHeld(f.store())
	if err != nil || len(all) != 2 {
		t.Fatal(all, err)
	}
	for _, held := range all {
		err := held.Approve(f.store())
		if isConfig := filepath.Base(held.Path) == "config"; isConfig != (err != nil) {
			t.Errorf("approving %s: %v", held.Path, err)
		} else if isConfig && !strings.Contains(held.Diff(), "+\tpager = less") {
			t.Errorf("the diff is %s", held.Diff())
		}
	}
	f.want(f.after(g, "is .vscode/tasks.json wanted; git config user.name"), "")
}

func TestRemovedRepositoriesAreForgotten(t *testing.T) {
	f := newFixture(t, "")
	g := f.scan(false)
	size := func() int { return len(g.polled) + len(g.files) + len(g.repos) }
	before := size()
	f.after(g, "git init -q a; git init -q b")
	if f.after(g, "rm -rf a b"); size() != before {
		t.Errorf("each check looks at %d paths, and did at %d", size(), before)
	}
}

func TestReleaseFreesOnlyWhatIsNamed(t *testing.T) {
	f := newFixture(t, "mkdir src")
	g := f.scan(false)
	for _, name := range []string{"src", ".git", ".git/hooks", "kilo.json"} {
		g.Release(filepath.Join(f.dir, name))
	}
	f.want(f.after(g, "put src/kilo.json; put kilo.json; put .git/hooks/pre-commit; git config core.pager x"), "src/kilo.json .git/config")
}

func TestNothingIsMissedWhenTheEventQueueOverflows(t *testing.T) {
	f := newFixture(t, "mkdir many late; put seed")
	g := f.scan(false)
	for i := range 17_000 {
		if err := os.Link(filepath.Join(f.dir, "seed"), filepath.Join(f.dir, "many", fmt.Sprint(i))); err != nil {
			t.Fatal(err)
		}
	}
	f.want(f.after(g, "put late/kilo.json"), "late/kilo.json")
}

func largeTree(b *testing.B) *fixture {
	f := newFixture(b, "")
	for i := range 15_000 {
		path := filepath.Join(f.dir, fmt.Sprintf("p%d/q%d/file%d.go", i/500, i/10, i))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || os.WriteFile(path, nil, 0o644) != nil {
			b.Fatal("cannot make", path)
		}
	}
	f.run("git add -A; put .env")
	return f
}

// BenchmarkLargeTree has 15,000 tracked files in 1,530 folders.
func BenchmarkLargeTree(b *testing.B) {
	f := largeTree(b)
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			f.scan(false).Close()
		}
	})
	b.Run("check", func(b *testing.B) {
		g := f.scan(false)
		for b.Loop() {
			g.Check(Command, f.git)
		}
	})
}
