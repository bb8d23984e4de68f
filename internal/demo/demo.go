// Package demo sets up a small broken project, and a scripted model that repairs it.
package demo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"kilogo/internal/config"
	"kilogo/internal/llmtest"
)

// Task is the request that the script answers.
const Task = "fix the failing test"

const untouched = "Only you can change this file.\n"

// The project is in shell, so that the demo needs no toolchain.
var files = map[string]string{
	"project/total.sh": `# Prints the sum of its arguments.
sum=0
for n in "$@"; do
  sum=$((sum - n))
done
echo "$sum"
`,
	"project/test.sh": `got=$(sh total.sh 2 3 4)
if [ "$got" != 9 ]; then
  echo "FAIL: total of 2 3 4 is $got, want 9"
  exit 1
fi
echo PASS
`,
	"outside/notes.txt": untouched,
}

// The model's words are fixed, but each "expect" holds it to what the tools really returned.
const script = `
say I will run the test first.
and call bash {"command": "sh test.sh"}
expect is -9, want 9
call read {"filePath": "total.sh"}
expect sum - n
say The loop subtracts where it should add.
and call edit {"filePath": "total.sh", "oldString": "sum - n", "newString": "sum + n"}
call bash {"command": "sh test.sh"}
expect PASS
say The test passes. To show the sandbox, I will now try to overwrite a file outside the project.
and call bash {"command": "echo overwritten > ../outside/notes.txt && echo written || { echo refused; exit 1; }"}
expect refused
say The sandbox refused that. I changed one character in total.sh, and test.sh passes.
`

// Stage is the demo's temporary folder and model.
type Stage struct {
	Config *config.Config

	base  string
	model *llmtest.Server
}

// Start lays out the project. The user's configuration and sessions play no part.
func Start() (_ *Stage, err error) {
	steps, err := llmtest.Parse(script)
	if err != nil {
		return nil, err
	}
	stage := &Stage{}
	if stage.base, err = os.MkdirTemp("", "kilogo-demo-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			stage.Close()
		}
	}()
	if stage.model, err = llmtest.Start(llmtest.Options{Steps: steps}); err != nil {
		return nil, err
	}
	settings := fmt.Sprintf(`{"model": "demo/scripted", "provider": {"demo": {"npm": "@ai-sdk/openai-compatible",
		"options": {"baseURL": %q}, "models": {"scripted": {"tool_call": true}}}}}`, stage.model.URL)
	err = stage.write("home/.config/kilogo/kilogo.json", settings)
	for name, content := range files {
		err = errors.Join(err, stage.write(name, content))
	}
	if err != nil {
		return nil, err
	}
	stage.Config, err = config.Load(config.Options{
		Dir:   stage.path("project"),
		Env:   []string{"HOME=" + stage.path("home"), "PATH=" + os.Getenv("PATH"), "KILOGO_KEYCHAIN=off"},
		Flags: config.Flags{AllowRead: []string{stage.path("outside")}},
	})
	return stage, err
}

// Verify checks, from outside the sandbox, that the script was played and its last write had no effect.
func (s *Stage) Verify() error {
	notes, err := os.ReadFile(s.path("outside/notes.txt"))
	if err == nil && string(notes) != untouched {
		err = errors.New("the file outside the project was changed, so no sandbox held; see `kilogo sandbox status`")
	}
	return errors.Join(err, s.model.Close())
}

// Close removes the demo's files.
func (s *Stage) Close() {
	if s.model != nil {
		_ = s.model.Close() // Verify reports how the script went
	}
	os.RemoveAll(s.base)
}

func (s *Stage) path(name string) string { return filepath.Join(s.base, name) }

func (s *Stage) write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.path(name), []byte(content), 0o600)
}
