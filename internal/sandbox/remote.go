//go:build linux || darwin

package sandbox

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// closeTimeout is how long a supervisor may take to end its processes before it is killed.
const closeTimeout = 3 * time.Second

// boxID tells the processes of one box from all others on the machine.
type boxID int64

const boxIDBits = 38

// remoteBox is the agent's end of a supervisor.
type remoteBox struct {
	supervisor *os.Process
	id         boxID
	control    *channel
	lifeline   *os.File   // when it closes, for whatever reason, the supervisor ends everything
	ended      chan error // how the supervisor ended
	closeOnce  sync.Once
	closeErr   error

	mu    sync.RWMutex
	files *channel        // to the thread that has the present rules
	named map[string]bool // the paths of rules
}

// launcher starts a supervisor whose first descriptors are files.
type launcher func(files []*os.File) (*os.Process, error)

// startRemote launches a supervisor and has it enforce the plan.
func startRemote(planned planner, launch launcher) (*remoteBox, error) {
	control, theirControl, err := socketPair()
	if err != nil {
		return nil, err
	}
	lifeline, theirLifeline, err := socketPair()
	if err != nil {
		closeAll([]*os.File{control, theirControl})
		return nil, err
	}
	// The lifeline is also its standard error: what a crash prints comes back to us.
	process, err := launch([]*os.File{theirControl, theirLifeline, theirLifeline})
	closeAll([]*os.File{theirControl, theirLifeline})
	if err != nil {
		closeAll([]*os.File{control, lifeline})
		return nil, err
	}
	b := &remoteBox{
		supervisor: process, id: boxID(rand.Int64N(1 << boxIDBits)), control: &channel{file: control}, lifeline: lifeline,
		ended: make(chan error, 1), named: map[string]bool{},
	}
	go func() { b.ended <- b.awaitEnd() }()
	plan, err := planned()
	if err == nil {
		err = b.enforce(request(opStart).plan(plan).int(int(b.id)), plan.Rules)
	}
	if err != nil {
		if closeErr := b.Close(); errors.Is(err, ErrClosed) {
			err = unavailable(plan.Mode, errors.Join(errors.New("its supervisor ended at once"), closeErr))
		}
		return nil, err
	}
	return b, nil
}

func (b *remoteBox) Extend(rules ...Rule) error {
	if err := checkRules(rules); err != nil {
		return err
	}
	return b.enforce(request(opExtend).rules(rules), rules)
}

func (b *remoteBox) enforce(m message, rules []Rule) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, files, err := b.callWithSequel(m)
	if err != nil {
		return err
	}
	if b.files != nil {
		b.files.file.Close()
	}
	b.files = files
	for _, r := range rules {
		b.named[filepath.Clean(r.Path)] = true
	}
	return nil
}

// fileChannel returns the channel for an operation on path. The caller must release b.mu for reading.
func (b *remoteBox) fileChannel(path string) *channel {
	b.mu.RLock()
	named := b.named[path]
	b.mu.RUnlock()
	// A rule holds on to a file, not a name. If the user's editor has replaced a file that was
	// granted alone, the operation would reach the old one.
	if named {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			_ = b.Extend() // if the box has ended, the operation will say so
		}
	}
	b.mu.RLock()
	return b.files
}

func (b *remoteBox) fileCall(path string, m message) (*fields, error) {
	defer b.mu.RUnlock()
	answer, _, err := b.fileChannel(path).call(m)
	return answer, err
}

func (b *remoteBox) Open(path string) (*os.File, error) {
	defer b.mu.RUnlock()
	passed, err := b.fileChannel(path).callForFile(request(opOpen).string(path))
	if err != nil {
		return nil, pathError("open", path, err)
	}
	defer passed.Close()
	// A copy, for the sake of its name: listing a folder and error messages use it.
	fd, err := unix.FcntlInt(passed.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, pathError("open", path, err)
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (b *remoteBox) Resolve(path string) (string, error) {
	answer, err := b.fileCall("", request(opResolve).string(path))
	if err != nil {
		return "", pathError("resolve", path, err)
	}
	return answer.string(), answer.err
}

func (b *remoteBox) WriteFile(path string, data []byte) error {
	_, err := b.fileCall(path, request(opWrite).string(path).bytes(data))
	return pathError("write", path, err)
}

func (b *remoteBox) Rename(from, to string) error {
	_, err := b.fileCall(from, request(opRename).string(from).string(to))
	return renameError(from, to, err)
}

func (b *remoteBox) Remove(path string) error {
	_, err := b.fileCall(path, request(opRemove).string(path))
	return pathError("remove", path, err)
}

func (b *remoteBox) Spawn(cmd Command) (Process, error) {
	p, err := b.spawn(cmd)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (b *remoteBox) spawn(cmd Command) (*remoteProcess, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	m := request(opSpawn).strings(cmd.Argv).string(cmd.Dir).strings(cmd.Env).bool(cmd.Terminal)
	answer, later, err := b.callWithSequel(m, streams(cmd, null)...)
	if err != nil {
		return nil, err
	}
	p := &remoteProcess{box: b, id: answer.int(), pid: answer.int()}
	p.wait = sync.OnceValues(func() (int, error) {
		defer later.file.Close()
		answer, _, err := later.answer()
		if err != nil {
			return 0, err
		}
		return answer.int(), answer.err
	})
	return p, nil
}

// callWithSequel makes a request that comes with a channel of its own, for what follows.
func (b *remoteBox) callWithSequel(m message, passed ...*os.File) (*fields, *channel, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	answer, _, err := b.control.call(m, append(passed, theirs)...)
	if err != nil {
		ours.Close()
		return nil, nil, err
	}
	return answer, &channel{file: ours}, nil
}

// remoteProcess is a command that a supervisor runs.
type remoteProcess struct {
	box     *remoteBox
	id, pid int
	wait    func() (int, error)
}

func (p *remoteProcess) Wait() (int, error) { return p.wait() }

func (p *remoteProcess) Signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	if !ok {
		return syscall.EINVAL
	}
	_, _, err := p.box.control.call(request(opSignal).int(p.id).int(p.pid).int(int(number)))
	return err
}

func (p *remoteProcess) Kill() error {
	_, later, err := p.box.callWithSequel(request(opKill).int(p.id))
	if err == nil {
		defer later.file.Close()
		_, _, err = later.answer()
	}
	if errors.Is(err, ErrClosed) { // everything goes with the box
		return p.box.Close()
	}
	return err
}

func (b *remoteBox) Idle() bool {
	answer, _, err := b.control.call(request(opIdle))
	return err != nil || answer.bool() // an ended box has no processes
}

func shutdown(socket *os.File, how int) {
	_ = use(socket, func(fd int) error { return unix.Shutdown(fd, how) }) // fails only if it is already down
}

func (b *remoteBox) Close() error {
	b.closeOnce.Do(func() {
		shutdown(b.lifeline, unix.SHUT_WR)
		timer := time.AfterFunc(closeTimeout, func() { _ = b.supervisor.Kill() })
		b.closeErr = <-b.ended
		timer.Stop()
		closeAll([]*os.File{b.lifeline, b.control.file})
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.files != nil {
			b.files.file.Close()
		}
	})
	return b.closeErr
}

// awaitEnd returns once the supervisor and its commands are gone. Anything that it says other than
// its farewell is a crash, and it is then killed before its report can fill the socket.
func (b *remoteBox) awaitEnd() error {
	said, _ := io.ReadAll(io.LimitReader(b.lifeline, 2048)) // an error is an end too
	if string(said) == farewell {
		// The kernel now takes the namespaces down, which nobody needs to wait for.
		go b.supervisor.Wait() //nolint:errcheck // only to leave no zombie
		return nil
	}
	_ = b.supervisor.Kill() // it may be dead already
	state, err := b.supervisor.Wait()
	return errors.Join(fmt.Errorf("the sandbox's supervisor failed (%v) %s", state, said), err, b.id.killOrphans())
}
