package conversation

import (
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/llm"
	"kilogo/internal/tool"
)

// draft is a part that front ends see grow while the reply streams. It is never stored as such.
type draft struct {
	id   string
	kind api.PartType
	text *strings.Builder
}

func (t *Turn) relay(event llm.Event) {
	s := t.step
	if event.Retry != nil {
		t.dropDrafts()
		t.relayRetry(event)
		return
	}
	kind := api.TextPart
	if event.Kind == llm.Reasoning {
		kind = api.ReasoningPart
	}
	if len(s.drafts) == 0 || s.drafts[len(s.drafts)-1].kind != kind {
		part := owned(api.Part{Type: kind, Time: &api.Span{Start: api.Now()}}, s.Info)
		s.drafts = append(s.drafts, draft{id: part.ID, kind: kind, text: &strings.Builder{}})
		t.publish(part)
	}
	last := s.drafts[len(s.drafts)-1]
	last.text.WriteString(event.Text)
	t.emit(api.Event{Delta: &api.Delta{MessageID: s.Info.ID, PartID: last.id, Type: kind, Text: event.Text}})
}

// addProse adds a finished text or reasoning part, in the place of the first draft of its kind.
func (s *step) addProse(part api.Part) api.Part {
	if i := slices.IndexFunc(s.drafts, func(d draft) bool { return d.kind == part.Type }); i >= 0 {
		part.ID = s.drafts[i].id
		s.drafts = slices.Delete(s.drafts, i, i+1)
	}
	part.Time = &api.Span{Start: s.Info.Time.Created, End: api.Now()}
	return s.add(part)
}

func (t *Turn) dropDrafts() {
	for _, each := range t.step.drafts {
		t.emit(api.Event{Removed: &api.Removed{MessageID: t.step.Info.ID, PartID: each.id}})
	}
	t.step.drafts = nil
}

// Progress shows how far the last reply's call number index has come. Nothing is stored.
func (t *Turn) Progress(index int, sofar tool.Result) {
	part := t.step.Parts[t.step.calls[index]]
	state := *part.State
	state.Title, state.Metadata, part.State = sofar.Title, sofar.Metadata, &state
	t.publish(part)
}
