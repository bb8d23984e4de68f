//go:build unix

package checkpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// eachSize runs a benchmark in trees of two sizes, to show which costs follow the size.
func eachSize(b *testing.B, run func(*testing.B, *rig)) {
	for _, files := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			r := newRig(b, Options{})
			for n := range files {
				dir := filepath.Join(r.root, fmt.Sprint(n/10))
				r.must(os.MkdirAll(dir, 0o755))
				r.must(os.WriteFile(filepath.Join(dir, fmt.Sprint(n)), fmt.Appendf(nil, "%3000d", n), 0o644))
			}
			run(b, r)
		})
	}
}

func BenchmarkFileTool(b *testing.B) {
	eachSize(b, func(b *testing.B, r *rig) {
		turn, name := r.begin(), filepath.Join(r.root, "0", "0")
		r.command(turn, "true")
		for b.Loop() {
			r.must(turn.BeforeWrite(name))
			r.must(turn.AfterWrite(name))
		}
		r.end(turn)
	})
}

func BenchmarkCommandThatChangesOneFile(b *testing.B) {
	eachSize(b, func(b *testing.B, r *rig) {
		turn := r.begin()
		r.command(turn, "true")
		file, err := os.Create(filepath.Join(r.root, "0", "0"))
		r.must(err)
		defer file.Close()
		for n := 0; b.Loop(); n++ {
			r.must(turn.BeforeCommand(b.Context()))
			_, err := file.WriteAt(fmt.Appendf(nil, "%3000d", n), 0)
			r.must(err)
			r.must(turn.AfterCommand())
		}
		r.end(turn)
	})
}

func BenchmarkBaselineOfAKnownTree(b *testing.B) {
	eachSize(b, func(b *testing.B, r *rig) {
		r.turn("true")
		for b.Loop() {
			turn := r.begin()
			r.must(turn.BeforeCommand(b.Context()))
			r.must(turn.AfterCommand())
			r.end(turn)
		}
	})
}
