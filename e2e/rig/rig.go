// Package rig runs the real binary in a scratch home, against a scripted model on loopback.
package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/api"
	// The binary is built in another process, which `go test` cannot see. With this import, a change
	// to the product's code still invalidates cached results.
	_ "kilogo/internal/cli"
	"kilogo/internal/llmtest"
	"kilogo/internal/testenv"
)

// APIKey is the scripted provider's key.
const APIKey = "sk-dummy-7f3a9c1e5b"

var binary string

// Main builds the binary, unless KILOGO_BIN names one, and runs a package's tests.
func Main(m *testing.M) int {
	if binary = os.Getenv("KILOGO_BIN"); binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "kilogo-bin-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Chmod(dir, 0o755) // some tests run it as another user
	}
	binary = filepath.Join(dir, "kilogo")
	if err == nil {
		build := exec.Command("go", "build", fmt.Sprint("-race=", racing()), "-ldflags=-s -w", "-o", binary, "kilogo/cmd/kilogo")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build kilogo:", err)
		return 1
	}
	return m.Run()
}

// Binary returns the path of the binary under test.
func Binary() string { return binary }

// Rig is one user with one project.
type Rig struct {
	Base  string // holds Home and Dir
	Home  string
	Dir   string // the project, where commands start
	Env   []string
	Model *llmtest.Server // the latest that Script started

	t testing.TB
}

// New returns a rig with an empty project and no configuration.
func New(t testing.TB) *Rig {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	r := &Rig{Base: base, Home: filepath.Join(base, "home"), Dir: filepath.Join(base, "project"), t: t}
	r.Env, err = prepare(base)
	testenv.Must(t, err)
	testenv.Must(t, os.Mkdir(r.Dir, 0o755))
	t.Cleanup(func() {
		if err := leftovers(base); err != nil {
			t.Error(err)
		}
		makeRemovable(base)
	})
	return r
}

// In returns the same user and project for a subtest, which then gets the failures and the cleanups.
func (r *Rig) In(t testing.TB) *Rig {
	shared := *r
	shared.t = t
	return &shared
}

// prepare makes a home in base, and returns an environment from which kilogo can find no real
// credential, keychain or model server.
func prepare(base string) ([]string, error) {
	home, temp := filepath.Join(base, "home"), filepath.Join(base, "tmp")
	err := errors.Join(
		os.MkdirAll(temp, 0o755),
		write(filepath.Join(home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n"))
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + temp, "LANG=C.UTF-8",
		"KILOGO_KEYCHAIN=off", "OLLAMA_HOST=off", "LMSTUDIO_HOST=off", "LLAMACPP_HOST=off",
		"AWS_EC2_METADATA_DISABLED=true", "KILO_DISABLE_MODELS_FETCH=1", "GOTOOLCHAIN=local", raceOptions(base),
	}, err
}

// makeRemovable opens up the read-only folders that module caches and overlays leave.
func makeRemovable(base string) {
	_ = filepath.WalkDir(base, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // if this fails, the removal says so
		}
		return nil
	})
}

// Script starts a scripted model, and makes it "fake/model" and the default in Kilo's global
// configuration. Unplayed steps and unmet expectations fail the test.
func (r *Rig) Script(script string, options ...llmtest.Options) *llmtest.Server {
	r.t.Helper()
	options = append(options, llmtest.Options{})
	r.Model = llmtest.New(r.t, script, options[0])
	testenv.Must(r.t, useModel(r.Home, r.Model.URL))
	return r.Model
}

func useModel(home, url string) error {
	return write(filepath.Join(home, ".config/kilo/kilo.json"), fmt.Sprintf(`{
  "model": "fake/model",
  "provider": {"fake": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": %q, "apiKey": %q},
    "models": {"model": {"tool_call": true, "attachment": true, "limit": {"context": 2000000, "output": 32000}}}
  }}
}`, url, APIKey))
}

// Config writes kilogo's own global configuration, which outranks what Script wrote.
func (r *Rig) Config(jsonc string) {
	r.t.Helper()
	r.Write(filepath.Join(r.Home, ".config/kilogo/kilogo.json"), jsonc)
}

// Path returns name, read from the project if it is relative.
func (r *Rig) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Dir, name)
}

// Write creates a file and its folders.
func (r *Rig) Write(name, content string) {
	r.t.Helper()
	testenv.Must(r.t, write(r.Path(name), content))
}

// Read returns a file's content.
func (r *Rig) Read(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(r.Path(name))
	testenv.Must(r.t, err)
	return string(content)
}

// Git runs git in the project, outside any sandbox, and returns its output.
func (r *Rig) Git(args ...string) string {
	r.t.Helper()
	git := exec.Command(testenv.Program(r.t, "git"), args...)
	git.Dir, git.Env = r.Dir, r.Env
	return r.Finish(git).OK().Stdout
}

// Command returns kilogo with args, for the caller to adjust and start.
func (r *Rig) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), binary, args...)
	cmd.Dir, cmd.Env = r.Dir, r.Env
	return cmd
}

// Run runs kilogo to its end.
func (r *Rig) Run(args ...string) Result {
	r.t.Helper()
	return r.Finish(r.Command(args...))
}

// Finish runs cmd to its end.
func (r *Rig) Finish(cmd *exec.Cmd) Result {
	r.t.Helper()
	return r.Start(cmd)()
}

// Start starts cmd, and returns the function that waits for it.
func (r *Rig) Start(cmd *exec.Cmd) (wait func() Result) {
	r.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	testenv.Must(r.t, cmd.Start())
	return func() Result {
		r.t.Helper()
		if err := cmd.Wait(); cmd.ProcessState == nil {
			r.t.Fatal(err)
		}
		return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode(), t: r.t}
	}
}

// Result is what a program did.
type Result struct {
	Stdout, Stderr string
	Code           int

	t testing.TB
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%.4000s\nstderr:\n%.4000s", r.Code, r.Stdout, r.Stderr)
}

// OK fails the test unless the exit code was 0 and the output holds each of texts.
func (r Result) OK(texts ...string) Result {
	r.t.Helper()
	return r.expect(r.Code == 0, "success", texts)
}

// Fails fails the test unless the exit code was 1 and the output holds each of texts.
func (r Result) Fails(texts ...string) Result {
	r.t.Helper()
	return r.expect(r.Code == 1, "exit code 1", texts)
}

func (r Result) expect(met bool, what string, texts []string) Result {
	r.t.Helper()
	if !met {
		r.t.Fatalf("want %s, got %s", what, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("want %q in the output, got %s", text, r)
		}
	}
	return r
}

// Event is a line of `run --format json`.
type Event struct {
	Type      string
	SessionID string
	Part      api.Part
	Error     api.Error
}

// Events parses the output of `run --format json`, and keeps the events of the given types, if any.
func (r Result) Events(types ...string) []Event {
	r.t.Helper()
	var events []Event
	for line := range strings.Lines(r.Stdout) {
		var event Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			r.t.Fatalf("not an event: %q: %v", line, err)
		}
		if len(types) == 0 || slices.Contains(types, event.Type) {
			events = append(events, event)
		}
	}
	return events
}

func write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
