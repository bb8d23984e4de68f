package server

import (
	"context"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/route"
)

// inFolder is the input of a route that works on a folder.
type inFolder struct {
	Directory string `query:"directory" desc:"Default: the session's folder, else the server's"`
}

func (in inFolder) directory() string { return in.Directory }

// inSession is the input of a route that works on a session.
type inSession struct {
	inFolder
	SessionID string `path:"sessionID"`
}

func (in inSession) sessionID() string { return in.SessionID }

type folderBody[T any] struct {
	inFolder
	Body T
}

type sessionBody[T any] struct {
	inSession
	Body T
}

type folderInput interface{ directory() string }

type sessionInput interface {
	folderInput
	sessionID() string
}

// onFolder adds a route that gets its folder open.
func onFolder[In folderInput, Out any](s *Server, pattern, id, summary string, handle func(context.Context, *hub.Folder, In) (Out, error)) {
	route.Add(s.routes, pattern, id, summary, func(ctx context.Context, in In) (out Out, err error) {
		f, err := s.Hub.Folder(in.directory())
		if err != nil {
			return out, err
		}
		defer f.Done()
		return handle(ctx, f, in)
	})
}

// onStored adds a route that gets its session's heading. Another process may be driving the session.
func onStored[In sessionInput, Out any](s *Server, pattern, id, summary string, handle func(context.Context, *hub.Folder, api.Session, In) (Out, error)) {
	route.Add(s.routes, pattern, id, summary, func(ctx context.Context, in In) (out Out, err error) {
		f, info, err := s.Hub.Home(in.directory(), in.sessionID())
		if err != nil {
			return out, err
		}
		defer f.Done()
		return handle(ctx, f, info, in)
	})
}

// onSession adds a route that gets its session open.
func onSession[In sessionInput, Out any](s *Server, pattern, id, summary string, handle func(context.Context, *hub.Session, In) (Out, error)) {
	route.Add(s.routes, pattern, id, summary, func(ctx context.Context, in In) (out Out, err error) {
		session, err := s.Hub.Open(in.directory(), api.Target{SessionID: in.sessionID()})
		if err != nil {
			return out, err
		}
		defer session.Done()
		return handle(ctx, session, in)
	})
}

// done is the result of the many routes of Kilo's that answer true.
func done(err error) (bool, error) { return err == nil, err }
