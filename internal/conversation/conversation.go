// Package conversation joins a session's stored messages to what the model sees. It writes each
// step down as it happens, and builds each request from what was written.
package conversation

import (
	"kilogo/internal/api"
	"kilogo/internal/compact"
	"kilogo/internal/session"
)

// Conversation is one live session. It runs one Turn at a time.
type Conversation struct {
	log  *session.Log
	emit func(api.Event)

	window        compact.Window
	absorbed      int // messages
	callIDs       map[string]bool
	clearedBefore string
	tailStart     string          // of the compaction whose summary comes next
	request       api.MessageInfo // the user's latest
	images        images
	learnedLimits map[string]int // by model: tokens that a request may hold, after an overflow
}

// New returns the conversation that goes on from messages, writing to log and reporting to emit.
func New(log *session.Log, messages []api.Message, emit func(api.Event)) *Conversation {
	c := &Conversation{
		log: log, emit: emit,
		callIDs: map[string]bool{}, learnedLimits: map[string]int{},
	}
	for _, message := range messages {
		c.absorb(message)
	}
	return c
}

// LastRequest returns the heading of the user's latest request, which names its agent and model.
func (c *Conversation) LastRequest() api.MessageInfo { return c.request }

// absorb brings a finished message into the window. Live and stored messages both come this way,
// which is why a resumed session sends what the running one would have.
func (c *Conversation) absorb(message api.Message) {
	info := message.Info
	c.absorbed++
	if info.ClearedBefore != "" {
		c.clear(info.ClearedBefore)
	}
	if len(message.Parts) > 0 && message.Parts[0].Type == api.CompactionPart {
		c.tailStart = message.Parts[0].TailStartID
		return
	}
	if info.Summary {
		if info.Error == nil && message.Text() != "" {
			c.window.Fold(message.Text(), c.tailStart)
		}
		return
	}
	if message.StartsTurn() {
		c.request = info
	}
	if messages := c.translate(message); len(messages) > 0 {
		c.window.Add(compact.Item{ID: info.ID, Messages: messages, Request: message.StartsTurn(), Steers: info.Steers})
		if message.StartsTurn() {
			c.images.attached = messages[0]
		}
		if used := info.Tokens; used != nil {
			c.window.Report(used.Input + used.Cache.Read + used.Cache.Write + used.Output + used.Reasoning)
		}
	}
}

func (c *Conversation) clear(before string) {
	if before != c.clearedBefore {
		c.clearedBefore = before
		c.window.Clear(before)
	}
}

// add stores a finished message, absorbs it and shows it.
func (c *Conversation) add(message api.Message) error {
	if err := c.log.Save(&message.Info, message.Parts...); err != nil {
		return err
	}
	c.absorb(message)
	c.announce(message.Info)
	c.publish(message.Parts...)
	return nil
}

func (c *Conversation) notify(warning bool, text string) {
	c.emit(api.Event{Notice: &api.Notice{Warning: warning, Text: text}})
}
