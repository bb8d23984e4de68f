package edit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

func TestGitAppliesADiff(t *testing.T) {
	git, dir, random := testenv.Program(t, "git"), t.TempDir(), rand.New(rand.NewPCG(3, 4))
	var patch strings.Builder
	want := map[string]string{}
	for n := range 500 {
		var before, after string
		for range random.IntN(1 + n%60) {
			line := fmt.Sprintln(random.IntN(9))
			change := random.IntN(4 + n%20)
			if change != 0 {
				before += line
			}
			if change != 1 {
				after += line
			}
		}
		before, after = before+strings.Repeat("end", random.IntN(2)), after+strings.Repeat("end", random.IntN(2))
		name := fmt.Sprint("file", n)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(before), 0o644); err != nil {
			t.Fatal(err)
		}
		want[name] = after
		patch.WriteString(Diff("a/"+name, "b/"+name, before, after))
	}
	apply := exec.Command(git, "apply", "--verbose")
	apply.Dir, apply.Stdin, apply.Env = dir, strings.NewReader(patch.String()), []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
	if out, err := apply.CombinedOutput(); err != nil || strings.Contains(string(out), "offset") {
		t.Fatalf("%v: %s", err, out)
	}
	for name, after := range want {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != after {
			t.Errorf("%s holds %q, want %q", name, got, after)
		}
	}
}
