package confine

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
)

// ownUserListener drops the connections that other users of a Linux machine make to its loopback.
// A password would do as well, but Java cannot take one from the environment.
type ownUserListener struct {
	net.Listener
	uid int
}

func (l ownUserListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.owns(conn) {
			return conn, err
		}
		conn.Close()
	}
}

// owns looks up the other end of a connection in the tables of proc_net(5).
func (l ownUserListener) owns(conn net.Conn) bool {
	const localField, remoteField, uidField, inodeField = 1, 2, 7, 9
	// An address is its words in the machine's byte order; an IPv4 one mapped into IPv6 ends alike.
	format := func(address net.Addr) string {
		tcp := address.(*net.TCPAddr)
		return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(tcp.IP.To4()), tcp.Port)
	}
	peer, self := format(conn.RemoteAddr()), format(conn.LocalAddr())
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if !strings.Contains(line, peer) {
				continue
			}
			// A socket that its owner has closed has no inode, and is listed as root's.
			if f := strings.Fields(line); len(f) > inodeField && strings.HasSuffix(f[localField], peer) && strings.HasSuffix(f[remoteField], self) {
				return f[uidField] == strconv.Itoa(l.uid) && f[inodeField] != "0"
			}
		}
	}
	return false
}
