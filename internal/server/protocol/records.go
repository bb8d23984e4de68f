// Package protocol holds what the server and its clients send each other, where that is not one of
// api's own records.
package protocol

import (
	"bytes"
	"encoding/json"

	"kilogo/internal/api"
)

// Encode returns value as one line of JSON. It escapes only what it must, as a secret is masked in
// that form.
func Encode(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(data.Bytes(), []byte("\n")), err
}

// Message is an api.Message as clients get it.
type Message struct {
	Info  api.MessageInfo `json:"info"`
	Parts []Part          `json:"parts"`
}

// Part is an api.Part whose text is there even while it is empty, since clients append to it.
type Part struct {
	api.Part
	Text *string `json:"text,omitempty"`
}

// PartOf leaves out what only the provider needs.
func PartOf(part api.Part) Part {
	part.Opaque = nil
	if part.Type == api.TextPart || part.Type == api.ReasoningPart {
		return Part{Part: part, Text: &part.Text}
	}
	return Part{Part: part}
}

// Record is the inverse of PartOf.
func (p Part) Record() api.Part {
	if p.Text != nil {
		p.Part.Text = *p.Text
	}
	return p.Part
}

// MessageOf converts a message.
func MessageOf(message api.Message) Message {
	converted := Message{Info: message.Info, Parts: make([]Part, len(message.Parts))}
	for i, part := range message.Parts {
		converted.Parts[i] = PartOf(part)
	}
	return converted
}

// Record is the inverse of MessageOf.
func (m Message) Record() api.Message {
	message := api.Message{Info: m.Info}
	for _, part := range m.Parts {
		message.Parts = append(message.Parts, part.Record())
	}
	return message
}

// Snapshot is a session at one point of the event stream.
type Snapshot struct {
	Info        api.Session         `json:"info"`
	Messages    []Message           `json:"messages" desc:"Oldest first, with the reply that is streaming"`
	More        bool                `json:"more" desc:"Whether there are earlier messages"`
	Cost        float64             `json:"cost" desc:"In US dollars, of all its messages; a subagent has its own"`
	Status      SessionStatus       `json:"status"`
	Permissions []PermissionRequest `json:"permissions" desc:"That wait, also its subagents'"`
	Questions   []QuestionRequest   `json:"questions"`
	LastEventID string              `json:"lastEventID" desc:"Apply the events whose id sorts after this one"`
}

// Turn asks for a turn.
type Turn struct {
	Prompt api.Prompt `json:"prompt"`
	Token  string     `json:"token,omitempty" desc:"Comes back in the kilogo.turn events, and names the turn to abort"`
}

// Steering is a message for the running turn.
type Steering struct {
	Text string `json:"text"`
}

// Grant widens a session's sandbox.
type Grant struct {
	Kind   string `json:"kind" enum:"read,write,host"`
	Target string `json:"target"`
}

// Forward names a port in a session's sandbox.
type Forward struct {
	Port int `json:"port"`
}

// Change sets one value in the user's own file.
type Change struct {
	Keys  []string        `json:"keys"`
	Value json.RawMessage `json:"value,omitempty" desc:"An object is merged into what is there. Leave it out to remove the key"`
}

// SignIn begins a sign-in to a provider.
type SignIn struct {
	Method string `json:"method" enum:"key,browser,device"`
	Key    string `json:"key,omitempty"`
}

// SignInStep is a page for the user to visit, or with no URL the end of a sign-in.
type SignInStep struct {
	URL   string `json:"url,omitempty"`
	Code  string `json:"code,omitempty" desc:"To confirm or enter there"`
	Model string `json:"model,omitempty" desc:"The provider's default"`
}

// Trust is what a project's configuration would do if it were trusted. Its text is the project's.
type Trust struct {
	ID    string   `json:"id,omitempty" desc:"Absent if there is nothing to decide"`
	Files []string `json:"files"`
	Lines []string `json:"lines"`
}

// PermissionReply answers a PermissionRequest.
type PermissionReply struct {
	Reply       api.Answer `json:"reply" enum:"once,always,reject"`
	Message     string     `json:"message,omitempty" desc:"With reject, what to tell the model"`
	Interactive bool       `json:"interactive,omitempty" desc:"A person gave this answer. A yes to a sandboxEscalation needs it"`
}

// QuestionReply answers a QuestionRequest.
type QuestionReply struct {
	Answers [][]string `json:"answers" desc:"For each question, labels or the user's own words"`
}
