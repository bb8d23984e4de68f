package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// networkBroker stands in for a network namespace: commands listen only on loopback, and connect
// only to listeners of the box.
type networkBroker struct {
	kernel      kernel
	hostNetwork bool

	mu        sync.Mutex
	listeners map[uint64]bool   // by inode
	agent     map[uint16]uint16 // the real port of each that the agent listens on
	kept      map[uint64]keptSocket
}

func newNetworkBroker(k kernel, hostNetwork bool) *networkBroker {
	return &networkBroker{
		kernel: k, hostNetwork: hostNetwork,
		listeners: map[uint64]bool{}, agent: map[uint16]uint16{}, kept: map[uint64]keptSocket{},
	}
}

// listenForAgent takes any free port, and leads connections for the wanted one there. The wanted
// one is usually taken, by the very server that the agent forwards to.
func (n *networkBroker) listenForAgent(socket, port int) error {
	if n.hostNetwork {
		return listenOnLoopback(socket, port)
	}
	if err := listenOnLoopback(socket, 0); err != nil {
		return err
	}
	own, err := n.register(socket)
	if port == 0 {
		port = int(own.Port())
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.agent[uint16(port)] = own.Port()
	return err
}

func (n *networkBroker) register(socket int) (netip.AddrPort, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(socket, &stat); err != nil {
		return netip.AddrPort{}, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[stat.Ino] = true
	return localAddress(socket)
}

func localAddress(socket int) (netip.AddrPort, error) {
	switch address, err := unix.Getsockname(socket); a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port)), nil
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port)), nil
	default:
		return netip.AddrPort{}, errors.Join(err, unix.EAFNOSUPPORT)
	}
}

// socket is a command's socket.
type socket struct {
	fd, family int
	inode      uint64
}

func (s socket) isInternet() bool { return s.family == unix.AF_INET || s.family == unix.AF_INET6 }

func (s socket) address(a netip.AddrPort) unix.Sockaddr {
	if s.family == unix.AF_INET && a.Addr().Is4() {
		return &unix.SockaddrInet4{Port: int(a.Port()), Addr: a.Addr().As4()}
	}
	return &unix.SockaddrInet6{Port: int(a.Port()), Addr: a.Addr().As16()}
}

// loopback returns what takes the place of "any address". A socket for both families can have only
// one of the two loopback addresses, and gets the one that more clients try.
func (s socket) loopback(port uint16) netip.AddrPort {
	if only, _ := unix.GetsockoptInt(s.fd, unix.SOL_IPV6, unix.IPV6_V6ONLY); only == 1 {
		return netip.AddrPortFrom(netip.IPv6Loopback(), port)
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
}

// rawAddress copies the address argument of bind or connect.
func (c *call) rawAddress() ([]byte, error) {
	const maxSize = 128 // struct sockaddr_storage
	if size := c.Int(2); size >= 2 && size <= maxSize {
		return c.Bytes(1, size)
	}
	return nil, unix.EINVAL
}

func parseAddress(raw []byte) (netip.AddrPort, error) {
	var address netip.Addr
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET && len(raw) >= 8:
		address = netip.AddrFrom4([4]byte(raw[4:]))
	case family == unix.AF_INET6 && len(raw) >= 24:
		address = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return netip.AddrPort{}, unix.EAFNOSUPPORT
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(raw[2:])), nil
}

// bind is a convenience that puts a server for "any address" on loopback. It is listen that enforces it.
func (n *networkBroker) bind(c *call) error {
	s, err := n.socketOf(c)
	if err != nil || !s.isInternet() || n.hostNetwork {
		return c.proceed()
	}
	raw, err := c.rawAddress()
	if err != nil {
		return err
	}
	at, err := parseAddress(raw)
	if err != nil {
		return err
	}
	if at.Addr().IsUnspecified() {
		at = s.loopback(at.Port())
	}
	if !at.Addr().IsLoopback() {
		return unix.EADDRNOTAVAIL
	}
	return unix.Bind(s.fd, s.address(at))
}

func (n *networkBroker) listen(c *call) error {
	s, err := n.socketOf(c)
	if errors.Is(err, errInUse) { // only to change its queue
		return nil
	}
	if err != nil {
		return err
	}
	if !s.isInternet() || n.hostNetwork {
		return n.settle(s, unix.Listen(s.fd, c.Int(1)))
	}
	at, err := localAddress(s.fd)
	if err == nil && at.Port() == 0 && at.Addr().IsUnspecified() {
		err = unix.Bind(s.fd, s.address(s.loopback(0)))
	} else if err == nil && !at.Addr().IsLoopback() {
		err = unix.EACCES
	}
	if err == nil {
		err = unix.Listen(s.fd, c.Int(1))
	}
	if err != nil {
		return err
	}
	// Again, since a connection that fails at the right moment leaves a socket unbound.
	if at, err = n.register(s.fd); err != nil || !at.Addr().IsLoopback() {
		return errors.Join(unix.EACCES, unix.Shutdown(s.fd, unix.SHUT_RDWR))
	}
	return n.settle(s, nil)
}

func (n *networkBroker) connect(c *call) error {
	s, err := n.socketOf(c)
	if errors.Is(err, errInUse) {
		return unix.EISCONN
	}
	if err != nil {
		return err
	}
	raw, err := c.rawAddress()
	if err != nil {
		return err
	}
	var to unix.Sockaddr
	switch {
	case s.family == unix.AF_UNIX:
		to, err = n.localTarget(c, raw)
	case s.isInternet() && !n.hostNetwork:
		to, err = n.target(s, raw)
	}
	if err != nil {
		return err
	}
	return c.inBackground(func(*call) error {
		if to != nil {
			return n.settle(s, connect(s.fd, to))
		}
		errno := unix.EINTR
		for errno == unix.EINTR {
			_, _, errno = unix.Syscall(unix.SYS_CONNECT, uintptr(s.fd), uintptr(unsafe.Pointer(&raw[0])), uintptr(len(raw)))
		}
		if errno != 0 {
			return n.settle(s, errno)
		}
		return n.settle(s, nil)
	})
}

// target returns where a TCP connection really goes, if anywhere.
func (n *networkBroker) target(s socket, raw []byte) (unix.Sockaddr, error) {
	to, err := parseAddress(raw)
	if err != nil {
		return nil, err
	}
	if !to.Addr().IsLoopback() && !to.Addr().IsUnspecified() {
		return nil, unix.ENETUNREACH
	}
	fallback := s.loopback(to.Port())
	n.mu.Lock()
	if port, ok := n.agent[to.Port()]; ok {
		fallback = s.loopback(port)
	}
	n.mu.Unlock()
	all, err := readListeners()
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, candidate := range []netip.AddrPort{to, fallback} {
		// The kernel prefers an exact address to "any", and shares among those that have it.
		ours := len(all[candidate]) > 0 && candidate.Addr().IsLoopback()
		for _, inode := range all[candidate] {
			ours = ours && n.listeners[inode]
		}
		if ours {
			return s.address(candidate), nil
		}
	}
	return nil, unix.ECONNREFUSED
}

// localTarget allows the Unix sockets in writable folders.
func (n *networkBroker) localTarget(c *call, raw []byte) (unix.Sockaddr, error) {
	name := raw[2:]
	if len(name) == 0 || name[0] == 0 {
		if n.kernel.landlock < abiScopes { // nothing tells whose it is
			return nil, unix.ECONNREFUSED
		}
		return nil, nil // as it is: the supervisor's own Landlock domain keeps it in the box
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	at, err := c.startOf(unix.AT_FDCWD, string(name))
	if err != nil {
		return nil, err
	}
	h, err := c.reach(at, 0)
	if err != nil {
		return nil, err
	}
	if !c.paths.mayWrite(h.path) {
		return nil, unix.EACCES
	}
	return &unix.SockaddrUnix{Name: h.self()}, nil
}
