package server

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

type messageInput struct {
	MessageID string `json:"messageID,omitempty"`
}

type diffQuery struct {
	inSession
	MessageID string `query:"messageID" desc:"The message that began a turn; default: every turn that is not undone"`
}

// revertedSession is what Kilo answers a revert with.
type revertedSession struct {
	api.Session
	Revert *messageInput `json:"revert,omitempty"`
}

func (s *Server) actionRoutes() {
	route.Add(s.routes, "POST /session/{sessionID}/fork", "session.fork", "Copy a session, up to before a message",
		func(_ context.Context, in sessionBody[messageInput]) (session, error) {
			fork, err := s.Hub.Open(in.Directory, api.Target{SessionID: in.SessionID, Fork: true, ForkBefore: in.Body.MessageID})
			if err != nil {
				return session{}, err
			}
			defer fork.Done()
			return withTerms(fork.Folder, fork.ID)
		})
	onStored(s, "GET /session/{sessionID}/diff", "session.diff", "Get what turns have changed", sessionDiff)
	onStored(s, "POST /session/{sessionID}/revert", "session.revert", "Undo files and conversation, to before a message's turn",
		func(_ context.Context, f *hub.Folder, info api.Session, in sessionBody[messageInput]) (revertedSession, error) {
			start, err := turnOf(f, info.ID, in.Body.MessageID)
			if err == nil {
				err = rewindAll(f, api.Rewind{SessionID: info.ID, MessageID: start})
			}
			return revertedSession{info, &messageInput{start}}, err
		})
	onStored(s, "POST /session/{sessionID}/unrevert", "session.unrevert", "Take the last revert back",
		func(_ context.Context, f *hub.Folder, info api.Session, _ inSession) (revertedSession, error) {
			return revertedSession{Session: info}, rewindAll(f, api.Rewind{SessionID: info.ID, Redo: true})
		})

	onStored(s, "GET /kilogo/session/{sessionID}/turn", "kilogo.turns", "List a session's turns, with the files that each changed",
		func(_ context.Context, f *hub.Folder, info api.Session, _ inSession) ([]api.Turn, error) {
			return f.Turns(info.ID)
		})
	type rewinding struct {
		api.Rewind
		SessionID string `json:"-"`
	}
	onStored(s, "POST /kilogo/session/{sessionID}/rewind", "kilogo.rewind", "Undo or redo files, the conversation or both",
		func(_ context.Context, f *hub.Folder, info api.Session, in sessionBody[rewinding]) (api.Rewound, error) {
			if in.Body.Rewind.SessionID = info.ID; !in.Body.Files && !in.Body.Conversation {
				return api.Rewound{}, route.Invalid("set files, conversation or both")
			}
			return rewind(f, in.Body.Rewind)
		})
}

// sessionDiff gives a file that several turns changed one entry, with their patches in order.
func sessionDiff(_ context.Context, f *hub.Folder, info api.Session, in diffQuery) (all []api.FileDiff, err error) {
	if in.MessageID != "" {
		return f.Diff(info.ID, in.MessageID)
	}
	turns, err := f.Turns(info.ID)
	places := map[string]int{}
	for _, turn := range turns {
		if turn.Undone || len(turn.Files) == 0 {
			continue
		}
		diffs, err := f.Diff(info.ID, turn.MessageID)
		if err != nil {
			return nil, err
		}
		for _, diff := range diffs {
			if i, seen := places[diff.File]; seen {
				all[i].Patch += diff.Patch
				all[i].Additions += diff.Additions
				all[i].Deletions += diff.Deletions
			} else {
				places[diff.File], all = len(all), append(all, diff)
			}
		}
	}
	return all, err
}

// turnOf returns the message that began the turn of any message, or with none the last turn.
func turnOf(f *hub.Folder, sessionID, messageID string) (string, error) {
	_, messages, err := f.Messages(sessionID)
	if err != nil {
		return "", err
	}
	reached := messageID == ""
	for _, message := range slices.Backward(messages) {
		if reached = reached || message.Info.ID == messageID; reached && message.StartsTurn() {
			return message.Info.ID, nil
		}
	}
	return "", refuse(http.StatusNotFound, "the session has no turn with the message %.80q", messageID)
}

func rewindAll(f *hub.Folder, request api.Rewind) error {
	request.Files, request.Conversation = true, true
	result, err := rewind(f, request)
	if len(result.Conflicts) > 0 {
		return refuse(http.StatusConflict, "nothing was changed, as that would overwrite later work: %s", strings.Join(result.Conflicts, ", "))
	}
	if len(result.Left) > 0 {
		f.Publish(protocol.Noticed, protocol.NoticeEvent{
			Origin: protocol.Origin{SessionID: request.SessionID}, Warning: true, Text: "not restored: " + strings.Join(result.Left, ", "),
		})
	}
	return err
}

// rewind tells the other clients what has left the conversation, or has come back to it.
func rewind(f *hub.Folder, request api.Rewind) (api.Rewound, error) {
	_, before, err := f.Messages(request.SessionID)
	if err != nil {
		return api.Rewound{}, err
	}
	result, err := f.Rewind(request)
	if err != nil || len(result.Conflicts) > 0 {
		return result, err
	}
	_, after, err := f.Messages(request.SessionID)
	if err != nil {
		return result, err
	}
	from, shared := protocol.Origin{SessionID: request.SessionID}, min(len(before), len(after))
	for _, message := range before[shared:] {
		f.Publish(protocol.MessageRemoved, protocol.RemovalEvent{Origin: from, MessageID: message.Info.ID})
	}
	for _, message := range after[shared:] {
		f.Publish(protocol.MessageUpdated, protocol.MessageEvent{Origin: from, Info: message.Info})
		for _, part := range message.Parts {
			f.Publish(protocol.PartUpdated, protocol.PartEvent{Origin: from, Part: protocol.PartOf(part), Time: api.Now()})
		}
	}
	f.Publish(protocol.Rewound, from)
	return result, nil
}
