//go:build unix

package index

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/config"
	"kilogo/internal/engine"
	"kilogo/internal/index"
	"kilogo/internal/testenv"
	"kilogo/internal/workspace"
)

type question struct {
	text    string
	files   []string
	heldOut bool
}

func goQuestions(b *testing.B) (questions []question) {
	for _, list := range []string{"questions", "tuning"} {
		data, err := os.ReadFile("testdata/go-" + list + ".list")
		testenv.Must(b, err)
		for line := range strings.Lines(string(data)) {
			if text, files, ok := strings.Cut(line, " | "); ok {
				questions = append(questions, question{text, strings.Fields(files), list == "questions" && crc32.ChecksumIEEE([]byte(text))%2 == 1})
			}
		}
	}
	return questions
}

func goSource(b *testing.B) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	testenv.Must(b, err)
	return filepath.Join(strings.TrimSpace(string(root)), "src")
}

// withIndex runs as the tool does: in a process that stays, through the sandbox and the default rules.
func withIndex(b *testing.B, r *rig.Rig, use func(index.Finder)) {
	cfg, err := config.Load(config.Options{Dir: r.Dir, Env: r.Env})
	testenv.Must(b, err)
	eng, err := engine.New(engine.Options{Config: cfg})
	testenv.Must(b, err)
	defer eng.Close()
	testenv.Must(b, eng.WithIndex(func(finder index.Finder, _ *workspace.Dir) error {
		use(finder)
		return nil
	}))
}

// rate reports how often one of the first results is in a file that answers the question.
func rate(b *testing.B, finder index.Finder, questions []question, limit int) {
	asked, found := map[bool]int{}, map[bool]int{}
	for _, q := range questions {
		hits, note, err := finder.Find(b.Context(), index.Query{Text: q.text, Limit: limit})
		if testenv.Must(b, err); note != "" {
			b.Fatal(note)
		}
		if asked[q.heldOut]++; slices.ContainsFunc(hits, func(hit index.Hit) bool { return slices.Contains(q.files, hit.Path) }) {
			found[q.heldOut]++
		}
	}
	b.Logf("%d of %d tuning, %d of %d held out", found[false], asked[false], found[true], asked[true])
	b.ReportMetric(100*float64(found[false])/float64(asked[false]), "%tuning")
	b.ReportMetric(100*float64(found[true])/float64(asked[true]), "%held-out")
	b.ReportMetric(0, "ns/op")
}

// cpuTime is that of this process and of the children that have ended.
func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		testenv.Must(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// median reports the middle and the slowest of n runs.
func median(b *testing.B, n int, prepare, run func(i int)) {
	times, before := make([]time.Duration, n), cpuTime(b)
	for i := range n {
		prepare(i)
		start := time.Now()
		run(i)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(n), "cpu-ms")
	b.ReportMetric(times[n/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[n-1].Seconds()*1000, "max-ms")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkGoTree is meant for -benchtime 1x.
func BenchmarkGoTree(b *testing.B) {
	r, questions, nothing := rig.New(b), goQuestions(b), func(int) {}
	testenv.Must(b, os.CopyFS(r.Dir, os.DirFS(goSource(b))))
	b.Run("Build", func(b *testing.B) {
		testenv.Must(b, os.RemoveAll(filepath.Join(r.Home, ".cache/kilogo/index")))
		build := r.Command("index", "build")
		b.ResetTimer()
		b.Log(r.Finish(build).OK().Stdout)
		peak := float64(build.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		if runtime.GOOS == "darwin" {
			peak /= 1024
		}
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric((build.ProcessState.UserTime() + build.ProcessState.SystemTime()).Seconds(), "cpu-s")
	})
	withIndex(b, r, func(finder index.Finder) {
		testenv.Must(b, finder.Sync(b.Context()))
		b.Run("Top5", func(b *testing.B) { rate(b, finder, questions, 5) })
		b.Run("Query", func(b *testing.B) {
			median(b, len(questions), nothing, func(i int) {
				if hits, err := finder.Index.Search(finder.Source, index.Query{Text: questions[i].text, Limit: 8}); len(hits) != 8 {
					b.Fatal(len(hits), err)
				}
			})
		})
		b.Run("LookForChanges", func(b *testing.B) { median(b, 30, nothing, func(int) { testenv.Must(b, finder.Sync(b.Context())) }) })
		b.Run("OneChangedFile", func(b *testing.B) {
			var name string
			median(b, 40, func(i int) {
				name = questions[i].files[0]
				r.Write(name, r.Read(name)+fmt.Sprintf("\nfunc zanzibar%d() {}\n", i))
				time.Sleep(25 * time.Millisecond) // or the file's time is too recent to trust, and it is read twice
			}, func(int) { testenv.Must(b, finder.Sync(b.Context())) })
			if hits, err := finder.Index.Search(finder.Source, index.Query{Text: "zanzibar39", Limit: 1}); len(hits) == 0 || hits[0].Path != name {
				b.Fatal(hits, err)
			}
		})
	})
	b.Run("Command", func(b *testing.B) {
		median(b, 15, nothing, func(i int) { r.Run("index", "search", questions[i].text).OK(".go:") })
	})
}

// BenchmarkFusion compares the rankings on a part of the tree that a small machine can embed: the
// answers of up to 20 KiB. KILOGO_EMBEDDINGS is the address of an OpenAI-compatible server.
func BenchmarkFusion(b *testing.B) {
	address := os.Getenv("KILOGO_EMBEDDINGS")
	if address == "" {
		b.Skip("KILOGO_EMBEDDINGS is not set")
	}
	r, source := rig.New(b), goSource(b)
	var questions []question
	for _, q := range goQuestions(b) {
		if text := r.Read(filepath.Join(source, q.files[0])); len(text) <= 20<<10 {
			r.Write(q.files[0], text)
			questions = append(questions, q)
		}
	}
	measure := func(name string) {
		withIndex(b, r, func(finder index.Finder) {
			for _, limit := range []int{1, 5} {
				b.Run(fmt.Sprintf("%s/Top%d", name, limit), func(b *testing.B) { rate(b, finder, questions, limit) })
			}
		})
	}
	measure("Words")
	r.Config(fmt.Sprintf(`{"indexing": {"enabled": true, "provider": "openai-compatible", "openai-compatible": {"baseUrl": %q}}}`, address))
	b.Run("Build", func(b *testing.B) { b.Log(r.Run("index", "build").OK().Stdout) })
	measure("Fused")
}
