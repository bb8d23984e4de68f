package egress

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
)

// The numbers of RFC 1928, and of RFC 1929 for passwords.
const (
	socksVersion    = 5
	passwordVersion = 1

	methodNone       = 0
	methodPassword   = 2
	methodUnsuitable = 0xff

	commandConnect = 1

	addressIPv4 = 1
	addressName = 3
	addressIPv6 = 4

	replySucceeded      = 0
	replyFailed         = 1
	replyNotAllowed     = 2
	replyUnreachable    = 4
	replyUnknownCommand = 7
	replyUnknownAddress = 8
)

// socksConn reads zeros once it has failed, so that a message is checked once, at its end.
type socksConn struct {
	*client
	err error
}

func (s *socksConn) take(n byte) []byte {
	b := make([]byte, n)
	if s.err == nil {
		_, s.err = io.ReadFull(s.client, b)
	}
	return b
}

func (s *socksConn) counted() []byte { return s.take(s.take(1)[0]) }

func (s *socksConn) send(message ...byte) {
	if s.err == nil {
		_, s.err = s.Write(message)
	}
}

func (s *socksConn) reply(code byte) { s.send(socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0) }

func (p *Proxy) serveSOCKS(c *client) {
	s := &socksConn{client: c}
	if !p.greetSOCKS(s) {
		return
	}
	head := s.take(4)
	var name string
	switch head[3] {
	case addressIPv4:
		name = netip.AddrFrom4([4]byte(s.take(4))).String()
	case addressIPv6:
		name = netip.AddrFrom16([16]byte(s.take(16))).String()
	case addressName:
		name = string(s.counted())
	default:
		s.reply(replyUnknownAddress)
		return
	}
	port := binary.BigEndian.Uint16(s.take(2))
	target, err := parseTarget(net.JoinHostPort(name, strconv.Itoa(int(port))))
	switch {
	case s.err != nil || err != nil || head[0] != socksVersion:
		s.reply(replyFailed)
	case head[1] != commandConnect:
		s.reply(replyUnknownCommand)
	default:
		p.tunnel(c, target, func(err error) {
			switch {
			case err == nil:
				s.reply(replySucceeded)
			case IsRefusal(err):
				s.reply(replyNotAllowed)
			default:
				s.reply(replyUnreachable)
			}
		})
	}
}

// greetSOCKS reports whether the client may make a request.
func (p *Proxy) greetSOCKS(s *socksConn) bool {
	s.take(1)
	methods := s.counted()
	switch {
	case p.opts.Token == "" && slices.Contains(methods, methodNone):
		s.send(socksVersion, methodNone)
		return s.err == nil
	case !slices.Contains(methods, methodPassword):
		s.send(socksVersion, methodUnsuitable)
		return false
	}
	s.send(socksVersion, methodPassword)
	s.take(1)
	s.counted() // any user name will do
	if !p.accepts(string(s.counted())) {
		s.send(passwordVersion, replyFailed)
		return false
	}
	s.send(passwordVersion, replySucceeded)
	return s.err == nil
}
