package server_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
)

const busyTurn = `call write {"filePath": "notes%[1]d.txt", "content": "one\n"}
call edit {"filePath": "notes%[1]d.txt", "oldString": "one", "newString": "two"}
call grep {"pattern": "two"}
expect notes%[1]d.txt
call semantic_search {"query": "two"}
call bash {"command": "sleep 600 & echo up"}
expect up
call call_tool {"name": "background_process", "arguments": {"action": "start", "command": "sleep 600"}}
call task {"description": "look", "prompt": "look around", "subagent_type": "explore"}
call bash {"command": "ls"}
say looked
say done
`

// afterSessions returns what a server holds once so many sessions have worked and been deleted.
func afterSessions(t *testing.T, sessions int) (descriptors, goroutines int, stacks string) {
	r := rig.New(t)
	var script strings.Builder
	for i := range sessions {
		fmt.Fprintf(&script, busyTurn, i)
	}
	r.Script(script.String())
	r.Git("init")
	s := r.Serve()
	for range sessions {
		events, session := s.Follow("/event"), s.NewSession()
		s.Call("POST "+session+"/message", say("work")).OK("done")
		s.Call("GET "+session+"/diff", "").OK("notes")
		s.Call("DELETE "+session, "").OK()
		events.Close()
	}
	s.Client.CloseIdleConnections()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, processes := memoryOf(s); processes == 1 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the server keeps %d processes", processes-1)
		}
	}
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.Cmd.Process.Pid))
	if err != nil {
		t.Fatal(err)
	}
	// Go's runtime fails to print them if the signal finds a thread inside the race detector.
	if stacks = s.Stacks(); strings.Contains(stacks, "unknown pc") && strings.Contains(stacks, "panic during panic") {
		return afterSessions(t, sessions)
	}
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		if strings.Contains(stack, "\ncreated by ") && !strings.Contains(stack, "\ncreated by runtime.") {
			goroutines++
		}
	}
	return len(open), goroutines, stacks
}

func TestSessionsLeaveNoProcessDescriptorOrGoroutine(t *testing.T) {
	t.Parallel()
	// Connections that are just closing account for a few; a leak would add one for each session.
	const more = 16
	descriptors, goroutines, _ := afterSessions(t, 2)
	laterDescriptors, laterGoroutines, stacks := afterSessions(t, 2+more)
	if goroutines == 0 || laterDescriptors-descriptors >= more/2 || laterGoroutines-goroutines >= more/2 {
		t.Errorf("%d more sessions took descriptors from %d to %d, and goroutines from %d to %d:\n%s",
			more, descriptors, laterDescriptors, goroutines, laterGoroutines, stacks)
	}
}
