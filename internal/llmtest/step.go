package llmtest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"kilogo/internal/llm"
)

// Step is the answer to one request.
type Step struct {
	// Expect and Reject are texts that Request.New must and must not hold.
	Expect, Reject []string
	// ExpectAnywhere and RejectAnywhere are the same for Request.Transcript.
	ExpectAnywhere, RejectAnywhere []string

	Hold  string        // answer only once Server.Release has been given this name
	Delay time.Duration // pause before each piece of the stream

	Think  string
	Say    string
	Calls  []Call
	Finish llm.Finish // default: what the content implies
	Usage  *llm.Usage // default: counted from the request and the reply
	Cut    bool       // drop the connection shortly before the end of the content
	Stall  bool       // go silent at the same place

	Status     int    // answer with this HTTP error instead
	RetryAfter string // its Retry-After header
	Body       string // its message, or its whole body if it starts with '{', '[' or '<'

	Freeform bool // in Responses, the calls are to tools that take plain text

	Raw string // answer with exactly these bytes instead
}

// Call is a tool call. Args need not be valid JSON. The server makes up an ID if there is none.
type Call struct {
	ID, Name, Args string
}

// Say returns a step that answers with text.
func Say(text string) Step { return Step{Say: text} }

// Use returns a step that calls one tool.
func Use(tool, args string) Step { return Step{Calls: []Call{{Name: tool, Args: args}}} }

// Parse reads a script. Each of these lines starts a step:
//
//	say TEXT
//	call NAME JSON
//	status CODE [retry-after=VALUE] [MESSAGE or BODY]
//	raw LINE                  one line of a hand-made stream
//	cut                       the connection drops in mid-reply
//	stall                     the stream goes silent in mid-reply
//
// After "and", they add to the step before instead: "and call ..." is a parallel call, "and say"
// another line. These lines apply to the step that follows them:
//
//	expect TEXT, reject TEXT  what is new in the request holds, or lacks, TEXT
//	expect-anywhere TEXT, reject-anywhere TEXT
//	think TEXT
//	usage INPUT OUTPUT [CACHED]
//	finish length|content-filter
//	hold NAME
//	delay DURATION
//
// TEXT may be a quoted Go string. Blank lines and lines that start with # are skipped.
func Parse(script string) ([]Step, error) {
	var p parser
	for i, line := range strings.Split(script, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := p.line(line); err != nil {
			return nil, fmt.Errorf("script line %d: %w", i+1, err)
		}
	}
	if p.pending {
		return nil, errors.New("the script ends with lines that apply to the next step; add a say or a call")
	}
	return p.steps, nil
}

type parser struct {
	steps   []Step
	next    Step
	pending bool // next has been changed
}

func (p *parser) line(line string) error {
	word, rest, _ := strings.Cut(line, " ")
	switch word {
	case "and":
		if len(p.steps) == 0 || p.pending {
			return errors.New(`"and" must directly follow a step`)
		}
		word, rest, _ = strings.Cut(rest, " ")
	case "say", "call", "status", "raw", "cut", "stall":
		p.steps = append(p.steps, p.next)
		p.next, p.pending = Step{}, false
	default:
		p.pending = true
		return p.next.set(word, rest)
	}
	return p.steps[len(p.steps)-1].set(word, rest)
}

func (s *Step) set(word, rest string) (err error) {
	text := rest
	if unquoted, err := strconv.Unquote(rest); err == nil && rest[0] == '"' {
		text = unquoted
	}
	switch word {
	case "say":
		s.Say = joinLines(s.Say, text)
	case "think":
		s.Think = joinLines(s.Think, text)
	case "call":
		name, args, _ := strings.Cut(rest, " ")
		s.Calls = append(s.Calls, Call{Name: name, Args: args})
	case "status":
		code, body, _ := strings.Cut(rest, " ")
		if after, ok := strings.CutPrefix(body, "retry-after="); ok {
			s.RetryAfter, body, _ = strings.Cut(after, " ")
		}
		s.Body = body
		if s.Status, _ = strconv.Atoi(code); s.Status < 200 || s.Status > 599 {
			return fmt.Errorf("%q is not an HTTP status", code)
		}
	case "raw":
		s.Raw += text + "\n\n"
	case "cut":
		s.Cut = true
	case "stall":
		s.Stall = true
	case "expect":
		s.Expect = append(s.Expect, text)
	case "reject":
		s.Reject = append(s.Reject, text)
	case "expect-anywhere":
		s.ExpectAnywhere = append(s.ExpectAnywhere, text)
	case "reject-anywhere":
		s.RejectAnywhere = append(s.RejectAnywhere, text)
	case "usage":
		s.Usage = &llm.Usage{}
		_, err = fmt.Sscan(rest+" 0", &s.Usage.Input, &s.Usage.Output, &s.Usage.CacheRead)
	case "finish":
		s.Finish = llm.Finish(rest)
	case "hold":
		s.Hold = rest
	case "delay":
		s.Delay, err = time.ParseDuration(rest)
	default:
		err = fmt.Errorf("unknown word %q", word)
	}
	return err
}

func joinLines(before, line string) string {
	if before == "" {
		return line
	}
	return before + "\n" + line
}

// unmet returns the first expectation that req does not meet.
func (s *Step) unmet(req *Request) error {
	if err := holds(req.New, s.Expect, s.Reject); err != nil {
		return err
	}
	if s.ExpectAnywhere == nil && s.RejectAnywhere == nil {
		return nil
	}
	return holds(req.Transcript(), s.ExpectAnywhere, s.RejectAnywhere)
}

func holds(text string, expect, reject []string) error {
	const shown = 2000
	for _, want := range expect {
		if !strings.Contains(text, want) {
			return fmt.Errorf("expected %q in:\n%s", want, text[max(0, len(text)-shown):])
		}
	}
	for _, unwanted := range reject {
		if at := strings.Index(text, unwanted); at >= 0 {
			return fmt.Errorf("did not expect %q in:\n%s", unwanted, text[max(0, at-shown/2):min(len(text), at+shown/2)])
		}
	}
	return nil
}
