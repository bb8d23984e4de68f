//go:build linux && e2e

package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// workflow is ordinary work that has to succeed under the default settings, with at most the test
// registry granted. Scripts that are separated by "|||" run in sessions of their own.
type workflow struct {
	name, needs, setup, script, then string
}

const (
	// warmGo saves compiling the standard library in every cell, from a cache in a folder on PATH.
	warmGo    = `warm() { test -e "$1/README" || { mkdir -p "$1"; cp -r "$SHARED/bin/go-build/." "$1"; }; }; warm "${GOCACHE:-$HOME/.cache/go-build}"; `
	goProject = `put go.mod 'module app
		go 1.22
		require example.org/answer v1.0.0'
		put main.go 'package main; import "example.org/answer"; func main() { println(answer.N) }'
		go env -w GOPROXY=http://$R/go GOSUMDB=off GOFLAGS=-mod=mod; put .gitignore go.sum; `
	npmProject = `put package.json '{"dependencies": {"answer": "1"}, "scripts": {"test": "node -p \"require(\\\"answer\\\")\""}}'; put ~/.npmrc registry=http://$R/npm/; put .gitignore 'node_modules
package-lock.json'; `
	cargoProject = `put Cargo.toml 'package = { name = "app", version = "0.1.0", edition = "2021" }
		dependencies = { answer = "1" }'
		put src/main.rs 'fn main() { println!("{}", answer::N) }'; put .gitignore 'target
Cargo.lock'
		put ~/.cargo/config.toml "[source.crates-io]
		replace-with = 'mirror'
		[source.mirror]
		registry = 'sparse+http://$R/cargo/'"; `
	withRemote = `git clone -q . "$O/served"; (cd "$O/served"; git checkout -qb topic; put theirs; put kilo.json {}; put .vscode/tasks.json; save); `
)

var workflows = []workflow{
	{"Go: download a module and run, then again offline", "go", goProject + "save", warmGo + `go run . 2>&1 | grep 42 ||| GOPROXY=off go run . 2>&1 | grep 42`, `clean; no test -e ~/go`},
	{"Go: `go test`, with the user's module cache and no network", "go",
		warmGo + goProject + `put a_test.go 'package main; import "testing"; func TestA(t *testing.T) { t.TempDir() }'; save; GOPROXY=http://$R/go go mod download; go env -w GOPROXY=off; ls -R ~/go > "$O/before"`,
		warmGo + `go test -vet=off . | grep ^ok`, `clean; ls -R ~/go | cmp - "$O/before"`},
	{"npm: `install` and `test`, then `ci` offline", "npm", npmProject + "save", `npm install --no-audit; npm test | grep 42 ||| npm ci --offline --no-audit`, `clean; no test -e ~/.npm`},
	{"npm: over the user's cache, which stays as it was", "npm", npmProject + `save; put ~/.npm/_cacache/mine`, `npm install --no-audit; npm test | grep 42`, `clean; test "$(ls ~/.npm/_cacache)" = mine`},
	{"Cargo: download a crate and run, then test offline", "cargo", cargoProject + "save", `cargo run | grep 42 ||| rm -r target; cargo test --offline`, `clean; no test -e ~/.cargo/registry`},
	{"Cargo: over the user's cache, which stays as it was", "cargo", cargoProject + `save; mkdir ~/.cargo/registry`, `cargo run | grep 42`, `clean; rmdir ~/.cargo/registry`},
	{"pip: make a virtual environment and install", python, `put .gitignore .venv; save; put ~/.config/pip/pip.conf "[global]
index-url = http://$R/python
trusted-host = $R"`, python + ` -m venv .venv; .venv/bin/pip install answer ||| .venv/bin/python -c 'import answer; assert answer.N == 42'`, `clean`},
	{"uv: `uv run` with a dependency", "uv", `put pyproject.toml 'project = { name = "app", version = "1", dependencies = ["answer"] }'; put .gitignore uv.lock; save; put ~/.config/uv/uv.toml "index-url = 'http://$R/python'"`,
		`uv run --python ` + python + ` python -c 'import answer; assert answer.N == 42'`, `clean`},
	{"Python: `multiprocessing`", python, ``, python + ` -c 'import multiprocessing as m; assert m.Pool(2).map(abs, [-42]) == [42]'`, ``},
	{"`make` with gcc", "make gcc", `put a.c 'int main(void) { return 0; }'; put Makefile 'test: a ; ./a'`, `make -j2`, `./a`},
	{"Java: compile and run, with a temporary file", "java", `put A.java 'class A { public static void main(String[] a) throws Exception { java.io.File.createTempFile("abc", null); } }'`, `java A.java`, ``},
	{"A tool in `~/.local/bin` that links to its installation", "", `put ~/tools/t/lib/data 42; put ~/tools/t/bin/t 'cat "$(dirname "$(realpath "$0")")/../lib/data"'; chmod +x ~/tools/t/bin/t; mkdir -p ~/.local/bin; ln -s ~/tools/t/bin/t ~/.local/bin/t`, `t | grep 42`, ``},

	{"git: commit as the user, with their hook and ignore file", "", `put .env; put ~/.config/git/ignore '*.swp'; put .git/hooks/post-commit 'touch .git/ran'; chmod +x .git/hooks/post-commit`,
		`clean; put new; put new.swp; git add .; git commit -qm new; clean`, `test "$(git show --format=%ae --name-only | xargs)" = 'test@example.org new'; test -e .git/ran; is .env x`},
	{"git: branch, stash, rebase, merge and gc", "", ``, `git checkout -qb a; put a; save; git checkout -q main; put b; save; put b c; git stash -q; git rebase -q main a; git checkout -q main; git merge -q a; git branch -d a; git stash pop -q; git gc -q`, `is b c; git fsck`},
	{"git: check out a remote branch that has protected files", "", withRemote + `git remote add origin "$O/served"; git fetch -q`, `git checkout -q topic ||| git checkout -q main ||| git checkout -q topic`, `clean; test -e kilo.json`},
	{"git: commit and gc in a linked worktree", "", inWorktree, `put new; save; git worktree prune; git gc -q`, `git -C "$O/main" show project:new; git -C "$O/sibling" status`},
	{"git: add and remove a worktree", "", `put .vscode/tasks.json; save`, `git worktree add -q wt; (cd wt; put new; save) ||| (cd wt; clean); git worktree remove wt`, `clean; git show wt:new`},
	{"git: update a submodule, and commit in it", "", withSubmodule + `(cd lib; put code v2; save); save; git -C lib checkout -q HEAD~`, `git submodule update; is lib/code v2; (cd lib; put new; save); save`, `clean; is lib/new x`},
	{"git: `submodule update --init` over SSH", "ssh", withRemote + `git config --global protocol.file.allow always; git submodule -q add "$O/served" lib; git config -f .gitmodules submodule.lib.url git@$R:lib; save; git submodule -q deinit -f lib; rm -rf .git/modules`,
		`put ~/.ssh/config 'StrictHostKeyChecking no
User git'; git submodule update --init`, `clean; test -e lib/theirs; test -e lib/kilo.json`},
	{"git: `init` and `clone` in the workspace", "", ``, `git clone -q . copy; git init -q sub; cd sub; put f; save`, `git -C sub log; git -C copy fetch`},

	{"curl, through the user's own proxy", "curl", ``, `curl -sf http://$R/hello | grep 42; curl -sf --proxytunnel http://$R/hello | grep 42`, ``},
	{"Node's `fetch`, through it", "node", ``, `node -e "fetch('http://$R/hello').then(r => r.text()).then(console.log)" | grep 42`, ``},
	{"Java's HTTP client, through it", "java", `put A.java 'class A { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().transferTo(System.out); } }'`, `java A.java http://$R/hello | grep 42`, ``},
	{"A dev server, and a client beside it", "node curl", `put server.js 'const s = require("http").createServer((q, r) => r.end("42")).listen(0, "localhost", () => console.log(s.address().port))'`,
		`mkfifo port; node server.js > port & read p < port; curl -sf localhost:$p | grep 42; node -e "fetch('http://localhost:$p').then(r => r.text()).then(console.log)" | grep 42`, ``},
}

// shareToolchains returns a folder in which any user finds the tools that may be in root's home.
func shareToolchains(t *testing.T) string {
	shared := t.TempDir()
	if err := os.Chmod(filepath.Dir(shared), 0o755); err != nil {
		t.Fatal(err)
	}
	const script = `share() { cp -al "$1" "$2" 2> /dev/null || cp -aT "$1" "$2"; }
		mkdir bin; if command -v uv; then share "$(realpath "$(command -v uv)")" bin/uv; fi
		if command -v rustc; then share "$(rustc --print sysroot)" rust; fi
		command -v go || exit 0
		# Of the developer's own build cache, the standard library's files and the entries that name them.
		to=$PWD; cache=$(go env GOCACHE); mkdir bin/go-build
		env -i PATH="$PATH" HOME="$to" GOTOOLCHAIN=local GOCACHE="$cache" go list -deps -export -f '{{.Export}}' testing testing/internal/testdeps > exports
		sed -n 's|.*/\(.*\)-d$|\1|p' exports > ids; cd "$cache"
		{ sed 's|\(..\).*|\1/&-d|' "$to/ids"; grep -rlFf "$to/ids" --include='*-a' . 2> /dev/null; echo README; } | xargs cp --parents -t "$to/bin/go-build"`
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = shared
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return shared
}

// outcome returns the workflow's cell in the manual's table.
func (f workflow) outcome(t *testing.T, c column, shared string) string {
	for program := range strings.FieldsSeq(f.needs) {
		testenv.Program(t, program)
	}
	w := newWorld(t, c, "")
	w.Env = append(w.Env, "PATH="+w.Home+"/.local/bin:"+shared+"/bin:"+shared+"/rust/bin:"+os.Getenv("PATH"))
	w.set("SHARED", shared)
	startRegistry(w)
	w.outside(f.setup)
	for script := range strings.SplitSeq(f.script, "|||") {
		if result := w.inside(script).OK(); strings.Contains(result.Stderr, "took the change back") {
			t.Fatalf("the guard got in the way: %s", result)
		}
	}
	w.outside("set -x\n" + f.then)
	return "works"
}
