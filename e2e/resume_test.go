//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"kilogo/e2e/rig"
)

// resumeBlocker is a command that says through a FIFO that it runs, and then never ends.
const resumeBlocker = `call bash {"command": "echo partial-output; echo > started; sleep 600"}`

// resumeStartBlocked starts a turn and returns once its command is running.
func resumeStartBlocked(t *testing.T, r *rig.Rig) (*os.Process, func() rig.Result) {
	t.Helper()
	if err := syscall.Mkfifo(r.Path("started"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := r.Command("run", "--format", "json", "work")
	wait := r.Start(cmd)
	r.Read("started")
	return cmd.Process, wait
}

func TestResumeAfterAKillInMidCall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script(`
		think a plan
		call bash {"command": "echo early-$((1+1))"}
		and ` + resumeBlocker + `
		expect early-2
		expect Interrupted
		expect go on
		say Resumed.`)
	process, wait := resumeStartBlocked(t, r)
	r.Run("run", "--continue", "me too").Fails("in use by another kilogo process")
	if err := process.Kill(); err != nil {
		t.Fatal(err)
	}
	wait()
	r.Run("run", "--continue", "go on").OK("Resumed.")
	if breaks := model.Prefix().Breaks; breaks != 0 {
		t.Errorf("the resumed request does not extend the first")
	}
}

func TestResumeAfterCtrlCInMidCall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script(resumeBlocker + `
		and call write {"filePath": "late.txt", "content": "x"}
		expect partial-output
		expect not run
		say Resumed.`)
	process, wait := resumeStartBlocked(t, r)
	if err := process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	result := wait().Fails(`"name":"MessageAbortedError"`)
	if _, err := os.Stat(r.Path("late.txt")); err == nil {
		t.Error("a call ran after the interruption")
	}
	r.Run("run", "--session", result.Events()[0].SessionID, "go on").OK("Resumed.")
}

func TestResumeAfterCtrlCInMidStream(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script(`
		hold never
		say Too late.
		expect-anywhere first question
		say Resumed.`)
	cmd := r.Command("run", "first question")
	wait := r.Start(cmd)
	if err := model.Await(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	wait().Fails("interrupted")
	r.Run("run", "-c", "again").OK("Resumed.")
}

func TestResumeKeepsThePrefixOverTenTurnsAndAChangeOfAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("odd.txt", "<a href=\"x\">&amp; \u2028 caf\xe9 \U0001F600\n")
	model := r.Script(strings.Repeat(`
		think "hmm <&> \u2028"
		call bash {"command": "cat odd.txt < /dev/null && echo '<&>'"}
		say Done <&>.
	`, 10))
	for turn := range 10 {
		agent := map[bool]string{true: "plan", false: "code"}[turn < 4]
		r.Run("run", "--continue", "--agent", agent, fmt.Sprint("turn ", turn)).OK()
	}
	if prefix := model.Prefix(); prefix.Breaks != 0 {
		t.Errorf("%d of 20 requests do not extend the one before", prefix.Breaks)
	}
}

func TestResumeChoosesByFolderAndForksLeaveTheOriginal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("other/file", "")
	r.Script(`
		say One.
		reject-anywhere apples
		say Two.
		expect-anywhere apples
		reject-anywhere pears
		say Three.
		expect-anywhere apples
		reject-anywhere plums
		say Four.`)
	original := r.Run("run", "--format", "json", "apples").OK().Events()[0].SessionID
	r.Run("run", "--dir", "other", "--continue", "pears").OK()
	r.Run("run", "-m", "nobody/nothing", "leaves no session").Fails()
	if fork := r.Run("run", "--format", "json", "--continue", "--fork", "plums").OK().Events()[0].SessionID; fork == original {
		t.Error("the fork has the original's id")
	}
	r.Run("run", "--session", original, "figs").OK()
}
