// Package transcript takes sessions out of the store and into it: as Kilo's JSON, and for people to
// read as Markdown or one HTML page.
package transcript

import (
	"bytes"
	"encoding/json"

	"kilogo/internal/api"
	"kilogo/internal/session"
)

// Transcript is Kilo's export, with one more key, which Kilo passes over.
type Transcript struct {
	session.Archive
	// Subagents are the session's descendants, parents before children.
	Subagents []session.Archive `json:"subagents,omitempty"`
}

// Load returns a session with its subagents' sessions.
func Load(store *session.Store, id string) (Transcript, error) {
	family, err := store.Family(id)
	if err != nil {
		return Transcript{}, err
	}
	archives := make([]session.Archive, len(family))
	for i, member := range family {
		if archives[i], err = store.Export(member.ID); err != nil {
			return Transcript{}, err
		}
		for _, message := range archives[i].Messages {
			complete(message)
		}
	}
	return Transcript{Archive: archives[0], Subagents: archives[1:]}, nil
}

// Sessions returns the session and then its descendants.
func (t Transcript) Sessions() []session.Archive {
	return append([]session.Archive{t.Archive}, t.Subagents...)
}

// rewrite replaces each field of each record by what change makes of it. kind is "session",
// "message" or "part".
func (t Transcript) rewrite(change func(kind, field string, value json.RawMessage) json.RawMessage) {
	apply := func(kind string, record session.Record) {
		for field, value := range record {
			record[field] = change(kind, field, value)
		}
	}
	for _, archive := range t.Sessions() {
		apply("session", archive.Info)
		for _, message := range archive.Messages {
			apply("message", message.Info)
			for _, part := range message.Parts {
				apply("part", part)
			}
		}
	}
}

// complete adds the fields that Kilo insists on, and that the store leaves out when they are empty.
func complete(message session.ArchivedMessage) {
	if api.Role(message.Info.Text("role")) == api.User {
		fill(message.Info, map[string]any{"model": api.ModelRef{}})
	} else {
		fill(message.Info, map[string]any{"providerID": "", "modelID": "", "mode": "", "path": api.Path{}, "cost": 0, "tokens": api.Tokens{}})
	}
	for _, part := range message.Parts {
		switch api.PartType(part.Text("type")) {
		case api.TextPart, api.ReasoningPart:
			fill(part, map[string]any{"text": ""})
		case api.StepFinishPart:
			fill(part, map[string]any{"reason": ""})
		case api.ToolPart:
			fill(part, map[string]any{"callID": "", "tool": ""})
			if state := part.Child("state"); state != nil && completeState(state) {
				part.Set("state", state)
			}
		}
	}
}

func completeState(state session.Record) (changed bool) {
	if !bytes.HasPrefix(state["input"], []byte("{")) {
		state["input"], changed = json.RawMessage("{}"), true
	}
	switch api.ToolStatus(state.Text("status")) {
	case api.Completed:
		return fill(state, map[string]any{"output": "", "title": "", "metadata": struct{}{}}) || changed
	case api.Failed:
		return fill(state, map[string]any{"error": ""}) || changed
	}
	return changed
}

func fill(record session.Record, defaults map[string]any) (changed bool) {
	for field, value := range defaults {
		if record[field] == nil {
			record.Set(field, value)
			changed = true
		}
	}
	return changed
}
