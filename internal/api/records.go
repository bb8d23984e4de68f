// Package api is the one contract between the engine and its front ends. Its records are Kilo's
// Session, Message and Part, so events, exports and storage share one set of types.
//
// Times are Unix milliseconds. A record that has been handed over is never changed.
package api

import (
	"encoding/json"
	"strings"
)

// Session is a conversation's heading.
type Session struct {
	ID        string      `json:"id"`
	Slug      string      `json:"slug"`
	ProjectID string      `json:"projectID"`
	Directory string      `json:"directory"`
	ParentID  string      `json:"parentID,omitempty"`
	Title     string      `json:"title"`
	Version   string      `json:"version"`
	Time      SessionTime `json:"time"`
}

// SessionTime dates a session.
type SessionTime struct {
	Created int64 `json:"created"`
	Updated int64 `json:"updated"`
}

// Message is what the user sent, or one step of the model with the results of its calls.
type Message struct {
	Info  MessageInfo `json:"info"`
	Parts []Part      `json:"parts"`
}

// Text returns what the message's author wrote, without what kilogo added.
func (m Message) Text() string {
	var texts []string
	for _, part := range m.Parts {
		if part.Type == TextPart && !part.Synthetic {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// StartsTurn reports whether the message is a request from the user that began a turn.
func (m Message) StartsTurn() bool {
	if m.Info.Role != User || m.Info.Steers {
		return false
	}
	for _, part := range m.Parts {
		if part.Type == FilePart || part.Type == TextPart && !part.Synthetic {
			return true
		}
	}
	return false
}

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// MessageInfo is a message without its content.
type MessageInfo struct {
	ID        string      `json:"id"`
	SessionID string      `json:"sessionID"`
	Role      Role        `json:"role"`
	Agent     string      `json:"agent"`
	Time      MessageTime `json:"time"`
	// Copied marks what a fork took over from its original, where its cost is counted.
	Copied bool `json:"copied,omitempty"`

	// For the user.
	Model *ModelRef `json:"model,omitempty"`
	// Steers marks a message that was sent in mid-turn, and belongs to that turn.
	Steers bool `json:"steers,omitempty"`
	// Afterwards is what the session goes back to, if a command chose this turn's agent or model.
	Afterwards *Selection `json:"afterwards,omitempty"`

	// For the assistant.
	ParentID   string   `json:"parentID,omitempty"`
	ProviderID string   `json:"providerID,omitempty"`
	ModelID    string   `json:"modelID,omitempty"`
	Mode       string   `json:"mode,omitempty"`
	Path       *Path    `json:"path,omitempty"`
	Cost       *float64 `json:"cost,omitempty"`
	Tokens     *Tokens  `json:"tokens,omitempty"`
	Finish     string   `json:"finish,omitempty"`
	Error      *Error   `json:"error,omitempty"`
	// Summary marks the text that stands in for the messages before a compaction.
	Summary bool `json:"summary,omitempty"`
	// ClearedBefore names the message before which the model no longer saw long tool output.
	ClearedBefore string `json:"clearedBefore,omitempty"`
}

// Selection is an agent and a model. With no model, the configured one is used.
type Selection struct {
	Agent string    `json:"agent"`
	Model *ModelRef `json:"model,omitempty"`
}

// Standing returns the agent and model that a user's message leaves its session with.
func (m MessageInfo) Standing() Selection {
	if m.Afterwards != nil {
		return *m.Afterwards
	}
	return Selection{Agent: m.Agent, Model: m.Model}
}

// MessageTime dates a message.
type MessageTime struct {
	Created   int64 `json:"created"`
	Completed int64 `json:"completed,omitempty"`
}

// ModelRef names a model.
type ModelRef struct {
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
	Variant    string `json:"variant,omitempty"`
}

// Path is where a step ran.
type Path struct {
	Cwd  string `json:"cwd"`
	Root string `json:"root"`
}

// Tokens is a step's usage. No token is in two fields, other than Total.
type Tokens struct {
	Total     int         `json:"total"`
	Input     int         `json:"input"`
	Output    int         `json:"output"`
	Reasoning int         `json:"reasoning"`
	Cache     CacheTokens `json:"cache"`
}

// CacheTokens counts the input that a provider's prompt cache served or stored.
type CacheTokens struct {
	Read  int `json:"read"`
	Write int `json:"write"`
}

// PartType says which fields of a Part are in use.
type PartType string

// The types of part.
const (
	TextPart       PartType = "text"
	ReasoningPart  PartType = "reasoning"
	FilePart       PartType = "file"
	ToolPart       PartType = "tool"
	StepStartPart  PartType = "step-start"
	StepFinishPart PartType = "step-finish"
	CompactionPart PartType = "compaction"
)

// Part is one piece of a message.
type Part struct {
	ID        string   `json:"id"`
	SessionID string   `json:"sessionID"`
	MessageID string   `json:"messageID"`
	Type      PartType `json:"type"`

	// For text and reasoning.
	Text      string `json:"text,omitempty"`
	Time      *Span  `json:"time,omitempty"`
	Synthetic bool   `json:"synthetic,omitempty"` // kilogo wrote it, not the user
	Ignored   bool   `json:"ignored,omitempty"`   // the model does not see it

	// For a file, whose content is in a data: URL.
	MIME     string `json:"mime,omitempty"`
	URL      string `json:"url,omitempty"`
	Filename string `json:"filename,omitempty"`

	// For a tool.
	CallID string     `json:"callID,omitempty"`
	Tool   string     `json:"tool,omitempty"`
	State  *ToolState `json:"state,omitempty"`

	// For a step's finish.
	Reason string   `json:"reason,omitempty"`
	Cost   *float64 `json:"cost,omitempty"`
	Tokens *Tokens  `json:"tokens,omitempty"`

	// For a compaction. The model still sees the messages from TailStartID on.
	Auto        *bool  `json:"auto,omitempty"`
	TailStartID string `json:"tail_start_id,omitempty"`

	// Opaque is what the provider needs back with this part, such as a signature.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Span is a stretch of time.
type Span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end,omitempty"`
}

// ToolStatus is how far a call has come.
type ToolStatus string

// The statuses. A call that a kill cut short stays Running.
const (
	Running   ToolStatus = "running"
	Completed ToolStatus = "completed"
	Failed    ToolStatus = "error"
)

// ToolState is a call's input and outcome.
type ToolState struct {
	Status ToolStatus      `json:"status"`
	Input  json.RawMessage `json:"input"`
	Time   Span            `json:"time"`
	Error  string          `json:"error,omitempty"`

	Output      string         `json:"output,omitempty"`
	Title       string         `json:"title,omitempty"`
	Metadata    map[string]any `json:"metadata,omitzero"`
	Attachments []Part         `json:"attachments,omitempty"`
}
