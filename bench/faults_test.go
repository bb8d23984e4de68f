//go:build unix

package bench

import (
	"flag"
	"testing"

	"kilogo/e2e/stress"
)

var firstSeed = flag.Uint64("seed", 100, "the seed of the first session with faults")

const faultsPerSession = 40

func BenchmarkFaults(b *testing.B) {
	suffer(b, 1000, stress.AllFaults(), stress.Narrow, stress.Wide)
}

func BenchmarkKills(b *testing.B) {
	suffer(b, 200, []stress.Fault{stress.Kill}, stress.Wide)
}

func suffer(b *testing.B, count int, faults []stress.Fault, windows ...int) {
	var tally stress.Tally
	seed := *firstSeed
	for b.Loop() {
		for i := range count / faultsPerSession {
			stress.Trial{Seed: seed, Window: windows[i%len(windows)], Faults: faults, Count: faultsPerSession}.Run(b, &tally)
			seed++
		}
	}
	b.ReportMetric(float64(tally.Faults)/float64(b.N), "faults/op")
	b.ReportMetric(float64(tally.Calls)/float64(b.N), "calls-kept/op")
	b.ReportMetric(float64(tally.Summaries)/float64(b.N), "summaries/op")
}
