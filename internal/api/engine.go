package api

import (
	"context"
	"strings"
	"time"
)

// Engine runs the sessions of one folder.
type Engine interface {
	// Open makes a session ready for prompts, and keeps other processes from driving it.
	Open(target Target) (Session, error)
	// Prompt runs one turn. Cancelling ctx stops it and leaves the session able to go on.
	Prompt(ctx context.Context, sessionID string, prompt Prompt) error
	// Subscribe passes each event to listen, one at a time and in order, until cancel is called.
	// The turn waits for listen, which may call Answer but nothing else.
	Subscribe(listen func(Event)) (cancel func())
	// Answer settles a Question.
	Answer(questionID string, answer Answer)
}

// Target selects a session. The zero value is a new one.
type Target struct {
	SessionID string
	Continue  bool // the folder's latest session, or a new one if it has none
	Fork      bool // go on in a copy
	Title     string
}

// Prompt is the user's request for one turn. Agent, Model and Variant default to the session's last.
type Prompt struct {
	Text string
	// Command names a command whose arguments are Text.
	Command string
	Files   []Attachment
	Agent   string
	Model   string
	Variant string
	// Check is a shell line that must pass before the turn counts as finished.
	Check    string
	MaxSteps int     // 0 leaves it to the configuration
	MaxCost  float64 // US dollars; 0 leaves it to the configuration
}

// Attachment is a file that the user sends along.
type Attachment struct {
	Name string
	Data []byte
}

// Event is news from a session. Exactly one of its pointers is set.
type Event struct {
	Seq       int
	SessionID string

	Part     *Part // a part of the model's message is new or has changed
	Delta    *Delta
	Retry    *Retry
	Question *Question
	Notice   *Notice
}

// Delta is text on its way. It comes again, whole, as a Part.
type Delta struct {
	Type PartType
	Text string
}

// Retry says that a request failed and is about to be sent again. Its deltas are void.
type Retry struct {
	Attempt  int
	Wait     time.Duration
	Error    *Error
	Fallback string // the model that is tried next, if it is another
}

// Notice tells the user of something that needs no answer.
type Notice struct {
	Warning bool
	Text    string
}

// Question asks the user for permission. What needs it waits for Engine.Answer.
type Question struct {
	ID         string
	Permission string
	Patterns   []string // exactly what needs it
	Reason     string
	Always     []string // what the answer Always would allow from now on; empty if it is not offered
	// NeedsPerson forbids an automatic yes: it would widen the sandbox, or might get past a deny rule.
	NeedsPerson bool
}

// Summary says in one line what is asked for.
func (q *Question) Summary() string { return q.Permission + " " + strings.Join(q.Patterns, ", ") }

// Answer is the reply to a Question.
type Answer string

// The answers.
const (
	Once   Answer = "once"
	Always Answer = "always"
	Reject Answer = "reject"
)
