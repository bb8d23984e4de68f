package server

import (
	"context"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

type inRequest struct {
	RequestID string `path:"requestID"`
}

type requestBody[T any] struct {
	inRequest
	Body T
}

type overview struct {
	Statuses    map[string]protocol.SessionStatus `json:"statuses" desc:"Of the sessions that are in a turn"`
	Permissions []protocol.PermissionRequest      `json:"permissions"`
	Questions   []protocol.QuestionRequest        `json:"questions"`
	LastEventID string                            `json:"lastEventID"`
}

// requestRoutes are about what waits for the user.
func (s *Server) requestRoutes() {
	onFolder(s, "GET /permission", "permission.list", "List the approvals that wait",
		func(_ context.Context, f *hub.Folder, _ inFolder) ([]protocol.PermissionRequest, error) {
			permissions, _ := s.Hub.Waiting(f.Directory)
			return permissions, nil
		})
	route.Add(s.routes, "POST /permission/{requestID}/reply", "permission.reply", "Answer an approval",
		func(_ context.Context, in requestBody[protocol.PermissionReply]) (bool, error) {
			return done(s.Hub.Answer(in.RequestID, in.Body))
		})
	type response struct {
		inSession
		PermissionID string `path:"permissionID"`
		Body         struct {
			Response api.Answer `json:"response" enum:"once,always,reject"`
		}
	}
	route.Add(s.routes, "POST /session/{sessionID}/permissions/{permissionID}", "permission.respond", "Answer an approval, in the SDK's older way",
		func(_ context.Context, in response) (bool, error) {
			return done(s.Hub.Answer(in.PermissionID, protocol.PermissionReply{Reply: in.Body.Response}))
		})
	onFolder(s, "GET /question", "question.list", "List the questions that wait",
		func(_ context.Context, f *hub.Folder, _ inFolder) ([]protocol.QuestionRequest, error) {
			_, questions := s.Hub.Waiting(f.Directory)
			return questions, nil
		})
	route.Add(s.routes, "POST /question/{requestID}/reply", "question.reply", "Answer a question",
		func(_ context.Context, in requestBody[protocol.QuestionReply]) (bool, error) {
			return done(s.Hub.Reply(in.RequestID, in.Body.Answers))
		})
	route.Add(s.routes, "POST /question/{requestID}/reject", "question.reject", "Dismiss a question",
		func(_ context.Context, in inRequest) (bool, error) { return done(s.Hub.Reply(in.RequestID, nil)) })

	route.Add(s.routes, "GET /kilogo/overview", "kilogo.overview", "What runs and what waits, in every folder",
		func(context.Context, route.None) (overview, error) {
			all := overview{LastEventID: s.Hub.Events.Latest()}
			all.Statuses = s.Hub.Statuses("")
			all.Permissions, all.Questions = s.Hub.Waiting("")
			return all, nil
		})
}
