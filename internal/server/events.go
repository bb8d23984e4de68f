package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"kilogo/internal/server/journal"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

const heartbeatInterval = 10 * time.Second

type resumption struct {
	After string `query:"after" desc:"The id of the last event that was seen; the header Last-Event-ID outranks it"`
}

func (s *Server) eventRoutes() {
	type folderStream struct {
		inFolder
		resumption
	}
	route.Stream[folderStream, protocol.Event](s.routes, "GET /event", "event.subscribe", "Follow a folder's events",
		func(w http.ResponseWriter, r *http.Request, in folderStream) error {
			dir, err := s.Hub.Resolve(in.Directory)
			if err == nil {
				s.stream(w, r, dir, in.After)
			}
			return err
		})
	route.Stream[resumption, protocol.GlobalEvent](s.routes, "GET /global/event", "global.event", "Follow every folder's events",
		func(w http.ResponseWriter, r *http.Request, in resumption) error {
			s.stream(w, r, "", in.After)
			return nil
		})
}

// stream sends one folder's events, or with no dir all, each wrapped with its folder.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, dir, after string) {
	reader := s.Hub.Events.Follow(cmp.Or(r.Header.Get("Last-Event-ID"), after))
	defer reader.Close()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")

	place, beat := reader.Start, time.Now().Add(heartbeatInterval)
	out := appendSignal(nil, place, protocol.Connected, dir == "")
	for {
		if len(out) > 0 {
			if send(w, out) != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
			out, beat = nil, time.Now().Add(heartbeatInterval)
		}
		quiet, stop := context.WithDeadline(ctx, beat)
		entries, gap := reader.Next(quiet)
		stop()
		for _, entry := range entries {
			if place = entry.ID; dir == "" || entry.Directory == "" || entry.Directory == dir {
				out = appendEvent(out, entry, dir == "")
			}
		}
		switch {
		case gap != "":
			place, out = gap, appendSignal(out, gap, protocol.Gap, dir == "")
		case entries == nil && ctx.Err() != nil:
			return
		case out == nil && time.Now().After(beat):
			out = appendSignal(out, place, protocol.Heartbeat, dir == "")
		}
	}
}

// appendSignal adds an event about the stream itself. Its id is the place that the stream has reached.
func appendSignal(out []byte, id, name string, wrapped bool) []byte {
	return appendEvent(out, journal.Entry{ID: id, Data: fmt.Appendf(nil, `{"id":%q,"type":%q,"properties":{}}`, id, name)}, wrapped)
}

func appendEvent(out []byte, entry journal.Entry, wrapped bool) []byte {
	switch {
	case !wrapped:
		return fmt.Appendf(out, "id: %s\ndata: %s\n\n", entry.ID, entry.Data)
	case entry.Directory == "":
		return fmt.Appendf(out, "id: %s\ndata: {\"payload\":%s}\n\n", entry.ID, entry.Data)
	}
	directory, _ := protocol.Encode(entry.Directory) // a string always encodes
	return fmt.Appendf(out, "id: %s\ndata: {\"directory\":%s,\"payload\":%s}\n\n", entry.ID, directory, entry.Data)
}
