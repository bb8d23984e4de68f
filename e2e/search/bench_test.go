// Package search_test holds grep and glob against ripgrep, through the real binary and sandbox.
package search_test

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

const sampleFiles = 10_000

var repeats = flag.Int("rounds", 5, "how often the benchmark times each search")

// plant fills the project with copies of the first files of Go's source tree. All but the first
// copy are hard links.
func plant(b *testing.B, r *rig.Rig, files int) {
	goroot, err := exec.Command(testenv.Program(b, "go"), "env", "GOROOT").Output()
	check(b, err)
	source, _ := filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(goroot)), "src"))
	taken := 0
	check(b, filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || taken == sampleFiles {
			return err
		}
		taken++
		name := strings.TrimPrefix(path, source)
		r.Write("copy0"+name, r.Read(path))
		for i := 1; i < files/sampleFiles; i++ {
			link := r.Path(fmt.Sprint("copy", i, name))
			check(b, cmp.Or(os.MkdirAll(filepath.Dir(link), 0o755), os.Link(r.Path("copy0"+name), link)))
		}
		return nil
	}))
	if taken < sampleFiles {
		b.Fatalf("%s has only %d files", source, taken)
	}
	r.Write(".gitignore", "*.log\n*.py[cod]\nnode_modules/\n/dist\n/build/\n.DS_Store\n*~\n.#*\n**/coverage/**\n*.sw?\n.env.*\n!.env.example\n")
	r.Git("init", "-q")
}

// BenchmarkBesideRipgrep times each search to its end: the tool's call as its event records it, and
// ripgrep's process. The two take turns, and the medians are reported. It fails unless the matches
// are the same.
func BenchmarkBesideRipgrep(b *testing.B) {
	searches := []struct {
		name string
		search
	}{
		{"literal", search{Pattern: "ErrShortBuffer"}},
		{"any-case", search{Pattern: "errshortbuffer", IgnoreCase: true}},
		{"regexp", search{Pattern: `func \w+Handler\(`}},
		{"common-word", search{Pattern: `return \w+, \w+, \w+, \w+, \w+, nil$`}},
		{"whole-word", search{Pattern: `\bSIGWINCH\b`}},
		{"three-words", search{Pattern: "ErrShortBuffer|ErrNoProgress|ErrBadPattern"}},
		{"ten-words", search{Pattern: "Aardvark|Buffalo|Cheetah|Dolphin|Elephant|Flamingo|Giraffe|Hedgehog|Iguana|ErrNoProgress"}},
		{"short-words", search{Pattern: "zqj|qxjz|wibble|jjq|xyzzy", IgnoreCase: true}},
		{"short-text", search{Pattern: `^\s*Q\d+\b`}},
		{"other-script", search{Pattern: "ИСПЫТАНИЕ|αβγδε", IgnoreCase: true}},
		{"no-literal", search{Pattern: `[a-z]{7}\d{2}[A-Z][a-z]{7}`}},
		{"no-literal-w", search{Pattern: `\w[a-z]\d{5}[a-z]{3}\s`}},
		{"include", search{Pattern: "FPSCR|_rt0_amd64_darwin", Include: "*.{s,h}"}},
		{"glob-name", search{Glob: "*_solaris_amd64.go"}},
		{"glob-path", search{Glob: "**/http/**/*jar*.go"}},
	}
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			r, rounds := rig.New(b), *repeats
			plant(b, r, files)
			r.Config(`{"tool_output": {"max_bytes": 1000000, "max_lines": 10000}}`)
			// A command waits for the sandbox and the checkpoint, which would otherwise share the cores.
			script := `call bash {"command": "true"}` + "\n"
			for range rounds {
				for _, each := range searches {
					script += "hold " + fmt.Sprint(strings.Count(script, "hold")) + "\n" + each.step()
				}
			}
			model := r.Script(script + "hold end\nsay done")
			wait := r.Start(r.Command("run", "--format", "json", "search"))
			var theirs []time.Duration
			var matches [][]string
			for i := range rounds * len(searches) {
				check(b, model.Await(b.Context(), i+2))
				found, took := searches[i%len(searches)].ripgrep(b, r)
				theirs, matches = append(theirs, took), append(matches, found)
				model.Release(fmt.Sprint(i))
			}
			model.Release("end")
			events := wait().OK().Events("tool_use")[1:]
			worst := 0.0
			for i, each := range searches {
				var own, rg []float64
				for j := i; j < len(events); j += len(searches) {
					state := events[j].Part.State
					if got := each.parse(state.Output); len(got) == 0 || !slices.Equal(got, matches[j]) {
						b.Errorf("%s: %d matches, and ripgrep has %d\n%.500s", each.name, len(got), len(matches[j]), state.Output+state.Error)
					}
					own, rg = append(own, float64(state.Time.End-state.Time.Start)), append(rg, theirs[j].Seconds()*1000)
				}
				worst = max(worst, median(own)/median(rg))
				fmt.Printf("%7d files  %-12s %5d matches  kilogo %5.0f ms  ripgrep %5.0f ms  %.2fx\n",
					files, each.name, len(matches[i]), median(own), median(rg), median(own)/median(rg))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(worst, "worst-ratio")
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
