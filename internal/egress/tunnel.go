package egress

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// tunnel joins c to target, for CONNECT and SOCKS alike. Reply tells the client how that went.
func (p *Proxy) tunnel(c *client, target Host, reply func(error)) {
	_ = c.SetDeadline(time.Time{})
	waiting, stop := c.watch(p.life)
	err := p.admit(waiting, target)
	stop()
	if err != nil {
		reply(err)
		return
	}
	// Many sites share an address, and on this port each request names the one that it wants.
	if target.Port == 80 && !target.isAddress() {
		reply(nil)
		p.serveHTTP(c, target)
		return
	}
	server, err := p.connect(p.life, target)
	if reply(err); err != nil {
		return
	}
	relay(p.life, c.Conn, server, func() error {
		if reason := c.vetOpening(target); reason != "" {
			return p.refuse(target, Host{}, reason)
		}
		if len(c.ahead) == 0 {
			return nil
		}
		_, err := server.Write(c.ahead)
		return err
	})
}

// vetOpening returns why the client's first message may not go to target, or nothing if it may.
func (c *client) vetOpening(target Host) string {
	if target.isAddress() {
		return ""
	}
	// The wait for the first byte has no limit: the server may be the one to speak first.
	first, _ := c.peek(1)
	if len(first) == 0 {
		return ""
	}
	_ = c.SetReadDeadline(time.Now().Add(handshakeTimeout))
	defer func() { _ = c.SetReadDeadline(time.Time{}) }()
	startsWith := func(prefix string) bool {
		start, _ := c.peek(len(prefix))
		return string(start) == prefix
	}
	// Any kind of record counts, since servers skip some that come before the hello.
	const firstRecordType, lastRecordType = 20, 24
	isTLS := first[0] >= firstRecordType && first[0] <= lastRecordType && startsWith(string(first)+"\x03")
	if !isTLS {
		if target.Port == 443 && (first[0] != 'S' || !startsWith("SSH-")) {
			return "the client spoke neither TLS nor SSH"
		}
		return ""
	}
	asked, ok := c.serverName()
	name, _ := canonicalName(asked)
	switch {
	case !ok:
		return "the client's TLS greeting could not be read"
	case asked == "" && target.Port == 443:
		return "the client's TLS greeting named no server"
	case asked != "" && name != target.Name:
		return fmt.Sprintf("the client's TLS greeting named another server, %.300q", asked)
	}
	return ""
}

// serverName lets the TLS library read the hello, however it is split, and leaves it to be read again.
func (c *client) serverName() (name string, ok bool) {
	var seen bytes.Buffer
	reader := listenOnly{Conn: c.Conn, from: io.TeeReader(io.LimitReader(c, 2*longestHeader), &seen)}
	_ = tls.Server(reader, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name, ok = hello.ServerName, true
		return nil, errors.ErrUnsupported // ends the handshake
	}}).HandshakeContext(context.Background())
	c.ahead = append(seen.Bytes(), c.ahead...)
	return name, ok
}

type listenOnly struct {
	net.Conn
	from io.Reader
}

func (l listenOnly) Read(b []byte) (int, error) { return l.from.Read(b) }
func (l listenOnly) Write([]byte) (int, error)  { return 0, io.ErrClosedPipe }
