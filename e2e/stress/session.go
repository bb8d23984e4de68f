package stress

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
)

// Windows for a Trial: one that forces compactions, and one that needs none.
const (
	Narrow = 16_384
	Wide   = 2_000_000
)

// Trial is one session in which every other turn meets a fault. Each turn takes a random protocol.
// The seed fixes everything but where in the process's work a signal lands.
type Trial struct {
	Seed   uint64
	Window int
	Faults []Fault // taken in turn
	Count  int     // a signal that comes after the turn has ended does not count
}

// Tally counts what happened in trials.
type Tally struct {
	Faults    int
	Calls     int // that were seen to complete, and were found again after each later fault
	Summaries int
}

// Run fails the test unless, after each fault, the session resumes, the strict server accepts it,
// no completed call is lost, and no command ran twice or without the session knowing of it.
func (trial Trial) Run(t testing.TB, tally *Tally) {
	t.Helper()
	s := &session{Rig: rig.New(t), Trial: trial, t: t, completed: map[string]bool{}}
	s.planner.Rand = rand.New(rand.NewPCG(trial.Seed, 0))
	Connect(s.Rig, trial.Window, s.model.next)
	s.Write(ledger, "")
	for struck, tries := 0, 0; struck < trial.Count; tries++ {
		if tries > 10*trial.Count+20 {
			s.failf("only %d of %d signals came in time", struck, tries)
		}
		fault, protocol := trial.Faults[struck%len(trial.Faults)], s.anyProtocol()
		turn := s.planner.with(fault, protocol)
		s.context = fmt.Sprintf("seed %d, %q %s in %s", trial.Seed, turn.request, fault, protocol.Name)
		if s.suffer(fault, turn, protocol) {
			struck++
		}
		s.resume()
	}
	_, summaries := s.model.seen()
	tally.Faults += trial.Count
	tally.Calls += len(s.completed)
	tally.Summaries += summaries
}

type session struct {
	*rig.Rig
	Trial
	t       testing.TB
	planner planner
	model   model
	context string // for failures

	id        string
	requests  []string        // that the model has seen
	completed map[string]bool // results that the user or the model has seen
	void      []int
}

func (s *session) failf(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("%s: %s", s.context, fmt.Sprintf(format, args...))
}

func (s *session) anyProtocol() Protocol { return Protocols()[s.planner.IntN(len(Protocols()))] }

func (s *session) run(turn *plan, protocol Protocol) rig.Result {
	due := s.model.play(turn)
	cmd := s.Command("run", "--continue", "--format", "json", protocol.Flag(), turn.request)
	wait, ended := s.Start(cmd), make(chan struct{})
	defer close(ended)
	if turn.signal != nil {
		go func() {
			select {
			case <-due:
				time.Sleep(turn.delay)
				_ = cmd.Process.Signal(turn.signal) // it may be too late
			case <-ended:
			}
		}()
	}
	result := wait()
	if turn.signal == os.Kill { // which can cut a line short
		result.Stdout = result.Stdout[:strings.LastIndex(result.Stdout, "\n")+1]
	}
	s.note(turn, result)
	return result
}

// note records what a turn showed to the user or the model, none of which may then be lost.
func (s *session) note(turn *plan, result rig.Result) {
	shown, _ := s.model.seen()
	if shown.requests != "" {
		s.requests = append(s.requests, turn.request)
	}
	for _, event := range result.Events("step_start", "tool_use") {
		if s.id != "" && event.SessionID != s.id {
			s.failf("the turn went to session %s, not %s", event.SessionID, s.id)
		}
		if s.id = event.SessionID; event.Part.State != nil && event.Part.State.Status == api.Completed {
			shown.results += event.Part.State.Output
		}
	}
	for _, result := range shown.completed() {
		s.completed[result] = true
	}
	s.void = append(s.void, turn.void...)
}

// suffer runs a turn with a fault, and reports whether the fault struck.
func (s *session) suffer(fault Fault, turn *plan, protocol Protocol) bool {
	const bySignal = -1
	result := s.run(turn, protocol)
	reported := func(name string) bool {
		failures := result.Events("error")
		return result.Code == 1 && len(failures) == 1 && string(failures[0].Error.Name) == name
	}
	switch {
	case fault == Outage && reported(string(api.ProviderError)), fault == Interrupt && reported(string(api.AbortedError)):
		return true
	case fault == Kill && result.Code == bySignal:
		return true
	case fault == Interrupt && result.Code == bySignal && (result.Stdout == "" || answered(result)):
		return false // before or after the turn
	}
	s.wantDone(turn, result)
	noticed := len(result.Events("retry")) > 0 ||
		slices.ContainsFunc(result.Events("tool_use"), func(e rig.Event) bool { return e.Part.State.Status == api.Failed })
	if turn.signal == nil && !noticed {
		s.failf("the output does not tell of the fault: %s", result)
	}
	return turn.signal == nil
}

func answered(result rig.Result) bool {
	texts := result.Events("text")
	return len(texts) > 0 && texts[len(texts)-1].Part.Text == answer
}

func (s *session) wantDone(turn *plan, result rig.Result) {
	if result.Code != 0 || !answered(result) {
		result.Stdout = result.Stdout[max(0, len(result.Stdout)-3000):]
		s.failf("the turn did not finish: %s", result)
	}
	ran := s.ran()
	for _, n := range turn.numbers {
		if !ran[n] || !s.completed[fmt.Sprintf("result-%d.", n)] {
			s.failf("command %d did not complete: %s", n, result)
		}
	}
}

// ran returns the numbers of the commands that have had their effect.
func (s *session) ran() map[int]bool {
	ran := map[int]bool{}
	for field := range strings.FieldsSeq(s.Read(ledger)) {
		n, err := strconv.Atoi(field)
		if err != nil || ran[n] || slices.Contains(s.void, n) {
			s.failf("command %s ran twice, or came in a reply that broke off", field)
		}
		ran[n] = true
	}
	return ran
}

// resume runs a turn with no fault, and looks in the conversation for all that came before.
func (s *session) resume() {
	turn, protocol := s.planner.clean(), s.anyProtocol()
	s.context += ", resumed in " + protocol.Name
	s.wantDone(turn, s.run(turn, protocol))
	kept, _ := s.model.seen()
	if s.Window < Wide {
		kept = s.exported() // the model no longer sees it all
	}
	for _, request := range s.requests {
		if !strings.Contains(kept.requests, request) {
			s.failf("the request %q is lost", request)
		}
	}
	results := kept.completed()
	for result := range s.completed {
		if !slices.Contains(results, result) {
			s.failf("the call with %q completed, and is lost", result)
		}
	}
	for n := range s.ran() {
		if !strings.Contains(kept.calls, fmt.Sprintf("n=%d;", n)) {
			s.failf("command %d ran, and the session does not know of it", n)
		}
	}
	files, _ := filepath.Glob(s.Path("files/result-*.txt")) // the pattern is valid
	for _, file := range files {
		if s.Read(file) != fileContent() {
			s.failf("%s is half written", file)
		}
	}
}

func (s *session) exported() memory {
	var export struct{ Messages []api.Message }
	if err := json.Unmarshal([]byte(s.Rig.Run("export", s.id).OK().Stdout), &export); err != nil {
		s.failf("the export: %v", err)
	}
	var requests, calls, results strings.Builder
	for _, message := range export.Messages {
		requests.WriteString(message.Text())
		for _, part := range message.Parts {
			if part.State != nil {
				calls.Write(part.State.Input)
				results.WriteString(part.State.Output)
			}
		}
	}
	return memory{requests.String(), calls.String(), results.String()}
}
