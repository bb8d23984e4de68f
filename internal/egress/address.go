package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// specialRanges are the blocks of IANA's special-purpose registries that lie within IPv4 or global
// IPv6 unicast, and Azure's host endpoint, which looks public.
var specialRanges = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, block := range []string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16/32", "169.254.0.0/16",
		"172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16",
		"198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	} {
		ranges = append(ranges, netip.MustParsePrefix(block))
	}
	return ranges
})

// isPublic reports whether addr belongs to the internet at large.
func isPublic(addr netip.Addr) bool {
	addr = unwrap(addr)
	if !addr.IsValid() || addr.Is6() && addr.As16()[0]>>5 != 1 { // outside 2000::/3
		return false
	}
	return !slices.ContainsFunc(specialRanges(), func(block netip.Prefix) bool { return block.Contains(addr) })
}

// unwrap returns the IPv4 address that a mapped or NAT64 address stands for.
func unwrap(addr netip.Addr) netip.Addr {
	if b := addr.As16(); addr.Is6() && [12]byte(b[:12]) == [12]byte{0, 0x64, 0xff, 0x9b} {
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr.Unmap().WithZone("")
}

// worthAsking leaves out link-local and other special addresses. Cloud libraries probe them for the
// machine's credentials, and nobody should be led to grant that in passing.
func worthAsking(target Host) bool {
	addr, err := netip.ParseAddr(target.Name)
	if err != nil {
		return true
	}
	isMetadata := target.Name == "fd00:ec2::254" || target.Name == "fd20:ce::254"
	return isPublic(addr) || addr.IsPrivate() && !isMetadata
}

func machineAddrs() ([]netip.Addr, error) {
	assigned, err := net.InterfaceAddrs()
	var addrs []netip.Addr
	for _, a := range assigned {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			addrs = append(addrs, prefix.Addr())
		}
	}
	return addrs, err
}

// dialAny connects to the first of addrs that answers. Each has a head start on the next, so a
// broken IPv6 route costs little.
func (p *Proxy) dialAny(ctx context.Context, addrs []netip.AddrPort) (net.Conn, error) {
	const headStart = 250 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts := make(chan attempt)
	decided := make(chan struct{})
	defer close(decided)
	var failures []error
	for started := 0; len(failures) < len(addrs); {
		var next <-chan time.Time
		if started < len(addrs) {
			go func(addr netip.AddrPort) {
				conn, err := p.opts.Dial(ctx, "tcp", addr.String())
				select {
				case attempts <- attempt{conn, err}:
				case <-decided:
					if err == nil {
						conn.Close()
					}
				}
			}(addrs[started])
			started++
			next = time.After(headStart)
		}
		select {
		case a := <-attempts:
			if a.err == nil {
				return a.conn, nil
			}
			failures = append(failures, a.err)
		case <-next:
		}
	}
	return nil, errors.Join(failures...)
}
