package api

import (
	"encoding/json"
	"strings"
	"time"
)

// Event is news from a session. Exactly one of its pointers is set.
type Event struct {
	Seq       int
	SessionID string // empty for a Notice that concerns no session
	ParentID  string // set if the session is a subagent's

	Session  *Session     // it was stored, or its heading changed
	Status   *Status      // a turn began or ended
	Model    *Model       // the turn has opened it
	Message  *MessageInfo // new or changed; it comes before its parts
	Part     *Part        // new or changed
	Delta    *Delta
	Removed  *Removed
	Retry    *Retry
	Approval *Approval
	Question *Question
	Settled  *Settled
	Notice   *Notice

	Created bool // with Session: it was stored for the first time
}

// Status says whether a session is in a turn.
type Status struct {
	Busy  bool
	Error *Error // why the turn that has ended did not finish
}

// Delta is text to append to a text or reasoning part. That part came empty, with no end time, and
// comes again whole.
type Delta struct {
	MessageID, PartID string
	Type              PartType
	Text              string
}

// Removed takes back what was never stored: a part, or with no PartID a whole message.
type Removed struct {
	MessageID, PartID string
}

// Retry says that a request failed and is about to be sent again.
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

// Approval asks the user for permission. What needs it waits for Engine.Answer.
type Approval struct {
	ID         string
	Permission string
	Patterns   []string // exactly what needs it
	Reason     string
	Always     []string // what the answer Always would allow from now on; empty if it is not offered
	// NeedsPerson forbids an automatic yes: it would widen the sandbox, or might get past a deny rule.
	NeedsPerson bool

	// The call that waits, if one does.
	CallID, Tool string
	Input        json.RawMessage
}

// Summary says in one line what is asked for.
func (a *Approval) Summary() string { return a.Permission + " " + strings.Join(a.Patterns, ", ") }

// Answer is the reply to an Approval.
type Answer string

// The answers.
const (
	Once   Answer = "once"
	Always Answer = "always"
	Reject Answer = "reject"
)

// Question asks the user to decide something. It waits for Engine.Reply.
type Question struct {
	ID    string
	Items []QuestionItem
}

// QuestionItem takes labels of its options, or any text, as its answers.
type QuestionItem struct {
	Question string           `json:"question"`
	Header   string           `json:"header,omitempty" desc:"A word or two"`
	Options  []QuestionOption `json:"options,omitempty"`
	Multiple bool             `json:"multiple,omitempty"`
}

// QuestionOption is a suggested answer.
type QuestionOption struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Settled says that an Approval or a Question waits no longer.
type Settled struct {
	ID      string
	Answer  Answer     // for an Approval
	Answers [][]string // for a Question; nil if it was dismissed
}
