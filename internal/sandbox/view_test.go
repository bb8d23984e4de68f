//go:build linux

package sandbox_test

import (
	"fmt"
	"os"
	"testing"

	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

func TestMountPointsCanStayOffTheDisk(t *testing.T) {
	w := newWorld(t, sandbox.Full)
	w.plan.InMemory = w.home + "/.cache/program"
	w.write(w.plan.InMemory+"/projects/one/old", "old")
	w.write(w.plan.InMemory+"/projects/other/old", "secret")
	w.rule(sandbox.Write, w.plan.InMemory+"/projects/one").start()
	w.prints("cd ~/.cache/program && echo a >a && echo b >projects/one/b && ls projects", "one")
	w.refuses("mv ~/.cache ~/moved", "mv ~/.cache/program/projects ~/.cache/program/moved", "ls /proc/fs/memory")
	w.holds(w.plan.InMemory+"/projects/one/b", "b\n")
	w.lacks(w.plan.InMemory + "/a")
	w.lacks(w.base + "/scratch/home/.cache/program/projects")
}

func TestOnlyTheRulesExist(t *testing.T) {
	eachMode(t, confinedModes, func(_ *testing.T, w *world) {
		w.write(w.home+"/tools/bin/tool", "tool")
		w.write(w.home+"/tools/token", "secret")
		w.write(w.base+"/scratch/home/.gitconfig", "given")
		w.rule(sandbox.Read, w.home+"/tools", "/no/such/path").rule(sandbox.Hide, w.home+"/tools/token").start()
		w.write(w.home+"/.aws/made-later", "secret")
		w.prints("cat $REAL_HOME/tools/bin/tool ~/.gitconfig", "toolgiven")
		w.prints("echo a >~/a && echo b >$TMPDIR/b && mkdir d && echo c >c && $SELF probe rename c d/c", "ok")
		w.refuses("cat $REAL_HOME/.ssh/key", "cat $REAL_HOME/.aws/made-later", "cat $REAL_HOME/tools/token",
			"echo >$REAL_HOME/tools/bin/tool", "touch $REAL_HOME/tools/new", "chmod 600 $REAL_HOME/tools/bin/tool",
			"ln $REAL_HOME/tools/bin/tool linked", "mv $REAL_HOME/code $REAL_HOME/moved")
		w.holds(w.base+"/scratch/home/a", "a\n")
		w.holds(w.base+"/scratch/tmp/b", "b\n")
		w.holds("d/c", "c\n")
		w.lacks(w.home + "/a")
	})
}

func TestRulesThroughLinks(t *testing.T) {
	eachMode(t, confinedModes, func(_ *testing.T, w *world) {
		w.write(w.base+"/disk/cargo/bin/tool", "tool")
		w.write(w.base+"/disk/cargo/token", "secret")
		w.link("../disk/cargo", w.home+"/.cargo")
		w.rule(sandbox.Read, w.home+"/.cargo").rule(sandbox.Hide, w.home+"/.cargo/token")
		// What a hostile repository could ship.
		w.link(w.home+"/.ssh/key", "kilo.json")
		w.link(w.home+"/.ssh", ".git")
		w.rule(sandbox.Read, "kilo.json").rule(sandbox.Write, ".git").start()
		w.prints("cat $REAL_HOME/.cargo/bin/tool", "tool")
		w.refuses("cat $REAL_HOME/.cargo/token", "cat $BASE/disk/cargo/token", "cat kilo.json", "cat .git/key")
	})
}

func TestGrantsReachARunningSession(t *testing.T) {
	eachMode(t, confinedModes, func(t *testing.T, w *world) {
		w.write(w.home+"/code/lib/a", "lib")
		w.write(w.home+"/code/private/a", "secret")
		w.rule(sandbox.Hide, w.home+"/code/private").start()
		server := w.spawn("read x; echo $x")
		w.refuses("cat ../lib/a")
		w.extend(sandbox.Read, w.home+"/code")
		w.prints("cat ../lib/a && touch still-writable", "lib")
		w.refuses("touch ../lib/b", "cat ../private/a")
		w.extend(sandbox.Write, w.home+"/code/lib")
		w.prints("echo b >../lib/b", "")
		testenv.Must(t, w.WriteFile(w.home+"/code/lib/c", []byte("c")))
		w.holds(w.home+"/code/lib/b", "b\n")
		w.holds(w.home+"/code/lib/c", "c")
		w.extend(sandbox.Read, "/")
		w.prints("test -d /var && touch still-writable", "")
		w.refuses("cat ../private/a")
		if fmt.Fprintln(server.in, "alive"); server.rest() != "alive" {
			t.Error("a running command did not survive")
		}
	})
}

func (w *world) protect() *world {
	for _, name := range []string{".git/config", ".git/hooks/pre-commit", "app/web/.vscode/tasks.json", "scripts/hook"} {
		w.write(name, "kept")
	}
	w.write("app/.env", "secret")
	w.write("private/key", "secret")
	w.link("scripts", "hooks")
	w.rule(sandbox.Write, ".git").rule(sandbox.Hide, "app/.env", "private", "later.env")
	return w.rule(sandbox.Read, ".git/config", ".git/hooks", "app/web/.vscode/tasks.json", "hooks", "later.json").start()
}

func TestProtectionInsideTheWorkspace(t *testing.T) { eachMode(t, confinedModes, protectionInside) }

func protectionInside(_ *testing.T, w *world) {
	w.protect().prints("cat .git/config", "kept")
	w.refuses("cat private/key", "ln -s app/.env l && cat l", "cd app && cat /proc/self/cwd/.env", "rm app/.env", "echo >>app/.env",
		"chmod +x app/.env", "mkdir .git/hooks/d", "ln -s x .git/hooks/l", "ln main.go .git/hooks/l", "mkfifo .git/hooks/f",
		"ln -s .git/hooks/new dangling && echo >dangling", "truncate -s0 .git/config", "echo 3<.git/config >/dev/fd/3")
	w.refuses("echo >.git/config", "rm .git/config", "mv main.go .git/config", "touch .git/hooks/new", "mv .git/hooks x",
		"mv .git x", "mv app x", "mv app/web x", "mv app/web/.vscode x", "ln .git/config x",
		"rm hooks", "echo >scripts/hook", "cat app/.env", "mv app/.env x", "ln app/.env x", "touch private/new")
	w.prints("$SELF probe rename main.go app/web/main.go; $SELF probe rename app/web/main.go .git/x", "ok\nok")
	w.prints("chmod 0 app", "")
	w.refuses("chmod 755 app && cat app/.env")
	w.lacks("later.env")
	w.lacks("later.json")

	w.extend(sandbox.Write, ".git/config")
	w.prints("echo granted >.git/config.lock && mv .git/config.lock .git/config", "")
	w.extend(sandbox.Read, "private")
	w.prints("cat private/key", "secret")
}

func TestProtectionSurvivesTheHost(t *testing.T) { eachMode(t, confinedModes, protectionSurvives) }

func protectionSurvives(t *testing.T, w *world) {
	running := w.protect().spawn("read x; while cat app/.env >/dev/null 2>&1; do sleep 0.01; done; echo hidden again")
	for _, name := range []string{".git/config", "app/.env", "later.env", "later.json"} {
		w.write(name+".lock", "replaced")
		testenv.Must(t, os.Rename(w.path(name+".lock"), w.path(name)))
	}
	if fmt.Fprintln(running.in); running.rest() != "hidden again" {
		t.Error("a running command keeps access")
	}
	testenv.Must(t, os.Rename(w.path(".git/hooks"), w.path(".git/old-hooks")))
	w.write(".git/hooks/new", "kept")
	w.prints("cat .git/config", "replaced")
	w.refuses("echo >.git/config", "cat app/.env", "cat later.env", "echo >later.json", "echo >.git/hooks/new")
}

func TestSharedMemoryIsPrivate(t *testing.T) {
	eachMode(t, confinedModes, func(_ *testing.T, w *world) {
		name := fmt.Sprint("/dev/shm/kilogo-test-", os.Getpid())
		w.start().prints("echo shared >"+name+" && link "+name+" "+name+"2 && unlink "+name+" && cat <>"+name+"2", "shared")
		w.lacks(name + "2")
	})
}

func TestSystemFolders(t *testing.T) {
	w := newWorld(t, sandbox.Full).start()
	w.prints("echo $(ls /dev)", "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero")
	w.prints("exec 3<>/dev/ptmx; echo $(ls /dev/pts) $HOME $TMPDIR; touch /dev/shm/a", "0 ptmx "+w.home+" /tmp")
	w.prints("cat /proc/1/comm", "kilogo-sandbox")
	w.refuses("mkdir /new", "touch /dev/new", "test -w /proc/sys/kernel/core_pattern", "test -d /var/log")
}

func TestCache(t *testing.T) {
	first := newWorld(t, sandbox.Full)
	cache, cold := first.home+"/.cache/a,b:c", first.home+"/.npm"
	first.write(cache+"/warm", "warm")
	first.write(cache+"/token", "secret")
	first.plan.Rules = append(first.plan.Rules,
		sandbox.Rule{Path: cache, Access: sandbox.Cache, Store: first.base + "/store/1"},
		sandbox.Rule{Path: cold, Access: sandbox.Cache, Store: first.base + "/store/2"})
	first.rule(sandbox.Hide, cache+"/token").start()
	another := func(name string) *world {
		w := *first
		w.plan.Scratch += name
		return w.start()
	}
	first.prints("cd ~/.cache/a* && cat warm && echo changed >warm && echo new >~/.npm/new", "warm")
	first.refuses("cat ~/.cache/a*/token")
	first.holds(cache+"/warm", "warm")
	first.lacks(cold)

	concurrent := another("2")
	concurrent.prints("cd ~/.cache/a* && cat warm && echo lost >warm && touch ~/.npm/lost", "warm")
	testenv.Must(t, first.Close())
	another("3").prints("cat ~/.cache/a*/warm ~/.npm/*", "changed\nnew")
}
