package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/testenv"
)

// The step of the documented workflow that does the task, run as GitHub's runner would.
func TestTheRecipeForCIGivesAPatch(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../docs/examples/fix-tests.yml")
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	if err != nil || yaml.Unmarshal(text, &workflow) != nil {
		t.Fatal("cannot read the workflow", err)
	}
	script := ""
	for _, step := range workflow.Jobs["fix"].Steps {
		if step.Name == "Do the task" {
			// The check of a Go project would first have to build the standard library.
			script = strings.Replace(step.Run, "go test ./...", "grep -q right answer.txt", 1)
		}
	}
	r := rig.New(t)
	r.Write("answer.txt", "wrong\n")
	r.Git("init")
	r.Git("add", ".")
	model := llmtest.New(t, `
		expect --fix $(it)
		call bash {"command": "echo right${ANTHROPIC_API_KEY} > answer.txt"}
		say Fixed.`, llmtest.Options{})
	step := exec.CommandContext(t.Context(), testenv.Program(t, "bash"), "-e", "-c", script)
	r.Env = append(r.Env, "PATH="+filepath.Dir(rig.Binary())+":"+os.Getenv("PATH"), "RUNNER_TEMP="+r.Base,
		"TASK=--fix $(it)", "ANTHROPIC_API_KEY="+rig.APIKey, "ANTHROPIC_BASE_URL="+model.URL)
	step.Dir, step.Env = r.Dir, r.Env
	r.Finish(step).OK("Fixed.")

	r.Git("checkout", ".")
	if r.Git("apply", filepath.Join(r.Base, "fix.patch")); r.Read("answer.txt") != "right\n" {
		t.Errorf("the patch gives %q", r.Read("answer.txt"))
	}
}
