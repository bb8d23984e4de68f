package transcript

import (
	"kilogo/internal/api"
)

// Tally is what a session adds up to.
type Tally struct {
	Cost    float64 // US dollars
	Context int     // tokens that the next request starts from
	// Input is all that was sent, of which Cached was served by the provider's cache.
	Input, Cached, Output int
	Reply                 string          // the text of the latest one
	Request               api.MessageInfo // the latest

	todo string // the item in progress
}

// Count starts the tally over, from stored messages.
func (t *Tally) Count(messages []api.Message) {
	*t = Tally{}
	for _, message := range messages {
		t.count(message.Info, true)
		for _, part := range message.Parts {
			t.note(part, message.Info)
		}
	}
}

func (t *Tally) count(info api.MessageInfo, topLevel bool) {
	if info.Role == api.User && topLevel {
		standing := info.Standing()
		t.Request = info
		t.Request.Agent, t.Request.Model = standing.Agent, standing.Model
	}
	if info.Time.Completed == 0 || info.Tokens == nil {
		return
	}
	used := info.Tokens
	input := used.Input + used.Cache.Read + used.Cache.Write
	if topLevel && info.Summary {
		t.Context = used.Output
	} else if topLevel && input > 0 {
		t.Context = input + used.Output + used.Reasoning
	}
	if info.Copied {
		return
	}
	t.Input, t.Cached, t.Output = t.Input+input, t.Cached+used.Cache.Read, t.Output+used.Output+used.Reasoning
	if info.Cost != nil {
		t.Cost += *info.Cost
	}
}

func (t *Tally) note(part api.Part, message api.MessageInfo) {
	if part.Type == api.TextPart && part.Text != "" && message.Role == api.Assistant && !message.Summary {
		t.Reply = part.Text
	}
}
