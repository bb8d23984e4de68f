package guard

import (
	"strings"
	"testing"

	"kilogo/internal/sandbox"
)

func TestHidden(t *testing.T) {
	for _, c := range []struct{ name, setup, hidden string }{
		{"untracked .env files", "put .env.test; save; put .env; put a/b/.env.local; put .env.example; put node_modules/x/.env; put dist/.env", ".env a/b/.env.local dist/.env"},
		{"a virtual environment named .env", "put .env/pyvenv.cfg", ""},
		{"the target of a linked .env", "put vars; ln -s vars .env; ln -s ../.gitconfig .env.local", "vars"},
		{"no repository", "rm -rf .git; put .env", ".env"},
		{"a nested repository's own index", "git init -q r; put r/.env.test; (cd r; save); put r/.env", "r/.env"},
		{"the ignore list", `put .kilocodeignore "$(printf '\357\273\277secrets/\r\nmixed/\r\n*.key\r\nnode_modules/\r\ndist/\r\n')"; put mixed/tracked; put t.key; save
			put secrets/a; put secrets/.env; put mixed/new; put mixed/sub/a; put mixed/.gitignore; put src/A.KEY; put node_modules/a.key; put dist/a.key`,
			"secrets mixed/new mixed/sub src/A.KEY"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.setup)
			f.want(f.paths(f.scan(false).Rules(true), sandbox.Hide), c.hidden)
		})
	}
}

func TestOnlyTheUsersNewSecretsAreHidden(t *testing.T) {
	for _, poll := range []bool{false, true} {
		f := newFixture(t, "put .kilocodeignore '*.log'; save; mkdir a b")
		g := f.scan(poll)
		g.Rules(true)
		f.after(g, "put .env")
		f.run("put .env.local; put a/.env; put a/x.log")
		f.want(f.paths(g.Check(User, nil).Rules, sandbox.Hide), ".env.local a/.env a/x.log")
		f.run("put b/.env; put b/server.log")
		f.want(f.paths(g.Glance().Rules, sandbox.Hide), "b/.env")
	}
}

func TestAddingItsNameToTheIndexDoesNotUncoverASecret(t *testing.T) {
	f := newFixture(t, "put .env secret")
	f.scan(true)
	f.run("git update-index --add --cacheinfo 100644,$(git hash-object -w /dev/null),.env")
	f.want(f.paths(f.scan(true).Rules(true), sandbox.Hide), ".env")
	f.run("git add .env")
	f.want(f.paths(f.scan(true).Rules(true), sandbox.Hide), "")
}

func TestDisguisingItsFolderDoesNotUncoverASecret(t *testing.T) {
	f := newFixture(t, "put env/.env.production")
	f.scan(true)
	f.run("put env/pyvenv.cfg")
	f.want(f.paths(f.scan(true).Rules(true), sandbox.Hide), "env/.env.production")
}

func TestExcludesNameExactlyWhatIsHidden(t *testing.T) {
	f := newFixture(t, `put 'a [1]*/.env'; put 'a 1/.env.example'`)
	f.run("printf %s '" + string(f.scan(true).Excludes()) + `' > .git/info/exclude; git add .; test "$(git diff --cached --name-only)" = 'a 1/.env.example'`)
}

func TestTooManyHiddenFilesAreRefused(t *testing.T) {
	f := newFixture(t, "put .kilocodeignore '[0-9]*'; seq 5001 | xargs touch")
	if _, err := Scan(Options{Workspace: f.dir, Store: f.store()}); err == nil || !strings.Contains(err.Error(), "list their folders") {
		t.Fatal(err)
	}
}
