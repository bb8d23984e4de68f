//go:build linux

package sandbox_test

import (
	"fmt"
	"testing"

	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

// bench runs step in each mode, under about as many rules as a real plan has. Mode off is the baseline.
func bench(b *testing.B, step func(w *world)) {
	for _, mode := range allModes {
		b.Run(string(mode), func(b *testing.B) {
			w := newWorld(b, mode)
			for i := range 12 {
				tool, kept := fmt.Sprint(w.home, "/tools/", i), fmt.Sprint(".config/", i)
				w.write(tool+"/token", "")
				w.write(kept, "")
				w.rule(sandbox.Read, tool, kept, tool+"-missing").rule(sandbox.Hide, tool+"/token")
			}
			w.start()
			for b.Loop() {
				step(w)
			}
		})
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	bench(b, func(w *world) {
		plan := w.plan
		plan.Scratch += "-again"
		box, err := sandbox.Start(plan)
		testenv.Must(w.t, err)
		testenv.Must(w.t, box.Close())
	})
}

func BenchmarkSpawn(b *testing.B) {
	bench(b, func(w *world) {
		p, err := w.Spawn(sandbox.Command{Argv: []string{"true"}, Dir: w.work})
		testenv.Must(w.t, err)
		_, err = p.Wait()
		testenv.Must(w.t, err)
	})
}

func BenchmarkOpen(b *testing.B) {
	bench(b, func(w *world) {
		file, err := w.Open(w.work + "/main.go")
		testenv.Must(w.t, err)
		file.Close()
	})
}

func BenchmarkWriteFile(b *testing.B) {
	data := make([]byte, 4096)
	bench(b, func(w *world) { testenv.Must(w.t, w.WriteFile(w.work+"/main.go", data)) })
}

// One command opens 1,000 files. In the reduced mode, a hidden file makes that the broker's work.
func BenchmarkThousandReads(b *testing.B) { benchScript(b, "< main.go") }

func BenchmarkThousandWrites(b *testing.B) { benchScript(b, ">> main.go") }

func benchScript(b *testing.B, redirect string) {
	bench(b, func(w *world) {
		w.write(".env", "")
		w.extend(sandbox.Hide, ".env")
		w.prints("for i in $(seq 1000); do : "+redirect+"; done", "")
	})
}
