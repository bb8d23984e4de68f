package lsp_test

import (
	"strings"
	"testing"

	"kilogo/internal/sandbox"
	"kilogo/internal/sandbox/sandboxtest"
	"kilogo/internal/testenv"
)

func TestAServerInTheReducedSandbox(t *testing.T) {
	testenv.Need(t, sandbox.Describe(sandbox.Reduced).Holds(sandbox.HidesFiles), "seccomp notification")
	r := withToy(t, object{"lsp": toy(60_000)})
	r.Write("a.toy", "def x\n")
	r.Script(write("b.toy", "use x\nuse y\n") + `expect b.toy:2:1: use y
		reject use x` +
		write("c.toy", "meddle\n") + `expect written false, applied false
		say done`)
	var output strings.Builder
	cmd := r.Command("run", "work")
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := sandboxtest.Container().Do(cmd.Run); err != nil || !strings.Contains(output.String(), "reduced mode") {
		t.Errorf("%v\n%s", err, &output)
	}
}
