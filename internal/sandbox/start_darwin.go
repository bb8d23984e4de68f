package sandbox

import (
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"kilogo/internal/sandbox/seatbelt"
)

// seatbeltBox starts a new supervisor for each grant, since a profile cannot be changed. The older
// ones stay as long as their commands do.
type seatbeltBox struct {
	forest
	program string

	mu      sync.RWMutex
	plan    Plan
	rules   layout
	ports   []int
	current *remoteBox
	older   []*remoteBox
}

func startConfined(mode Mode, _ bool, planned planner) (Box, error) {
	if mode != Seatbelt {
		return nil, unavailable(mode, errors.ErrUnsupported)
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	plan, err := planned() // the profile is made from it
	if err != nil {
		return nil, err
	}
	private := privateIn(plan.Scratch)
	rules := append([]Rule{{Path: program}, {Path: private.home, Access: Write}, {Path: private.temp, Access: Write}}, plan.Rules...)
	b := &seatbeltBox{program: program, plan: plan}
	if err := b.renew(rules, nil); err != nil {
		return nil, err
	}
	return b, nil
}

// renew starts a supervisor with more rules and ports.
func (b *seatbeltBox) renew(more []Rule, ports []int) error {
	if err := refuseCaches(more); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return ErrClosed
	}
	plan, rules := b.plan, b.rules.with(more)
	plan.Rules = slices.Collect(maps.Values(rules.rules))
	profile := seatbelt.Profile{Ports: slices.Concat(b.ports, ports), HostNetwork: plan.HostNetwork}
	for _, r := range plan.Rules {
		profile.Paths = append(profile.Paths, seatbelt.Path{Name: r.Path, Read: r.Access != Hide, Write: r.Access == Write})
	}
	next, err := startRemote(func() (Plan, error) { return plan, nil }, func(files []*os.File) (*os.Process, error) {
		const wrapper = "/usr/bin/sandbox-exec"
		argv := slices.Concat([]string{wrapper}, profile.Arguments(), []string{b.program, supervisorArgument})
		return os.StartProcess(wrapper, argv, &os.ProcAttr{Dir: "/", Env: supervisorEnv(), Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
	})
	if err != nil {
		return err
	}
	if b.current != nil {
		b.older = append(b.older, b.current)
	}
	b.current, b.rules, b.ports = next, rules, profile.Ports
	if b.Idle() {
		return b.closeOlder()
	}
	return nil
}

func (b *seatbeltBox) closeOlder() (err error) {
	for _, old := range b.older {
		err = errors.Join(err, old.Close())
	}
	b.older = nil
	return err
}

// hold returns the present supervisor. The caller must release b.mu for reading.
func (b *seatbeltBox) hold() *remoteBox {
	b.mu.RLock()
	return b.current
}

func (b *seatbeltBox) Open(path string) (*os.File, error) {
	defer b.mu.RUnlock()
	return b.hold().Open(path)
}

func (b *seatbeltBox) Resolve(path string) (string, error) {
	defer b.mu.RUnlock()
	return b.hold().Resolve(path)
}

func (b *seatbeltBox) WriteFile(path string, data []byte) error {
	defer b.mu.RUnlock()
	return b.hold().WriteFile(path, data)
}

func (b *seatbeltBox) Rename(from, to string) error {
	defer b.mu.RUnlock()
	return b.hold().Rename(from, to)
}

func (b *seatbeltBox) Remove(path string) error {
	defer b.mu.RUnlock()
	return b.hold().Remove(path)
}

func (b *seatbeltBox) Spawn(cmd Command) (Process, error) {
	supervisor := b.hold()
	defer b.mu.RUnlock()
	return b.plant(func() (*tree, error) {
		t := newTree()
		cmd.Env = environment(cmd.Env, []string{t.tag})
		p, err := supervisor.spawn(cmd)
		if err != nil {
			return nil, err
		}
		t.pid = p.pid
		go func() { t.set(p.Wait()) }()
		return t, nil
	})
}

func (b *seatbeltBox) Extend(rules ...Rule) error {
	if err := checkRules(rules); err != nil || len(rules) == 0 {
		return err
	}
	return b.renew(rules, nil)
}

// Listen cannot stand between commands and a given port: they share the machine's loopback. It lets
// them connect to that port directly, and the listener, on another, gets nothing.
func (b *seatbeltBox) Listen(port int) (net.Listener, error) {
	listener, err := net.Listen("tcp4", loopback(0))
	if err != nil {
		return nil, err
	}
	if port == 0 {
		port = listener.Addr().(*net.TCPAddr).Port
	}
	if err := b.renew(nil, []int{port}); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

func (*seatbeltBox) Dial(ctx context.Context, port int) (net.Conn, error) {
	return dialLoopback(ctx, port)
}

func (b *seatbeltBox) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return errors.Join(b.forest.Close(), b.closeOlder(), b.current.Close())
}

func describeConfined(Mode) Report {
	return newReport("Seatbelt",
		Guarantee{ConcealsNames, false, "a command can look up a path that it guesses"},
		Guarantee{ConfinesNetwork, true, "a command reaches another's server only if its port is granted; such a server is not kept to loopback"},
		Guarantee{ConfinesSockets, true, "except those in writable folders"},
		Guarantee{EndsProcesses, false, "a daemon that clears its environment, or whose agent is killed, lives on, still confined"},
		Guarantee{LimitsProcesses, false, "macOS counts all of a user's processes together"},
	)
}
