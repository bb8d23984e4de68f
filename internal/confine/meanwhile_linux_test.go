package confine

import (
	"path/filepath"
	"testing"

	"kilogo/internal/sandbox"
)

const leaveServer = "sleep 60 > /dev/null 2>&1 &"

func TestAnEnvFileSavedWhileAServerRunsIsHidden(t *testing.T) {
	f := newFixture(t, "").start(Options{})
	f.run(leaveServer)
	f.outside("put .env dummy-key")
	f.checkLeftovers()
	f.expect(f.run("cat .env"), "!dummy-key", "it is hidden")
}

func TestAChangeToTheIgnoreListHoldsAtOnce(t *testing.T) {
	for name, first := range map[string]string{"idle": "true", "serving": leaveServer} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "put .kilocodeignore old; put keys/a dummy-key; put sub/b.pem dummy-key").start(Options{})
			f.run("put .env own; " + first)
			f.outside(`printf 'keys/\n*.pem\n' >> .kilocodeignore`)
			f.checkLeftovers()
			f.expect(f.run("cat keys/a sub/b.pem .env"), "!dummy-key", "it is hidden", "own\n")
		})
	}
}

func TestAfterACommandThatCannotStartTheUsersEditsStand(t *testing.T) {
	f := newFixture(t, "").start(Options{})
	if _, err := f.Spawn(sandbox.Command{Argv: []string{filepath.Join(f.cfg.Dir, "missing")}, Dir: f.cfg.Dir}); err == nil {
		t.Fatal("a missing program has started")
	}
	f.outside("put .vscode/tasks.json mine")
	f.expect(f.run("true"), "!took back")
}

func TestAKillWhileNoCommandRunsLeavesNoCheckOwed(t *testing.T) {
	f := newFixture(t, "").start(Options{})
	owed := func() int {
		files, _ := filepath.Glob(filepath.Join(Store(f.cfg), "journal", "*.json"))
		return len(files)
	}
	f.run("true")
	idle := owed()
	f.run(leaveServer)
	if serving := owed(); idle != 0 || serving != 1 {
		t.Errorf("%d checks are owed when idle, and %d with a server; want 0 and 1", idle, serving)
	}
}
