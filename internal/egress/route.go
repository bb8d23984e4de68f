package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// route is a checked way to a target: through the user's own proxy, or else to one of addrs.
type route struct {
	target   Host
	upstream *url.URL
	addrs    []netip.AddrPort
}

// refusal is the error of a connection that policy blocks.
type refusal struct{ message string }

func (r *refusal) Error() string { return r.message }

// IsRefusal reports whether err says that policy blocked a connection.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*refusal](err)
	return ok
}

// refuse reports a blocked connection. Grant is the entry that would let it through, if any would.
func (p *Proxy) refuse(target, grant Host, reason string) error {
	p.opts.OnEvent(Event{Host: target, Reason: reason, Grant: grant})
	message := fmt.Sprintf("Sandbox policy blocked the connection to %s: %s.", target, reason)
	if grant != (Host{}) {
		message += fmt.Sprintf(" It needs access to the host %q. %s", grant, p.opts.Hint)
	}
	return &refusal{strings.TrimSpace(message)}
}

func parseTarget(address string) (Host, error) {
	name, port, err := splitPort(address)
	if err == nil {
		name, err = canonicalName(name)
	}
	if err != nil {
		return Host{}, fmt.Errorf("cannot connect to %.300q: %w", address, err)
	}
	return Host{Name: name, Port: port}, nil
}

// isAddress reports whether h stands for a machine, whatever names that machine serves.
func (h Host) isAddress() bool {
	_, err := netip.ParseAddr(h.Name)
	return err == nil || h.Name == Localhost
}

// admit waits, if need be, for the user. A name is looked up only afterwards, because a lookup alone
// can carry data out.
func (p *Proxy) admit(ctx context.Context, target Host) error {
	if p.opts.AllowAll {
		return nil
	}
	if reason := p.gate.admit(ctx, target); reason != "" {
		return p.refuse(target, entryFor(target), reason)
	}
	return nil
}

// Check decides on a connection to address, a host:port, without making it.
func (p *Proxy) Check(ctx context.Context, address string) error {
	target, err := parseTarget(address)
	if err == nil {
		err = p.admit(ctx, target)
	}
	if err == nil {
		_, err = p.route(ctx, target, target.Port == 80)
	}
	return err
}

// route finds the way to a target that was admitted.
func (p *Proxy) route(ctx context.Context, target Host, plainHTTP bool) (route, error) {
	upstream, err := p.upstreamFor(target, plainHTTP)
	if err != nil {
		return route{}, err
	}
	addrs, err := p.lookUp(ctx, target, upstream != nil)
	if err != nil {
		return route{}, err
	}
	own, err := p.opts.MachineAddrs()
	if err != nil {
		return route{}, fmt.Errorf("list this machine's addresses: %w", err)
	}
	r := route{target: target, upstream: upstream}
	var barred Host
	for _, addr := range addrs {
		name, _ := canonicalName(addr.WithZone("").String())
		direct := Host{Name: name, Port: target.Port}
		if isPublic(addr) && !slices.Contains(own, unwrap(addr)) || p.gate.allows(direct) {
			r.addrs = append(r.addrs, netip.AddrPortFrom(addr.Unmap(), uint16(target.Port)))
		} else {
			barred = direct
		}
	}
	// Another proxy picks among the addresses for itself, so all must pass.
	if barred != (Host{}) && (len(r.addrs) == 0 || upstream != nil) {
		return route{}, p.refuse(target, barred, fmt.Sprintf("it leads to %s, which is not a public address", barred.Name))
	}
	p.opts.OnEvent(Event{Host: target, Allowed: true})
	return r, nil
}

func isLoopbackName(name string) bool {
	return name == Localhost || strings.HasSuffix(name, "."+Localhost)
}

// lookUp returns the target's addresses. Behind another proxy there may be none, and no error.
func (p *Proxy) lookUp(ctx context.Context, target Host, chained bool) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(target.Name); err == nil {
		return []netip.Addr{addr}, nil
	}
	if isLoopbackName(target.Name) {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	timeout := dialTimeout
	if chained {
		timeout = time.Second // such networks often drop queries for outside names
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addrs, err := p.opts.Resolve(ctx, target.Name)
	switch {
	case len(addrs) > 0 || chained:
		return addrs, nil
	case err == nil:
		err = errors.New("it has no address")
	}
	return nil, fmt.Errorf("look up %s: %w", target.Name, err)
}

// connect opens a stream to a target that was admitted.
func (p *Proxy) connect(ctx context.Context, target Host) (net.Conn, error) {
	r, err := p.route(ctx, target, target.Port == 80)
	if err != nil {
		return nil, err
	}
	if r.upstream == nil {
		return p.dialAny(ctx, r.addrs)
	}
	conn, err := dialThrough(ctx, p.opts.Dial, r.upstream, target.String())
	if err != nil {
		return nil, fmt.Errorf("through the user's proxy at %s: %w", r.upstream.Host, err)
	}
	return conn, nil
}
