package hub

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/server/protocol"
)

// activity is what a session in a turn has shown and may not have stored.
type activity struct {
	directory, parentID string
	status              protocol.SessionStatus
	latest              api.Message
	growing             map[string]*strings.Builder // by part
}

func (a *activity) follow(event api.Event) {
	find := func(id string) int {
		return slices.IndexFunc(a.latest.Parts, func(part api.Part) bool { return part.ID == id })
	}
	switch {
	case event.Message != nil && event.Message.ID == a.latest.Info.ID:
		a.latest.Info = *event.Message
	case event.Message != nil:
		a.latest, a.growing = api.Message{Info: *event.Message}, map[string]*strings.Builder{}
	case event.Part != nil && event.Part.MessageID == a.latest.Info.ID:
		delete(a.growing, event.Part.ID)
		if i := find(event.Part.ID); i >= 0 {
			a.latest.Parts[i] = *event.Part
		} else {
			a.latest.Parts = append(a.latest.Parts, *event.Part)
		}
	case event.Delta != nil && find(event.Delta.PartID) >= 0:
		text := cmp.Or(a.growing[event.Delta.PartID], &strings.Builder{})
		text.WriteString(event.Delta.Text)
		a.growing[event.Delta.PartID], a.latest.Parts[find(event.Delta.PartID)].Text = text, text.String()
	case event.Removed != nil && event.Removed.PartID == "":
		a.latest = api.Message{}
	case event.Removed != nil:
		a.latest.Parts = slices.DeleteFunc(a.latest.Parts, func(part api.Part) bool { return part.ID == event.Removed.PartID })
	}
}

func (a *activity) message() *api.Message {
	if a.latest.Info.ID == "" {
		return nil
	}
	return &api.Message{Info: a.latest.Info, Parts: slices.Clone(a.latest.Parts)}
}

// pending is a request that waits for the user.
type pending[T any] struct {
	folder  *Folder
	root    string // the top-level session
	request T
}

// relay keeps the hub's picture and the journal in step, so that a snapshot fits one event id.
func (f *Folder) relay(event api.Event) {
	h := f.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	running := cmp.Or(h.active[event.SessionID], &activity{directory: f.Directory, parentID: event.ParentID})
	running.follow(event)
	events := protocol.EventsOf(event, running.latest.Info.ID)
	if running.status.Type == protocol.Retrying && (event.Part != nil || event.Message != nil) {
		resumed := protocol.StatusEvent{Origin: protocol.Origin{SessionID: event.SessionID, ParentID: event.ParentID}, Status: protocol.SessionStatus{Type: protocol.Busy}}
		events = slices.Insert(events, 0, protocol.Event{Type: protocol.StatusChanged, Properties: resumed})
	}
	for _, each := range events {
		switch p := each.Properties.(type) {
		case protocol.StatusEvent:
			running.status = p.Status
		case protocol.PermissionRequest:
			h.permissions[p.ID] = pending[protocol.PermissionRequest]{f, h.rootOf(p.SessionID), p}
		case protocol.QuestionRequest:
			h.questions[p.ID] = pending[protocol.QuestionRequest]{f, h.rootOf(p.SessionID), p}
		case protocol.ReplyEvent:
			delete(h.permissions, p.RequestID)
			delete(h.questions, p.RequestID)
		}
	}
	if event.Status != nil && event.Status.Busy {
		h.active[event.SessionID] = running
	} else if event.Status != nil {
		delete(h.active, event.SessionID)
		if s := h.sessions[event.SessionID]; s != nil && len(s.turns) > 0 {
			s.turns[0].began, s.turns[0].last = true, running.message()
		}
	}
	f.publish(events)
}

func (f *Folder) publish(events []protocol.Event) {
	for _, event := range events {
		f.Publish(event.Type, event.Properties)
	}
}

func (h *Hub) rootOf(sessionID string) string {
	for h.active[sessionID] != nil && h.active[sessionID].parentID != "" {
		sessionID = h.active[sessionID].parentID
	}
	return sessionID
}

// Statuses returns what each session in a turn does. An empty directory stands for every folder.
func (h *Hub) Statuses(directory string) map[string]protocol.SessionStatus {
	h.mu.Lock()
	defer h.mu.Unlock()
	statuses := map[string]protocol.SessionStatus{}
	for id, running := range h.active {
		if directory == "" || running.directory == directory {
			statuses[id] = running.status
		}
	}
	return statuses
}

// Waiting returns what waits for the user, oldest first. An empty directory stands for every folder.
func (h *Hub) Waiting(directory string) ([]protocol.PermissionRequest, []protocol.QuestionRequest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wanted := func(f *Folder, _ string) bool { return directory == "" || f.Directory == directory }
	return requests(h.permissions, wanted), requests(h.questions, wanted)
}

func requests[T any](all map[string]pending[T], wanted func(f *Folder, root string) bool) (found []T) {
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if each := all[id]; wanted(each.folder, each.root) {
			found = append(found, each.request)
		}
	}
	return found
}

// claim takes a request that passes check off the list, so that of two answers only one counts.
func claim[T any](h *Hub, all map[string]pending[T], id string, check func(T) error) (pending[T], error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	found, ok := all[id]
	if !ok {
		return found, api.Errorf(fs.ErrNotExist, "nothing waits for an answer to %.80q", id)
	}
	err := check(found.request)
	if err == nil {
		delete(all, id)
	}
	return found, err
}

// Answer settles a permission request.
func (h *Hub) Answer(id string, reply protocol.PermissionReply) error {
	found, err := claim(h, h.permissions, id, func(request protocol.PermissionRequest) error { return mayAnswer(request, reply) })
	if err != nil {
		return err
	}
	if reply.Reply == api.Reject && reply.Message != "" {
		found.folder.Steer(found.root, reply.Message)
	}
	found.folder.Answer(id, reply.Reply)
	return nil
}

// Reply settles a question, or with nil dismisses it.
func (h *Hub) Reply(id string, answers [][]string) error {
	found, err := claim(h, h.questions, id, func(request protocol.QuestionRequest) error {
		if answers != nil && len(answers) != len(request.Questions) {
			return api.Errorf(fs.ErrInvalid, "there are %d questions and %d answers", len(request.Questions), len(answers))
		}
		return nil
	})
	if err == nil {
		found.folder.Reply(id, answers)
	}
	return err
}

// Snapshot returns a session with the last limit messages before one. Zero values stand for all.
func (f *Folder) Snapshot(sessionID, before string, limit int) (protocol.Snapshot, error) {
	h := f.hub
	h.mu.Lock()
	running := cmp.Or(h.active[sessionID], &activity{status: protocol.SessionStatus{Type: protocol.Idle}})
	ours := func(_ *Folder, root string) bool { return root == sessionID }
	latest, snapshot := running.message(), protocol.Snapshot{
		Status: running.status, LastEventID: h.Events.Latest(), Permissions: requests(h.permissions, ours), Questions: requests(h.questions, ours),
	}
	h.mu.Unlock()

	info, messages, err := f.Messages(sessionID)
	if err != nil {
		return snapshot, err
	}
	find := func(id string) int {
		return slices.IndexFunc(messages, func(m api.Message) bool { return m.Info.ID == id })
	}
	if latest != nil {
		// Whatever was stored since then is among the events that follow.
		if i := find(latest.Info.ID); i >= 0 {
			messages = messages[:i]
		}
		messages = append(messages, *latest)
	}
	for _, message := range messages {
		if message.Info.Cost != nil && !message.Info.Copied {
			snapshot.Cost += *message.Info.Cost
		}
	}
	if before != "" {
		end := find(before)
		if end < 0 {
			return snapshot, api.Errorf(fs.ErrNotExist, "the session has no message %.80q", before)
		}
		messages = messages[:end]
	}
	if snapshot.Info, snapshot.More = info, limit > 0 && len(messages) > limit; snapshot.More {
		messages = messages[len(messages)-limit:]
	}
	for _, message := range messages {
		snapshot.Messages = append(snapshot.Messages, protocol.MessageOf(message))
	}
	return snapshot, nil
}
