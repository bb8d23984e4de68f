package index

import (
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/sandbox"
	"kilogo/internal/sandbox/sandboxtest"
	"kilogo/internal/testenv"
)

func TestSearchInTheReducedSandbox(t *testing.T) {
	testenv.Need(t, sandbox.Describe(sandbox.Reduced).Holds(sandbox.HidesFiles), "seccomp notification")
	t.Parallel()
	r := rig.New(t)
	r.Write("größe.py", "\ufeffdef größe_berechnen():\r\n    a()\r\n")
	var output strings.Builder
	cmd := r.Command("index", "search", "größe")
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := sandboxtest.Container().Do(cmd.Run); err != nil || !strings.Contains(output.String(), "größe.py:1-2") {
		t.Errorf("%v\n%s", err, &output)
	}
	if status := r.Run("index", "status").OK("1 files in 1 chunks"); strings.Contains(status.Stdout, "Not parsed") {
		t.Error(status)
	}
}
