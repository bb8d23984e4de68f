package api

import (
	"context"
	"encoding/json"
	"errors"
)

// Errors that a front end may want to tell apart.
var (
	ErrNoSession = errors.New("no such session")
	ErrInUse     = errors.New("in use by another kilogo process")
	ErrInTurn    = errors.New("the session is in the middle of a turn; stop it first")
)

// Folder is a Workbench with what only a server needs.
type Folder interface {
	Workbench
	Keeper
	Configurer
	Viewer
	Aide
	Reviewer
	Close() error
}

// Keeper looks after sessions that outlive their client.
type Keeper interface {
	// Session returns a session's heading.
	Session(sessionID string) (Session, error)
	// Keep stores an open session that has no message yet.
	Keep(sessionID string) error
	// Idle reports whether releasing a session would end no turn, process or choice of the user's.
	Idle(sessionID string) bool
	// SetTerms stores the terms of an open session, from its next turn on.
	SetTerms(sessionID string, terms Terms) error
	Terms(sessionID string) (Terms, error)
	// ToggleSandbox switches an open session's sandbox on or off, until the session is released.
	ToggleSandbox(sessionID string) error
	// Support says what sandbox a session has, or with no sessionID a new one would have.
	Support(sessionID string) SandboxSupport
	// Export returns a session as a document, in the format "md" or "html".
	Export(sessionID, format string) (string, error)
	// LanguageServers lists those that the open sessions have needed. It starts none.
	LanguageServers() []LanguageServer
}

// LanguageServer is Kilo's record of one.
type LanguageServer struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Root   string `json:"root" desc:"Relative to the project"`
	Status string `json:"status" enum:"connected,error"`
}

// Terms hold for every turn of a session.
type Terms struct {
	// Agent and Model are for its first turn, unless that names others.
	Agent string     `json:"agent,omitempty"`
	Model *TermModel `json:"model,omitempty"`
	// Permission counts only where it is stricter than the configuration.
	Permission []Rule `json:"permission,omitempty"`
}

// TermModel names a model, as Kilo's session record does.
type TermModel struct {
	ProviderID string `json:"providerID"`
	ID         string `json:"id"`
	Variant    string `json:"variant,omitempty"`
}

// Rule is a permission rule. Of several that match, the last wins.
type Rule struct {
	Permission string `json:"permission"`
	Pattern    string `json:"pattern"`
	Action     string `json:"action" enum:"allow,ask,deny"`
}

// SandboxSupport says whether commands are confined, and whether they can be.
type SandboxSupport struct {
	Enabled   bool   `json:"enabled"`
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"`
}

// Configurer shows and changes the configuration. What it shows has its secrets masked.
type Configurer interface {
	Settings() (Settings, error)
	// Merge lays a JSON object over the user's own file, all or nothing.
	Merge(patch json.RawMessage) error
	// Reload forgets the configuration and credentials that were read.
	Reload() error
	Skills() ([]Skill, error)
	Instructions(ctx context.Context) (Instructions, error)
}

// Instructions are the files of rules that a turn would read now.
type Instructions struct {
	Files    []InstructionFile `json:"files"`
	Warnings []string          `json:"warnings" desc:"About those that are left out"`
}

// InstructionFile is one of them.
type InstructionFile struct {
	Path  string `json:"path" desc:"Or a URL"`
	Agent string `json:"agent,omitempty" desc:"The only one that reads it"`
}

// Skill is a folder of instructions that the model reads when a task calls for them.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	File        string `json:"location"`
	Agent       string `json:"agent,omitempty"` // the only one that may use it
}

// Settings is the configuration as it is now.
type Settings struct {
	File      string          `json:"file" desc:"The only file that is written"`
	Own       json.RawMessage `json:"own" desc:"What that file holds"`
	Global    json.RawMessage `json:"global" desc:"That, laid over the user's other files: start from this to change a list"`
	Effective json.RawMessage `json:"effective" desc:"What is in force, with defaults, flags and the project's part"`
	Entries   []Setting       `json:"entries"`
	Sources   []string        `json:"sources" desc:"Files and variables that were read, weakest first"`
	Locked    []string        `json:"locked" desc:"Sandbox settings that an administrator has fixed"`
	Warnings  []string        `json:"warnings"`
	Home      string          `json:"home"`
	DataDir   string          `json:"dataDir"`
}

// Setting is one value in force.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value" desc:"As JSON"`
	Source string `json:"source"`
}

// Viewer shows the workspace, and of it only what an agent could read.
type Viewer interface {
	// List returns the names in a folder, those of folders with a final slash.
	List(path string) ([]string, error)
	Read(path string) ([]byte, error)
	// Grep returns up to limit lines that match a regular expression.
	Grep(ctx context.Context, pattern string, limit int) ([]Match, error)
	// Symbols returns up to limit definitions whose names hold query. It builds the code index if need be.
	Symbols(ctx context.Context, query string, limit int) ([]Symbol, error)
	IndexStatus() (IndexStatus, error)
	// Branch returns the git branch that is checked out, or "" if there is none.
	Branch() (string, error)
	// Changes returns what differs from the last commit, untracked files too.
	Changes() ([]FileDiff, error)
}

// Match is a line that a search found.
type Match struct {
	File string
	Line int
	Text string
}
