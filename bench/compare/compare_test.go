//go:build linux

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) {
	serveTrial()
	os.Exit(rig.Main(m))
}

func compare(t *testing.T, program, scenarios string) (string, error) {
	testenv.Program(t, "git")
	testenv.Need(t, exec.Command(testenv.Program(t, "unshare"), "--user", "--net", "true").Run() == nil, "user and network namespaces")
	var table strings.Builder
	args := []string{"-agents", "kilogo", "-kilogo", program, "-runs", "1", "-steps", "2", "-scenarios", scenarios, "-scratch", t.TempDir()}
	err := run(t.Context(), args, &table, io.Discard)
	return table.String(), err
}

func TestKilogoIsMeasured(t *testing.T) {
	table, err := compare(t, rig.Binary(), "start,shell,edit,long,memory,sandbox-exec")
	figures := regexp.MustCompile(`\| [\d,.]*[1-9][\d,.]* (ms|MiB|KB) \|`).FindAllString(table, -1)
	if err != nil || len(figures) != 7 || !strings.Contains(table, "the one before | 0 |") {
		t.Errorf("%v\n%s", err, table)
	}
}

func TestAnAgentThatCutsCornersGetsNoFigure(t *testing.T) {
	for name, c := range map[string]struct{ script, complaint string }{
		"it only claims success": {"echo " + finalAnswer, "it made 0 of 2 requests"},
		"its sandbox is off":     {`exec "$real" "$@" --no-sandbox`, "its sandbox let a command write"},
		"its commands fail":      {`KILO_PERMISSION='{"bash": {"sh *": "deny"}}' exec "$real" "$@"`, "step 1 gave"},
		"its edits are lost":     {`"$real" "$@" && git checkout -q .`, "does not hold what the steps should have left"},
	} {
		t.Run(name, func(t *testing.T) {
			program := filepath.Join(t.TempDir(), "agent")
			if err := os.WriteFile(program, []byte("#!/bin/sh\nreal='"+rig.Binary()+"'\n"+c.script+"\n"), 0o755); err != nil {
				t.Fatal(err)
			}
			table, err := compare(t, program, edit)
			if err == nil || !strings.Contains(err.Error(), c.complaint) || !strings.Contains(table, "FAILED") {
				t.Errorf("want %q, got %v\n%s", c.complaint, err, table)
			}
		})
	}
}
