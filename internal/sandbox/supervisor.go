//go:build linux || darwin

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// The role comes from an argument: something in between may strip a variable.
	supervisorArgument = "__sandbox-supervisor"
	farewell           = "ended\n"
)

// supervisorEnv has none of the agent's secrets. Several threads wait in system calls at any time,
// and a woken one should not have to wait for Go to take a processor from those.
func supervisorEnv() []string { return []string{"GOMAXPROCS=6"} }

// A program that can start a Box can thus be its supervisor, test binaries too. Not waiting for main
// spares every start the initialization of the packages that come later.
func init() { runIfSupervisor() }

// runIfSupervisor never returns if this process was started as a supervisor.
func runIfSupervisor() {
	if len(os.Args) != 2 || os.Args[1] != supervisorArgument {
		return
	}
	s := &supervisor{children: newChildren()}
	go (&channel{file: os.Stdin}).serve(s.handle)
	// The end is awaited apart from the requests, so that a stuck one cannot keep commands alive.
	_, _ = os.Stdout.Read(make([]byte, 1))
	err := s.children.endAll()
	time.AfterFunc(time.Second, func() { syscall.Exit(1) })
	s.ending.Lock()
	if s.jail != nil {
		s.jail.release()
	}
	if err != nil {
		fmt.Print(err)
	} else {
		fmt.Print(farewell)
	}
	shutdown(os.Stdout, unix.SHUT_WR)
	syscall.Exit(0)
}

// supervisor serves one Box. Only the goroutine that answers the control channel changes it.
type supervisor struct {
	plan     Plan
	rules    layout
	jail     jail
	spawner  *thread
	children *children
	ending   sync.Mutex // held to put off the end, so that a write leaves no temporary file
}

func (s *supervisor) handle(o op, args *fields, passed []*os.File) (message, *os.File, error) {
	if (s.jail == nil) != (o == opStart) {
		return nil, nil, errMalformed
	}
	var file *os.File
	err := errMalformed
	switch o {
	case opStart:
		if plan, box := args.plan(), boxID(args.int()); args.err == nil && len(passed) == 1 {
			err = s.start(plan, box, take(passed, 0))
		}
	case opExtend:
		if rules := args.rules(); args.err == nil && len(passed) == 1 {
			err = s.extend(rules, take(passed, 0))
		}
	case opSpawn:
		cmd := Command{Argv: args.strings(), Dir: args.string(), Env: args.strings(), Terminal: args.bool()}
		if args.err == nil && len(passed) == 4 {
			id, pid, err := s.spawn(cmd, passed[:3], take(passed, 3))
			return message{}.int(id).int(pid), nil, err
		}
	case opSignal:
		if id, pid, sig := args.int(), args.int(), args.int(); args.err == nil {
			err = s.children.signal(id, pid, syscall.Signal(sig))
		}
	case opKill:
		if id := args.int(); args.err == nil && len(passed) == 1 {
			later := take(passed, 0)
			go func() { sendLast(later, message{}.error(s.children.kill(id))) }()
			err = nil
		}
	case opIdle:
		return message{}.bool(s.children.idle()), nil, nil
	case opListen:
		if port := args.int(); args.err == nil {
			file, err = s.listen(port)
		}
	case opSocket:
		if family := args.int(); args.err == nil {
			file, err = newSocket(family)
		}
	}
	return nil, file, err
}

// take keeps a passed socket beyond its request.
func take(passed []*os.File, i int) *channel {
	c := &channel{file: passed[i]}
	passed[i] = nil
	return c
}

func sendLast(c *channel, m message) {
	_ = c.send(m) // nobody may be waiting any more
	c.file.Close()
}

func (s *supervisor) start(plan Plan, box boxID, requests *channel) error {
	jail, private, err := newJail(plan, box)
	if err != nil {
		return err
	}
	plan.Env = environment(plan.Env, []string{"HOME=" + private.home, "TMPDIR=" + private.temp})
	s.ending.Lock()
	s.plan, s.jail = plan, jail
	s.ending.Unlock()
	if err := s.children.prepare(plan, box); err != nil {
		return unavailable(plan.Mode, err)
	}
	return s.extend(append(private.rules, plan.Rules...), requests)
}

// extend adds rules, and has a new file thread with them answer requests.
func (s *supervisor) extend(rules []Rule, requests *channel) (err error) {
	defer func() {
		if err != nil {
			requests.file.Close()
		}
	}()
	next := s.rules.with(rules)
	stale, err := s.jail.apply(next)
	if err != nil {
		if s.rules.rules != nil { // or the refused rule would fail every later command
			stale, _ = s.jail.apply(s.rules)
			err = errors.Join(err, s.renewSpawner(stale))
		}
		return err
	}
	s.rules = next
	if err := s.renewSpawner(stale); err != nil {
		return err
	}
	t, err := startThread(s.jail.confineFiles)
	if err == nil {
		t.finishWith(func() { requests.serve(fileServer{files{next}, &s.ending}.handle) })
	}
	return err
}

// renewSpawner makes sure of a spawner with the present rules: a thread cannot shed its own.
func (s *supervisor) renewSpawner(stale bool) (err error) {
	if stale && s.spawner != nil {
		s.spawner.stop()
		s.spawner = nil
	}
	if s.spawner == nil {
		if s.spawner, err = startThread(func() error { return s.jail.confineCommands(nil) }); err != nil {
			return unavailable(s.plan.Mode, err)
		}
	}
	return nil
}

func (s *supervisor) spawn(cmd Command, streams []*os.File, exit *channel) (id, pid int, err error) {
	defer func() {
		if err != nil {
			exit.file.Close()
		}
	}()
	stale, err := s.jail.refresh()
	if err == nil {
		err = s.renewSpawner(stale)
	}
	if err != nil {
		return 0, 0, err
	}
	spawner := s.spawner
	if named := namedStreams(streams); len(named) > 0 {
		if spawner, err = startThread(func() error { return s.jail.confineCommands(named) }); err != nil {
			return 0, 0, err
		}
		defer spawner.stop()
	}
	return s.children.run(launch{cmd, s.plan.Env, streams}, spawner, exit)
}

// namedStreams returns the streams that are files or terminals, whose names no rule need cover.
func namedStreams(streams []*os.File) (named []*os.File) {
	for _, stream := range streams {
		var stat unix.Stat_t
		if unix.Fstat(int(stream.Fd()), &stat) != nil {
			continue
		}
		_, notTerminal := unix.IoctlGetWinsize(int(stream.Fd()), unix.TIOCGWINSZ)
		if stat.Mode&unix.S_IFMT == unix.S_IFREG || notTerminal == nil {
			named = append(named, stream)
		}
	}
	return named
}

func newSocket(family int) (*os.File, error) {
	fd, err := closeOnExecSocket(family)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

func (s *supervisor) listen(port int) (*os.File, error) {
	socket, err := newSocket(unix.AF_INET)
	if err != nil {
		return nil, err
	}
	if err := use(socket, func(fd int) error { return s.jail.listen(fd, port) }); err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

func listenOnLoopback(socket, port int) error {
	err := errors.Join(unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.Bind(socket, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}))
	if err != nil {
		return err
	}
	return unix.Listen(socket, 4096)
}

// fileServer answers the file requests on a confined thread.
type fileServer struct {
	files  Files
	ending *sync.Mutex
}

func (s fileServer) handle(o op, args *fields, _ []*os.File) (answer message, file *os.File, err error) {
	path := args.string()
	var second []byte
	if o == opWrite || o == opRename {
		second = args.bytes()
	}
	switch {
	case args.err != nil:
		err = args.err
	case o == opOpen:
		file, err = s.files.Open(path)
	case o == opResolve:
		path, err = s.files.Resolve(path)
		answer = answer.string(path)
	case o == opWrite:
		s.ending.Lock()
		defer s.ending.Unlock()
		err = s.files.WriteFile(path, second)
	case o == opRename:
		err = s.files.Rename(path, string(second))
	case o == opRemove:
		err = s.files.Remove(path)
	default:
		err = errMalformed
	}
	return answer, file, cause(err)
}
