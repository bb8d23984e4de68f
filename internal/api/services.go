package api

import (
	"context"
	"strings"
)

// Workbench is all that an interactive front end can do in one folder.
type Workbench interface {
	Engine
	Archive
	Rewinder
	Catalog
	Sandboxes
	Setup
	MCP
	Scribe
}

// Archive is the stored sessions.
type Archive interface {
	Sessions(query SessionQuery) ([]Session, error)
	// Messages works on any session, also one that is in a turn or open in another process.
	Messages(sessionID string) (Session, []Message, error)
	Rename(sessionID, title string) error
	Delete(sessionID string) error
}

// SessionQuery selects sessions, the latest first. The zero value is this folder's top level.
type SessionQuery struct {
	Everywhere bool   // of every folder
	Parent     string // this session's subagents
	Search     string
	Limit      int
}

// Rewinder takes turns back.
type Rewinder interface {
	// Turns returns the session's turns, oldest first.
	Turns(sessionID string) ([]Turn, error)
	// Diff returns what the turn that began with messageID changed.
	Diff(sessionID, messageID string) ([]FileDiff, error)
	Rewind(request Rewind) (Rewound, error)
}

// Turn is a request and all that followed from it.
type Turn struct {
	MessageID string   `json:"messageID"`
	Prompt    string   `json:"prompt"`
	Time      int64    `json:"time"`
	Files     []string `json:"files"` // that it changed
	Undone    bool     `json:"undone"`
}

// FileDiff is the change to one file.
type FileDiff struct {
	File      string `json:"file"`
	Patch     string `json:"patch"` // as `git diff` prints it
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
}

// NewFileDiff returns the change that patch describes.
func NewFileDiff(file, patch string) FileDiff {
	_, hunks, _ := strings.Cut(patch, "\n@@")
	return FileDiff{File: file, Patch: patch, Additions: strings.Count(hunks, "\n+"), Deletions: strings.Count(hunks, "\n-")}
}

// Rewind goes back to before a turn, or with Redo takes the last such step back.
type Rewind struct {
	SessionID    string `json:"sessionID"`
	MessageID    string `json:"messageID,omitempty"` // default: the last turn
	Redo         bool   `json:"redo,omitempty"`
	Files        bool   `json:"files,omitempty"`
	Conversation bool   `json:"conversation,omitempty"`
	Force        bool   `json:"force,omitempty"` // overwrite files in conflict, which are saved first
}

// Rewound says what a Rewind did. If there are Conflicts, it did nothing.
type Rewound struct {
	Prompt    string   `json:"prompt"` // of the earliest turn concerned
	Files     []string `json:"files"`
	Conflicts []string `json:"conflicts"`
	Left      []string `json:"left"` // what was not restored, each with its reason
}

// Catalog is what the user can choose from.
type Catalog interface {
	// Project reads the configuration again.
	Project() (Project, error)
	// Models lists those of the connected providers and running local servers.
	Models(ctx context.Context) ([]Model, error)
	// Files lists the workspace's files that are not ignored, relative to Project.Directory.
	Files(ctx context.Context) ([]string, error)
}

// Project is the folder and its settings.
type Project struct {
	ID        string    `json:"id"`
	Directory string    `json:"directory"`
	Root      string    `json:"root"`
	Model     string    `json:"model"`              // the default "provider/model"; empty if none is configured
	Agent     string    `json:"agent"`              // the default
	Language  string    `json:"language,omitempty"` // the setting, as it was written
	Agents    []Agent   `json:"agents"`
	Commands  []Command `json:"commands"`
	Warnings  []string  `json:"warnings"`
	Dictation bool      `json:"dictation"` // whether Transcribe has a service
}

// Agent is a role that a turn can run as.
type Agent struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Mode        string `json:"mode"` // primary, subagent or all
	Model       string `json:"model,omitempty"`
	Hidden      bool   `json:"hidden,omitempty"`
}

// Command is a prompt that the user calls as "/name".
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Hint        string `json:"hint,omitempty"` // of its arguments
	Source      string `json:"source"`         // command, skill or mcp
}

// Model is a model on offer.
type Model struct {
	Ref      string   `json:"ref"` // "provider/model"
	Name     string   `json:"name"`
	Context  int      `json:"context"` // tokens; 0 if unknown
	Variants []string `json:"variants,omitempty"`
	Output   int      `json:"output,omitempty"` // most tokens in a reply
	Tools    bool     `json:"tools,omitempty"`
	Reasons  bool     `json:"reasons,omitempty"`
	Images   bool     `json:"images,omitempty"`
	Price    Price    `json:"price,omitzero"`
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead,omitempty"`
	CacheWrite float64 `json:"cacheWrite,omitempty"`
}

// Sandboxes shows and widens an open session's sandbox. The user's act is the approval.
type Sandboxes interface {
	// Sandbox starts the session's sandbox if need be, and waits for it.
	Sandbox(sessionID string) (Sandbox, error)
	// Grant allows "read" or "write" of a path, or a "host", until the session is released.
	Grant(sessionID, kind, target string) error
	// Forward makes a port in the sandbox reachable from the user's browser.
	Forward(sessionID string, port int) (url string, err error)
}

// Sandbox is what holds in a session.
type Sandbox struct {
	Mode     string         `json:"mode"`              // full, reduced, seatbelt or off
	Problem  string         `json:"problem,omitempty"` // why it could not start
	Network  string         `json:"network"`           // ask, deny or allow
	Hosts    []string       `json:"hosts"`
	Writable []string       `json:"writable"`
	Readable []string       `json:"readable"`
	Forwards map[int]string `json:"forwards"` // port -> URL
	Log      []SandboxEvent `json:"log"`
}

// SandboxEvent is a host that was reached, a grant, a refusal, or a change that is held back.
type SandboxEvent struct {
	Time   int64  `json:"time"`
	Kind   string `json:"kind"`
	Target string `json:"target"`
	Detail string `json:"detail,omitempty"`
}

// Setup changes the user's own settings and credentials.
type Setup interface {
	// Providers lists all that are enabled, the connected ones first.
	Providers(ctx context.Context) ([]Provider, error)
	// SignIn stores a credential and returns the provider's default model, which becomes the
	// user's if they have none. method is one of Provider.Methods.
	SignIn(ctx context.Context, provider, method string, dialog SignInDialog) (model string, err error)
	SignOut(ctx context.Context, provider string) error
	// Set saves a setting in the user's own file. A nil value removes it.
	Set(keys []string, value any) error
	// Untrusted returns what the project's configuration would do if it were trusted, or nil if
	// there is nothing to decide.
	Untrusted() (*TrustReview, error)
}

// Provider is a source of models.
type Provider struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Methods []string `json:"methods"`           // key, browser or device; the usual one first
	Through string   `json:"through,omitempty"` // how it is connected; empty if it is not
}

// SignInDialog is the user's side of a sign-in.
type SignInDialog interface {
	// Secret asks for something that must not be shown.
	Secret(question string) (string, error)
	// Visit sends the user to a page, there to confirm or enter code if it is not empty.
	Visit(address, code string)
}

// TrustReview is a project's configuration, for the user to judge. Its text is the project's.
type TrustReview struct {
	Files []string
	Lines []string
	// Approve trusts exactly what was shown.
	Approve func() error
}
