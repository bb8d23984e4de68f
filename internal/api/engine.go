package api

import "context"

// Engine runs the sessions of one folder.
type Engine interface {
	// Open makes a session ready for prompts, and keeps other processes from driving it.
	Open(target Target) (Session, error)
	// Release stops a session's turn, ends its processes, and lets other processes drive it.
	Release(sessionID string) error
	// Prompt runs one turn, after those that are running or waiting. Cancelling ctx stops it and
	// leaves the session able to go on. Its error is an *Error.
	Prompt(ctx context.Context, sessionID string, prompt Prompt) error
	// Steer gives the running turn a message for its next step. It returns false if there is no
	// turn to take it; then use Prompt.
	Steer(sessionID, text string) bool
	// Abort stops the running turn, if there is one.
	Abort(sessionID string)
	// Subscribe passes each event to listen, one at a time and in order, until cancel is called.
	// The turn waits for listen, which may call Answer and Reply but nothing else.
	Subscribe(listen func(Event)) (cancel func())
	// Answer settles an Approval.
	Answer(approvalID string, answer Answer)
	// Reply settles a Question, with the answers to each of its items, or dismisses it with nil.
	Reply(questionID string, answers [][]string)
}

// Target selects a session. The zero value is a new one.
type Target struct {
	SessionID string `json:"sessionID,omitempty"`
	Continue  bool   `json:"continue,omitempty"` // the folder's latest session, or a new one if it has none
	Fork      bool   `json:"fork,omitempty"`     // go on in a copy
	// ForkBefore, with Fork, leaves this message and all after it out of the copy.
	ForkBefore string `json:"forkBefore,omitempty"`
	Title      string `json:"title,omitempty"`
}

// Prompt is the user's request for one turn. Agent, Model and Variant default to the session's last.
type Prompt struct {
	Text string `json:"text,omitempty"`
	// Piped follows Text on a new line. The user did not type it, so an @ in it is no mention.
	Piped string `json:"piped,omitempty"`
	// Pasted is the passages of Text that the user pasted unseen. An @ in them is no mention either.
	Pasted []string `json:"pasted,omitempty"`
	// Command names a command whose arguments are Text.
	Command string `json:"command,omitempty"`
	// Shell says that Text is the user's own shell line, to run in the sandbox with no model.
	Shell   bool         `json:"shell,omitempty"`
	Files   []Attachment `json:"files,omitempty"`
	Agent   string       `json:"agent,omitempty"`
	Model   string       `json:"model,omitempty"`
	Variant string       `json:"variant,omitempty"`
	// Check is a shell line that must pass before the turn counts as finished.
	Check    string  `json:"check,omitempty"`
	MaxSteps int     `json:"maxSteps,omitempty"` // 0 leaves it to the configuration
	MaxCost  float64 `json:"maxCost,omitempty"`  // US dollars; 0 leaves it to the configuration

	// MessageID is for a client that names its own message. The session must not have it yet.
	MessageID string `json:"messageID,omitempty"`
	// Notes tell the model what the user's program knows, such as which file is open.
	Notes []string `json:"notes,omitempty"`
	// Editor is what the user has open and selected.
	Editor *EditorContext `json:"editorContext,omitempty"`
	// Rules count for this turn, and only where they are stricter than the configuration.
	Rules []Rule `json:"rules,omitempty"`
	// NoReply adds the message to the conversation, and calls no model.
	NoReply bool `json:"noReply,omitempty"`
}

// Attachment is a file that the user sends along.
type Attachment struct {
	Name string `json:"name,omitempty"`
	Data []byte `json:"data,omitempty"`
}
