package sandbox

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// borrowFile returns a copy of another process's descriptor.
func borrowFile(process, number int) (int, error) {
	pidfd, err := unix.PidfdOpen(process, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(pidfd)
	return unix.PidfdGetfd(pidfd, number, 0)
}

// keptSocket serves where descriptors cannot be borrowed. The broker then makes each socket itself,
// and keeps a copy until it connects or listens.
type keptSocket struct {
	fd     int
	theirs string // the command's descriptor, in /proc
}

// errInUse is for a socket of which no copy is kept any more.
var errInUse = errors.New("the socket is in use")

func (n *networkBroker) create(c *call) error {
	process, err := c.status("Tgid", 10)
	if err != nil {
		return err
	}
	fd, err := c.hold(unix.Socket(c.Int(0), c.Int(1)|unix.SOCK_CLOEXEC, c.Int(2)))
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dropClosed()
	kept, err := duplicate(fd)
	if err != nil {
		return err
	}
	if err := c.give(fd, c.Int(1)&unix.SOCK_CLOEXEC != 0); err != nil {
		unix.Close(kept)
		return err
	}
	n.kept[stat.Ino] = keptSocket{kept, fmt.Sprintf("/proc/%d/fd/%d", process, c.result)}
	return nil
}

// dropClosed lets go of the sockets that their makers have closed, and so frees their ports.
func (n *networkBroker) dropClosed() {
	for inode, kept := range n.kept {
		var stat unix.Stat_t
		if unix.Stat(kept.theirs, &stat) != nil || stat.Ino != inode {
			unix.Close(kept.fd)
			delete(n.kept, inode)
		}
	}
}

// settle returns the result of connect or listen. A stream is in use from then on, and a copy would
// keep it open after the command has closed it.
func (n *networkBroker) settle(s socket, result error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if kept, ok := n.kept[s.inode]; ok && (result == nil || errors.Is(result, unix.EINPROGRESS)) {
		if kind, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TYPE); kind != unix.SOCK_DGRAM {
			unix.Close(kept.fd)
			delete(n.kept, s.inode)
		}
	}
	return result
}

// socketOf returns the socket in a call's first argument.
func (n *networkBroker) socketOf(c *call) (s socket, err error) {
	if n.kernel.borrowsFiles {
		var process int
		if process, err = c.status("Tgid", 10); err == nil {
			s.fd, err = c.hold(borrowFile(process, c.Int(0)))
		}
	} else {
		s, err = n.keptSocketOf(c)
	}
	if err != nil {
		return s, err
	}
	if s.family, err = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_DOMAIN); err != nil {
		return s, err
	}
	return s, c.Check()
}

func (n *networkBroker) keptSocketOf(c *call) (socket, error) {
	var stat unix.Stat_t
	if unix.Stat(c.procPath("fd/"+strconv.Itoa(c.Int(0))), &stat) != nil {
		return socket{}, unix.EBADF
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return socket{}, unix.ENOTSOCK
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	defer n.dropClosed()
	kept, ok := n.kept[stat.Ino]
	if !ok {
		return socket{}, errInUse
	}
	fd, err := c.hold(duplicate(kept.fd))
	return socket{fd: fd, inode: stat.Ino}, err
}

// readListeners returns the inodes of the machine's TCP listeners, by address.
func readListeners() (map[netip.AddrPort][]uint64, error) {
	all := map[netip.AddrPort][]uint64{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		file, err := os.Open(table)
		if errors.Is(err, fs.ErrNotExist) { // there is no IPv6
			continue
		}
		if err != nil {
			return nil, err
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Scan() // the heading
		for lines.Scan() {
			at, inode, ok := parseListener(lines.Text())
			if !ok { // listeners come first
				break
			}
			all[at] = append(all[at], inode)
		}
		if err := lines.Err(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// parseListener reads a line such as "0: 0100007F:1F90 00000000:0000 0A ... inode".
func parseListener(line string) (at netip.AddrPort, inode uint64, ok bool) {
	const listening = "0A"
	fields := strings.Fields(line)
	if len(fields) < 10 || fields[3] != listening {
		return at, 0, false
	}
	words, port, _ := strings.Cut(fields[1], ":")
	var raw []byte
	for ; len(words) >= 8; words = words[8:] {
		word, _ := strconv.ParseUint(words[:8], 16, 32) // the kernel wrote these numbers
		raw = binary.NativeEndian.AppendUint32(raw, uint32(word))
	}
	address, ok := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	inode, _ = strconv.ParseUint(fields[9], 10, 64)
	return netip.AddrPortFrom(address.Unmap(), uint16(number)), inode, ok
}
