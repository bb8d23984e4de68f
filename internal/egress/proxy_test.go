package egress

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

func TestGrantedHostsAreReachedByEveryProtocol(t *testing.T) {
	r := newRig(t, Options{Token: "secret"}, "*.good.test").withSites()
	for _, scheme := range []string{"http", "socks5"} {
		for _, address := range []string{"http://www.good.test/a?b;c", "https://www.good.test/a?b;c"} {
			if got := get(r.client(scheme, url.UserPassword("any", "secret")), address); got != "hello from www.good.test/a?b;c" {
				t.Errorf("%s by %s: %s", address, scheme, got)
			}
			for _, user := range []*url.Userinfo{nil, url.UserPassword("secret", "wrong")} {
				if got := get(r.client(scheme, user), address); strings.Contains(got, "hello") {
					t.Errorf("%s by %s was reached as %v", address, scheme, user)
				}
			}
		}
	}
	if got, want := r.lastEvent(), (Event{Host: Host{Name: "www.good.test", Port: 443}, Allowed: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARefusalExplainsItselfAndLeaksNothing(t *testing.T) {
	r := newRig(t, Options{Hint: "Call request_access."}, "good.test").withSites()
	for _, address := range []string{"http://data.bad.test/", "https://data.bad.test/"} {
		contains(t, r.get(address), "Sandbox policy blocked", `the host "data.bad.test"`, "Call request_access.")
		contains(t, get(r.client("socks5", nil), address), "not allowed")
	}
	contains(t, r.get("http://good.test:8080/"), `the host "good.test:8080"`)
	if e := r.lastEvent(); e.Allowed || e.Grant.String() != "good.test:8080" {
		t.Errorf("got %+v", e)
	}
	r.expectTraffic(nil, nil)
	r.Grant(hosts(t, "data.bad.test")...)
	contains(t, r.get("https://DATA.bad.test./"), "hello")
	r.expectTraffic([]string{"data.bad.test"}, []string{publicIP + ":443"})
}

func TestAFailureIsNotBlamedOnPolicy(t *testing.T) {
	r := newRig(t, Options{}, "*.good.test")
	r.name("gone.good.test")
	contains(t, r.get("https://gone.good.test/"), "The sandbox allows gone.good.test:443", "no such host")
	contains(t, r.get("http://down.good.test/"), "The sandbox allows down.good.test:80", "connection refused")
}

func TestEachRequestOnAConnectionIsChecked(t *testing.T) {
	r := newRig(t, Options{}, "good.test").withSites()
	got := send(t, r.addr, "GET http://good.test/1 HTTP/1.1\r\nHost: bad.test\r\n\r\n"+
		"GET http://bad.test/2 HTTP/1.1\r\nHost: good.test\r\n\r\n"+
		"GET /3 HTTP/1.1\r\nHost: good.test\r\nConnection: close\r\n\r\n").rest()
	contains(t, got, "hello from good.test/1", "403 Forbidden", "400 Bad Request")
	got += send(t, r.addr, connectTo("good.test:80")+"GET /4 HTTP/1.1\r\nHost: good.test\r\n\r\n"+
		"GET /5 HTTP/1.1\r\nHost: bad.test\r\nConnection: close\r\n\r\n").rest()
	contains(t, got, "hello from good.test/4", "a request inside the tunnel was for bad.test:80")
	if strings.Count(got, "hello") != 2 {
		t.Errorf("too much got through: %s", got)
	}
}

func TestUploadsAndUpgradesPass(t *testing.T) {
	r := newRig(t, Options{}, "good.test")
	r.site(publicIP+":80", func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Upgrade") == "" {
			body, _ := io.ReadAll(req.Body)
			_, _ = w.Write(body)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.CopyN(conn, conn, 5)
	})
	upload := strings.Repeat(rand.Text(), 100_000)
	response, err := r.client("http", nil).Post("http://good.test/", "text/plain", strings.NewReader(upload))
	testenv.Must(t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != upload {
		t.Errorf("%d of %d bytes came back", len(body), len(upload))
	}
	conn := send(t, r.addr, "GET http://good.test/ HTTP/1.1\r\nHost: good.test\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
	contains(t, conn.status(), " 101 ")
	_, _ = io.WriteString(conn, "ping\n")
	line, _ := conn.in.ReadString('\n')
	contains(t, line, "ping")
}

func TestNonPublicAddressesNeedTheirOwnGrant(t *testing.T) {
	for addr, grant := range map[string]string{
		"10.0.0.5": "10.0.0.5:80", "::ffff:10.0.0.5": "10.0.0.5:80", "64:ff9b::a00:5": "[64:ff9b::a00:5]:80", "127.0.0.1": "localhost:80", "5.6.7.8": "5.6.7.8:80",
	} {
		for _, opts := range []Options{{}, {AllowAll: true}} {
			r := newRig(t, opts, "good.test", "10.0.0.5:22", "localhost:22")
			r.name("good.test", addr)
			contains(t, r.get("http://good.test/"), "not a public address", `"`+grant+`"`)
			contains(t, r.get("https://good.test/"), "not a public address")
			contains(t, r.get("http://"+grant+"/"), "policy blocked")
			r.expectTraffic([]string{"good.test", "good.test"}, nil)
			r.site(strings.Replace(grant, "localhost", "127.0.0.1", 1), greeter)
			r.Grant(hosts(t, grant)...)
			contains(t, r.get("http://good.test/"), "hello")
			contains(t, r.get("http://"+grant+"/"), "hello")
		}
	}
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	r := newRig(t, Options{}, "good.test").withSites()
	r.name("good.test", "10.0.0.5", "2600::1", "2600::2", publicIP)
	r.place("[2600::1]:443", silent)
	contains(t, r.get("https://good.test/"), "hello")
	r.expectTraffic([]string{"good.test"}, []string{"[2600::1]:443", "[2600::2]:443", publicIP + ":443"})
}

// hello returns a real client's first message, cut into records of the given size.
func hello(name string, size int) string {
	near, far := net.Pipe()
	defer far.Close()
	go func() { _ = tls.Client(near, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake() }()
	record := make([]byte, 16<<10)
	n, _ := far.Read(record)
	var out []byte
	for body := record[5:n]; len(body) > 0; {
		n := min(size, len(body))
		out = append(append(out, 22, 3, 1, byte(n>>8), byte(n)), body[:n]...)
		body = body[n:]
	}
	return string(out)
}

func TestTheOpeningOfATunnelIsChecked(t *testing.T) {
	const warning = "\x15\x03\x01\x00\x02\x01\x5a"
	r := newRig(t, Options{}, "good.test", "good.test:993", publicIP)
	r.serve(publicIP+":443", echoAtEnd)
	r.serve(publicIP+":993", echoAtEnd)
	for i, c := range []struct{ target, opening, refusal string }{
		{"good.test:443", hello("good.test", 9999) + "more", ""},
		{"good.test:443", hello("GOOD.test", 3), ""},
		{"good.test:443", "SSH-2.0-client\r\n", ""},
		{"good.test:993", "\x16\x00\x00\x00 not TLS", ""},
		{"good.test:993", hello("", 9999), ""},
		{publicIP + ":443", hello("any.test", 9999), ""},
		{"good.test:443", hello("bad.test", 9999), `another server, "bad.test"`},
		{"good.test:993", hello("bad.test", 3), "another server"},
		{"good.test:993", warning + hello("bad.test", 9999), "TLS greeting"},
		{"good.test:443", hello("", 9999), "named no server"},
		{"good.test:443", hello("good.test", 9999)[:99], "could not be read"},
		{"good.test:443", "GET / HTTP/1.1\r\nHost: bad.test\r\n\r\n", "neither TLS nor SSH"},
	} {
		for _, early := range []bool{false, true} {
			var conn rawConn
			if early {
				conn = send(t, r.addr, connectTo(c.target)+c.opening)
				contains(t, conn.status(), " 200 ")
			} else {
				conn = r.open(c.target)
				_, _ = io.WriteString(conn, c.opening)
			}
			_ = conn.CloseWrite()
			want := c.opening
			if c.refusal != "" {
				want = ""
			}
			if got := conn.rest(); got != want {
				t.Errorf("case %d: %d bytes came back, want %d", i, len(got), len(want))
			}
			contains(t, r.lastEvent().Reason, c.refusal)
		}
	}
}

func greetThenEcho(conn net.Conn) {
	_, _ = io.WriteString(conn, "SSH-2.0-server\n")
	echoAtEnd(conn)
}

func TestTheServerMaySpeakFirst(t *testing.T) {
	r := newRig(t, Options{}, "good.test:22")
	r.serve(publicIP+":22", greetThenEcho)
	line, _ := r.open("good.test:22").in.ReadString('\n')
	contains(t, line, "SSH-2.0-server")
}

func TestTunnel(t *testing.T) {
	r := newRig(t, Options{Token: "s:e/c", Hint: "Ask."}, "good.test:22")
	r.serve(publicIP+":22", greetThenEcho)
	via := (&url.URL{Scheme: "http", Host: r.addr, User: url.UserPassword("u", "s:e/c")}).String()
	input := strings.Repeat(rand.Text(), 500_000)
	var out bytes.Buffer
	testenv.Must(t, Tunnel(t.Context(), via, "good.test:22", strings.NewReader(input), &out))
	if out.String() != "SSH-2.0-server\n"+input {
		t.Errorf("%d bytes came back for %d", out.Len(), len(input))
	}
	want := `Sandbox policy blocked the connection to bad.test:22: it is not a granted host. It needs access to the host "bad.test:22". Ask.`
	if err := Tunnel(t.Context(), via, "bad.test:22", strings.NewReader(""), &out); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestForward(t *testing.T) {
	server := newRig(t, Options{}).serve("", greetThenEcho)
	l := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- Forward(ctx, l, func(context.Context) (net.Conn, error) { return net.Dial("tcp", server) })
	}()
	conn := send(t, l.Addr().String(), "query")
	testenv.Must(t, conn.CloseWrite())
	contains(t, conn.rest(), "SSH-2.0-server\nquery")

	idle := send(t, l.Addr().String(), "")
	_, err := idle.in.ReadString('\n')
	testenv.Must(t, err)
	cancel()
	testenv.Must(t, <-done)
	if _, err := idle.in.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("an open connection ended with %v", err)
	}
}

func TestLimits(t *testing.T) {
	r := newRig(t, Options{}, "good.test:22")
	r.serve(publicIP+":22", echoAtEnd)
	open := r.open("good.test:22")
	contains(t, send(t, r.addr, "GET http://good.test/ HTTP/1.1\r\nX: "+strings.Repeat("x", 80<<10)).status(), " 431 ")
	contains(t, send(t, r.addr, "CONNECT good.test HTTP/1.0\r\n\r\n").rest(), " 400 ", "host:port")
	contains(t, send(t, r.addr, "\x05\x01\x00\x05\x03\x00\x03\x09good.test\x00\x16").rest(), "\x05\x00\x05\x07")
	for range mostConnections - 1 {
		r.slots <- struct{}{}
	}
	contains(t, send(t, r.addr, "").status(), " 503 ", "limit")
	testenv.Must(t, r.Close())
	if _, err := open.in.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("an open connection ended with %v", err)
	}
}

// FuzzHandshake checks that whatever a client says, only the granted name is looked up.
func FuzzHandshake(f *testing.F) {
	f.Add(connectTo("good.test:443") + hello("good.test", 200))
	f.Add(connectTo("good.test:80") + "GET / HTTP/1.1\r\nHost: bad.test\r\n\r\n")
	f.Add("GET http://good.test@bad.test/ HTTP/1.1\r\nHost: good.test\r\n\r\n")
	f.Add("\x05\x01\x00\x05\x01\x00\x03\x09good.test\x01\xbbSSH-")
	f.Add("\x05\x01\x02\x01\x01u\x01p\x05\x01\x00\x01\x0a\x00\x00\x01\x00\x50")
	r := newRig(f, Options{}, "good.test")
	r.serve(publicIP+":443", echoAtEnd)
	f.Fuzz(func(t *testing.T, input string) {
		conn := send(t, r.addr, input[:min(len(input), 32<<10)])
		_ = conn.CloseWrite()
		conn.rest()
		r.locked(func() {
			for _, used := range append(r.lookups, r.dials...) {
				if used != "good.test" && used != publicIP+":80" && used != publicIP+":443" {
					t.Errorf("reached for %s", used)
				}
			}
			r.lookups, r.dials, r.events = nil, nil, nil
		})
	})
}
