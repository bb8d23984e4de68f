package hub

import (
	"io/fs"

	"kilogo/internal/api"
	"kilogo/internal/server/protocol"
)

func (h *Hub) waitingCall(id string) (pending[protocol.PermissionRequest], error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	found, ok := h.permissions[id]
	if !ok || found.request.Tool == nil {
		return found, api.Errorf(fs.ErrNotExist, "no edit waits for an answer to %.80q", id)
	}
	return found, nil
}

// Proposed returns what the call behind an approval would change.
func (h *Hub) Proposed(id string) (api.Review, error) {
	found, err := h.waitingCall(id)
	if err != nil {
		return api.Review{}, err
	}
	return found.folder.Proposed(found.request.SessionID, found.request.Tool.CallID)
}

// AnswerInPart approves only the files and hunks in accept, or with none rejects the call.
func (h *Hub) AnswerInPart(id string, accept []string, reply protocol.PermissionReply) error {
	if reply.Reply = api.Reject; len(accept) == 0 {
		return h.Answer(id, reply)
	}
	reply.Reply = api.Once
	found, err := h.waitingCall(id)
	if err == nil {
		err = mayAnswer(found.request, reply)
	}
	if err == nil {
		err = found.folder.Choose(found.request.SessionID, found.request.Tool.CallID, accept)
	}
	if err != nil {
		return err
	}
	if reply.Message != "" {
		found.folder.Steer(found.root, reply.Message)
	}
	return h.Answer(id, reply)
}

func mayAnswer(request protocol.PermissionRequest, reply protocol.PermissionReply) error {
	if request.Metadata.NeedsPerson && reply.Reply != api.Reject && !reply.Interactive {
		return api.Errorf(fs.ErrPermission, `only a person may approve this; show it to one, and send "interactive": true`)
	}
	return nil
}
