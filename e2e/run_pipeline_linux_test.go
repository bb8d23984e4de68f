package e2e

import (
	"os/exec"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestRunWaitsForASlowCommandInATypedPipeline(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("expect FAIL: late\nsay Seen.")
	// The first command prints only once kilogo has said that it waits.
	shell := exec.CommandContext(t.Context(), testenv.Program(t, "bash"), "-c",
		`mkfifo ../said; set -m; { head -1 >&2 <&3; echo 'FAIL: late'; exec cat >&2 <&3; } 3<../said | "$0" run fix 2>../said`, rig.Binary())
	shell.Dir, shell.Env = r.Dir, r.Env
	r.Finish(shell).OK("Seen.", "Waiting for")
}
