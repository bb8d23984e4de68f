package e2e

import (
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

func TestAMistypedCommandSaysWhatToType(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for line, want := range map[string]string{
		"version":                       "`kilogo --version`",
		"login":                         "`kilogo auth login`",
		"mcp remove notes":              "`kilogo config unset mcp.NAME`",
		"session lst":                   "it has delete, list, rename",
		"completion bsh":                "it has bash, fish",
		"session delete":                "`kilogo session delete ID...`, as in: kilogo session delete ",
		"config set key dummy-secret x": "`kilogo config set KEY VALUE`",
		"auth login lab dummy-secret":   "give only the provider",
		"stats --days -1":               `--days takes a whole number from 0, not "-1"; see ` + "`kilogo stats --help`",
		"run --max-cost $2 hi":          "--max-cost takes a number",
		"undo --frok":                   "see `kilogo undo --help`",
	} {
		if result := r.Run(strings.Fields(line)...).Fails(want); result.Stdout != "" || strings.Contains(result.Stderr, "dummy-secret") {
			t.Errorf("%s: %s", line, result)
		}
	}
}

func TestNoCommandSucceedsWithItsOutputLost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("unwritable", "")
	for _, line := range []string{"--help", "models anthropic", "debug config", "debug paths", "config check", "blame", "stats"} {
		out, err := os.Open(r.Path("unwritable"))
		if err != nil {
			t.Fatal(err)
		}
		var complaint strings.Builder
		cmd := r.Command(strings.Fields(line)...)
		cmd.Stdout, cmd.Stderr = out, &complaint
		if err := cmd.Run(); err == nil || strings.Count(complaint.String(), "error:") != 1 {
			t.Errorf("%s: %v, %q", line, err, &complaint)
		}
		out.Close()
	}
}
