package session

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

// step stores what a conversation does for one command: the reply, then the reply with its result.
func step(t testing.TB, log *Log, n int) {
	line := fmt.Sprintf("log %06d: a line of output that a \"command\" printed, sixty-four\n", n)
	running := call(fmt.Sprintf(`{"command":"cat logs/%d.txt"}`, n), "")
	m := message(log.Session.ID, api.Part{Type: api.StepStartPart}, running, api.Part{Type: api.StepFinishPart, Cost: new(0.01), Tokens: &api.Tokens{Input: n}})
	m.Info.Cost, m.Info.Tokens = m.Parts[2].Cost, m.Parts[2].Tokens
	testenv.Must(t, log.Save(&m.Info, m.Parts[:2]...))
	running.State.Output, running.State.Metadata = strings.Repeat(line, 32), map[string]any{"exit": 0, "truncated": false}
	testenv.Must(t, log.Save(&m.Info, m.Parts[1:]...))
}

func BenchmarkStep(b *testing.B) {
	log := drive(b, open(b, b.TempDir()), api.Session{ID: "a"})
	var slowest, total time.Duration
	for n := range b.N {
		start := time.Now()
		step(b, log, n)
		slowest, total = max(slowest, time.Since(start)), total+time.Since(start)
		time.Sleep(time.Millisecond) // the rest of a step
	}
	b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(slowest.Microseconds()), "slowest-µs")
}

func BenchmarkStartAndEnd(b *testing.B) {
	dir := b.TempDir()
	var opening, starting, closing time.Duration
	for b.Loop() {
		start := time.Now()
		store, err := Open(dir)
		testenv.Must(b, err)
		opened := time.Now()
		info := New("/p", "/p", "1")
		testenv.Must(b, store.Create(info, nil))
		log, _, err := store.Acquire(info.ID)
		testenv.Must(b, err)
		say(b, log, api.Part{Type: api.TextPart, Text: "hello"})
		said := time.Now()
		testenv.Must(b, log.Close())
		testenv.Must(b, store.Close())
		opening, starting, closing = opening+opened.Sub(start), starting+said.Sub(opened), closing+time.Since(said)
	}
	for name, total := range map[string]time.Duration{"open-µs": opening, "first-message-µs": starting, "close-µs": closing} {
		b.ReportMetric(float64(total.Microseconds())/float64(b.N), name)
	}
}

func BenchmarkAcquire5000Messages(b *testing.B) {
	store := open(b, b.TempDir())
	log := drive(b, store, api.Session{ID: "a"})
	for n := range 5000 {
		step(b, log, n)
	}
	testenv.Must(b, log.Close())
	for b.Loop() {
		log, messages, err := store.Acquire("a")
		if err != nil || len(messages) != 5000 {
			b.Fatal(len(messages), err)
		}
		testenv.Must(b, log.Close())
	}
}
