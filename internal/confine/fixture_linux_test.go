package confine

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"kilogo/internal/config"
	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
	"kilogo/internal/testenv"
)

// fixture is a home, a project that is a repository, and a folder beside them, $O.
type fixture struct {
	testing.TB
	*Sandbox
	base string

	mu      sync.Mutex
	notices []string
}

const putHelper = `put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${2:-x}" > "$1"; }` + "\n"

func newFixture(t testing.TB, setup string) *fixture {
	testenv.Program(t, "git")
	// Not in /tmp, where a command's write succeeds, in the sandbox's own.
	base, err := os.MkdirTemp("/var/tmp", "kilogo-test-")
	testenv.Need(t, err == nil, "a writable /var/tmp")
	t.Cleanup(func() { os.RemoveAll(base) })
	f := &fixture{TB: t, base: subtree.Real(base)}
	f.outside(`mkdir home other project; cd project; git init -q`+"\n"+setup, f.base)
	return f
}

func (f *fixture) at(name string) string { return filepath.Join(f.base, name) }

func (f *fixture) env() []string {
	return []string{"HOME=" + f.at("home"), "PATH=" + os.Getenv("PATH"), "O=" + f.at("other")}
}

// outside runs a script as the user, in the project unless a folder is given.
func (f *fixture) outside(script string, dir ...string) {
	f.Helper()
	cmd := exec.Command("sh", "-ec", putHelper+script)
	cmd.Dir, cmd.Env = append(dir, f.at("project"))[0], f.env()
	if output, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// launch starts a sandbox in dir, which may fail.
func (f *fixture) launch(dir string, opts Options) {
	f.Helper()
	cfg, err := config.Load(config.Options{Dir: dir, Env: f.env(), ManagedDir: f.at("managed")})
	if err != nil {
		f.Fatal(err)
	}
	opts.Config, opts.Session = cfg, "test"
	opts.Notify = func(message string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.notices = append(f.notices, message)
	}
	s := Start(opts)
	f.Sandbox = s
	f.Cleanup(func() { s.Close() })
}

func (f *fixture) start(opts Options) *fixture {
	f.Helper()
	f.launch(f.at("project"), opts)
	testenv.Need(f, f.Mode() == sandbox.Full, "user namespaces")
	if err := f.Ready(); err != nil {
		f.Fatal(err)
	}
	return f
}

// run runs a script as the shell tool does, and returns its output followed by the notes.
func (f *fixture) run(script string) string {
	f.Helper()
	read, write, err := os.Pipe()
	if err != nil {
		f.Fatal(err)
	}
	defer read.Close()
	process, err := f.Spawn(sandbox.Command{Argv: []string{"sh", "-c", putHelper + script}, Dir: f.cfg.Dir, Env: []string{"O=" + f.at("other")}, Stdout: write, Stderr: write})
	if write.Close(); err != nil {
		f.Fatal(err)
	}
	output, _ := io.ReadAll(read)
	code, _ := process.Wait()
	return string(output) + strings.Join(f.AfterCommand(f.cfg.Dir, string(output), code), "\n")
}

// expect fails unless text holds each of parts, and none of those that start with "!".
func (f *fixture) expect(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(text, part) == unwanted {
			f.Errorf("%q is there: %t, in\n%s", part, unwanted, text)
		}
	}
}

func (f *fixture) told() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.notices, "\n")
}

func (f *fixture) grant(kind Kind, target string) {
	f.Helper()
	target, err := f.Normalize(kind, target)
	if err == nil {
		err = f.Grant(kind, target)
	}
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) refusal(kind Kind, target string) string {
	if _, err := f.Normalize(kind, target); err != nil {
		return err.Error()
	}
	return "granted"
}

func settings(file, json string) string { return "put " + file + ` '{"sandbox": {` + json + "}}'\n" }

const (
	userSettings    = "~/.config/kilogo/kilogo.json"
	managedSettings = "../managed/kilo.json"
)
