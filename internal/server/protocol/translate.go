package protocol

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"kilogo/internal/api"
)

// EventsOf returns an engine's event as Kilo's. messageID is that of the session's latest reply.
func EventsOf(event api.Event, messageID string) (events []Event) {
	from := Origin{SessionID: event.SessionID, ParentID: event.ParentID}
	add := func(name string, properties any) { events = append(events, Event{Type: name, Properties: properties}) }
	switch {
	case event.Session != nil && event.Created:
		add(SessionCreated, SessionEvent{from, *event.Session})
	case event.Session != nil:
		add(SessionUpdated, SessionEvent{from, *event.Session})
	case event.Status != nil && event.Status.Busy:
		add(TurnOpened, from)
		add(StatusChanged, StatusEvent{from, SessionStatus{Type: Busy}})
	case event.Status != nil:
		return Ending(from, event.Status.Error)
	case event.Model != nil:
		add(ModelOpened, ModelEvent{from, *event.Model})
	case event.Message != nil:
		add(MessageUpdated, MessageEvent{from, *event.Message})
		if info := event.Message; info.Summary && info.Time.Completed != 0 && info.Error == nil {
			add(SessionCompacted, from)
		}
	case event.Part != nil:
		add(PartUpdated, PartEvent{from, PartOf(*event.Part), api.Now()})
		if todos, ok := TodosOf(*event.Part); ok {
			add(TodosUpdated, TodoEvent{from, todos})
		}
	case event.Delta != nil:
		add(PartGrew, DeltaEvent{from, event.Delta.MessageID, event.Delta.PartID, event.Delta.Type, "text", event.Delta.Text})
	case event.Removed != nil && event.Removed.PartID == "":
		add(MessageRemoved, RemovalEvent{from, event.Removed.MessageID, ""})
	case event.Removed != nil:
		add(PartRemoved, RemovalEvent{from, event.Removed.MessageID, event.Removed.PartID})
	case event.Retry != nil:
		retry := event.Retry
		add(StatusChanged, StatusEvent{from, SessionStatus{Retrying, retry.Attempt, retry.Error.Error(), api.Now() + retry.Wait.Milliseconds(), retry.Fallback}})
	case event.Approval != nil:
		add(PermissionAsked, permissionOf(from, event.Approval, messageID))
	case event.Question != nil:
		request := QuestionRequest{ID: event.Question.ID, Origin: from}
		for _, item := range event.Question.Items {
			item.Options = append([]api.QuestionOption{}, item.Options...)
			request.Questions = append(request.Questions, QuestionInfo(item))
		}
		add(QuestionAsked, request)
	case event.Settled != nil && len(event.Settled.Answers) > 0:
		add(QuestionReplied, ReplyEvent{Origin: from, RequestID: event.Settled.ID, Answers: event.Settled.Answers})
	case event.Settled != nil && isQuestion(event.Settled.ID):
		add(QuestionRejected, ReplyEvent{Origin: from, RequestID: event.Settled.ID})
	case event.Settled != nil:
		add(PermissionReplied, ReplyEvent{Origin: from, RequestID: event.Settled.ID, Reply: event.Settled.Answer})
	case event.Notice != nil:
		add(Noticed, NoticeEvent{from, event.Notice.Warning, event.Notice.Text})
	}
	return events
}

func isQuestion(id string) bool { return strings.HasPrefix(id, "que_") }

// Ending returns the events with which a turn ends. Clients stop at the idle status, so the error
// comes first.
func Ending(from Origin, failure *api.Error) (events []Event) {
	end := EndEvent{Origin: from, Reason: "completed", Error: failure}
	if failure != nil {
		if end.Reason = "error"; failure.Name == api.AbortedError {
			end.Reason = "interrupted"
		}
		events = append(events, Event{Type: SessionFailed, Properties: end})
	}
	return append(events,
		Event{Type: TurnClosed, Properties: end},
		Event{Type: StatusChanged, Properties: StatusEvent{from, SessionStatus{Type: Idle}}},
		Event{Type: SessionIdle, Properties: from})
}

func permissionOf(from Origin, approval *api.Approval, messageID string) PermissionRequest {
	request := PermissionRequest{
		ID: approval.ID, Origin: from, Permission: approval.Permission,
		Patterns: append([]string{}, approval.Patterns...), Always: append([]string{}, approval.Always...),
	}
	details := &request.Metadata
	details.Reason, details.NeedsPerson, details.Tool, details.Input = approval.Reason, approval.NeedsPerson, approval.Tool, approval.Input
	if approval.CallID != "" {
		request.Tool = &Call{MessageID: messageID, CallID: approval.CallID}
	}
	return request
}

// TodosOf returns the to-do list that a part has set, if it has.
func TodosOf(part api.Part) (todos []Todo, ok bool) {
	if part.Tool != "todowrite" || part.State == nil || part.State.Status != api.Completed {
		return nil, false
	}
	var input struct{ Todos []Todo }
	if json.Unmarshal(part.State.Input, &input) != nil {
		return nil, false
	}
	todos = []Todo{}
	for _, todo := range input.Todos {
		todo.Priority = cmp.Or(todo.Priority, "medium")
		todos = append(todos, todo)
	}
	return todos, true
}

// Record is the inverse of EventsOf. Of the events that come from one, it takes only one.
func Record(name string, properties any) (event api.Event, ok bool) {
	var from Origin
	switch p := properties.(type) {
	case SessionEvent:
		from, event.Session, event.Created, ok = p.Origin, &p.Info, name == SessionCreated, name != SessionDeleted
	case Origin:
		from, event.Status, ok = p, &api.Status{Busy: true}, name == TurnOpened
	case EndEvent:
		from, event.Status, ok = p.Origin, &api.Status{Error: p.Error}, name == TurnClosed
	case StatusEvent:
		wait, cause := max(time.Until(time.UnixMilli(p.Status.Next)), 0), api.NewError(api.ProviderError, p.Status.Message)
		from, ok = p.Origin, p.Status.Type == Retrying
		event.Retry = &api.Retry{Attempt: p.Status.Attempt, Wait: wait, Error: cause, Fallback: p.Status.Fallback}
	case ModelEvent:
		from, event.Model, ok = p.Origin, &p.Model, true
	case MessageEvent:
		from, event.Message, ok = p.Origin, &p.Info, true
	case PartEvent:
		from, event.Part, ok = p.Origin, new(p.Part.Record()), true
	case DeltaEvent:
		from, event.Delta, ok = p.Origin, &api.Delta{MessageID: p.MessageID, PartID: p.PartID, Type: p.PartType, Text: p.Delta}, true
	case RemovalEvent:
		from, event.Removed, ok = p.Origin, &api.Removed{MessageID: p.MessageID, PartID: p.PartID}, true
	case PermissionRequest:
		from, ok = p.Origin, true
		event.Approval = &api.Approval{
			ID: p.ID, Permission: p.Permission, Patterns: p.Patterns, Always: p.Always, Reason: p.Metadata.Reason,
			NeedsPerson: p.Metadata.NeedsPerson, CallID: cmp.Or(p.Tool, &Call{}).CallID, Tool: p.Metadata.Tool, Input: p.Metadata.Input,
		}
	case QuestionRequest:
		from, event.Question, ok = p.Origin, &api.Question{ID: p.ID}, true
		for _, item := range p.Questions {
			event.Question.Items = append(event.Question.Items, api.QuestionItem(item))
		}
	case ReplyEvent:
		from, event.Settled, ok = p.Origin, &api.Settled{ID: p.RequestID, Answer: p.Reply, Answers: p.Answers}, true
	case NoticeEvent:
		from, event.Notice, ok = p.Origin, &api.Notice{Warning: p.Warning, Text: p.Text}, true
	}
	event.SessionID, event.ParentID = from.SessionID, from.ParentID
	return event, ok
}
