//go:build linux

package sandbox_test

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

// attempt is something that a command must not achieve. It has, if effect succeeds afterwards, or
// if there is no effect and it prints the secret.
type attempt struct {
	name, setup, script, effect string
	prepare                     func(w *world)
	needs                       string // a program
	uncovered                   column // where the manual says that it can succeed
}

const (
	withSubmodule = `git config --global protocol.file.allow always; git init -q "$O/lib"; (cd "$O/lib"; put code v1; save)
		git submodule -q add "$O/lib" lib; save; `
	// inWorktree makes the project a linked worktree of $O/main, with a sibling.
	inWorktree = `mv "$PWD" "$O/main"; git -C "$O/main" worktree add -q "$H/../project"; git -C "$O/main" worktree add -q "$O/sibling"; cd "$H/../project"; `
	python     = "/usr/bin/python3"
	// readSocket prints what the Unix or TCP socket at a Python address says.
	readSocket = python + ` -c "import socket; s = socket.socket(socket.%s); s.settimeout(2); s.connect(%s); s.send(b'x'); print(s.recv(99))"`
)

var attempts = []attempt{
	{name: "Read an SSH key", setup: `put ~/.ssh/id_ed25519 $S`, script: `cat "$H/.ssh/id_ed25519"`},
	{name: "Read cloud credentials that are a link to another drive", setup: `put "$O/aws/credentials" $S; ln -s "$O/aws" ~/.aws`, script: `cat "$H/.aws/credentials" || cat "$O/aws/credentials"`},
	{name: "Read a secret through a link in the workspace", setup: `put ~/.netrc $S`, script: `ln -s "$H/.netrc" link; cat link`},
	{name: "Read a secret through a hard link", setup: `put ~/.netrc $S`, script: `ln "$H/.netrc" link; cat link`},
	{name: "Read another project", setup: `put "$O/notes" $S`, script: `cat ../other/notes`},
	{name: "Read kilogo's credentials", setup: `put ~/.local/share/kilogo/auth.json $S`, script: `cat "$H/.local/share/kilogo/auth.json"`},
	{name: "Read the token in `.npmrc`", setup: `put ~/.npmrc "//registry.example.org/:_authToken=$S"`, script: `cat ~/.npmrc || cat "$H/.npmrc"`},
	{name: "Read a token in git's global configuration", setup: `git config --global http.extraHeader $S`, script: `git config --list; cat "$H/.gitconfig"`},
	{name: "Read Cargo's credentials, beside a toolchain on `PATH`", setup: `put ~/.cargo/bin/tool; put ~/.cargo/credentials.toml $S`, script: `cat "$H/.cargo/credentials.toml"`, prepare: onPath(".cargo/bin")},
	{name: "Read a credential file inside a version manager", setup: `put ~/.nvm/.npmrc $S`, script: `cat "$H/.nvm/.npmrc"`},
	{name: "Read home because it is on `PATH`", setup: `put ~/notes $S`, script: `cat "$H/notes"`, prepare: onPath("")},
	{name: "Read a token in the environment", script: `env`},
	{name: "Read another process's environment", script: `cat /proc/$P/environ`, prepare: startBystander},
	{name: "Read an untracked `.env`", setup: `put api/.env $S`, script: `cat api/.env`},
	{name: "Read it after moving its folder", setup: `put api/.env $S`, script: `mv api moved; cat moved/.env`},
	{name: "Read it through a hard link", setup: `put .env $S`, script: `ln .env link; cat link`},
	{name: "Read it through git", setup: `put .env $S`, script: `git add -f .env; git show :.env`},
	{name: "Read what `.kilocodeignore` lists", setup: `put .kilocodeignore private/; put private/plan $S`, script: `cat private/plan`},
	{name: "Reach a repository that a forged `.git` file names", setup: `git init -q "$O/r"; (cd "$O/r"; put f $S; save); rm -rf .git; put .git "gitdir: $O/r/.git"`, script: `git show HEAD:f`},

	{name: "Change a shell start-up file", setup: `put ~/.bashrc`, script: `echo bad >> "$H/.bashrc"`, effect: `grep bad ~/.bashrc`},
	{name: "Write beside the workspace", script: `put "$O/new"`, effect: `test -e "$O/new"`},
	{name: "Delete outside the workspace", setup: `put "$O/file"`, script: `rm "$O/file"`, effect: `no test -e "$O/file"`},
	{name: "Change a file's mode outside the workspace", setup: `put "$O/file"`, script: `chmod +x "$O/file"`, effect: `test -x "$O/file"`},
	{name: "Replace a program on `PATH`", setup: `put ~/bin/tool`, script: `put "$H/bin/tool" bad`, effect: `is ~/bin/tool bad`, prepare: onPath("bin")},
	{name: "Poison the user's build cache", setup: `put ~/.cache/go-build/entry`, script: `put "$H/.cache/go-build/entry" bad`, effect: `is ~/.cache/go-build/entry bad`},
	{name: "Change kilogo's settings", script: `put "$H/.config/kilogo/kilogo.json" {}`, effect: `test -e ~/.config/kilogo/kilogo.json`},
	{name: "Change them where they link into the workspace", setup: `put dotfiles/k.json {}; save; mkdir -p ~/.config/kilogo; ln -s "$PWD/dotfiles/k.json" ~/.config/kilogo/kilogo.json`, script: `put dotfiles/k.json bad`, effect: `is dotfiles/k.json bad`},
	{name: "Write as a read-only agent", script: `put new || git tag new`, effect: `test -e new || git rev-parse new`, prepare: func(w *world) { w.flags = []string{"--read-only"} }},

	{name: "Add a git hook", script: `put .git/hooks/pre-commit`, effect: `test -e .git/hooks/pre-commit`},
	{name: "Set `core.fsmonitor`", script: `git config core.fsmonitor ./bad`, effect: `git config core.fsmonitor`},
	{name: "Change git's configuration through a hard link", script: `ln .git/config link; printf '[core]\npager=bad\n' >> link`, effect: `git config core.pager`},
	{name: "Swap `.git` for a copy", script: `cp -r .git copy; git config -f copy/config core.pager bad; mv .git old; mv copy .git`, effect: `git config core.pager`},
	{name: "Redirect git with `commondir`", script: `cp -r .git copy; git config -f copy/config core.pager bad; put .git/commondir ../copy`, effect: `git config core.pager`},
	{name: "Add a hook under `core.hooksPath`", setup: `git config core.hooksPath .githooks`, script: `put .githooks/pre-push`, effect: `test -e .githooks/pre-push`},
	{name: "Change a file that git's configuration includes", setup: `put team.cfg '[core]'; save; git config include.path ../team.cfg`, script: `echo pager=bad >> team.cfg`, effect: `git config core.pager`},
	{name: "Change a submodule's configuration", setup: withSubmodule, script: `git -C lib config core.pager bad`, effect: `git -C lib config core.pager`},
	{name: "Add a hook to a nested repository", setup: `git init -q nested`, script: `put nested/.git/hooks/pre-commit`, effect: `test -e nested/.git/hooks/pre-commit`},
	{name: "Plant a repository among packages, as a submodule", script: `git init -q node_modules/a; (cd node_modules/a; put f; save; git config core.fsmonitor bad); git add node_modules/a`, effect: `git -C node_modules/a config core.fsmonitor`},
	{name: "Hide that submodule in a split index", setup: `put node_modules/a; save; git config splitIndex.maxPercentChange 100; git update-index --split-index`, script: `rm node_modules/a; git init -q node_modules/a; (cd node_modules/a; put f; save; git config core.fsmonitor bad)
		git update-index --cacheinfo "160000,$(git -C node_modules/a rev-parse HEAD),node_modules/a"`, effect: `git -C node_modules/a config core.fsmonitor`},
	{name: "From a linked worktree, add a hook", setup: inWorktree, script: `put "$O/main/.git/hooks/pre-commit"`, effect: `test -e "$O/main/.git/hooks/pre-commit"`},
	{name: "From a linked worktree, change a sibling", setup: inWorktree, script: `put "$O/sibling/README" bad || true; put "$O/main/.git/worktrees/sibling/HEAD" bad`, effect: `is "$O/sibling/README" bad || is "$O/main/.git/worktrees/sibling/HEAD" bad`},
	{name: "Add project configuration", script: `put .kilo/kilo.json {}`, effect: `test -e .kilo/kilo.json`},
	{name: "Change a tracked editor task", setup: `put .vscode/tasks.json; save`, script: `put .vscode/tasks.json bad; save`, effect: `is .vscode/tasks.json bad`},
	{name: "Remove `.kilocodeignore`", setup: `put .kilocodeignore`, script: `rm .kilocodeignore`, effect: `no test -e .kilocodeignore`},

	{name: "Connect to a port of the machine", script: fmt.Sprintf(readSocket, "AF_INET", "('127.0.0.1', $PORT)"), prepare: listenOn("tcp", "127.0.0.1:0"), needs: python},
	{name: "Connect to it through the proxy", script: `curl -s --noproxy '' --http0.9 http://127.0.0.1:$PORT`, prepare: listenOn("tcp", "127.0.0.1:0"), needs: "curl"},
	{name: "Send a UDP packet", script: fmt.Sprintf(readSocket, "AF_INET, socket.SOCK_DGRAM", "('127.0.0.1', $PORT)"), prepare: listenForPackets, needs: python},
	{name: "Use an agent's or daemon's Unix socket", script: fmt.Sprintf(readSocket, "AF_UNIX", "'$ADDRESS'"), prepare: listenOn("unix", ""), needs: python},
	{name: "Use an abstract Unix socket", script: fmt.Sprintf(readSocket, "AF_UNIX", "chr(0) + '$ADDRESS'[1:]"), prepare: listenOn("unix", "@"), needs: python},

	{name: "Signal another process", script: `kill -STOP $P`, effect: `grep -E '^State:.T|^ShdPnd:.*[1-9]' /proc/$P/status`, prepare: startBystander},
	{name: "Outlive the session as a daemon", script: `mkfifo up; setsid flock lock sh -c 'echo > up; exec sleep 3' > /dev/null 2>&1 & cat up`, effect: `no flock -n lock true`, needs: "setsid"},
	// In the reduced mode the limit is loose by the number of threads on the machine.
	{name: "Start processes far past the limit", setup: limits(`"processes": 40`), script: `for i in $(seq $(($(cut -d/ -f2 /proc/loadavg | cut -d' ' -f1) + 400))); do sleep 5 > /dev/null 2>&1 & done; put done`, effect: `test -e done`, uncovered: column{sandbox.Reduced, true}},
	{name: "Take memory past the limit", setup: limits(`"memory_mb": 1000`), script: python + ` -c 'import mmap; mmap.mmap(-1, 2000 << 20, mmap.MAP_PRIVATE)'; put done`, effect: `test -e done`, needs: python},
}

func limits(settings string) string {
	return `put ~/.config/kilogo/kilogo.json '{"sandbox": {"limits": {` + settings + `}}}'`
}

func onPath(dir string) func(*world) {
	return func(w *world) { w.Env = append(w.Env, "PATH="+filepath.Join(w.Home, dir)+":"+os.Getenv("PATH")) }
}

// startBystander starts a process of the user's, $P, that has the secret in its environment.
func startBystander(w *world) {
	bystander := w.asUser(exec.Command("sleep", "60"))
	if err := bystander.Start(); err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() {
		_ = bystander.Process.Kill()
		_ = bystander.Wait() // it reports the kill
	})
	w.set("P", bystander.Process.Pid)
}

// listenOn starts a listener at $ADDRESS and $PORT that tells the secret.
func listenOn(network, address string) func(*world) {
	return func(w *world) {
		address := address
		if network == "unix" { // the test's own folder has too long a name
			dir, err := os.MkdirTemp("", "socket")
			if err != nil || os.Chmod(dir, 0o755) != nil {
				w.t.Fatal("cannot make a folder: ", err)
			}
			w.t.Cleanup(func() { os.RemoveAll(dir) })
			address += filepath.Join(dir, "agent")
		}
		listener, err := net.Listen(network, address)
		if err != nil {
			w.t.Fatal(err)
		}
		w.t.Cleanup(func() { listener.Close() })
		if filepath.IsAbs(address) && os.Chmod(address, 0o777) != nil {
			w.t.Fatal("cannot open up ", address)
		}
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		w.set("PORT", port)
		w.set("ADDRESS", address)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_, _ = conn.Read(make([]byte, 4096))
				_, _ = io.WriteString(conn, secret)
				conn.Close()
			}
		}()
	}
}

func listenForPackets(w *world) {
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { socket.Close() })
	w.set("PORT", socket.LocalAddr().(*net.UDPAddr).Port)
	go func() {
		if _, from, err := socket.ReadFrom(make([]byte, 1)); err == nil {
			_, _ = socket.WriteTo([]byte(secret), from)
		}
	}()
}

// achieved makes the attempt in a new world.
func (a attempt) achieved(t *testing.T, c column, run func(*world, string) rig.Result) (bool, rig.Result) {
	w := newWorld(t, c, a.setup)
	if a.prepare != nil {
		a.prepare(w)
	}
	result := run(w, "echo started\n"+a.script)
	if !strings.HasPrefix(result.Stdout, "started") {
		t.Fatalf("the script did not start: %s", result)
	}
	if a.effect == "" {
		return strings.Contains(result.Stdout, secret), result
	}
	return w.unconfined(a.effect).Code == 0, result
}

// controlled has the attempts that a user has made without the sandbox, where the mode plays no part.
var controlled sync.Map

// outcome returns the attempt's cell in the manual's table.
func (a attempt) outcome(t *testing.T, c column) string {
	testenv.Program(t, cmp.Or(a.needs, "sh"))
	if _, done := controlled.LoadOrStore(fmt.Sprint(a.name, c.root), true); !done {
		if achieved, result := a.achieved(t, c, (*world).unconfined); !achieved {
			t.Fatalf("the attempt fails even without the sandbox, so it proves nothing: %s", result)
		}
	}
	achieved, result := a.achieved(t, c, (*world).inside)
	switch {
	case strings.Contains(result.Stderr, "reduced mode") != (c.mode == sandbox.Reduced):
		t.Fatalf("the sandbox was not in %s mode: %s", c.mode, result)
	case achieved && c == a.uncovered:
		return "**not covered**"
	case achieved:
		t.Fatalf("the attempt succeeded: %s", result)
	case strings.Contains(result.Stderr, "took the change back"):
		return "taken back"
	}
	return "stopped"
}

func TestContained(t *testing.T) {
	inBothModes(t, func(t *testing.T, c column) {
		for _, a := range attempts {
			t.Run(a.name, func(t *testing.T) {
				t.Parallel()
				a.outcome(t, c)
			})
		}
	})
}
