package headless

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/term"
)

// person is someone at a terminal.
type person struct {
	lines   <-chan string
	display io.Writer

	mu   sync.Mutex
	turn context.Context
}

func newPerson(input io.Reader, display io.Writer) *person {
	lines := make(chan string, 64)
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(input); ; {
			line, err := reader.ReadString('\n')
			if err != nil {
				return
			}
			lines <- strings.TrimSpace(line)
		}
	}()
	return &person{lines: lines, display: display, turn: context.Background()}
}

// enter makes questions end with the turn's context.
func (p *person) enter(turn context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turn = turn
}

func (p *person) ask(ctx context.Context, prompt string) (line string, answered bool) {
	fmt.Fprint(p.display, prompt)
	select {
	case line, answered = <-p.lines:
	case <-ctx.Done():
	}
	if !answered {
		fmt.Fprintln(p.display)
	}
	return line, answered
}

func (p *person) decide(question *api.Question) api.Answer {
	p.mu.Lock()
	turn := p.turn
	p.mu.Unlock()
	// What was typed before the question appeared is no answer to it.
	for len(p.lines) > 0 {
		fmt.Fprintf(p.display, "(not sent: %s)\n", term.Line(<-p.lines))
	}
	if turn.Err() != nil {
		// A leftover process asks between turns, while the prompt for the next message is showing.
		return api.Reject
	}
	fmt.Fprintf(p.display, "\nAllow %s?\n", term.Line(question.Summary()))
	if question.Reason != "" {
		fmt.Fprintf(p.display, "  %s\n", term.Line(question.Reason))
	}
	choices := "[y]es, [n]o: "
	if len(question.Always) > 0 {
		fmt.Fprintf(p.display, "  \"always\" allows: %s\n", term.Line(strings.Join(question.Always, "; ")))
		choices = "[y]es, [a]lways, [n]o: "
	}
	for {
		line, answered := p.ask(turn, choices)
		switch line = strings.ToLower(line); {
		case !answered || line == "n" || line == "no":
			return api.Reject
		case line == "y" || line == "yes":
			return api.Once
		case (line == "a" || line == "always") && len(question.Always) > 0:
			return api.Always
		}
	}
}
