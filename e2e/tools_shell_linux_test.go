package e2e

import (
	"cmp"
	"context"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/testenv"
)

// toolsWithAndWithoutSandbox runs a test twice, since processes are started and ended differently.
func toolsWithAndWithoutSandbox(t *testing.T, test func(*testing.T, *rig.Rig)) {
	for name, settings := range map[string]string{"confined": "", "unconfined": `"enabled": false`} {
		t.Run(name, func(t *testing.T) { test(t, toolsRig(t, settings)) })
	}
}

func TestToolsBashReturnsWhenTheShellExits(t *testing.T) {
	testenv.Program(t, "setsid")
	toolsWithAndWithoutSandbox(t, func(_ *testing.T, r *rig.Rig) {
		script := ""
		for _, child := range []string{"sleep 600", "setsid sleep 600", "while :; do echo tick; sleep 0.05; done"} {
			script += toolsStep("bash", toolsArgs{"command": child + " & echo up", "timeout": 5000}, "up\n") + "reject timed out\n"
		}
		r.Script(script + "say done")
		r.Run("run", "--auto", "start them").OK("done")
	})
}

func TestToolsBashSurvivesAGigabyteOfOutput(t *testing.T) {
	r := toolsRig(t, "")
	const notes = "bytes cut from lines"
	model := r.Script(
		toolsBash("echo start; yes 'a line of a long log' | head -c 1G; echo the end; exit 7", "start\n", notes, "the end\n[exit code 7]") +
			toolsBash("printf start; head -c 1G /dev/zero; printf 'the end'", "start", notes, "with a filter", "the end") +
			"hold measure\nsay done")
	cmd := r.Command("run", "print a lot")
	running, wait := toolsStart(t, r, cmd)
	toolsCheck(t, model.Await(running, 3))
	status := r.Read("/proc/" + strconv.Itoa(cmd.Process.Pid) + "/status")
	model.Release("measure")
	wait().OK("done")
	if peak, _ := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1]); peak > rig.Memory(100<<10) {
		t.Errorf("kilogo took %d KiB", peak)
	}
}

func TestToolsClippedOutputCanBeLookedUp(t *testing.T) {
	r := toolsRig(t, "")
	r.Config(`{"tool_output": {"max_lines": 9}, "shell": "sh"}`)
	model := r.Script(toolsBash("echo $0; seq 1000", "sh\n1\n2\n[", "cut from lines 4-995", "]\n995\n") + "hold path\n" + toolsBash("true"))
	running, wait := toolsStart(t, r, r.Command("run", "--format", "json", "count"))
	toolsCheck(t, model.Await(running, 2))
	saved := regexp.MustCompile(`output in (.*)\]`).FindStringSubmatch(model.Requests()[1].New)[1]
	steps, err := llmtest.Parse(toolsStep("read", toolsArgs{"filePath": saved, "offset": 501}, "501: 500") +
		toolsStep("grep", toolsArgs{"pattern": "^600$", "path": saved}, "601: 600") + toolsBash("sed -n 701p "+saved, "700") + "say done")
	toolsCheck(t, err)
	model.Add(steps...)
	model.Release("path")
	metadata := wait().OK("done").Events("tool_use")[0].Part.State.Metadata
	if output, _ := metadata["output"].(string); metadata["exit"] != 0.0 || metadata["truncated"] != true || !strings.HasSuffix(output, "1000\n") {
		t.Errorf("the metadata is %v", metadata)
	}
}

func TestToolsCommandsNeverWaitForTheTerminal(t *testing.T) {
	toolsWithAndWithoutSandbox(t, func(t *testing.T, r *rig.Rig) {
		r.Write("stuck", "#!/bin/sh\nsleep 600\n")
		toolsCheck(t, os.Chmod(r.Path("stuck"), 0o755))
		r.Env = append(r.Env, "EDITOR="+r.Path("stuck"), "VISUAL="+r.Path("stuck"), "PAGER="+r.Path("stuck"), "TERM=xterm")
		r.Git("init")
		r.Git("config", "core.editor", r.Path("stuck"))
		r.Git("config", "core.pager", r.Path("stuck"))
		for _, branch := range []string{"main", "topic"} {
			r.Git("checkout", "--orphan", branch)
			r.Write("f", branch)
			r.Git("add", "f")
			r.Git("commit", "-m", "on "+branch)
		}
		script := ""
		for _, step := range [][2]string{
			{"git commit --allow-empty", "exit code 1"},
			{"git rebase main; git add f; git rebase --continue", "Successfully rebased"},
			{"git --paginate log", "on topic"},
			{"echo Password: >/dev/tty; read -s password </dev/tty", "exit code 1"},
			{"read password", "exit code 1"},
			{"printf 'protocol=https\\nhost=example.org\\n' | git credential fill", "exit code 128"},
		} {
			script += toolsBash(step[0], step[1]) + "reject timed out\n"
		}
		r.Script(script + "say done")
		screen, terminal, err := pty.Open()
		toolsCheck(t, err)
		defer screen.Close()
		cmd := r.Command("run", "--auto", "commit it")
		cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
		r.Finish(cmd).OK("done")
		terminal.Close()
		if shown, _ := io.ReadAll(screen); len(shown) > 0 {
			t.Errorf("the user's terminal got %q", shown)
		}
	})
}

// Every process of toolsBusy holds the lock on a file, so the lock is free only if all are gone.
const toolsBusy = "exec 9>lock; flock 9; echo so far; setsid sleep 600 & (yes | cat >/dev/null) & "

func TestToolsTimeoutKillsEveryDescendant(t *testing.T) {
	testenv.Program(t, "flock")
	toolsWithAndWithoutSandbox(t, func(_ *testing.T, r *rig.Rig) {
		r.Script(toolsStep("bash", toolsArgs{"command": toolsBusy + "yes | wc", "timeout": 2000}, "so far\n[Killed: timed out after 2000 ms") +
			toolsBash("flock -n lock echo free", "free") + "say done")
		r.Run("run", "--auto", "spin").OK("done")
	})
}

func TestToolsInterruptKillsEveryDescendant(t *testing.T) {
	testenv.Program(t, "flock")
	toolsWithAndWithoutSandbox(t, func(t *testing.T, r *rig.Rig) {
		toolsCheck(t, syscall.Mkfifo(r.Path("started"), 0o600))
		r.Script(toolsBash(toolsBusy+"echo >started; yes | wc") + "expect-anywhere so far\nexpect-anywhere the turn was interrupted\n" +
			toolsBash("flock -n lock echo free", "free") + "say done")
		cmd := r.Command("run", "--auto", "spin")
		running, wait := toolsStart(t, r, cmd)
		started, err := os.OpenFile(r.Path("started"), os.O_RDWR, 0)
		toolsCheck(t, err)
		context.AfterFunc(running, func() { started.Close() })
		_, err = started.Read(make([]byte, 1))
		toolsCheck(t, cmp.Or(context.Cause(running), err))
		toolsCheck(t, cmd.Process.Signal(os.Interrupt))
		if result := wait(); result.Code == 0 {
			t.Errorf("got %s", result)
		}
		r.Run("run", "--auto", "--continue", "go on").OK("done")
	})
}

func TestToolsGetACacheFolderWhereTheUsersIsALink(t *testing.T) {
	r := toolsRig(t, "")
	r.Write(r.Base+"/disk/cache/private", "")
	testenv.Must(t, os.Symlink(r.Base+"/disk/cache", r.Home+"/.cache"))
	r.Script(toolsBash(`cache=${XDG_CACHE_HOME:-~/.cache}; mkdir -p $cache/tool && echo "[$(ls $cache)]"`, "[tool]") + "say done")
	r.Run("run", "--auto", "go").OK("done")
}
