package sandbox

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox/seccomp"
)

// broker carries out system calls for commands in the reduced mode, where the kernel cannot be told
// which to refuse. It copies the arguments, checks the copy and acts on it. Checking and then letting
// the call continue would not do: another thread can change a path or address in between.
type broker struct {
	box     boxID
	policy  atomic.Pointer[pathPolicy]
	network *networkBroker
	calls   map[uintptr]func(*call) error
	umask   uint32
	shm     string // the box's own folder that stands in for /dev/shm
}

// errAnswered is the result of a call that has been, or will be, answered in another way.
var errAnswered = errors.New("answered")

func newBroker(k kernel, box boxID, hostNetwork bool) *broker {
	b := &broker{box: box, network: newNetworkBroker(k, hostNetwork)}
	b.umask = uint32(unix.Umask(0))
	unix.Umask(int(b.umask))
	b.calls = map[uintptr]func(*call) error{
		unix.SYS_SOCKET: b.network.create, unix.SYS_BIND: b.network.bind,
		unix.SYS_LISTEN: b.network.listen, unix.SYS_CONNECT: b.network.connect,
		unix.SYS_FCNTL: func(c *call) error { return c.signal(c.Int(2)) },
	}
	for _, number := range signalCalls() {
		b.calls[number] = func(c *call) error { return c.signal(c.Int(0)) }
	}
	for _, p := range slices.Concat(attributeCalls(), nameCalls()) {
		b.calls[p.number] = p.do
	}
	for _, o := range openCalls() {
		b.calls[o.number] = func(c *call) error { return c.open(o.path, c.Int(o.flags), uint32(c.Args[o.flags+1])) }
	}
	return b
}

func signalCalls() []uintptr {
	return []uintptr{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO}
}

// filter returns the rules that send calls to the broker. Each costs two switches between processes,
// so reading, by far the most frequent, is brokered only if the present rules need it.
func (b *broker) filter() []seccomp.Rule {
	rules := append([]seccomp.Rule{
		// The broker could not read the arguments of such a process.
		seccomp.On(unix.SYS_PRCTL, seccomp.Ignore, seccomp.Is(0, unix.PR_SET_DUMPABLE), seccomp.Is(1, 0)),
		seccomp.On(unix.SYS_KILL, seccomp.Allow, seccomp.Is(1, 0)),
		seccomp.On(unix.SYS_TGKILL, seccomp.Allow, seccomp.Is(2, uint32(unix.SIGURG))), // harmless, and Go sends many
		seccomp.On(unix.SYS_FCNTL, seccomp.Notify, seccomp.Is(1, unix.F_SETOWN)),
	}, seccomp.OnEach(seccomp.Notify, append(signalCalls(), unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_CONNECT)...)...)
	for _, o := range openCalls() {
		rules = append(rules,
			seccomp.On(o.number, seccomp.Allow, seccomp.Has(o.flags, unix.O_PATH)),
			seccomp.On(o.number, seccomp.Allow, seccomp.Masked(o.flags, unix.O_DIRECTORY|unix.O_CREAT, unix.O_DIRECTORY)))
		if !b.policy.Load().guardsReads {
			rules = append(rules, seccomp.On(o.number, seccomp.Allow, seccomp.Masked(o.flags, unix.O_ACCMODE|unix.O_CREAT, unix.O_RDONLY)))
		}
		rules = append(rules, seccomp.On(o.number, seccomp.Notify))
	}
	for _, p := range slices.Concat(attributeCalls(), nameCalls()) {
		rules = append(rules, seccomp.On(p.number, seccomp.Notify))
	}
	return rules
}

// client is the broker for the commands of one spawner thread.
type client struct {
	*broker
	streams []int // the named streams that they were given
}

func (b *broker) newClient(streams []*os.File) (*client, error) {
	c := &client{broker: b}
	for _, stream := range streams {
		fd, err := duplicate(int(stream.Fd()))
		if err != nil {
			c.close()
			return nil, err
		}
		c.streams = append(c.streams, fd)
	}
	return c, nil
}

func (c *client) close() {
	for _, fd := range c.streams {
		unix.Close(fd)
	}
}

func (c *client) serve(listener *seccomp.Listener) {
	defer c.close()
	listener.Serve(func(waiting *seccomp.Call) {
		one := &call{Call: waiting, client: c, paths: c.policy.Load()}
		one.finish(c.calls[waiting.Number](one))
	})
}

// call is a system call that is being carried out.
type call struct {
	*seccomp.Call
	*client
	paths  *pathPolicy
	result int
	held   []int // descriptors to close when it is done
}

func (c *call) hold(fd int, err error) (int, error) {
	if err == nil {
		c.held = append(c.held, fd)
	}
	return fd, err
}

func (c *call) finish(err error) {
	// Closing comes first. A program that is still open for writing here could not be run.
	for _, fd := range c.held {
		unix.Close(fd)
	}
	if !errors.Is(err, errAnswered) {
		c.Return(c.result, err)
	}
}

// inBackground finishes a call that may block, so that it holds up no other.
func (c *call) inBackground(do func(*call) error) error {
	rest := *c
	c.held = nil
	go func() { rest.finish(do(&rest)) }()
	return errAnswered
}

// give makes a copy of fd the call's result.
func (c *call) give(fd int, closeOnExec bool) (err error) {
	c.result, err = c.Give(fd, closeOnExec)
	return err
}

func (c *call) proceed() error {
	c.Continue()
	return errAnswered
}

// procPath returns a path in the caller's folder of /proc.
func (c *call) procPath(name string) string { return "/proc/" + strconv.Itoa(c.Thread) + "/" + name }

// status returns a number from the caller's status file.
func (c *call) status(field string, base int) (int, error) {
	fd, err := c.hold(unix.Open(c.procPath("status"), unix.O_RDONLY|unix.O_CLOEXEC, 0))
	if err != nil {
		return 0, err
	}
	start := make([]byte, 256) // the fields of use come first
	n, err := unix.Read(fd, start)
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(start[:n]), "\n"+field+":\t")
	value, _, _ = strings.Cut(value, "\n")
	number, err := strconv.ParseInt(value, base, 0)
	return int(number), err
}

// signal lets a call go on if its target, a process or a negated group, is in the box. The number
// is in a register, so it cannot change.
func (c *call) signal(target int) error {
	const everyone = -1
	switch {
	case target == 0, target > 0 && c.box.holds(target):
		return c.proceed()
	case target < everyone:
		// A group lies within one session, and no session lies partly in the box.
		if c.box.holds(-target) || slices.ContainsFunc(listPIDs(), func(pid int) bool { return inGroup(pid, -target) && c.box.holds(pid) }) {
			return c.proceed()
		}
	}
	if err := unix.Kill(target, 0); errors.Is(err, unix.ESRCH) {
		return err
	}
	return unix.EPERM
}
