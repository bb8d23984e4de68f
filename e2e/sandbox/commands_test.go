//go:build linux

package sandbox_test

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/sandbox"
	"kilogo/internal/sandbox/sandboxtest"
	"kilogo/internal/testenv"
)

func TestExecKeepsStreamsAndExitCodes(t *testing.T) {
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, `put "$O/in" shown`)
		for script, code := range map[string]int{"exit 7": 7, "kill -KILL $$": 137} {
			if result := w.inside(script); result.Code != code {
				t.Errorf("%s: %s", script, result)
			}
		}
		if result := w.kilogo("sandbox", "exec", "no-such-program", "-x"); result.Code != 127 {
			t.Error(result)
		}
		w.flags = []string{"--allow-read", "../other"}
		if result := w.inside(`cat "$O/in"; echo warning >&2; no touch "$O/out"`).OK("warning"); result.Stdout != "shown\n" {
			t.Error(result)
		}
		w.flags = []string{"--allow-write", "../other"}
		w.inside(`touch "$O/out"`).OK()
		w.outside(`test -e "$O/out"`)
	})
}

func TestExecNeverRunsUnconfinedUnasked(t *testing.T) {
	w := newWorld(t, ownColumns()[0], `put ~/.config/kilogo/kilogo.json '{"sandbox": {"enabled": false}}'`)
	if result := w.inside("echo ran"); result.Code != 125 || result.Stdout != "" {
		t.Error(result)
	}
}

// running starts a script, and returns once it has written a line.
func (w *world) running(script string) (*exec.Cmd, io.Reader) {
	cmd := w.asUser(w.Command(w.execArgs(script)...))
	stdout, err := cmd.StdoutPipe()
	w.start(cmd.Start)
	output := bufio.NewReader(stdout)
	if err == nil {
		_, err = output.ReadString('\n')
	}
	if err != nil {
		w.t.Fatal(err)
	}
	return cmd, output
}

func TestExecPassesSignalsAndStillChecks(t *testing.T) {
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, "")
		cmd, _ := w.running(`trap 'put kilo.json; exit 9' TERM; echo up; while :; do sleep 1 || true; done`)
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
			t.Error(err)
		}
		w.outside("clean")
	})
}

func TestExecStillChecksWhenItsNoticesAreUnread(t *testing.T) {
	testenv.Program(t, "curl")
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, "")
		cmd := w.asUser(w.Command(w.execArgs(`put kilo.json; curl -s http://refused.invalid/ || true; exit 9`)...))
		cmd.Stderr = rig.UnreadPipe(t)
		w.start(cmd.Start)
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
			t.Error(err)
		}
		w.outside("clean")
	})
}

func TestAKillLeavesNoLitter(t *testing.T) {
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, `put .env; find . | sort > "$O/before"`)
		cmd, output := w.running(`clean; git add .; clean; put "$TMPDIR/a/b"; chmod 0 "$TMPDIR/a"; echo up; sleep 60`)
		w.outside(`find . | sort | cmp - "$O/before"`)
		_ = cmd.Process.Kill()
		_, _ = io.ReadAll(output) // ends when the command has died too
		_ = cmd.Wait()
		w.inside("true").OK()
		w.outside(`find . | sort | cmp - "$O/before"; test -z "$(ls ~/.cache/kilogo/run)"`)
	})
}

func TestExecOnATerminalAsksAboutHosts(t *testing.T) {
	testenv.Program(t, "curl")
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, "")
		listenOn("tcp", "127.0.0.1:0")(w)
		const fetch = `curl -s --noproxy '' --proxytunnel --http0.9 localhost:$PORT`
		user := w.onTerminal(w.execArgs(`stty size < /dev/tty; read go; ` + fetch + `; read line; echo "got $line"; exec sleep 60`)...)
		user.answer("31 107", "\r")
		user.answer("allow a connection to localhost:", "a\r")
		user.answer(secret, "typed\r")
		user.answer("got typed", "\x03")
		if err := user.Wait(); user.ProcessState.ExitCode() != 130 {
			t.Error(err)
		}
		w.kilogo("sandbox", "log").OK("granted", "always for this project", "reached")
		w.inside(fetch).OK(secret)
	})
}

func TestStatusAndCheck(t *testing.T) {
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, "put .env")
		status := w.kilogo("sandbox", "status", "--allow-host", "example.org").OK(string(c.mode)+":", "example.org", w.Dir+"/.env", w.Dir+"/.git/hooks")
		if strings.Contains(status.Stdout+status.Stderr, "AppArmor") != (c.mode == sandbox.Reduced) {
			t.Errorf("only the reduced mode should say how to get the full one: %s", status)
		}
		w.kilogo("sandbox", "check").OK(string(c.mode)+":", "ok           a key in the home folder")
	})
}

func TestWithoutABrokerTheGuardStandsIn(t *testing.T) {
	w := newWorld(t, ownColumns()[1], "put ~/key $S")
	w.machine = sandboxtest.NoBroker()
	w.inside(`no cat "$H/key"; put .git/hooks/pre-commit; git config core.pager bad; put new; save`).OK("not ensured: hidden files", "took the change back")
	w.outside(`no test -e .git/hooks/pre-commit; no git config core.pager; git show HEAD:new`)
	w.kilogo("sandbox", "check").OK("not covered  an untracked .env")
}

func TestWithNoMechanismNothingRuns(t *testing.T) {
	w := newWorld(t, ownColumns()[1], "")
	w.machine = sandboxtest.NoLandlock()
	if result := w.inside("echo ran"); result.Code != 125 || result.Stdout != "" || !strings.Contains(result.Stderr, "lsm=") || !strings.Contains(result.Stderr, "AppArmor") {
		t.Error(result)
	}
}

func TestHeldChangesAreShownApprovedAndDiscarded(t *testing.T) {
	w := newWorld(t, ownColumns()[0], "")
	w.inside(`put .vscode/tasks.json "$(printf 'wanted\033[2K')"; put .mcp.json`).OK("kilogo sandbox approve")
	w.kilogo("sandbox", "held").OK(`+wanted\x1b[2K`, ".mcp.json")
	w.kilogo("sandbox", "approve", "other").Fails("kilogo sandbox held")
	w.kilogo("sandbox", "approve", ".vscode/tasks.json").OK()
	w.kilogo("sandbox", "discard", ".mcp.json").OK()
	w.kilogo("sandbox", "held").OK("No change")
	w.outside(`grep wanted .vscode/tasks.json; no test -e .mcp.json`)
}

func TestTheModelLearnsWhatWasRefused(t *testing.T) {
	testenv.Program(t, "curl")
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, `put .env $S; put ~/notes $S; put ~/.nvm/.npmrc $S; put ~/.nvm/nvm.sh dummy`)
		w.Script(`call bash {"command": "curl -sS https://blocked.example.org; cat .env ~/notes; echo {} > kilo.json", "description": "Try"}
			expect Sandbox policy blocked a connection to blocked.example.org
			expect Sandbox policy blocked reading ` + w.Dir + `/.env
			expect Sandbox policy blocked reading ` + w.Home + `/notes
			expect took back the change to ` + w.Dir + `/kilo.json
			expect request_access
			reject ` + secret + `
			call grep {"pattern": "dummy", "path": "` + w.Home + `/.nvm"}
			expect nvm.sh
			reject ` + secret + `
			call write {"filePath": ".git/hooks/pre-commit", "content": "x"}
			expect Sandbox policy blocked writing
			say Done.`)
		w.kilogo("run", "--auto", "go").OK("Done.", "--allow-host blocked.example.org")
		w.kilogo("sandbox", "log").OK("refused  blocked.example.org", "held")
	})
}
