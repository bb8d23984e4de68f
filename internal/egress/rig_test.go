package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kilogo/internal/testenv"
)

// Nothing is sent to this address, or to any other that the tests name: the rig's dialer knows only
// the rig's own listeners.
const publicIP = "1.2.3.4"

// rig is a proxy in a made-up network.
type rig struct {
	*Proxy
	t    testing.TB
	addr string

	mu      sync.Mutex
	dns     map[string][]string // other names are at publicIP
	servers map[string]string   // made-up address to real listener
	lookups []string
	dials   []string
	events  []Event
}

func hosts(t testing.TB, entries ...string) (list []Host) {
	t.Helper()
	for _, entry := range entries {
		host, err := ParseHost(entry)
		testenv.Must(t, err)
		list = append(list, host)
	}
	return list
}

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func newRig(t testing.TB, opts Options, allowed ...string) *rig {
	r := &rig{t: t, dns: map[string][]string{}, servers: map[string]string{}}
	opts.Allowed, opts.Resolve, opts.Dial = hosts(t, allowed...), r.resolve, r.dial
	opts.MachineAddrs = func() ([]netip.Addr, error) { return []netip.Addr{netip.MustParseAddr("5.6.7.8")}, nil }
	opts.OnEvent = func(e Event) { r.locked(func() { r.events = append(r.events, e) }) }
	r.Proxy = New(opts)
	l := listen(t)
	r.addr = l.Addr().String()
	go func() { _ = r.Serve(l) }()
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) name(name string, addrs ...string) { r.locked(func() { r.dns[name] = addrs }) }

func (r *rig) resolve(_ context.Context, name string) (addrs []netip.Addr, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lookups = append(r.lookups, name)
	texts, listed := r.dns[name]
	if !listed {
		texts = []string{publicIP}
	}
	for _, text := range texts {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	if addrs == nil {
		err = errors.New("no such host")
	}
	return addrs, err
}

const silent = "silent" // in place of a listener: the connection is never answered

func (r *rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var listener string
	r.locked(func() { r.dials, listener = append(r.dials, address), r.servers[address] })
	switch listener {
	case "":
		return nil, errors.New("connection refused")
	case silent:
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return new(net.Dialer).DialContext(ctx, network, listener)
}

func (r *rig) place(address, listener string) { r.locked(func() { r.servers[address] = listener }) }

// serve runs handle for each connection to the made-up address.
func (r *rig) serve(address string, handle func(net.Conn)) string {
	l := listen(r.t)
	r.place(address, l.Addr().String())
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return l.Addr().String()
}

// site runs a web server, with TLS on port 443.
func (r *rig) site(address string, handler http.HandlerFunc) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if strings.HasSuffix(address, ":443") {
		server.StartTLS()
	} else {
		server.Start()
	}
	r.t.Cleanup(server.Close)
	r.place(address, server.Listener.Addr().String())
}

func greeter(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "hello from %s%s%s", r.Host, r.RequestURI, r.Header.Get("Proxy-Authorization"))
}

func (r *rig) withSites() *rig {
	r.site(publicIP+":80", greeter)
	r.site(publicIP+":443", greeter)
	return r
}

func (r *rig) client(scheme string, user *url.Userinfo) *http.Client {
	transport := &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: scheme, Host: r.addr, User: user}),
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: time.Minute}
}

// get returns the page, or the error's text.
func get(client *http.Client, address string) string {
	response, err := client.Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (r *rig) get(address string) string { return get(r.client("http", nil), address) }

type rawConn struct {
	*net.TCPConn
	in *bufio.Reader
}

func send(t testing.TB, address, text string) rawConn {
	conn, err := net.Dial("tcp", address)
	testenv.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testenv.Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	testenv.Must(t, err)
	return rawConn{conn.(*net.TCPConn), bufio.NewReader(conn)}
}

func connectTo(target string) string { return "CONNECT " + target + " HTTP/1.1\r\nHost: x\r\n\r\n" }

// status reads the head of a response and returns its first line.
func (c rawConn) status() string {
	status, err := c.in.ReadString('\n')
	for line := status; err == nil && line != "\r\n"; {
		line, err = c.in.ReadString('\n')
	}
	return status
}

func (c rawConn) rest() string {
	rest, _ := io.ReadAll(c.in)
	return string(rest)
}

func (r *rig) open(target string) rawConn {
	r.t.Helper()
	conn := send(r.t, r.addr, connectTo(target))
	contains(r.t, conn.status(), " 200 ")
	return conn
}

func contains(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want it to hold %q", got, want)
		}
	}
}

func (r *rig) expectTraffic(lookups, dials []string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.lookups, lookups) || !slices.Equal(r.dials, dials) {
		r.t.Errorf("looked up %v and dialled %v, want %v and %v", r.lookups, r.dials, lookups, dials)
	}
}

func (r *rig) lastEvent() (e Event) {
	r.locked(func() { e = r.events[len(r.events)-1] })
	return e
}

// echoAtEnd answers only once the client has finished, which needs a half-close to get through.
func echoAtEnd(conn net.Conn) {
	all, _ := io.ReadAll(conn)
	_, _ = conn.Write(all)
}
