// Package llm is the vocabulary that the agent and every model protocol share.
package llm

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Model writes the next message of one conversation.
type Model interface {
	// Stream reports the reply to emit as it arrives and returns it whole. After an error nothing
	// of the reply counts. A provider's failure is an *Error; a cancellation is the context's.
	// Calls on one Model do not overlap, so it may keep what it encoded for the request before.
	Stream(ctx context.Context, req Request, emit func(Event)) (Reply, error)
}

// Info is what the rest of the program needs to know about a model.
type Info struct {
	Provider  string
	ID        string
	Variant   string
	Context   int  // tokens of input and output together; 0 if unknown
	MaxOutput int  // tokens; 0 if unknown
	Images    bool // accepts images
	Patches   bool // was trained to edit with apply_patch
}

// Ref returns the "provider/model" name.
func (i Info) Ref() string { return i.Provider + "/" + i.ID }

// Request is everything that the model sees.
//
// Messages is well formed: it starts with a user message, and each assistant message with calls
// is followed by one Tool message that holds a result per call, in the same order. User messages
// may follow one another or a Tool message.
type Request struct {
	SessionID string
	System    string
	Tools     []ToolSpec
	Messages  []*Message
}

// Ask returns a request of one question, outside any conversation.
func Ask(system, question string) Request {
	return Request{System: system, Messages: []*Message{{Role: User, Blocks: []Block{{Kind: Text, Text: question}}}}}
}

// ToolSpec describes a tool to the model.
type ToolSpec struct {
	Name   string
	Doc    string
	Schema json.RawMessage
}

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is never changed once it has been in a Request, so its address identifies its content.
type Message struct {
	Role   Role
	Blocks []Block
	// Origin is the "provider/model" that wrote an assistant message. Reasoning and Opaque data
	// go back only to their origin.
	Origin string
}

// Text returns the message's text blocks, joined.
func (m *Message) Text() string {
	var text strings.Builder
	for _, block := range m.Blocks {
		if block.Kind == Text {
			text.WriteString(block.Text)
		}
	}
	return text.String()
}

// Calls returns the message's tool calls.
func (m *Message) Calls() []Block {
	var calls []Block
	for _, block := range m.Blocks {
		if block.Kind == Call {
			calls = append(calls, block)
		}
	}
	return calls
}

// HasImage reports whether any of the message's blocks holds an image.
func (m *Message) HasImage() bool {
	return slices.ContainsFunc(m.Blocks, func(block Block) bool { return len(block.Images) > 0 })
}

// Kind says which fields of a Block are in use.
type Kind string

// The kinds of block.
const (
	Text      Kind = "text"      // Text
	Reasoning Kind = "reasoning" // Text, which may be empty if Opaque is set
	Picture   Kind = "picture"   // Images, in a user message
	Call      Kind = "call"      // CallID, Tool, Args, Fault
	Result    Kind = "result"    // CallID, Tool, Text, Images, Failed
)

// Block is one piece of a message.
type Block struct {
	Kind   Kind
	Text   string
	Images []Image
	CallID string // unique in the conversation
	Tool   string
	// Args is always a valid, compact JSON object. If the model's arguments were unusable it is
	// empty ("{}"), and Fault tells the model why.
	Args   json.RawMessage
	Fault  string
	Failed bool
	// Opaque is compact JSON that the protocol needs back with this block, such as a signature.
	Opaque json.RawMessage
}

// Image is an encoded picture.
type Image struct {
	MIME string
	Data []byte
}

// Finish says why a reply ended.
type Finish string

// The reasons, spelled as in Kilo's events.
const (
	Stop     Finish = "stop"
	Calls    Finish = "tool-calls"
	Length   Finish = "length"
	Filtered Finish = "content-filter"
)

// Reply is a complete assistant message.
type Reply struct {
	Message *Message
	Finish  Finish
	Usage   Usage
	Cost    float64 // US dollars
}

// Usage counts tokens. No token is in two fields.
type Usage struct {
	Input      int
	CacheRead  int
	CacheWrite int
	Output     int
	Reasoning  int
}

// Total returns the size of the request and the reply together.
func (u Usage) Total() int { return u.Input + u.CacheRead + u.CacheWrite + u.Output + u.Reasoning }

// Event is a piece of a reply in progress, or the news that the reply starts over.
type Event struct {
	Kind  Kind // Text or Reasoning
	Text  string
	Retry *Retry // if set, the pieces so far are void
}

// Retry announces another attempt, before its wait begins.
type Retry struct {
	Attempt  int
	Wait     time.Duration
	Cause    *Error
	Fallback string // the "provider/model" that is tried next, if it is another
}
