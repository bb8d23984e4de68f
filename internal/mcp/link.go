package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/internal/mcp/oauth"
	"kilogo/internal/rest"
)

const (
	maxMessage = 64 << 20
	// Later versions begin with a request on which many older servers hang or exit, so they are
	// tried second.
	handshakeVersion = "2025-11-25"
	farewell         = 500 * time.Millisecond // for a server to end in good order
)

// link is one connection to a server.
type link struct {
	session *sdk.ClientSession
	catalog catalog  // as it was at first
	process *process // nil for a remote server
	life    context.Context
	lose    context.CancelCauseFunc
}

func (s *server) connect(ctx context.Context) (*link, error) {
	limit := s.timeout(defaultStartTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not start within %v; if it needs longer, raise its timeout", limit))
	defer cancel()
	l, err := s.attempt(ctx, s.settings.Transport, handshakeVersion)
	mayRetry := func() bool {
		_, unreachable := errors.AsType[*url.Error](err)
		return l == nil && ctx.Err() == nil && !needsSignIn(err) && !unreachable
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && mayRetry() && (!s.settings.Local() ||
		refusal.Code == jsonrpc.CodeMethodNotFound || refusal.Code == sdk.CodeUnsupportedProtocolVersion) {
		l, _ = s.attempt(ctx, s.settings.Transport, "") // the first failure says more
	}
	if mayRetry() && !s.settings.Local() && s.settings.Transport == "" {
		var second error
		l, second = s.attempt(ctx, "sse", handshakeVersion)
		if needed, ok := errors.AsType[*oauth.Needed](second); ok {
			err = needed
		}
	}
	if l != nil {
		return l, nil
	}
	if needed, ok := errors.AsType[*oauth.Needed](err); ok {
		return nil, needed
	}
	return nil, err
}

func (s *server) attempt(ctx context.Context, kind, version string) (l *link, err error) {
	l = &link{}
	l.life, l.lose = context.WithCancelCause(context.Background())
	var transport sdk.Transport
	if s.settings.Local() {
		if l.process, err = s.spawn(); err == nil {
			transport = l.process.transport()
		}
	} else {
		transport, err = s.remote(kind)
	}
	if err == nil {
		// The SDK may be stuck in a write, which only closing the link ends.
		l.session, err = rest.Await(ctx, func() (*sdk.ClientSession, error) {
			return s.client().Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		})
	}
	if err == nil {
		l.catalog, err = s.list(ctx, l.session)
	}
	if err == nil {
		return l, nil
	}
	if err = cmp.Or(context.Cause(ctx), err); l.process != nil && !errors.Is(err, context.Canceled) {
		err = l.process.explain(err)
	}
	l.lose(err)
	s.hub.fault(l.close())
	return nil, err
}

func (s *server) client() *sdk.Client {
	client := sdk.NewClient(&sdk.Implementation{Name: "kilogo", Version: s.hub.options.Version}, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{
			RootsV2:     &sdk.RootCapabilities{}, //nolint:staticcheck // servers for files still find their folder by it
			Elicitation: &sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}},
		},
		ElicitationHandler:       s.elicit,
		ToolListChangedHandler:   func(context.Context, *sdk.ToolListChangedRequest) { s.markStale() },
		PromptListChangedHandler: func(context.Context, *sdk.PromptListChangedRequest) { s.markStale() },
	})
	root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.cfg.Root), "/")}
	client.AddRoots(&sdk.Root{URI: root.String(), Name: filepath.Base(s.cfg.Root)}) //nolint:staticcheck // as above
	return client
}

func (s *server) remote(kind string) (sdk.Transport, error) {
	account, err := oauth.NewAccount(s.cfg, s.name, s.hub.options.Warn, s.hub.options.Secret)
	if err != nil {
		return nil, err
	}
	if kind == "sse" {
		return &sdk.SSEClientTransport{Endpoint: s.settings.URL, HTTPClient: account.Client(), MaxEventSize: maxMessage}, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: s.settings.URL, HTTPClient: account.Client(), MaxEventSize: maxMessage}, nil
}

func (l *link) close() error {
	if l.session != nil {
		ctx, cancel := context.WithTimeout(context.Background(), farewell)
		defer cancel()
		_, _ = rest.Await(ctx, func() (any, error) { return nil, l.session.Close() }) // the server may be gone
	}
	if l.process == nil {
		return nil
	}
	return l.process.close(l.session != nil)
}
