package api

import (
	"context"
	"errors"
)

// Errors of the editor's features that a front end may want to tell apart.
var (
	ErrUnsaved   = errors.New("an editor has unsaved changes to the file")
	ErrOutdated  = errors.New("the file has changed since it was shown")
	ErrNoChanges = errors.New("there are no changes to describe; edit or stage something first")
)

// Aide is what an editor asks for besides turns.
type Aide interface {
	CompletionModels() (CompletionModels, error)
	Complete(ctx context.Context, cursor Cursor) (Completion, error)
	CommitMessage(ctx context.Context, request CommitRequest) (string, error)
	EnhancePrompt(ctx context.Context, draft string) (string, error)
}

// CompletionModels are autocomplete's, each as "provider/model".
type CompletionModels struct {
	Model   string   `json:"model" desc:"Empty if autocomplete is off"`
	Fillers []string `json:"fillers" desc:"The connected providers' hosted models that fill in, which lists of chat models may lack"`
}

// Cursor is a place in a document that is to be completed.
type Cursor struct {
	Prefix      string    `json:"prefix,omitempty" desc:"The text before the cursor; its last 16 KB are enough"`
	Suffix      string    `json:"suffix,omitempty" desc:"The text after it; its first 8 KB are enough"`
	Provider    string    `json:"provider,omitempty" desc:"Of model; default: that of autocomplete.model"`
	Model       string    `json:"model,omitempty" desc:"In place of autocomplete.model, which must be set all the same"`
	MaxTokens   int       `json:"maxTokens,omitempty"`
	Temperature float64   `json:"temperature,omitempty"`
	Path        string    `json:"path" desc:"The document, by which kilogo tells whether it is private"`
	Language    string    `json:"language,omitempty"`
	Manual      bool      `json:"manual,omitempty" desc:"The user asked for it: no debouncing and no cache"`
	RecentEdits []Excerpt `json:"recentEdits,omitempty" desc:"The lines around each, the newest first"`
	OpenFiles   []Excerpt `json:"openFiles,omitempty"`
}

// Excerpt is text from a file.
type Excerpt struct {
	Path string `json:"path"`
	Text string `json:"text,omitempty"`
}

// Completion is the text to insert at a Cursor, which may be none.
type Completion struct {
	Text          string
	Cached        bool
	Skipped       string // why no model was asked: off, private or superseded
	Input, Output int    // tokens
	Cost          float64
}

// CommitRequest asks for a commit message.
type CommitRequest struct {
	SelectedFiles   []string `json:"selectedFiles,omitempty" desc:"Describe only these"`
	PreviousMessage string   `json:"previousMessage,omitempty" desc:"One that the user did not like"`
	Language        string   `json:"language,omitempty"`
}

// EditorContext is what the user has before them as they send a prompt. Lines count from 1.
type EditorContext struct {
	ActiveFile   string        `json:"activeFile,omitempty"`
	VisibleFiles []string      `json:"visibleFiles,omitempty"`
	OpenTabs     []string      `json:"openTabs,omitempty"`
	Shell        string        `json:"shell,omitempty" desc:"Of the user's terminal"`
	Selections   []Highlighted `json:"selections,omitempty"`
	Action       string        `json:"action,omitempty" enum:"explain,fix,improve" desc:"What to do with the selections"`
	Problems     []Problem     `json:"problems,omitzero" desc:"For @problems and the action fix; an empty list says that there are none"`
	Terminal     string        `json:"terminal,omitempty" desc:"For @terminal"`
}

// Highlighted is text that the user has selected.
type Highlighted struct {
	Excerpt
	StartLine int `json:"startLine"`
	EndLine   int `json:"endLine"`
}

// Problem is a diagnostic that an editor shows.
type Problem struct {
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Severity string `json:"severity" enum:"error,warning,info,hint"`
	Message  string `json:"message,omitempty"`
	Source   string `json:"source,omitempty"`
}

// Reviewer lets the user accept and reject an agent's edits, by file and by hunk. An id that no
// longer fits the files is ErrOutdated, and then nothing has changed.
type Reviewer interface {
	// Proposed returns what a call that waits for an approval would change.
	Proposed(sessionID, callID string) (Review, error)
	// Choose limits such a call to some of that. The approval must still be answered.
	Choose(sessionID, callID string, accept []string) error
	// Undecided returns a session's changes that are not decided yet, to one file or with "" to all.
	Undecided(sessionID, path string) (Review, error)
	Decide(sessionID string, verdict Verdict) error
	// Undecide takes the last verdict back.
	Undecide(sessionID string) error
}

// Review is a set of changes for the user to judge.
type Review struct {
	Files   []ReviewFile `json:"files"`
	CanUndo bool         `json:"canUndo,omitempty"`
}

// ReviewFile is the change to one file.
type ReviewFile struct {
	ID      string `json:"id" desc:"Stands for all of its hunks"`
	Path    string `json:"path" desc:"Absolute"`
	Name    string `json:"name"`
	MovedTo string `json:"movedTo,omitempty" desc:"A proposed new path, which goes with any hunk"`
	Status  string `json:"status" enum:"added,modified,deleted"`
	Before  string `json:"before"`
	After   string `json:"after"`
	Binary  bool   `json:"binary,omitempty" desc:"It has no text to show"`
	Omitted bool   `json:"omitted,omitempty" desc:"The reply had no room for its text; ask for it by path"`
	Edited  bool   `json:"edited,omitempty" desc:"One of its hunks is"`
	Hunks   []Hunk `json:"hunks"`
}

// Hunk is a run of changed lines, with no context. Lines count from 1, and an empty side starts at
// the line that follows it.
type Hunk struct {
	ID       string `json:"id"`
	OldStart int    `json:"oldStart"`
	OldLines int    `json:"oldLines"`
	NewStart int    `json:"newStart"`
	NewLines int    `json:"newLines"`
	Edited   bool   `json:"edited,omitempty" desc:"Someone else has changed these lines since"`
}

// Verdict decides on files and hunks, by their ids.
type Verdict struct {
	Accept []string `json:"accept,omitempty"`
	Reject []string `json:"reject,omitempty"`
	Force  bool     `json:"force,omitempty" desc:"Also reject what is edited"`
}
