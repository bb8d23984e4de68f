package guard

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
	"kilogo/internal/testenv"
)

// fixture is a repository in which scripts run unconfined, as if the kernel protected nothing.
type fixture struct {
	testing.TB
	base, dir string
}

const helpers = `set -e
put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "${2:-x}" > "$1"; }
save() { git add -A; git commit -qm change; }
is() { test "$(cat "$1")" = "$2"; }
gone() { test ! -e "$1"; test ! -L "$1"; }
clean() { test -z "$(git status --porcelain)"; }
`

func newFixture(t testing.TB, setup string) *fixture {
	testenv.Program(t, "git")
	testenv.Program(t, "sh")
	base := subtree.Real(t.TempDir())
	f := &fixture{t, base, filepath.Join(base, "project")}
	if err := os.Mkdir(f.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	f.run(`git config --global user.name T; git config --global user.email t@example.org
		git config --global protocol.file.allow always; git init -qb main; put README; save; ` + "\n" + setup)
	return f
}

func (f *fixture) command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + f.base, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	return cmd
}

func (f *fixture) run(script string) {
	f.Helper()
	if output, err := f.command(f.dir, "sh", "-xc", helpers+script).CombinedOutput(); err != nil {
		f.Fatalf("%v\n%s", err, output)
	}
}

func (f *fixture) git(dir string, input []byte, args ...string) ([]byte, error) {
	cmd := f.command(dir, append([]string{"git"}, args...)...)
	cmd.Stdin = bytes.NewReader(input)
	return cmd.Output()
}

func (f *fixture) store() string { return filepath.Join(f.base, "store") }

func (f *fixture) scan(poll bool) *Guard {
	f.Helper()
	g, err := Scan(Options{Workspace: f.dir, Home: f.base, Store: f.store(), Poll: poll})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(g.Close)
	return g
}

// after runs a script as a command, and returns the paths whose changes were taken back.
func (f *fixture) after(g *Guard, script string) (held []string) {
	f.Helper()
	f.run(script)
	findings := g.Check(Command, f.git)
	if len(findings.Failed) > 0 {
		f.Fatal(findings.Failed)
	}
	for _, h := range findings.Held {
		held = append(held, f.relative(h.Path))
	}
	return held
}

func (f *fixture) relative(path string) string { return strings.TrimPrefix(path, f.dir+"/") }

func (f *fixture) paths(rules []sandbox.Rule, access sandbox.Access) (paths []string) {
	for _, rule := range rules {
		if rule.Access == access {
			paths = append(paths, f.relative(rule.Path))
		}
	}
	return paths
}

func (f *fixture) want(got []string, want string) {
	f.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(strings.Fields(want)))) {
		f.Errorf("got %q, want %q", got, want)
	}
}
