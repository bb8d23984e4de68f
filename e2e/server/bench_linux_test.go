package server_test

import (
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
	"kilogo/internal/server/protocol"
)

// memory returns the MiB and the number of a process and all below it. A page that several share
// counts once in all.
func memory(pid string) (mebibytes float64, processes int) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // a process that has ended holds nothing
	if _, rest, found := strings.Cut(string(rollup), "\nPss:"); found {
		kibibytes, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		mebibytes, processes = kibibytes/1024, 1
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, child := range strings.Fields(string(children)) {
			size, count := memory(child)
			mebibytes, processes = mebibytes+size, processes+count
		}
	}
	return mebibytes, processes
}

func memoryOf(s *rig.Server) (mebibytes float64, processes int) {
	return memory(strconv.Itoa(s.Cmd.Process.Pid))
}

// commandsThenAnswer is a model that runs so many commands in each turn.
func commandsThenAnswer(commands int, command func(step int) string) llmtest.Options {
	return llmtest.Options{Lean: true, Next: func(request *llmtest.Request) llmtest.Step {
		step := 0
		for _, message := range request.Messages {
			switch message.Role {
			case llm.User:
				step = 0
			case llm.Tool:
				step++
			}
		}
		if step < commands {
			return llmtest.Use("bash", fmt.Sprintf(`{"command": %q}`, command(step)))
		}
		return llmtest.Say("Done. " + strings.Repeat("Some words of an answer. ", 8))
	}}
}

// BenchmarkFiftyAgents has the Agent Manager run 50 jobs, each in a worktree and sandbox of its own.
// After 20 commands of 4 KB, each stays inside a last command until all have come that far.
func BenchmarkFiftyAgents(b *testing.B) {
	const agents, commands, goal = 50, 20, 560
	for b.Loop() {
		r := rig.New(b)
		r.Script("", commandsThenAnswer(commands+1, func(step int) string {
			if step == commands {
				return "touch arrived; until [ -e leave ]; do sleep 1; done"
			}
			return fmt.Sprintf("seq 1000 | tee file%d", step)
		}))
		r.Config(fmt.Sprintf(`{"max_jobs": %d}`, agents))
		r.Git("init")
		r.Git("commit", "--allow-empty", "-m", "start")
		s := r.Serve()
		var peak float64
		var crowd int
		sample := func() {
			size, processes := memoryOf(s)
			peak, crowd = max(peak, size), max(crowd, processes)
		}
		events, jobs := s.Follow("/event"), make([]struct{ Directory string }, agents)
		for i := range jobs {
			s.Call("POST /kilogo/job", fmt.Sprintf(`{"name": "job%d", "prompt": "work"}`, i)).Into(&jobs[i])
			sample()
		}
		for _, job := range jobs {
			for _, err := os.Stat(job.Directory + "/arrived"); err != nil; _, err = os.Stat(job.Directory + "/arrived") {
				s.Call("GET /kilogo/job", "").OK().Lacks(`"failed"`, `"done"`)
				sample()
				time.Sleep(250 * time.Millisecond)
			}
		}
		sample()
		for _, job := range jobs {
			r.Write(job.Directory+"/leave", "")
		}
		for range jobs {
			events.Await(protocol.JobChanged, `"state":"done"`)
			sample()
		}
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric(float64(crowd), "processes")
		if peak > goal || crowd <= 2*agents {
			b.Errorf("%d processes took %.0f MiB; the goal is %d", crowd, peak, goal)
		}
	}
}

// BenchmarkHundredSubscribers checks that each gets every event of 200 turns, in order.
func BenchmarkHundredSubscribers(b *testing.B) {
	const subscribers, sessions, turns = 100, 10, 20
	for b.Loop() {
		r := rig.New(b)
		r.Script("", commandsThenAnswer(0, nil))
		s := r.Serve()
		var reading, prompting sync.WaitGroup
		counts, digests, seed := make([]int, subscribers), make([]maphash.Hash, subscribers), maphash.MakeSeed()
		for i := range subscribers {
			stream := s.Follow("/event")
			digests[i].SetSeed(seed)
			reading.Go(func() {
				for event, ok := stream.Next(); event.Type != protocol.Disposed; event, ok = stream.Next() {
					if event.Type == protocol.Heartbeat {
						continue
					}
					if counts[i]++; !ok || !strings.HasSuffix(event.ID, fmt.Sprintf("%012x", counts[i])) {
						b.Errorf("subscriber %d got %s %s as event %d", i, event.Type, event.ID, counts[i])
						return
					}
					_, _ = digests[i].Write(event.Properties) // never fails
				}
			})
		}
		for range sessions {
			session := s.NewSession()
			prompting.Go(func() {
				for range turns {
					if reply := s.Call("POST "+session+"/message", say("go")); !strings.Contains(reply.Body, "Done.") {
						b.Error(reply.Body)
					}
				}
			})
		}
		prompting.Wait()
		s.Call("POST /instance/dispose", "").OK()
		reading.Wait()
		for i := range digests {
			if digests[i].Sum64() != digests[0].Sum64() {
				b.Errorf("subscribers 0 and %d got different events", i)
			}
		}
		b.ReportMetric(float64(counts[0]), "events-each")
	}
}

// BenchmarkTenThousandTurns compares the server's memory after 2,000 turns and after 10,000. Each
// turn runs a command, and a session lasts for 50.
func BenchmarkTenThousandTurns(b *testing.B) {
	const turns, perSession, window, tolerance = 10_000, 50, 1000, 1.15
	for b.Loop() {
		r := rig.New(b)
		r.Script("", commandsThenAnswer(1, func(int) string { return "echo $RANDOM" }))
		s := r.Serve()
		var session string
		means := make([]float64, turns/window)
		for turn := range turns {
			if turn%perSession == 0 {
				session = s.NewSession()
				size, _ := memoryOf(s)
				means[turn/window] += size * perSession / window
			}
			s.Call("POST "+session+"/message", say("turn "+strconv.Itoa(turn))).OK("Done.")
		}
		early, late := means[1], means[len(means)-1]
		b.Logf("mean MiB in each thousand turns: %.1f", means)
		b.ReportMetric(early, "MiB-at-2000")
		b.ReportMetric(late, "MiB-at-10000")
		if late > tolerance*early {
			b.Errorf("memory grew from %.0f to %.0f MiB", early, late)
		}
	}
}
