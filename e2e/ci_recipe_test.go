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
	r.Write(".gitignore", "bin\n*.log\n")
	r.Write("kept.log", "old\n")
	r.Write("gone.log", "old\n")
	r.Git("init")
	r.Git("add", "--force", ".")
	r.Git("commit", "-m", "Start")
	model := llmtest.New(t, `
		expect --fix $(it)
		call bash {"command": "echo right${ANTHROPIC_API_KEY} > answer.txt"}
		call bash {"command": "mkdir bin; head -c 9 /dev/zero | tee bin/app > icon.png; echo new | tee test.log > kept.log; git rm -q gone.log"}
		say Fixed.
		say It is right already.`, llmtest.Options{})
	r.Env = append(r.Env, "PATH="+filepath.Dir(rig.Binary())+":"+os.Getenv("PATH"), "RUNNER_TEMP="+r.Base,
		"TASK=--fix $(it)", "ANTHROPIC_API_KEY="+rig.APIKey, "ANTHROPIC_BASE_URL="+model.URL)
	doTask := func() rig.Result {
		step := exec.CommandContext(t.Context(), testenv.Program(t, "bash"), "-e", "-c", script)
		step.Dir, step.Env = r.Dir, r.Env
		return r.Finish(step)
	}
	r.Run("diff").Fails("no session in this folder")
	doTask().OK("Fixed.", "--all includes: bin/app, test.log")
	r.Run("diff", "--all").OK("b/bin/app", "b/test.log")

	r.Run("undo").OK()
	patch := filepath.Join(r.Base, "fix.patch")
	r.Git("apply", patch)
	if got := r.Git("status", "--short", "--ignored") + r.Read("answer.txt"); got != " M answer.txt\n D gone.log\n M kept.log\n?? icon.png\nright\n" {
		t.Errorf("the patch gives %q", got)
	}

	if doTask().OK("already", "No turn has changed anything"); r.Read(patch) != "" {
		t.Errorf("a task that changed nothing gives %q", r.Read(patch))
	}
	r.Config(`{"snapshot": false}`)
	r.Run("diff").Fails(`"snapshot" is false`)
}
