package server

import (
	"context"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
)

func (s *Server) sandboxRoutes() {
	onFolder(s, "GET /sandbox/support", "sandbox.support", "Whether a sandbox can start here",
		func(_ context.Context, f *hub.Folder, _ inFolder) (api.SandboxSupport, error) {
			return f.Support(""), nil
		})
	onStored(s, "GET /session/{sessionID}/sandbox", "sandbox.status", "Whether a session's commands are confined",
		func(_ context.Context, f *hub.Folder, info api.Session, _ inSession) (protocol.SandboxStatus, error) {
			return sandboxStatus(f, info.ID), nil
		})
	onSession(s, "POST /session/{sessionID}/sandbox/toggle", "sandbox.toggle", "Switch a session's sandbox on or off, until the server stops",
		func(_ context.Context, session *hub.Session, _ inSession) (protocol.SandboxStatus, error) {
			if err := session.Folder.ToggleSandbox(session.ID); err != nil {
				return protocol.SandboxStatus{}, err
			}
			status := sandboxStatus(session.Folder, session.ID)
			session.Folder.Publish(protocol.SandboxChanged, protocol.SandboxEvent{Origin: protocol.Origin{SessionID: session.ID}, SandboxStatus: status})
			return status, nil
		})

	onSession(s, "GET /kilogo/session/{sessionID}/sandbox", "kilogo.sandbox", "What holds in a session's sandbox, and its log; starts it",
		func(_ context.Context, session *hub.Session, _ inSession) (api.Sandbox, error) {
			return session.Folder.Sandbox(session.ID)
		})
	onSession(s, "POST /kilogo/session/{sessionID}/sandbox/grant", "kilogo.grant", "Widen a session's sandbox",
		func(_ context.Context, session *hub.Session, in sessionBody[protocol.Grant]) (bool, error) {
			return done(session.Folder.Grant(session.ID, in.Body.Kind, in.Body.Target))
		})
	onSession(s, "POST /kilogo/session/{sessionID}/sandbox/forward", "kilogo.forward", "Get a URL for a port in a session's sandbox",
		func(_ context.Context, session *hub.Session, in sessionBody[protocol.Forward]) (string, error) {
			return session.Folder.Forward(session.ID, in.Body.Port)
		})
}

func sandboxStatus(f *hub.Folder, sessionID string) protocol.SandboxStatus {
	return protocol.SandboxStatus{Version: api.Now(), SandboxSupport: f.Support(sessionID), Directory: f.Directory}
}
