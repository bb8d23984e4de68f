// Package compact keeps a conversation within a model's window. It first clears old tool output,
// then folds old messages into a summary. Both happen rarely and in large batches, because each
// one empties the provider's prompt cache.
package compact

import (
	"slices"

	"kilogo/internal/llm"
)

const (
	// Output this short is kept: clearing it would save little and it is often a verdict.
	keptOutputBytes = 200
	clearedOutput   = "[Old output cleared to save space. Call the tool again if you need it.]"
	todoTool        = "todowrite"
)

// Item is one stored message as the model sees it. A step with calls is two llm messages, which
// are never parted.
type Item struct {
	ID       string
	Messages []*llm.Message
	Request  bool // the user wrote it
	Steers   bool // the user added it to the request before
}

// Window is what the model sees of a conversation. The same calls give the same content, so
// replaying a stored session restores it byte for byte.
type Window struct {
	request *Item        // the user's request, if it was current when it was folded away
	summary *llm.Message // stands in for all that was folded away
	items   []Item
	todos   string // the arguments of the last to-do call that was folded away

	// The provider counted reported tokens in the first counted items and all before them.
	reported, counted int
}

// Add appends a message.
func (w *Window) Add(item Item) { w.items = append(w.items, item) }

// Report records the provider's own count of everything up to the last reply. The results of that
// reply's calls came later, so they are estimated.
func (w *Window) Report(tokens int) {
	if tokens > 0 {
		results := w.items[len(w.items)-1].Messages[1:]
		w.reported, w.counted = tokens+Estimate(results...), len(w.items)
	}
}

// Messages returns the conversation for a request.
func (w *Window) Messages() []*llm.Message { return w.before(len(w.items)) }

func (w *Window) before(index int) []*llm.Message {
	messages := make([]*llm.Message, 0, 2*index+2)
	if w.request != nil {
		messages = append(messages, w.request.Messages...)
	}
	if w.summary != nil {
		messages = append(messages, w.summary)
	}
	for _, item := range w.items[:index] {
		messages = append(messages, item.Messages...)
	}
	return messages
}

// index returns where the message with id is, or the end if there is none.
func (w *Window) index(id string) int {
	if i := slices.IndexFunc(w.items, func(item Item) bool { return item.ID == id }); i >= 0 {
		return i
	}
	return len(w.items)
}

// Clear drops long tool output from the messages before the one with id.
func (w *Window) Clear(id string) {
	for i := range slices.IndexFunc(w.items, func(item Item) bool { return item.ID == id }) {
		w.items[i].Messages = cleared(w.items[i].Messages)
	}
	w.reported, w.counted = 0, 0
}

func cleared(messages []*llm.Message) []*llm.Message {
	if len(messages) < 2 {
		return messages
	}
	results := *messages[1]
	results.Blocks = slices.Clone(results.Blocks)
	for i := range results.Blocks {
		if block := &results.Blocks[i]; repeatable(block.Tool) && (len(block.Text) > keptOutputBytes || len(block.Images) > 0) {
			block.Text, block.Images = clearedOutput, nil
		}
	}
	return []*llm.Message{messages[0], &results}
}

// repeatable is false for the tools whose output is the user's answer, an instruction, or a
// subagent's whole work. Only a summary replaces those.
func repeatable(tool string) bool {
	return !slices.Contains([]string{"question", "plan_exit", "skill", "task"}, tool)
}

// Fold replaces the messages before the one with id tailStart by summary. The user's current
// request, what they have added to it, and the to-do list stay word for word.
func (w *Window) Fold(summary, tailStart string) {
	cut := w.index(tailStart)
	for i, item := range w.items {
		switch {
		case item.Request && i < cut:
			w.request = &item
		case item.Request:
			w.request = nil
		case item.Steers && i < cut && w.request != nil:
			w.request.Messages = slices.Concat(w.request.Messages, item.Messages)
		case i < cut:
			w.keepTodos(item)
		}
	}
	text := "Earlier parts of this conversation were replaced by the summary below, to fit your context. " +
		"Go on with the user's request from where the summary ends.\n\n<summary>\n" + summary + "\n</summary>"
	if w.todos != "" {
		text += "\n\nYour to-do list at that point: " + w.todos
	}
	w.summary = &llm.Message{Role: llm.User, Blocks: []llm.Block{{Kind: llm.Text, Text: text}}}
	w.items = slices.Clone(w.items[cut:])
	w.reported, w.counted = 0, 0
}

func (w *Window) keepTodos(item Item) {
	for _, block := range item.Messages[0].Blocks {
		if block.Kind == llm.Call && block.Tool == todoTool && string(block.Args) != "{}" {
			w.todos = string(block.Args)
		}
	}
}
