package conversation

import (
	"slices"

	"kilogo/internal/llm"
)

const (
	unseenImage  = "[An image is left out here, because this model is not set up to take images.]"
	refusedImage = "[An image is left out here, because the provider refused a request that held it. Fewer or smaller images may pass.]"
)

// images keeps from a model the images that would get its requests refused.
type images struct {
	model    string
	attached *llm.Message                  // the user's latest request
	without  map[*llm.Message]*llm.Message // what is sent in a message's place
}

// filter replaces in messages those that model cannot take as they are.
func (m *images) filter(model llm.Info, messages []*llm.Message) []*llm.Message {
	known := m.without
	if m.model != model.Ref() {
		known = nil
	}
	m.model, m.without = model.Ref(), make(map[*llm.Message]*llm.Message, len(known))
	if model.Images && len(known) == 0 {
		return messages
	}
	for i, message := range messages {
		plain := known[message]
		if plain == nil && !model.Images && message.HasImage() {
			plain = withNote(message, unseenImage)
		}
		if plain != nil {
			m.without[message], messages[i] = plain, plain
		}
	}
	return messages
}

// withdraw leaves some images of a refused request out of the next ones, and reports whether it could.
// No provider says which one is at fault, or whether it is their number, so the newest goes last.
// One that the user has just attached stays: an answer without it would be no answer.
func (m *images) withdraw(sent []*llm.Message) bool {
	suspects := slices.DeleteFunc(slices.Clone(sent), func(message *llm.Message) bool {
		return message == m.attached || !message.HasImage()
	})
	if len(suspects) > 1 {
		suspects = suspects[:len(suspects)-1]
	}
	for _, message := range suspects {
		m.without[message] = withNote(message, refusedImage)
	}
	return len(suspects) > 0
}

func withNote(message *llm.Message, note string) *llm.Message {
	plain := &llm.Message{Role: message.Role, Blocks: slices.Clone(message.Blocks)}
	for i, block := range plain.Blocks {
		if block.Kind == llm.Picture {
			plain.Blocks[i] = llm.Block{Kind: llm.Text, Text: note}
		} else if len(block.Images) > 0 {
			plain.Blocks[i].Text, plain.Blocks[i].Images = block.Text+"\n"+note, nil
		}
	}
	return plain
}
