package record

import (
	"os"
	"strconv"
	"testing"
	"time"

	"kilogo/internal/testenv"
)

func TestAConnectionThatFailsAllNightLeavesABoundedLog(t *testing.T) {
	dir := t.TempDir()
	log := New(dir, "night")
	add := func(kind Kind, target string) {
		if _, err := log.Add(kind, target, ""); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(want int) {
		t.Helper()
		if entries, err := Read(dir, "night"); len(entries) != want || len(log.seen) != want {
			t.Fatalf("%d entries stored and %d in memory, want %d: %v", len(entries), len(log.seen), want, err)
		}
	}
	for range 1000 {
		add(Refused, "example.org:443")
	}
	expect(1)
	for n := range maxEntries + 100 {
		add(Refused, strconv.Itoa(n)+".example.org:443")
	}
	add(Reached, "example.org:80")
	expect(maxEntries + 1)
}

func TestTheOldestLogMakesRoom(t *testing.T) {
	dir := t.TempDir()
	for n := range maxSessions + 5 {
		_, err := New(dir, strconv.Itoa(n)).Add(Refused, "example.org:443", "")
		testenv.Must(t, err)
		testenv.Must(t, os.Chtimes(file(dir, strconv.Itoa(n)), time.Time{}, time.Unix(int64(n+1), 0)))
	}
	if kept := Sessions(dir); len(kept) != maxSessions || kept[len(kept)-1] != "5" {
		t.Errorf("%d are kept, from %s on", len(kept), kept[len(kept)-1])
	}
}
