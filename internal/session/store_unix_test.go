//go:build unix

package session

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

func TestAFullDiskLosesNothingThatWasStored(t *testing.T) {
	dir := os.Getenv("SESSION_TEST_DIR")
	if dir == "" { // the limit binds a whole process
		if output, err := helper(t, t.TempDir()).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	var roomy syscall.Rlimit
	testenv.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	store := open(t, dir)
	log := drive(t, store, api.Session{ID: "a"})
	testenv.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 300 << 10, Max: roomy.Max}))
	saved := 0
	for ; ; saved++ {
		m := message("a", call(`{}`, strings.Repeat("x", 5000)))
		if err := log.Save(&m.Info, m.Parts...); err != nil {
			if saved == 0 || !strings.Contains(err.Error(), "the disk may be full") {
				t.Fatalf("after %d messages: %v", saved, err)
			}
			break
		}
	}
	if store.ForkBefore("a", "", api.Session{ID: "b"}) == nil || listed(t, store, Query{}) != "a" {
		t.Error("a fork that did not fit was reported as done, or left half a session")
	}
	testenv.Must(t, errors.Join(log.Close(), store.Close()))
	if _, messages, err := open(t, dir).Read("a"); err != nil || len(messages) != saved {
		t.Fatalf("while still full, %d of %d messages can be read: %v", len(messages), saved, err)
	}
	testenv.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy))
	log, messages, err := open(t, dir).Acquire("a")
	if err != nil || len(messages) != saved {
		t.Fatalf("%d of %d messages are left: %v", len(messages), saved, err)
	}
	say(t, log, api.Part{Type: api.TextPart, Text: "there is room again"})
	testenv.Must(t, log.Close())
}

func TestKillsLoseNoCompletedStep(t *testing.T) {
	if dir := os.Getenv("SESSION_TEST_DIR"); dir != "" {
		fmt.Println("started")
		store := open(t, dir)
		log, messages, err := store.Acquire("a")
		testenv.Must(t, err)
		for n := len(messages); ; n++ {
			step(t, log, n)
			fmt.Println("completed", n)
			testenv.Must(t, store.Index(4))
		}
	}
	random := rand.New(rand.NewPCG(5, 6))
	var dir string
	for kill := range 200 {
		if kill%20 == 0 {
			store := open(t, t.TempDir())
			testenv.Must(t, errors.Join(store.Create(api.Session{ID: "a"}, nil), store.Close()))
			dir = store.dir
		}
		completed := killAfter(t, dir, 1+random.IntN(8))
		if kill%2 == 0 { // the next process finds the journal as the kill left it
			continue
		}
		store := open(t, dir)
		_, messages, err := store.Read("a")
		if err != nil || len(messages) <= completed {
			t.Fatalf("kill %d: %d messages after step %d: %v", kill, len(messages), completed, err)
		}
		if completed >= 0 {
			if last := messages[completed]; len(last.Parts) != 3 || last.Parts[1].State.Output == "" || listed(t, store, Query{Search: fmt.Sprintf("logs/%d.txt", completed)}) != "a" {
				t.Fatalf("kill %d: step %d is incomplete, or cannot be found: %+v", kill, completed, last)
			}
		}
		testenv.Must(t, store.Close())
	}
}

// killAfter kills a helper once it has printed so many lines, and returns its last completed step.
func killAfter(t *testing.T, dir string, lines int) (completed int) {
	cmd := helper(t, dir)
	pipe, err := cmd.StdoutPipe()
	testenv.Must(t, errors.Join(err, cmd.Start()))
	completed = -1
	for reader := bufio.NewReader(pipe); ; {
		line, err := reader.ReadString('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if _, err := fmt.Sscanf(line, "completed %d", &completed); err != nil && line != "started\n" {
			rest, _ := io.ReadAll(reader)
			t.Fatalf("the helper failed: %s%s", line, rest)
		}
		if lines--; lines == 0 {
			testenv.Must(t, cmd.Process.Kill())
		}
	}
	if cmd.Wait() == nil {
		t.Fatal("the helper ended by itself")
	}
	return completed
}
