//go:build linux

package sandbox_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// killDuring kills kilogo outright once script has run.
func (w *world) killDuring(script string) {
	cmd, output := w.running(script + "; echo up; sleep 60")
	_ = cmd.Process.Kill()
	_, _ = io.ReadAll(output) // ends when the command has died too
	_ = cmd.Wait()
}

func TestTheNextStartChecksAfterAKill(t *testing.T) {
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, `put .kilocodeignore private; put .vscode/tasks.json mine; save; put private $S
			git checkout -qb other; put .zed/tasks.json theirs; git add .zed; git commit -qm zed; git checkout -q main`)
		w.killDuring(`git checkout -q other; put kilo.json {}; put .vscode/tasks.json planted; rm .kilocodeignore
			git init -q fine; git init -q sub; git -C sub config core.fsmonitor planted; ln -s fine .idea`)
		w.outside(`git config core.pager mine; put fine/tasks.json`)
		w.inside(`no cat private`).OK("was killed", "kilogo sandbox approve")
		w.outside(`no test -e kilo.json; no test -L .idea; is .vscode/tasks.json mine; is .kilocodeignore private; no git -C sub config core.fsmonitor
			is .zed/tasks.json theirs; git config core.pager; git -C fine status; is fine/tasks.json x`)
		if held := w.kilogo("sandbox", "held").OK("+planted").Stdout; strings.Count(held, "\n+++ ") != 5 {
			t.Errorf("want five held changes, got\n%s", held)
		}
		w.outside(`put kilo.json {}`)
		w.inside(`is kilo.json {}`).OK()
	})
}

func TestADamagedRecordOfAKillIsReported(t *testing.T) {
	w := newWorld(t, ownColumns()[0], "")
	w.killDuring("true")
	w.outside(`truncate -s 0 ~/.local/share/kilogo/sandbox/*/journal/*.json`)
	w.inside("true").OK("cannot check what that left")
	w.outside(`test -z "$(ls ~/.local/share/kilogo/sandbox/*/journal)"`)
}

func TestASecondSessionDoesNotPutBackWhatTheFirstTookBack(t *testing.T) {
	w := newWorld(t, ownColumns()[0], `mkfifo first second`)
	first, _ := w.running(`put a/.mcp.json; echo up; cat first`)
	w.outside(`git add a`) // or the second session's kernel would vouch for it
	second, _ := w.running(`echo up; cat second`)
	w.outside(`: > first`)
	_ = first.Wait()
	w.outside(`no test -e a/.mcp.json; : > second`)
	_ = second.Wait()
	w.outside(`no test -e a/.mcp.json`)
}

func TestRootWorksInAnotherUsersWorkspace(t *testing.T) {
	if os.Geteuid() != 0 {
		return // only root can make one
	}
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, `put .env $S; put "$O/theirs" $S; put shown/f; mv shown "$O"; chown -R 4321:4321 . "$O"; chmod 700 .; chmod 600 README`)
		w.flags = []string{"--allow-read", "../other/shown"}
		w.inside(`put README new; chmod +x README; put dir/f; chown 4321 dir/f; save
			no cat .env; no cat "$O/theirs"; no put "$O/shown/f" y; no chmod 777 "$O/shown/f"; no chown 0 "$O/shown/f"
			no put .git/hooks/pre-commit; no chmod 666 .git/config; grep 'CapEff:.0*b$' /proc/self/status`).OK()
		w.Script(`call write {"filePath": "made", "content": "x"}
			call read {"filePath": "README"}
			call edit {"filePath": "README", "oldString": "new", "newString": "newer"}
			say Done.`)
		w.kilogo("run", "go").OK("Done.")
		w.outside(`is made x; is README newer; test "$(stat -c %u README)" = 4321`)

		powerless := w.Command("sandbox", "exec", "true")
		powerless.Path = testenv.Program(t, "setpriv")
		powerless.Args = append([]string{"setpriv", "--bounding-set=-all"}, powerless.Args...)
		w.outside("chmod 755 .")
		if result := w.Finish(powerless); result.Code != 125 || !strings.Contains(result.Stderr, "--user 4321") {
			t.Error(result)
		}
	})
}

func TestNothingRunsIfNoCheckCanBeRecorded(t *testing.T) {
	w := newWorld(t, ownColumns()[0], `mkdir -p ~/.local/share/kilogo; ln -s gone ~/.local/share/kilogo/sandbox`)
	if result := w.inside("echo ran"); result.Code != 126 || result.Stdout != "" || !strings.Contains(result.Stderr, "cannot record") {
		t.Error(result)
	}
}
