package protocol

import (
	"encoding/json"
	"reflect"

	"kilogo/internal/api"
)

// Event is news in Kilo's form.
type Event struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	Properties any    `json:"properties"`
}

// GlobalEvent is an Event with the folder that it concerns.
type GlobalEvent struct {
	Directory string `json:"directory,omitempty"`
	Payload   Event  `json:"payload"`
}

// The types of event. Those that begin with "kilogo." are not Kilo's.
const (
	Connected         = "server.connected"
	Heartbeat         = "server.heartbeat"
	Disposed          = "server.instance.disposed"
	ConfigUpdated     = "global.config.updated"
	SessionCreated    = "session.created"
	SessionUpdated    = "session.updated"
	SessionDeleted    = "session.deleted"
	StatusChanged     = "session.status"
	SessionIdle       = "session.idle"
	SessionFailed     = "session.error"
	SessionCompacted  = "session.compacted"
	SessionDrained    = "session.drained"
	TurnOpened        = "session.turn.open"
	TurnClosed        = "session.turn.close"
	MessageUpdated    = "message.updated"
	MessageRemoved    = "message.removed"
	PartUpdated       = "message.part.updated"
	PartRemoved       = "message.part.removed"
	PartGrew          = "message.part.delta"
	TodosUpdated      = "todo.updated"
	PermissionAsked   = "permission.asked"
	PermissionReplied = "permission.replied"
	QuestionAsked     = "question.asked"
	QuestionReplied   = "question.replied"
	QuestionRejected  = "question.rejected"
	SandboxChanged    = "sandbox.status.changed"
	Gap               = "kilogo.gap"
	Noticed           = "kilogo.notice"
	ModelOpened       = "kilogo.model"
	TurnProgressed    = "kilogo.turn"
	Rewound           = "kilogo.rewound"
	Reviewed          = "kilogo.reviewed"
	JobChanged        = "kilogo.job"
)

// Properties returns the type of each event's properties.
func Properties() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	of := func(example any, names ...string) {
		for _, name := range names {
			types[name] = reflect.TypeOf(example)
		}
	}
	of(struct{}{}, Connected, Heartbeat, ConfigUpdated, Gap)
	of(FolderEvent{}, Disposed)
	of(Origin{}, SessionIdle, SessionCompacted, TurnOpened, Rewound, Reviewed)
	of(SessionEvent{}, SessionCreated, SessionUpdated, SessionDeleted)
	of(StatusEvent{}, StatusChanged)
	of(EndEvent{}, SessionFailed, TurnClosed)
	of(TokenEvent{}, SessionDrained, TurnProgressed)
	of(MessageEvent{}, MessageUpdated)
	of(RemovalEvent{}, MessageRemoved, PartRemoved)
	of(PartEvent{}, PartUpdated)
	of(DeltaEvent{}, PartGrew)
	of(TodoEvent{}, TodosUpdated)
	of(PermissionRequest{}, PermissionAsked)
	of(QuestionRequest{}, QuestionAsked)
	of(ReplyEvent{}, PermissionReplied, QuestionReplied, QuestionRejected)
	of(SandboxEvent{}, SandboxChanged)
	of(NoticeEvent{}, Noticed)
	of(ModelEvent{}, ModelOpened)
	of(api.Job{}, JobChanged)
	return types
}

// Origin is the session that an event is from.
type Origin struct {
	SessionID string `json:"sessionID"`
	ParentID  string `json:"parentID,omitempty" desc:"Set if the session is a subagent's"`
}

// FolderEvent concerns a whole folder.
type FolderEvent struct {
	Directory string `json:"directory"`
}

// SessionEvent carries a session's heading.
type SessionEvent struct {
	Origin
	Info api.Session `json:"info"`
}

// StatusEvent says what a session does now.
type StatusEvent struct {
	Origin
	Status SessionStatus `json:"status"`
}

// SessionStatus is what a session does.
type SessionStatus struct {
	Type     string `json:"type" enum:"idle,busy,retry"`
	Attempt  int    `json:"attempt,omitempty"`
	Message  string `json:"message,omitempty"`
	Next     int64  `json:"next,omitempty" desc:"When the next attempt is made"`
	Fallback string `json:"fallback,omitempty" desc:"The model that is tried next, if it is another"`
}

// The types of SessionStatus.
const (
	Idle     = "idle"
	Busy     = "busy"
	Retrying = "retry"
)

// EndEvent says how a turn ended.
type EndEvent struct {
	Origin
	Reason string     `json:"reason" enum:"completed,error,interrupted"`
	Error  *api.Error `json:"error,omitempty"`
}

// TokenEvent tells the client that chose Token how far its request has come.
type TokenEvent struct {
	Origin
	Token string     `json:"token"`
	Done  bool       `json:"done"`
	Error *api.Error `json:"error,omitempty"`
}

// MessageEvent carries a message without its parts.
type MessageEvent struct {
	Origin
	Info api.MessageInfo `json:"info"`
}

// RemovalEvent takes back a message or a part.
type RemovalEvent struct {
	Origin
	MessageID string `json:"messageID"`
	PartID    string `json:"partID,omitempty"`
}

// PartEvent carries a whole part.
type PartEvent struct {
	Origin
	Part Part  `json:"part"`
	Time int64 `json:"time"`
}

// DeltaEvent is text to append to a part.
type DeltaEvent struct {
	Origin
	MessageID string       `json:"messageID"`
	PartID    string       `json:"partID"`
	PartType  api.PartType `json:"partType"`
	Field     string       `json:"field" enum:"text"`
	Delta     string       `json:"delta"`
}

// TodoEvent carries a session's to-do list.
type TodoEvent struct {
	Origin
	Todos []Todo `json:"todos"`
}

// Todo is an item of the model's to-do list.
type Todo struct {
	Content  string `json:"content"`
	Status   string `json:"status" enum:"pending,in_progress,completed,cancelled"`
	Priority string `json:"priority"`
}

// PermissionRequest is an api.Approval.
type PermissionRequest struct {
	ID string `json:"id"`
	Origin
	Permission string   `json:"permission"`
	Patterns   []string `json:"patterns"`
	Always     []string `json:"always" desc:"What the reply always would allow; empty if it is not offered"`
	Metadata   struct {
		Reason      string          `json:"reason,omitempty"`
		NeedsPerson bool            `json:"sandboxEscalation,omitempty" desc:"Only a person may say yes"`
		Tool        string          `json:"tool,omitempty"`
		Input       json.RawMessage `json:"input,omitempty"`
	} `json:"metadata"`
	Tool *Call `json:"tool,omitempty"`
}

// Call names a tool call.
type Call struct {
	MessageID string `json:"messageID"`
	CallID    string `json:"callID"`
}

// QuestionRequest is an api.Question.
type QuestionRequest struct {
	ID string `json:"id"`
	Origin
	Questions []QuestionInfo `json:"questions"`
}

// QuestionInfo is an api.QuestionItem with the fields that Kilo's clients count on.
type QuestionInfo struct {
	Question string               `json:"question"`
	Header   string               `json:"header"`
	Options  []api.QuestionOption `json:"options"`
	Multiple bool                 `json:"multiple,omitempty"`
}

// ReplyEvent says that a request waits no longer.
type ReplyEvent struct {
	Origin
	RequestID string     `json:"requestID"`
	Reply     api.Answer `json:"reply,omitempty" enum:"once,always,reject"`
	Answers   [][]string `json:"answers,omitempty"`
}

// SandboxStatus says whether a session's commands are confined.
type SandboxStatus struct {
	api.SandboxSupport
	Directory string `json:"directory"`
	Version   int64  `json:"version" desc:"Higher in a later status"`
}

// SandboxEvent says that a session's sandbox was switched.
type SandboxEvent struct {
	Origin
	SandboxStatus
}

// NoticeEvent is an api.Notice. Its sessionID is empty if it concerns no session.
type NoticeEvent struct {
	Origin
	Warning bool   `json:"warning"`
	Text    string `json:"text"`
}

// ModelEvent names the model that a turn has opened.
type ModelEvent struct {
	Origin
	Model api.Model `json:"model"`
}
