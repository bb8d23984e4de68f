//go:build unix

package bench

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// BenchmarkHugeWorkspace takes 50 turns among 250,000 untracked files and one of 2 GiB. Each is a new process,
// whose one command changes a small file.
func BenchmarkHugeWorkspace(b *testing.B) {
	const files, turns = 250_000, 50
	for b.Loop() {
		r := rig.New(b)
		for n := range files {
			r.Write(fmt.Sprintf("data/%d/%d", n/500, n), fmt.Sprintf("%200d", n))
		}
		r.Write("model.bin", "")
		testenv.Must(b, os.Truncate(r.Path("model.bin"), 2<<30))
		data := filepath.Join(r.Base, "data")
		r.Env = append(r.Env, "KILOGO_DATA_DIR="+data)
		turn := func(command string) (toRequest, toResult float64) {
			model := r.Script(fmt.Sprintf("call bash {\"command\": %q}\nexpect done-2\nsay Done.", command+" && echo done-$((1+1))"))
			launched := time.Now()
			r.Run("run", "go").OK("Done.")
			since := func(request int) float64 { return model.Requests()[request].Arrived.Sub(launched).Seconds() * 1000 }
			return since(0), since(1)
		}
		_, unseen := turn("true")
		first := mebibytes(b, filepath.Join(data, "checkpoints"))
		requests, results := make([]float64, turns), make([]float64, turns)
		for n := range turns {
			requests[n], results[n] = turn(fmt.Sprint("echo ", n, " >note"))
		}
		b.ReportMetric(slices.Max(requests), "slowest-first-request-ms")
		b.ReportMetric(unseen, "unseen-first-command-ms")
		b.ReportMetric(slices.Sorted(slices.Values(results))[turns/2], "later-first-command-ms")
		b.ReportMetric(first, "first-store-MiB")
		b.ReportMetric(mebibytes(b, filepath.Join(data, "checkpoints")), "last-store-MiB")

		turn("echo tail >>model.bin && rm -r data/7")
		r.Run("undo").Fails("model.bin: larger than", "restored  data/7/")
	}
}

func mebibytes(b *testing.B, dir string) (total float64) {
	testenv.Must(b, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += float64(info.Size()) / (1 << 20)
		}
		return err
	}))
	return total
}
