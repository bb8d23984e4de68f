package protocol

import (
	"encoding/json"
	"reflect"
	"testing"

	"kilogo/internal/api"
)

func TestEveryKindOfEventSurvivesTheWire(t *testing.T) {
	failure := api.NewError(api.ProviderError, "overloaded")
	events := []api.Event{
		{Session: &api.Session{ID: "ses_a"}, Created: true},
		{Session: &api.Session{ID: "ses_a", Title: "<b>"}},
		{Status: &api.Status{Busy: true}},
		{Status: &api.Status{Error: failure}},
		{Model: &api.Model{Ref: "lab/tiny", Context: 8}},
		{Message: &api.MessageInfo{ID: "msg_a", Summary: true, Time: api.MessageTime{Completed: 1}}},
		{Part: &api.Part{Type: api.TextPart, Text: "line\nline"}},
		{Delta: &api.Delta{MessageID: "msg_a", PartID: "prt_a", Type: api.ReasoningPart, Text: "so"}},
		{Removed: &api.Removed{MessageID: "msg_a"}},
		{Removed: &api.Removed{MessageID: "msg_a", PartID: "prt_a"}},
		{Retry: &api.Retry{Attempt: 2, Error: failure, Fallback: "lab/other"}},
		{Approval: &api.Approval{ID: "per_a", Patterns: []string{"rm a"}, Always: []string{}, Reason: "why", NeedsPerson: true, CallID: "c", Tool: "bash", Input: []byte("{}")}},
		{Question: &api.Question{ID: "que_a", Items: []api.QuestionItem{{Question: "?", Options: []api.QuestionOption{{Label: "yes"}}}}}},
		{Settled: &api.Settled{ID: "per_a", Answer: api.Always}},
		{Settled: &api.Settled{ID: "que_a", Answers: [][]string{{"yes"}}}},
		{Settled: &api.Settled{ID: "que_a"}},
		{Notice: &api.Notice{Warning: true, Text: "look"}},
	}
	tried := map[string]bool{}
	for _, sent := range events {
		sent.SessionID, sent.ParentID = "ses_a", "ses_parent"
		var received []api.Event
		for _, event := range EventsOf(sent, "msg_a") {
			data, err := Encode(event.Properties)
			properties := reflect.New(Properties()[event.Type])
			if err != nil || json.Unmarshal(data, properties.Interface()) != nil {
				t.Fatalf("%s: %s, %v", event.Type, data, err)
			}
			if record, ok := Record(event.Type, properties.Elem().Interface()); ok {
				received = append(received, record)
			}
		}
		if !reflect.DeepEqual(received, []api.Event{sent}) {
			got, _ := Encode(received)
			want, _ := Encode(sent)
			t.Errorf("got %s\nwant %s", got, want)
		}
		for field, value := range reflect.ValueOf(sent).Fields() {
			tried[field.Name] = tried[field.Name] || !value.IsZero()
		}
	}
	for name, used := range tried {
		if !used && name != "Seq" {
			t.Errorf("no event here has a %s; translate it, and add one", name)
		}
	}
}
