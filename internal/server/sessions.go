package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

type sessionQuery struct {
	inFolder
	Search     string `query:"search" desc:"Words in the title or the conversation"`
	Start      int64  `query:"start" desc:"Only those used since this time"`
	Limit      int    `query:"limit"`
	Everywhere bool   `query:"everywhere" desc:"Of every folder"`
	Parent     string `query:"parentID" desc:"This session's subagents, instead of the top level"`
}

type newSession struct {
	api.Terms
	Title    string `json:"title,omitempty"`
	ParentID string `json:"parentID,omitempty" desc:"Refused: only the task tool starts a subagent"`
}

type sessionChange struct {
	Title      *string     `json:"title,omitempty"`
	Permission *[]api.Rule `json:"permission,omitempty"`
}

type page struct {
	inSession
	Limit  int    `query:"limit" desc:"Only the last so many messages"`
	Before string `query:"before" desc:"Only those before this message"`
}

// session is a heading with its terms, as Kilo has it.
type session struct {
	api.Session
	api.Terms
}

func (s *Server) sessionRoutes() {
	onFolder(s, "GET /session", "session.list", "List sessions, the latest first", listSessions)
	route.Add(s.routes, "POST /session", "session.create", "Create a session", s.createSession)
	onFolder(s, "GET /session/status", "session.status", "The sessions that are in a turn",
		func(_ context.Context, f *hub.Folder, _ inFolder) (map[string]protocol.SessionStatus, error) {
			return s.Hub.Statuses(f.Directory), nil
		})
	onStored(s, "GET /session/{sessionID}", "session.get", "Get a session",
		func(_ context.Context, f *hub.Folder, info api.Session, _ inSession) (session, error) {
			return withTerms(f, info.ID)
		})
	onStored(s, "PATCH /session/{sessionID}", "session.update", "Change a session's title or rules", updateSession)
	onStored(s, "DELETE /session/{sessionID}", "session.delete", "Erase a session and its subagents'",
		func(_ context.Context, f *hub.Folder, info api.Session, _ inSession) (bool, error) {
			return done(f.Delete(info))
		})
	onStored(s, "GET /session/{sessionID}/children", "session.children", "List a session's subagents",
		func(_ context.Context, f *hub.Folder, info api.Session, _ inSession) ([]api.Session, error) {
			return f.Sessions(api.SessionQuery{Parent: info.ID})
		})
	onStored(s, "GET /session/{sessionID}/todo", "session.todo", "Get the model's to-do list", todos)
	onStored(s, "GET /session/{sessionID}/message", "session.messages", "List a session's messages",
		func(_ context.Context, f *hub.Folder, info api.Session, in page) ([]protocol.Message, error) {
			snapshot, err := f.Snapshot(info.ID, in.Before, in.Limit)
			return snapshot.Messages, err
		})
	onStored(s, "GET /session/{sessionID}/message/{messageID}", "session.message", "Get a message", oneMessage)

	onStored(s, "GET /kilogo/session/{sessionID}", "kilogo.snapshot", "Get all that shows a session, at one point of the event stream",
		func(_ context.Context, f *hub.Folder, info api.Session, in page) (protocol.Snapshot, error) {
			return f.Snapshot(info.ID, in.Before, in.Limit)
		})
	route.Add(s.routes, "POST /kilogo/session", "kilogo.open", "Open a session; a new one is stored with its first message",
		func(_ context.Context, in folderBody[api.Target]) (api.Session, error) {
			opened, err := s.Hub.Open(in.Directory, in.Body)
			if err != nil {
				return api.Session{}, err
			}
			defer opened.Done()
			return opened.Folder.Session(opened.ID)
		})
	route.Add(s.routes, "POST /kilogo/session/{sessionID}/leave", "kilogo.leave", "Let other processes drive a session, unless something runs in it",
		func(_ context.Context, in inSession) (bool, error) { return done(s.Hub.Leave(in.SessionID)) })
	type export struct {
		inSession
		Format string `query:"format" enum:"md,html"`
	}
	onStored(s, "GET /kilogo/session/{sessionID}/export", "kilogo.export", "Get a session as a document",
		func(_ context.Context, f *hub.Folder, info api.Session, in export) (string, error) {
			return f.Export(info.ID, cmp.Or(in.Format, "md"))
		})
}

func listSessions(_ context.Context, f *hub.Folder, in sessionQuery) ([]api.Session, error) {
	sessions, err := f.Sessions(api.SessionQuery{Everywhere: in.Everywhere, Parent: in.Parent, Search: in.Search, Limit: in.Limit})
	return slices.DeleteFunc(sessions, func(each api.Session) bool { return each.Time.Updated < in.Start }), err
}

func withTerms(f *hub.Folder, sessionID string) (session, error) {
	info, err := f.Session(sessionID)
	if err != nil {
		return session{}, err
	}
	terms, err := f.Terms(sessionID)
	return session{info, terms}, err
}

func (s *Server) createSession(_ context.Context, in folderBody[newSession]) (session, error) {
	if in.Body.ParentID != "" {
		return session{}, route.Invalid("only the task tool starts a subagent's session; leave out parentID")
	}
	opened, err := s.Hub.Open(in.Directory, api.Target{Title: in.Body.Title})
	if err != nil {
		return session{}, err
	}
	defer opened.Done()
	if err := opened.Folder.SetTerms(opened.ID, in.Body.Terms); err != nil {
		return session{}, err
	}
	return withTerms(opened.Folder, opened.ID)
}

func updateSession(_ context.Context, f *hub.Folder, info api.Session, in sessionBody[sessionChange]) (session, error) {
	if in.Body.Permission != nil {
		terms, err := f.Terms(info.ID)
		if terms.Permission = *in.Body.Permission; err == nil {
			err = f.SetTerms(info.ID, terms)
		}
		if err != nil {
			return session{}, err
		}
	}
	if in.Body.Title != nil {
		if err := f.Rename(info.ID, *in.Body.Title); err != nil {
			return session{}, err
		}
	}
	return withTerms(f, info.ID)
}

func todos(_ context.Context, f *hub.Folder, info api.Session, _ inSession) ([]protocol.Todo, error) {
	_, messages, err := f.Messages(info.ID)
	for _, message := range slices.Backward(messages) {
		for _, part := range slices.Backward(message.Parts) {
			if list, ok := protocol.TodosOf(part); ok {
				return list, nil
			}
		}
	}
	return nil, err
}

type inMessage struct {
	inSession
	MessageID string `path:"messageID"`
}

func oneMessage(_ context.Context, f *hub.Folder, info api.Session, in inMessage) (protocol.Message, error) {
	snapshot, err := f.Snapshot(info.ID, "", 0)
	if i := slices.IndexFunc(snapshot.Messages, func(m protocol.Message) bool { return m.Info.ID == in.MessageID }); i >= 0 {
		return snapshot.Messages[i], nil
	}
	return protocol.Message{}, cmp.Or(err, refuse(http.StatusNotFound, "the session has no message %.80q", in.MessageID))
}
