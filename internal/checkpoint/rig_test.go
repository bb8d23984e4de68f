//go:build unix

package checkpoint

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// rig is a workspace with a store.
type rig struct {
	testing.TB
	*Store
	root, data string
	prelude    string // of each script
}

func newRig(t testing.TB, options Options) *rig {
	dir := resolve(t.TempDir())
	r := &rig{TB: t, root: filepath.Join(dir, "work"), data: filepath.Join(dir, "data")}
	r.must(os.Mkdir(r.root, 0o755))
	r.Store = Open(r.data, r.root, options)
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// sh runs a script in the workspace, as the user unless a command is open.
func (r *rig) sh(script string) string {
	r.Helper()
	if strings.Contains(script, "git ") {
		testenv.Program(r, "git")
	}
	cmd := exec.Command("sh", "-ec", r.prelude+script)
	cmd.Dir = r.root
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.data, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.org",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.org",
		"GIT_CONFIG_COUNT=3", "GIT_CONFIG_KEY_0=init.defaultBranch", "GIT_CONFIG_VALUE_0=main",
		"GIT_CONFIG_KEY_1=protocol.file.allow", "GIT_CONFIG_VALUE_1=always",
		"GIT_CONFIG_KEY_2=maintenance.auto", "GIT_CONFIG_VALUE_2=false",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (r *rig) begin() *Turn { return r.Begin(Label{Session: "s", Message: "m", Model: "p/m"}, nil) }

func (r *rig) command(turn *Turn, script string) {
	r.Helper()
	r.must(turn.BeforeCommand(r.Context()))
	r.sh(script)
	r.must(turn.AfterCommand())
}

func (r *rig) write(turn *Turn, name, text string) {
	r.Helper()
	name = filepath.Join(r.root, name)
	r.must(turn.BeforeWrite(name))
	r.must(os.MkdirAll(filepath.Dir(name), 0o755))
	r.must(os.WriteFile(name, []byte(text), 0o644))
	r.must(turn.AfterWrite(name))
}

func (r *rig) end(turn *Turn) Summary {
	r.Helper()
	summary, err := turn.End()
	r.must(err)
	return summary
}

// turn runs a whole turn of commands.
func (r *rig) turn(scripts ...string) Summary {
	r.Helper()
	turn := r.begin()
	for _, script := range scripts {
		r.command(turn, script)
	}
	return r.end(turn)
}

func (r *rig) next(choose func([]Info) (*Record, error)) []string {
	r.Helper()
	turns, err := r.Turns()
	r.must(err)
	record, err := choose(turns)
	if r.must(err); record == nil {
		r.Fatal("there is no turn to restore")
		return nil
	}
	return []string{record.ID}
}

// lastUndone chooses the oldest turn that can be redone.
func (r *rig) lastUndone(turns []Info) (*Record, error) {
	for _, info := range turns {
		if record, err := r.Read(info.ID); err != nil || record.Undone() || record.Interrupted() {
			return record, err
		}
	}
	return nil, nil
}

func (r *rig) tryUndo(options RestoreOptions) (Result, error) {
	r.Helper()
	return r.Undo(r.next(r.NextUndo), options)
}

// clean expects a restore that has nothing to object or to leave out.
func (r *rig) clean(result Result, err error) Result {
	r.Helper()
	if err != nil || len(result.Conflicts)+len(result.Spared)+len(result.Failed) > 0 {
		r.Fatalf("error %v, conflicts %v, spared %v, failed %v", err, result.Conflicts, result.Spared, result.Failed)
	}
	return result
}

func (r *rig) undo() Result {
	r.Helper()
	return r.clean(r.tryUndo(RestoreOptions{}))
}

func (r *rig) redo() {
	r.Helper()
	r.clean(r.Redo(r.next(r.lastUndone), RestoreOptions{}))
}

// picture is a tree as the standard library sees it.
type picture map[string]string

func (r *rig) picture() picture {
	r.Helper()
	p := picture{}
	r.must(filepath.Walk(r.root, func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(name)
		} else if info.Mode()&fs.ModeSymlink != 0 {
			var target string
			target, err = os.Readlink(name)
			content = []byte(target)
		}
		p["."+strings.TrimPrefix(name, r.root)] = fmt.Sprintf("%v %.20q %.6x", info.Mode(), content, sha256.Sum256(content))
		return err
	}))
	return p
}

// matches expects the tree to be as in want, apart from objects that git has gained.
func (r *rig) matches(want picture) {
	r.Helper()
	got, all := r.picture(), maps.Clone(want)
	maps.Copy(all, got)
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if got[name] != want[name] && (want[name] != "" || !strings.Contains(name, "/objects/")) {
			differences = append(differences, fmt.Sprintf("%q is %s, want %s", name, got[name], want[name]))
		}
	}
	if len(differences) > 0 {
		r.Fatal(strings.Join(differences[:min(20, len(differences))], "\n"))
	}
}

func (r *rig) prints(script, want string) {
	r.Helper()
	if got := strings.TrimSpace(r.sh(script)); got != want {
		r.Errorf("%s printed %q, want %q", script, got, want)
	}
}

func (r *rig) names(notes []Note, want ...string) {
	r.Helper()
	var got []string
	for _, note := range notes {
		got = append(got, note.Path)
	}
	if !slices.Equal(got, want) {
		r.Errorf("notes are %v, want ones on %q", notes, want)
	}
}
