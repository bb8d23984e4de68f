package egress

import (
	"context"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

const (
	mostConnections  = 2048
	longestHeader    = 64 << 10
	handshakeTimeout = 30 * time.Second
	dialTimeout      = 30 * time.Second
)

// DialFunc connects to an address, as net.Dialer's DialContext does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Options says what a Proxy lets through. The zero value lets nothing through.
type Options struct {
	Allowed  []Host
	AllowAll bool   // every public host; other addresses still need a grant
	Token    string // if set, clients must give it as their password
	Hint     string // how to ask for a host, added to refusals
	// Ask is called once for all the connections that wait for an entry, and its context ends when
	// none waits any more. If nil, they are refused at once.
	Ask func(ctx context.Context, entry Host) Answer
	// OnEvent is called, from many goroutines, before the client learns of the outcome.
	OnEvent func(Event)
	// Getenv reads the user's own proxy variables. If nil, there are none.
	Getenv func(string) string

	// These are the system's if nil.
	Resolve      func(ctx context.Context, name string) ([]netip.Addr, error)
	Dial         DialFunc
	MachineAddrs func() ([]netip.Addr, error)
}

// Event is a connection or request that was let through or refused.
type Event struct {
	Host    Host
	Allowed bool
	Reason  string // of a refusal, as in "it is not a granted host"
	Grant   Host   // the entry that would lift a refusal; zero if none would
}

// Proxy speaks HTTP, CONNECT and SOCKS5 on one port.
type Proxy struct {
	opts    Options
	gate    gate
	slots   chan struct{}
	web     *http.Server
	direct  *http.Transport
	chained *http.Transport
	life    context.Context
	end     context.CancelFunc
}

// New returns a proxy. It starts nothing.
func New(opts Options) *Proxy {
	if opts.OnEvent == nil {
		opts.OnEvent = func(Event) {}
	}
	if opts.Getenv == nil {
		opts.Getenv = func(string) string { return "" }
	}
	if opts.Resolve == nil {
		opts.Resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	if opts.Dial == nil {
		opts.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	if opts.MachineAddrs == nil {
		opts.MachineAddrs = machineAddrs
	}
	p := &Proxy{opts: opts, slots: make(chan struct{}, mostConnections)}
	p.gate = gate{ask: opts.Ask, recent: map[Host]recentAnswer{}, questions: map[Host]*question{}}
	p.life, p.end = context.WithCancel(context.Background())
	p.setUpHTTP()
	p.Grant(opts.Allowed...)
	return p
}

// Grant lets connections to hosts through from now on, also those that are waiting.
func (p *Proxy) Grant(hosts ...Host) { p.gate.grant(hosts...) }

// Serve answers the connections that l accepts, until l or the proxy is closed.
func (p *Proxy) Serve(l net.Listener) error {
	return accept(p.life, l, func(conn net.Conn) {
		select {
		case p.slots <- struct{}{}:
			go func() {
				defer func() { <-p.slots }()
				p.serveConn(conn)
			}()
		default:
			writeStatus(conn, http.StatusServiceUnavailable, fmt.Sprintf("The sandbox's proxy has %d connections open, which is its limit.", cap(p.slots)))
			conn.Close()
		}
	})
}

// Close ends every listener, connection and open question.
func (p *Proxy) Close() error {
	p.end()
	p.direct.CloseIdleConnections()
	p.chained.CloseIdleConnections()
	return nil
}

func (p *Proxy) serveConn(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(p.life, func() { conn.Close() })()
	c := &client{Conn: conn}
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	switch first, err := c.peek(1); {
	case err != nil:
	case first[0] == socksVersion:
		p.serveSOCKS(c)
	default:
		p.serveHTTP(c, Host{})
	}
}

func (p *Proxy) accepts(password string) bool {
	return p.opts.Token == "" || subtle.ConstantTimeCompare([]byte(password), []byte(p.opts.Token)) == 1
}

// client is a connection from inside the sandbox, with what has been read ahead.
type client struct {
	net.Conn
	ahead []byte
}

func (c *client) Read(b []byte) (int, error) {
	if len(c.ahead) == 0 {
		return c.Conn.Read(b)
	}
	n := copy(b, c.ahead)
	c.ahead = c.ahead[n:]
	return n, nil
}

// peek returns the next n bytes, or as many as came, and leaves them to be read.
func (c *client) peek(n int) ([]byte, error) {
	more := make([]byte, max(n-len(c.ahead), 0))
	got, err := io.ReadFull(c.Conn, more)
	c.ahead = append(c.ahead, more[:got]...)
	return c.ahead[:min(n, len(c.ahead))], err
}

// watch returns a context that ends if the client hangs up before stop is called.
func (c *client) watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		if _, err := c.peek(1); err != nil {
			cancel()
		}
	})
	return ctx, func() {
		_ = c.SetReadDeadline(time.Now())
		watcher.Wait()
		_ = c.SetReadDeadline(time.Time{})
		cancel()
	}
}
