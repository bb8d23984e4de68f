// Package server is the HTTP front end: the core of Kilo's API, and under /kilogo what kilogo adds.
package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/server/route"
)

const (
	maxBodyBytes = 48 << 20
	readTimeout  = 2 * time.Minute
	// writeTimeout is for one write. It ends the connection of a client that has stopped reading.
	writeTimeout = 30 * time.Second
)

// Options say what a Server serves, and to whom.
type Options struct {
	Hub *hub.Hub
	// Manager returns the Agent Manager of the hub's own folder.
	Manager func() (api.Manager, error)
	// Pages, if set, answers GET / and GET /assets/... for anyone: they are what signs a browser in.
	Pages   http.Handler
	Version string
	// SettingsSchema returns the JSON Schema of a configuration file.
	SettingsSchema func() ([]byte, error)
	// HoldUnsaved keeps files from being written until release is called.
	HoldUnsaved func(paths []string) (release func(), err error)
	// KiloSources returns the places that hold data of Kilo's.
	KiloSources func() []string

	Username, Password string
	// Names are what a Host header may call the server, besides localhost and IP addresses.
	Names []string
	// Origins are the sites whose pages may call the server, besides its own.
	Origins []string
}

// Server is an http.Handler.
type Server struct {
	Options
	routes   *route.Table
	tokens   tokens
	guessing sync.Mutex
	closing  context.Context
	close    context.CancelFunc
}

// New returns a server.
func New(options Options) *Server {
	s := &Server{Options: options}
	s.closing, s.close = context.WithCancel(context.Background())
	s.routes = &route.Table{Mux: http.NewServeMux(), Reply: s.reply}
	s.sessionRoutes()
	s.promptRoutes()
	s.actionRoutes()
	s.requestRoutes()
	s.sandboxRoutes()
	s.projectRoutes()
	s.settingsRoutes()
	s.languageRoutes()
	s.providerRoutes()
	s.fileRoutes()
	s.indexRoutes()
	s.editorRoutes()
	s.reviewRoutes()
	s.mcpRoutes()
	s.speechRoutes()
	s.jobRoutes()
	s.eventRoutes()
	s.browserRoutes()
	document := sync.OnceValue(s.describe)
	route.Add(s.routes, "GET /doc", "doc", "This document", func(context.Context, route.None) (any, error) { return document(), nil })
	s.routes.Mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.reply(w, r, nil, refuse(http.StatusNotFound, "kilogo has no route %.10s %.200s; see /doc", r.Method, r.URL.Path))
	})
	return s
}

// OpenAPI returns the document that a server of this version has at /doc.
func OpenAPI(version string) any { return New(Options{Version: version}).describe() }

func (s *Server) describe() any {
	return s.routes.OpenAPI(route.Description{
		Title: "kilogo", Version: s.Version, Error: reflect.TypeFor[api.Error](),
		Unions: map[reflect.Type]map[string]reflect.Type{reflect.TypeFor[protocol.Event](): protocol.Properties()},
		Enums: map[reflect.Type][]string{
			reflect.TypeFor[api.Role]():       texts(api.User, api.Assistant),
			reflect.TypeFor[api.ToolStatus](): texts(api.Running, api.Completed, api.Failed),
			reflect.TypeFor[api.PartType](): texts(api.TextPart, api.ReasoningPart, api.FilePart, api.ToolPart,
				api.StepStartPart, api.StepFinishPart, api.CompactionPart),
			reflect.TypeFor[api.MCPStatus](): texts(api.MCPStarting, api.MCPConnected, api.MCPDisabled, api.MCPFailed, api.MCPNeedsAuth),
			reflect.TypeFor[api.JobState](): texts(api.JobQueued, api.JobPreparing, api.JobWorking, api.JobWaiting, api.JobDone,
				api.JobFailed, api.JobStopped, api.JobConflicted, api.JobMerged, api.JobDiscarded),
		},
	})
}

func texts[T ~string](values ...T) []string {
	return convert(values, func(v T) string { return string(v) })
}

func convert[From, To any](all []From, one func(From) To) []To {
	converted := make([]To, len(all))
	for i, each := range all {
		converted[i] = one(each)
	}
	return converted
}

// Serve answers on listener until ctx ends. It then calls stop, which is to end the turns, so that
// clients hear how they ended before their connections close.
func (s *Server) Serve(ctx context.Context, listener net.Listener, stop func() error) error {
	web := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: readTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	err = errors.Join(err, stop())
	s.close()
	patience, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if web.Shutdown(patience) != nil {
		err = errors.Join(err, web.Close())
	}
	return err
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, result any, err error) {
	status := http.StatusOK
	if err != nil {
		status, result = failure(r, err)
	}
	if result == (route.None{}) {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	data, err := protocol.Encode(result)
	if err != nil {
		s.reply(w, r, nil, refuse(http.StatusInternalServerError, "cannot encode the reply: %v", err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = send(w, []byte(s.Hub.Mask(string(data)))) // a client that has gone needs no answer
}

// send writes in pieces, so that the timeout bounds a client's silence and not its speed.
func send(w http.ResponseWriter, data []byte) error {
	const pieceBytes = 256 << 10
	control := http.NewResponseController(w)
	for len(data) > 0 {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // the write reports a closed connection
		n, err := w.Write(data[:min(len(data), pieceBytes)])
		if err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

// failure returns an error's status, and its body in Kilo's form.
func failure(r *http.Request, err error) (status int, body *api.Error) {
	is := func(kinds ...error) bool {
		for _, kind := range kinds {
			if errors.Is(err, kind) {
				return true
			}
		}
		return false
	}
	refused, isRefusal := errors.AsType[*refusal](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case isRefusal:
		status = refused.status
	case tooLarge:
		status = http.StatusRequestEntityTooLarge
	case is(api.ErrNoSession, fs.ErrNotExist):
		status = http.StatusNotFound
	case is(api.ErrInUse, api.ErrInTurn, api.ErrUnmerged, api.ErrUnsaved, api.ErrOutdated, fs.ErrExist):
		status = http.StatusConflict
	case is(api.ErrNoChanges):
		return http.StatusUnprocessableEntity, api.NewError("CommitMessageNoChangesError", err.Error())
	case is(fs.ErrPermission):
		status = http.StatusForbidden
	case is(hub.ErrClosed):
		status = http.StatusServiceUnavailable
	case is(fs.ErrInvalid) || r.Method != http.MethodGet:
		status = http.StatusBadRequest
	default:
		status = http.StatusInternalServerError
	}
	if known, ok := errors.AsType[*api.Error](err); ok {
		return status, known
	}
	return status, api.NewError(errorName(status), err.Error())
}

func errorName(status int) api.ErrorName {
	switch status {
	case http.StatusUnauthorized:
		return "UnauthorizedError"
	case http.StatusForbidden:
		return "ForbiddenError"
	case http.StatusNotFound:
		return "NotFoundError"
	case http.StatusConflict:
		return "ConflictError"
	case http.StatusInternalServerError, http.StatusServiceUnavailable:
		return api.UnknownError
	}
	return "BadRequest"
}
