package headless

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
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

// attend prepares for a question, and returns the context that ends it.
func (p *person) attend() context.Context {
	// What was typed before the question appeared is no answer to it.
	for len(p.lines) > 0 {
		fmt.Fprintf(p.display, "(not sent: %s)\n", term.Line(<-p.lines))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.turn
}

// answer takes options by number, or else the person's own words.
func (p *person) answer(items []api.QuestionItem) [][]string {
	turn := p.attend()
	var answers [][]string
	for _, item := range items {
		fmt.Fprintf(p.display, "\n%s\n", term.Text(item.Question))
		for i, option := range item.Options {
			fmt.Fprintf(p.display, "  %d. %s  %s\n", i+1, term.Line(option.Label), term.Line(option.Description))
		}
		line, answered := p.ask(turn, "Your answer: ")
		if !answered {
			return nil
		}
		var chosen []string
		for word := range strings.SplitSeq(line, ",") {
			n, _ := strconv.Atoi(strings.TrimSpace(word))
			if n < 1 || n > len(item.Options) {
				chosen = []string{line}
				break
			}
			chosen = append(chosen, item.Options[n-1].Label)
		}
		answers = append(answers, chosen)
	}
	return answers
}

func (p *person) decide(approval *api.Approval) api.Answer {
	turn := p.attend()
	if turn.Err() != nil {
		// A leftover process asks between turns, while the prompt for the next message is showing.
		return api.Reject
	}
	fmt.Fprintf(p.display, "\nAllow %s?\n", term.Line(approval.Summary()))
	if approval.Reason != "" {
		fmt.Fprintf(p.display, "  %s\n", term.Line(approval.Reason))
	}
	choices := "[y]es, [n]o: "
	if len(approval.Always) > 0 {
		fmt.Fprintf(p.display, "  \"always\" allows: %s\n", term.Line(strings.Join(approval.Always, "; ")))
		choices = "[y]es, [a]lways, [n]o: "
	}
	for {
		line, answered := p.ask(turn, choices)
		switch line = strings.ToLower(line); {
		case !answered || line == "n" || line == "no":
			return api.Reject
		case line == "y" || line == "yes":
			return api.Once
		case (line == "a" || line == "always") && len(approval.Always) > 0:
			return api.Always
		}
	}
}
