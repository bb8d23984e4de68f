package stress

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"kilogo/internal/llmtest"
)

// Fault is something that goes wrong in a turn.
type Fault string

// The faults. A turn must get over those up to BadArguments, and may end at the others.
const (
	RateLimit    Fault = "429"
	ServerError  Fault = "5xx"
	CutStream    Fault = "cut-stream"
	BadEvent     Fault = "bad-event"
	BadArguments Fault = "bad-arguments"
	Outage       Fault = "outage" // 5xx until the retries are spent
	Interrupt    Fault = "SIGINT"
	Kill         Fault = "SIGKILL"
)

// AllFaults returns every Fault.
func AllFaults() []Fault {
	return []Fault{RateLimit, ServerError, CutStream, BadEvent, BadArguments, Outage, Interrupt, Kill}
}

const (
	ledger    = "ledger" // each command adds its number to this file
	answer    = "All done."
	instantly = "0.001" // as Retry-After
)

// plan is what the model will answer in one turn, and what will befall the process.
type plan struct {
	request string
	steps   []llmtest.Step // the last one repeats
	numbers []int          // of the commands that must run if the turn is to count as done
	void    []int          // of the commands in broken replies, which must never run

	signal os.Signal
	after  int // requests to wait for before the signal
	delay  time.Duration
}

// planner makes plans from a seed. Each call gets a number that no other has.
type planner struct {
	*rand.Rand
	calls, turns int
}

func (p *planner) clean() *plan {
	p.turns++
	return &plan{request: fmt.Sprintf("Do task %d.", p.turns), steps: []llmtest.Step{llmtest.Say(answer)}}
}

func (p *planner) with(fault Fault, protocol Protocol) *plan {
	turn := p.clean()
	for range 1 + p.IntN(4) {
		turn.steps = slices.Insert(turn.steps, len(turn.steps)-1, p.work(&turn.numbers))
	}
	at := p.IntN(len(turn.steps))
	var broken llmtest.Step
	switch fault {
	case RateLimit:
		broken = llmtest.Step{Status: http.StatusTooManyRequests, RetryAfter: instantly}
	case ServerError, Outage:
		broken = llmtest.Step{Status: []int{500, 502, 503, 504, 529}[p.IntN(5)], RetryAfter: instantly}
		if fault == Outage {
			turn.steps = turn.steps[:at]
		}
	case CutStream:
		broken = p.work(&turn.void)
		broken.Cut = true
	case BadEvent:
		const halfAnEvent = `{"delta": {"text`
		if broken.Raw = "data: " + halfAnEvent + "\n\n"; protocol.Name == "bedrock" {
			broken.Raw = llmtest.AWSFrame("event", "contentBlockDelta", halfAnEvent)
		}
	case BadArguments:
		broken = llmtest.Use("bash", p.badArguments(protocol))
	case Interrupt, Kill:
		turn.signal, turn.after = map[Fault]os.Signal{Interrupt: os.Interrupt, Kill: os.Kill}[fault], p.IntN(len(turn.steps)+1)
		// Steps take from microseconds to tens of milliseconds, so every scale gets its share.
		turn.delay = time.Duration(p.Int64N(int64(32*time.Millisecond) >> p.IntN(8)))
		return turn
	}
	turn.steps = slices.Insert(turn.steps, at, broken)
	return turn
}

// work returns a reply with up to three calls, and adds the numbers of its commands to numbers.
func (p *planner) work(numbers *[]int) llmtest.Step {
	var step llmtest.Step
	if p.IntN(2) == 0 {
		step.Think = fmt.Sprintf("Thinking ahead of call %d.", p.calls+1)
	}
	if p.IntN(2) == 0 {
		step.Say = "Working on <it> & \U0001F600."
	}
	for range 1 + p.IntN(3) {
		p.calls++
		if p.IntN(4) == 0 {
			step.Calls = append(step.Calls, llmtest.Call{Name: "write", Args: fmt.Sprintf(`{"filePath": "files/result-%d.txt", "content": %q}`, p.calls, fileContent())})
			continue
		}
		command := fmt.Sprintf("n=%d; echo $n >> %s; seq %d; echo result-$n.", p.calls, ledger, p.IntN(300))
		step.Calls = append(step.Calls, llmtest.Call{Name: "bash", Args: fmt.Sprintf(`{"command": %q}`, command)})
		*numbers = append(*numbers, p.calls)
	}
	return step
}

func fileContent() string { return strings.Repeat("a whole line\n", 30) }

func (p *planner) badArguments(protocol Protocol) string {
	choices := []string{`{"command": 7}`, `{}`, `[1]`, `{"command": "echo`, `{'command': 'true'}`, `{"command": "\ud83d"}}`}
	if protocol.Name == "gemini" {
		choices = choices[:2] // there, arguments are an object inside the event
	}
	return choices[p.IntN(len(choices))]
}
