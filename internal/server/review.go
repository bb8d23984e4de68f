package server

import (
	"context"
	"path/filepath"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

type acceptance struct {
	Accept      []string `json:"accept" desc:"Ids of files and hunks. All else is rejected, and with none the approval is"`
	Message     string   `json:"message,omitempty" desc:"What to tell the model"`
	Interactive bool     `json:"interactive,omitempty" desc:"As in permission.reply"`
}

type reviewQuery struct {
	inSession
	Path string `query:"path" desc:"Only this file"`
}

func (s *Server) reviewRoutes() {
	route.Add(s.routes, "GET /kilogo/permission/{requestID}/review", "kilogo.proposed", "Get what an edit that waits for approval would change",
		func(_ context.Context, in inRequest) (api.Review, error) { return s.Hub.Proposed(in.RequestID) })
	route.Add(s.routes, "POST /kilogo/permission/{requestID}/review", "kilogo.choose", "Approve some of an edit's files and hunks",
		func(_ context.Context, in requestBody[acceptance]) (bool, error) {
			return done(s.Hub.AnswerInPart(in.RequestID, in.Body.Accept, protocol.PermissionReply{Message: in.Body.Message, Interactive: in.Body.Interactive}))
		})
	onStored(s, "GET /kilogo/session/{sessionID}/review", "kilogo.undecided", "Get a session's changes that are neither accepted nor rejected",
		func(_ context.Context, f *hub.Folder, info api.Session, in reviewQuery) (api.Review, error) {
			if in.Path != "" && !filepath.IsAbs(in.Path) {
				in.Path = filepath.Join(f.Directory, in.Path)
			}
			return f.Undecided(info.ID, in.Path)
		})
	onStored(s, "POST /kilogo/session/{sessionID}/review", "kilogo.decide", "Accept and reject files and hunks, all or nothing",
		func(_ context.Context, f *hub.Folder, info api.Session, in sessionBody[api.Verdict]) (api.Review, error) {
			return reviewed(f, info.ID, f.Decide(info.ID, in.Body))
		})
	onStored(s, "POST /kilogo/session/{sessionID}/review/undo", "kilogo.undecide", "Take the last verdict back",
		func(_ context.Context, f *hub.Folder, info api.Session, _ inSession) (api.Review, error) {
			return reviewed(f, info.ID, f.Undecide(info.ID))
		})
}

// reviewed tells the other clients of a verdict, and returns what is left.
func reviewed(f *hub.Folder, sessionID string, err error) (api.Review, error) {
	if err != nil {
		return api.Review{}, err
	}
	f.Publish(protocol.Reviewed, protocol.Origin{SessionID: sessionID})
	return f.Undecided(sessionID, "")
}
